"""The speaker's page: its key, pauses, terms and lost connections."""

from selenium.webdriver import Keys

from pages import (
    HASTE,
    INSECURE_HOST,
    more_words,
    part,
    status,
    texts,
    until,
)
from relay import Relay
from scripted_room import served, words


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
