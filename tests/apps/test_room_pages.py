"""A room's pages in Chromium. The microphone plays tones, which scripted models read as words."""

import socket
import time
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
from scripted_models import Prefixing
from scripted_room import WORDS, fetch, room_process, say, served, tones, words
from simulwait.translation.translator import Translator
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
# A page tries again ten times as soon, so that a test need not wait for that.
HASTE = """
const wait = setTimeout;
window.setTimeout = (action, ms, ...rest) => wait(action, ms > 2000 ? ms : ms / 10, ...rest);
"""
# It counts a feed's updates, and keeps every text that the page has added.
SPY = """
[window.updates, window.wasShown] = [0, []];
const Real = WebSocket;
WebSocket = function (url) {
  const socket = new Real(url);
  socket.addEventListener("message", () => setTimeout(() => updates++));
  return socket;
};
new MutationObserver(() => document.querySelector("#overlay p") && wasShown.push(overlay.innerText))
  .observe(document, { childList: true, subtree: true });
"""
# A page's long timers wait for `runTimers`, which returns the longest of them.
SILENCE = """
const [timers, wait, clear] = [new Map(), setTimeout, clearTimeout];
window.setTimeout = (action, ms) => {
  const timer = wait(ms > 2000 ? () => {} : action, ms);
  if (ms > 2000) timers.set(timer, [action, ms]);
  return timer;
};
window.clearTimeout = timer => clear(timer) || timers.delete(timer);
window.runTimers = () => {
  const due = [...timers.values()];
  timers.clear();
  for (const [action] of due) action();
  return Math.max(...due.map(([, ms]) => ms));
};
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
    """A listener's own way to the room, which a test can cut, or make silent."""

    def __init__(self, port):
        self._port, self._open, self.is_cut = port, [], False
        self.is_silent = False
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
                while self.is_silent:
                    time.sleep(0.05)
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


def end_talk(speaker):
    part(speaker, "#end").click()
    speaker.switch_to.alert.accept()
    until(speaker, part(speaker, "#new").is_displayed)


def begin_talk(speaker, title, spoken):
    part(speaker, "#new").click()
    part(speaker, "#new-title").send_keys(title)
    Select(part(speaker, "#new-spoken")).select_by_value(spoken)
    part(speaker, "#begin").click()
    until(speaker, lambda: part(speaker, "#title").get_property("value") == title)


def test_three_talks_with_a_restart_can_all_be_downloaded_from_a_phone(window, tmp_path):
    def speak(number, spoken):
        """Returns the numbers of the words, which the microphone plays from its first on."""
        until(speaker(), lambda: texts(page, "#start") == ["Start the microphone"])
        until(page, lambda: not shown(page, "#heard p") and not status(page))
        part(page, "#start").click()
        more_words(page, 2, "#heard p")
        end_talk(page)
        until(page, lambda: room.health()["state"] == "ended")
        said = range(len(room.transcript(f"{spoken}.txt?talk={number}").split()))
        until(phone(), lambda: shown(page) == words(said, "de", spoken))
        until(page, part(page, "#ended").is_displayed)
        other = "de" if spoken == "en" else "en"
        column = f"section[lang={other}] p"
        until(screen(), lambda: shown(page, column) == words(said, other, spoken))
        assert texts(page, "h2") == (
            ["Deutsch", "Français"] if spoken == "en" else ["Français", "English"]
        )
        return said

    with ExitStack() as rooms:
        room = rooms.enter_context(room_process(tmp_path))
        paths, key = ["watch?lang=de", "screen", f"speak#key={room.key}"], room.key
        phone, screen, speaker = (window(f"{room.url}/{path}", HASTE) for path in paths)
        until(page := speaker(), lambda: texts(page, "#targets input"))
        part(page, "#title").send_keys("Opening", Keys.ENTER)
        part(page, "#source").send_keys("Ada", Keys.ENTER)
        first = speak(1, "en")
        assert texts(speaker(), "#start") == ["Continue this talk"]
        begin_talk(page, "<b>Grüße", "de")
        second = speak(2, "de")
        assert texts(page, "#title") == ["<b>Grüße"]
        room.kill()
        room.wait()
        room = rooms.enter_context(room_process(tmp_path, "--port", room.url.rpartition(":")[2]))
        begin_talk(speaker(), "Closing", "en")
        assert room.key == key and texts(page, "#terms li") == ["Ada"] and fits(page)
        third = speak(3, "en")

        assert texts(phone(), "#talk option") == ["1. Opening", "2. <b>Grüße", "3. Closing"]
        talks = [
            ("1 Opening", first, "en"),
            ("2 _b_Grüße", second, "de"),
            ("3 Closing", third, "en"),
        ]
        for name, said, spoken in talks:
            Select(part(page, "#talk")).select_by_value(name[0])
            for code in "fr", spoken:
                Select(part(page, "#language")).select_by_value(code)
                until(page, lambda own=words(said, code, spoken): shown(page) == own)  # noqa: B008
                (text,) = saved(page, "#ended [data-suffix=txt]", f"{name}.{code}.txt")
                assert text.split() == words(said, code, spoken)
        (subtitles,) = saved(page, "#ended [data-suffix=vtt]", "3 Closing.en.vtt")
        assert subtitles.startswith("WEBVTT\n\n00:00:0") and fits(page)


