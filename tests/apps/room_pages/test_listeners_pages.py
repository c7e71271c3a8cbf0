"""The pages that show a room's captions: a phone, the screen and the overlay."""

from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from pages import (
    HASTE,
    below,
    fits,
    part,
    saved,
    shown,
    status,
    texts,
    top_in_lines,
    until,
)
from relay import Relay
from scripted_models import Prefixing
from scripted_room import fetch, say, served, words
from simulwait.translation.translator import Translator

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
