"""A room's pages in Chromium. The microphone plays tones, which scripted models read as words."""

import socket
from contextlib import ExitStack, contextmanager, suppress
from threading import Thread

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from pages import (
    INSECURE_HOST,
    below,
    chromium,
    part,
    resize,
    saved,
    script_errors,
    texts,
    top_in_lines,
    until,
)
from scripted_room import WORDS, fetch, room_process, served, tones, words
from sounds import write_wav

# Chromium has no voices here. This one speaks until the test lets it finish.
VOICE = """
window.spoken = [];
window.isSlow = true;
window.finish = () => {
  const { onend } = utterance;
  utterance = null;
  onend({});
};
Object.defineProperty(speechSynthesis, "speaking", { get: () => Boolean(window.utterance) });
speechSynthesis.getVoices = () => [];
speechSynthesis.speak = utterance => {
  if (!utterance.text) return;
  spoken.push([(window.utterance = utterance).text, utterance.lang, utterance.rate]);
  if (!isSlow) setTimeout(finish);
};
navigator.wakeLock.request = async () => window.isAwake = true;
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    with chromium(folder, write_wav(folder / "tones.wav", tones(range(WORDS)))) as running:
        yield running


@pytest.fixture
def window(browser):
    """``window(url)`` opens one at a phone's width, and returns a function that switches to it."""
    first = browser.current_window_handle

    def opened(url, script=""):
        browser.switch_to.new_window("window")
        handle = browser.current_window_handle
        resize(browser)
        browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": script})
        browser.get(url)
        return lambda: browser.switch_to.window(handle) or browser

    yield opened
    assert script_errors(browser) == []
    for handle in set(browser.window_handles) - {first}:
        browser.switch_to.window(handle)
        browser.close()
    browser.switch_to.window(first)