def test_open_pages_take_up_new_languages_and_a_listener_can_have_the_original(window, tmp_path):
    spanish = {"es": Translator(Prefixing("es"))}
    with served(tmp_path, translators=spanish, clock=lambda: 0.0) as room:  # It stays live.
        say(room, range(8))
        phone = window(f"{room.url}/watch?lang=es", HASTE)
        until(page := phone(), lambda: len(texts(page, "#captions p")) == 2)
        assert not texts(page, ".original") and not part(page, "#ended").is_displayed()
        part(page, "#open-settings").click()
        part(page, "#original").click()
        until(page, lambda: texts(page, ".original") == [" ".join(words(range(4))), "w4 w5 w6"])
        say(room, [8])
        until(page, lambda: shown(page, ".original[lang=en]") == words(range(8)))
        page.execute_script("localStorage.clear()")
        overlay = window(f"{room.url}/watch?lang=es&overlay=1", f"{SPY}{HASTE}")
        until(overlay(), lambda: page.execute_script("return updates"))
        assert page.execute_script("return wasShown") == []
    until(phone(), lambda: "Sin conexión" in status(page))
    before = shown(page)
    page.execute_script("language.value = 'fr'; language.onchange(); localStorage.clear()")
    assert shown(page) == before and texts(page, "#listen") == ["Écouter"]
    page.execute_script("language.value = 'es'; language.onchange(); localStorage.clear()")
    with served(tmp_path / "other", port=room.port) as room:
        until(page, lambda: len(texts(page, "#language option")) == 3)
        until(overlay(), lambda: part(page, "#overlay").get_attribute("lang") == "de")
        say(room, range(20, 25))
        until(page, lambda: "de:w23!" in page.execute_script("return wasShown.join()"))
        until(phone(), lambda: shown(page) == words(range(20, 24)))


def test_terms_are_corrected_removed_and_sent_late_and_show_on_every_page(window, tmp_path):
    def both_show(*terms):
        for own in first, second:
            until(own(), lambda: texts(page, "#terms li") == list(terms))

    with served(tmp_path) as room:
        relay = Relay(room.port)
        second = window(f"{room.url}/speak#key={room.key}")
        first = window(f"{relay.url}/speak#key={room.key}", HASTE)
        until(page := first(), lambda: texts(page, "#targets input") and not status(page))
        with relay.cut():
            until(page, lambda: "No connection" in status(page))
            assert "keep" not in status(page)
            part(page, "#source").send_keys("Adda", Keys.TAB, "Ede", Keys.ENTER)
            assert texts(page, "#terms li") == ["Adda · de: Ede (waits to be sent)"]
        both_show("Adda · de: Ede")
        part(page, "[value=Edit]").click()
        part(page, "#source").send_keys(Keys.BACKSPACE, Keys.BACKSPACE, "a", Keys.ENTER)
        both_show("Ada · de: Ede")
        part(first(), "[value=Remove]").click()
        both_show()
        assert room.terms == {}


