"""Whole talks in the real program, with the pages of the speaker and of the listeners open."""

from contextlib import ExitStack

from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from pages import (
    HASTE,
    below,
    fits,
    more_words,
    part,
    saved,
    shown,
    status,
    texts,
    top_in_lines,
    until,
)
from relay import Relay
from scripted_room import room_process, words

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