class Relay:
    """A listener's own way to the room, which a test can cut."""

    def __init__(self, port):
        self._port, self._open, self.is_cut = port, [], False
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._server.getsockname()[1]}"
        Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            client, _ = self._server.accept()
            room = socket.socket()
            if self.is_cut or room.connect_ex(("127.0.0.1", self._port)):
                client.close()
                room.close()
                continue
            self._open += client, room
            for pair in (client, room), (room, client):
                Thread(target=self._copy, args=pair, daemon=True).start()

    def _copy(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def cut(self):
        self.is_cut = True
        for each in self._open:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        yield
        self.is_cut = False


def shown(page, selector="#captions p"):
    return " ".join(texts(page, selector)).split()


def status(page):
    return texts(page, "#status")[0]


def more_words(page, count, selector="#captions p"):
    before = len(shown(page, selector))
    until(page, lambda: len(shown(page, selector)) >= before + count)


def fits(page):
    return page.execute_script("return document.documentElement.scrollWidth") == 320


def test_a_talk_loses_and_doubles_nothing_through_every_mishap(window, tmp_path):
    with ExitStack() as rooms:
        room = rooms.enter_context(room_process(tmp_path))
        port = int(room.url.rpartition(":")[2])
        relay = Relay(port)
        german = window(f"{relay.url}/watch?lang=de", VOICE)
        until(page := german(), lambda: "Warten" in status(page))
        part(page, "#listen").click()
        speaker = window(f"{room.url}/speak#key={room.key}")
        until(page, part(page, "#start").is_displayed)
        assert room.key not in page.current_url
        part(page, "#start").click()
        until(page, lambda: texts(page, "#lag")[0].endswith(" s"))
        until(page, lambda: float(part(page, "#level").get_property("value")) > -40)
        assert fits(page) and texts(page, "#listeners") == ["1"]

        french = window(f"{room.url}/watch?lang=fr")  # joins late
        more_words(french(), 2)
        with relay.cut():
            until(german(), lambda: "Keine Verbindung" in status(page))
            more_words(french(), 5)
        more_words(german(), 5)

        room.kill()
        until(speaker(), lambda: "keep speaking" in status(page))
        room = rooms.enter_context(room_process(tmp_path, "--port", port))
        more_words(french(), 8)
        overlay = window(f"{room.url}/watch?lang=de&overlay=1")
        until(overlay(), lambda: below(page, "#overlay") < 1 and top_in_lines(page, "#overlay") > 0)
        assert top_in_lines(page, "#overlay") % 1 == 0 and not page.find_elements("tag name", "b")
        style = "const e = document.querySelector(arguments[0]); return getComputedStyle(e)"
        box = page.execute_script(
            f"{style}.height + ' ' + getComputedStyle(e).lineHeight", "#overlay"
        )
        height, line = (float(size.removesuffix("px")) for size in box.split())
        colours = [page.execute_script(f"{style}.backgroundColor", tag) for tag in ("html", "body")]
        overlaid = until(page, lambda: " ".join(shown(page, "#overlay p")))
        assert height == 2 * line and colours == ["rgba(0, 0, 0, 0)"] * 2

        part(speaker(), "#end").click()
        page.switch_to.alert.accept()
        until(page, lambda: room.health()["state"] == "ended")
        said = range(len(room.transcript("en.txt").split()))
        for language in "en", "de", "fr":
            assert room.transcript(f"{language}.txt").split() == words(said, language)
        assert overlaid in " ".join(words(said, "de"))
        until(speaker(), lambda: shown(page, "#heard p") == words(said))
        until(french(), lambda: "terminée" in status(page))
        assert shown(page) == words(said, "fr") and fits(page)
        announced = shown(page, "#announce p")
        assert announced and announced == words(said, "fr")[-len(announced) :]
        until(german(), lambda: "zu Ende" in status(page))
        assert shown(page) == words(said, "de") and not page.find_elements("tag name", "b")

        page.execute_script("isSlow = false; finish()")
        until(
            page, lambda: page.execute_script("return spoken.at(-1)[0]").endswith(shown(page)[-1])
        )
        phrases, languages, rates = zip(*page.execute_script("return spoken"), strict=True)
        assert " ".join(phrases).split() == words(said, "de") and set(languages) == {"de"}
        assert rates[0] == 1 < rates[1] and page.execute_script("return isAwake")


def test_the_speaker_pauses_and_adds_a_name_but_not_without_the_key(window, tmp_path):
    with served(tmp_path) as room:
        page = window(f"{room.url}/speak#key=guessed")()
        until(page, lambda: "no valid key" in status(page))
        assert not part(page, "#controls").is_displayed()
        page.get(f"http://{INSECURE_HOST}:{room.port}/speak#key={room.key}")
        assert "--url" in part(page, "body").text
    with served(tmp_path, f"http://{INSECURE_HOST}") as room:
        page.get(f"http://{INSECURE_HOST}:{room.port}/speak#key={room.key}")
        until(page, lambda: "HTTPS" in part(page, "#insecure").text)
        page.get(f"{room.url}/speak#key={room.key}")
        until(page, lambda: part(page, "#start").is_displayed() and texts(page, "#targets input"))
        part(page, "#source").send_keys("w1", Keys.TAB, "<i>Eins</i>", Keys.ENTER)
        until(page, lambda: texts(page, "#terms li") == ["w1 · de: <i>Eins</i>"])
        part(page, "#start").click()
        more_words(page, 3, "#heard p")
        part(page, "#pause").click()
        until(page, lambda: room.state() == "paused")
        paused = room.health()["time"]
        until(page, lambda: room.health()["time"] > paused + 2)
        assert room.health()["level"] == 0 and room.wait(60)
        before = room.transcripts["de"].as_text().split()
        assert before[:2] == ["de:w0", "<i>Eins</i>"] and texts(page, "#state") == ["Paused"]
        part(page, "#resume").click()
        until(page, lambda: texts(page, "#heard .gap + p"))
        after = room.transcripts["de"].as_text().split()[len(before) :]
        assert after[0] == "[…]" and after[1] not in words(range(len(before) + 3), "de")
        assert not page.find_elements("css selector", "b, i")


def add_lines(room, numbers):
    for number in numbers:
        room.transcripts["de"].add_text(f"Satz {number} <b>hat</b> einige Wörter.", 0, 0)
        room.transcripts["de"].end_sentence(4 * number, 4 * number + 4)
        room.on_change("de")


def numbers_shown(page, selector="#captions p"):
    numbers = [int(text.split()[1]) for text in texts(page, selector)]
    assert numbers == list(range(numbers[0], numbers[-1] + 1)) if numbers else True
    return numbers


def test_a_page_stays_small_over_three_hours_and_can_read_back_through_them(
    window, tmp_path, monkeypatch
):
    def scroll(top):
        page.execute_script("document.querySelector('#captions').scrollTop = arguments[0]", top)
        return numbers_shown(page)

    monkeypatch.setattr("os.fsync", lambda _: None)
    with served(tmp_path) as room:
        screen, phone, sizes = window(f"{room.url}/screen"), window(f"{room.url}/watch?lang=de"), []
        until(page := phone(), lambda: "Warten" in status(page))
        for hour in range(3):
            add_lines(room, range(900 * hour, last := 900 * (hour + 1)))
            until(page, lambda last=last: numbers_shown(page)[-1:] == [last - 1])
            sizes.append(len(texts(page, "*")))
        assert sizes[0] == sizes[2] < 200 and below(page, "#captions") < 1

        until(page, lambda: scroll(0)[0] < 2250)
        add_lines(room, range(2700, 2710))
        assert len(numbers_shown(page)) <= 300 and numbers_shown(page)[-1] < 2700
        until(page, lambda: scroll(10**6)[-1] == 2709)
        until(page, lambda: scroll(0)[0] < 2250)
        part(page, "#live").click()
        until(page, lambda: not part(page, "#live").is_displayed())
        add_lines(room, [2710])
        until(page, lambda: numbers_shown(page)[-1] == 2710 and below(page, "#captions") < 1)

        part(page, "#open-settings").click()
        part(page, "#size").send_keys(Keys.END)
        Select(part(page, "#contrast")).select_by_value("yellow")
        assert saved(page, "#download-text", "de.txt") == [fetch(f"{room.url}/transcript/de.txt")]
        page.refresh()
        until(page, lambda: numbers_shown(page)[-1:] == [2710] and below(page, "#captions") < 1)
        looks = [part(page, "#captions").value_of_css_property(p) for p in ("font-size", "color")]
        assert looks == ["56px", "rgba(255, 235, 59, 1)"] and fits(page)
        Select(part(page, "#language")).select_by_value("fr")
        until(page, lambda: not shown(page) and texts(page, "#listen") == ["Écouter"])

        until(screen(), lambda: numbers_shown(page, "[lang=de] p")[-1:] == [2710])
        assert len(texts(page, "*")) < 200 and top_in_lines(page, ".captions") % 1 == 0
        assert part(page, "img").get_property("naturalWidth") and not texts(page, "b")


def test_a_listener_of_a_full_room_polls(window, tmp_path):
    with served(tmp_path, places=0) as room:
        page = window(f"{room.url}/watch?lang=de")()
        for numbers in range(3), range(3, 70):
            add_lines(room, numbers)
            until(page, lambda n=numbers: numbers_shown(page) == list(range(n.stop)))