def test_the_speakers_page_says_when_nothing_is_heard_and_resumes_offline(window, tmp_path):
    contexts = (
        "const Real = AudioContext; AudioContext = function () { return sound = new Real() };"
    )
    with served(tmp_path) as room:
        relay = Relay(room.port)
        page = window(f"{relay.url}/speak#key={room.key}", contexts + HASTE)()
        until(page, part(page, "#start").is_displayed)
        part(page, "#start").click()
        more_words(page, 1, "#heard p")
        # As on iOS, the first attempt to resume fails, and the one after a tap works.
        page.execute_script("sound.resume = async () => delete sound.resume; sound.suspend()")
        until(page, lambda: "interrupted" in status(page))
        part(page, "h1").click()
        until(page, lambda: not status(page))
        part(page, "#pause").click()
        until(page, lambda: room.state() == "paused")
        paused_at = room.health()["time"]
        until(page, lambda: room.health()["time"] > paused_at + 0.5)  # A shorter one is no break.
        with relay.cut():
            until(page, lambda: "nothing is heard" in status(page))
            part(page, "#resume").click()
            assert "keep speaking" in status(page)
        until(page, lambda: texts(page, "#heard .gap + p"))


def test_a_listener_is_told_of_a_silent_network(window, tmp_path):
    with served(tmp_path) as room:
        relay = Relay(room.port)
        page = window(f"{relay.url}/watch?lang=de", SILENCE)()
        until(page, lambda: "Warten" in status(page))
        relay.is_silent = True
        script = "return [runTimers(), document.querySelector('#status').textContent]"
        waited, notice = page.execute_script(script)
        assert waited <= 6000 and "Keine Verbindung" in notice
        relay.is_silent = False
        until(page, lambda: "Warten" in status(page))


def test_listen_takes_a_good_voice_on_safari_and_finds_one_on_firefox(window, tmp_path):
    def voice(name, lang, uri=""):
        return {"name": name, "lang": lang, "voiceURI": uri, "default": True, "localService": True}

    choose = """
    const [language, voices, done] = arguments;
    window.SpeechSynthesisUtterance = class {};
    speechSynthesis.getVoices = () => voices;
    speechSynthesis.speak = ({ voice }) => window.chosen = voice?.name;
    import("./voice.js").then(({ Voice }) => {
      new Voice(language).add("a");
      done(Voice.lacks(language) ? null : chosen);
    });"""
    safari = [
        voice("Flüstern", "de-DE", "com.apple.speech.synthesis.voice.Whisper"),
        voice("Oma", "de-DE", "com.apple.eloquence.de-DE.Grandma"),
        voice("Eddy (Deutsch)", "de-DE"),
        voice("Anna", "de-DE", "com.apple.voice.compact.de-DE.Anna"),
        voice("Nora", "nb-NO"),
    ]
    firefox = [voice("odd", ""), voice("a", "eng-GB-f000"), voice("b", "eng-US-f000")]
    firefox += [voice("c", "deu-DEU-f00")]
    cases = [("de", safari), ("no", safari), ("fr", safari), ("en", firefox), ("de", firefox)]
    with served(tmp_path) as room:
        page = window(f"{room.url}/screen")()
        chosen = [page.execute_async_script(choose, *case) for case in cases]
    assert chosen == ["Anna", "Nora", None, "b", "c"]
