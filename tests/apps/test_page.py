"""The page of `simulwait serve`, and a report, in Chromium with a fake microphone."""

import json
import re
import signal
import sys

import av
import numpy
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.select import Select
from websockets.sync.client import connect

import scripted_models
import simulwait as package
from helpers import server_process, simulwait, write_lines
from pages import (
    INSECURE_HOST,
    below,
    chromium,
    fits,
    part,
    press,
    resize,
    saved,
    script_errors,
    status,
    texts,
    top_in_lines,
    until,
)
from scripted_room import tones, words
from sounds import silence, write_wav


def slowly(*numbers):
    """Each word takes 1.5 s, so a busy browser that drops some sound still loses no word."""
    return numpy.concatenate([tones(numpy.repeat(numbers, 3)), silence(2)])


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    voice = write_wav(folder / "voice.wav", numpy.concatenate([silence(1), slowly(4, 5, 6, 7)]))
    with chromium(folder, f"{voice}%noloop") as running:
        yield running


@pytest.fixture
def visit(browser):
    """Each test has a tab of its own."""

    def opened(address):
        browser.get(f"http://{address}/")
        until(browser, lambda: texts(browser, "#status") == [""])
        return browser

    first = browser.current_window_handle
    browser.switch_to.new_window("tab")
    yield opened
    assert script_errors(browser) == []
    browser.close()
    browser.switch_to.window(first)


@pytest.fixture(scope="module")
def translator(live_model):
    return package.load(live_model)


@pytest.fixture(scope="module")
def cascade():
    program = sys.executable, scripted_models.__file__
    with server_process("scripted", scripted_models.PAIR, program=program) as (_, address):
        yield address


def paste(page, text):
    page.execute_cdp_cmd("Input.insertText", {"text": text})


def paste_from_clipboard(page, text):
    """Unlike ``paste``, the page can tell this from typing."""
    script = "source.value += arguments[0]; source.selectionStart = source.value.length;"
    script += "source.dispatchEvent(new InputEvent('input', { inputType: 'insertFromPaste' }))"
    page.execute_script(script, text)


def shows(page, translator, *sentences, **policy):
    expected = [translator.readable(t.text) for t in translator.translate(sentences, **policy)]
    return until(page, lambda: texts(page, ".caption") == expected)


def heard(page):
    return [text.partition(" · ")[0] for text in texts(page, ".heard")]


def test_it_translates_while_typing_and_follows_edits_and_the_policy(visit, server, translator):
    page, first = visit(server), "Mary thinks that Tom washes cars."
    press(page, "Mary thinks that Tom washes old ")
    until(page, lambda: any(texts(page, ".caption")))
    press(page, *[Keys.BACKSPACE] * 4, "cars.", Keys.ENTER, "He runs.", Keys.ENTER)
    assert shows(page, translator, first, "He runs.")
    press(page, *[Keys.LEFT] * 7, Keys.BACKSPACE, Keys.BACKSPACE, "She")  # in an ended sentence
    assert shows(page, translator, first, "She runs.")
    assert all("lag" in text for text in texts(page, ".heard"))
    Select(part(page, "#policy")).select_by_value("waitk")
    assert shows(page, translator, first, "She runs.", waitk=3)


def test_a_reload_keeps_the_policy_and_the_open_sentence_and_translates_nothing_again(
    visit, server, translator
):
    page, first = visit(server), "Mary thinks that Tom washes cars."
    assert "learned" in texts(page, "#policy option")[0]
    Select(part(page, "#policy")).select_by_value("waitk")
    part(page, "#source").send_keys(first, Keys.ENTER, "Tom thinks that Mary washes old ")
    until(page, lambda: heard(page)[-1:] == ["Tom thinks that Mary washes old"])
    before = texts(page, "#transcript p")
    spy = "sent = []; const { send } = WebSocket.prototype;"
    spy += "WebSocket.prototype.send = function (m) { sent.push(m); send.call(this, m) }"
    page.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": spy})
    page.refresh()
    until(page, lambda: status(page) == "" and texts(page, "#transcript p") == before)
    part(page, "#source").send_keys("cars.", Keys.ENTER)
    assert shows(page, translator, first, "Tom thinks that Mary washes old cars.", waitk=3)
    assert "Tom washes" not in "".join(page.execute_script("return sent"))


def test_a_paste_is_ended_by_its_last_mark_and_not_by_its_wrapping(visit, server, translator):
    page = visit(server)
    paste(page, "He runs. Mary thinks that\nTom washes cars.")
    assert shows(page, translator, "He runs.", "Mary thinks that Tom washes cars.")
    until(page, lambda: len(texts(page, ".heard .lag")) == 2)
    part(page, "summary").click()
    (lag,) = until(page, lambda: re.findall(r"[\d.]+ words", texts(page, "section .lag")[0]))
    assert texts(page, ".heard .lag")[1].endswith(f"lag {lag}")
    part(page, "#clear").click()
    page.switch_to.alert.accept()
    part(page, "#source").send_keys("Hello")
    part(page, "#clear").click()
    assert part(page, "#source").get_property("value") == "" and not texts(page, ".caption")


def test_typing_on_keeps_a_finished_caption_and_a_paste_is_read_whole(visit, server, translator):
    page = visit(server)
    press(page, "He runs.")
    until(page, lambda: texts(page, ".heard .lag"))
    page.execute_script("finished = document.querySelector('.caption')")
    press(page, " Tom ")
    until(page, lambda: heard(page) == ["He runs.", "Tom"])
    press(page, *[Keys.BACKSPACE] * 4, "She swims.", Keys.ENTER)
    assert shows(page, translator, "He runs.", "She swims.")
    assert page.execute_script("return finished.isConnected")
    items = ["Tom washes cars", "old cars", "Mary runs"]
    paste_from_clipboard(page, "\n".join(items))
    until(page, lambda: heard(page)[2:] == items and len(texts(page, ".heard .lag")) == 5)
    paste_from_clipboard(page, "\n- he runs\n- Mary thinks that\nhe swims.")
    until(page, lambda: heard(page)[5:] == ["- he runs", "- Mary thinks that he swims."])


def test_large_type_keeps_the_screen_awake(visit, server):
    page = visit(server)
    lock = "async () => { locks++; return { release: () => locks-- } }"
    page.execute_script(f"locks = 0; navigator.wakeLock.request = {lock}")
    for is_awake in True, False:
        part(page, "#large").click()
        until(page, lambda own=is_awake: page.execute_script("return locks > 0") == own)


def test_the_captions_follow_through_a_resize_and_large_type_cuts_no_line(visit, server):
    def follows(count):
        until(page, lambda: len(texts(page, ".lag:not(.hint)")) == count)
        return until(page, lambda: below(page, "#transcript") < 1)

    def turn_the_wheel():
        origin = ScrollOrigin.from_element(part(page, "#transcript"))
        ActionChains(page).scroll_from_origin(origin, 0, -120).perform()

    page = visit(server)
    paste(page, "Mary thinks that Tom washes old cars. " * 12 + "\n")
    assert follows(12)
    turn_the_wheel()
    until(page, part(page, "#live").is_displayed)
    part(page, "#live").click()
    assert follows(12)
    part(page, "#large").click()
    for count, (width, height) in enumerate([(1280, 720), (701, 333), (320, 700)], 13):
        resize(page, width=width, height=height, mobile=False)
        turn_the_wheel()
        page.execute_script("source.value += 'He runs.\\n'; source.oninput({})")
        assert follows(count)
        assert top_in_lines(page, "#transcript") % 1 == 0 < top_in_lines(page, "#transcript")


def test_a_paragraph_is_kept_whole_over_a_reload_and_is_saved(visit, server, translator):
    page, sentences = visit(server), ["Mary thinks that Tom washes cars.", "He runs."] * 20
    paste(page, " ".join(sentences) + "\n")
    assert shows(page, translator, *sentences)
    page.refresh()
    assert shows(page, translator, *sentences)
    assert saved(page, "#save-text", "captions.txt")[0].splitlines() == texts(page, ".caption")
    assert saved(page, "#save-subtitles", "captions.vtt")[0].count("-->") >= len(sentences)


def test_a_stall_a_restart_and_a_full_server_lose_nothing(visit, live_model, translator):
    with server_process(live_model) as (process, address):
        page = visit(address)
        first = page.current_window_handle
        paste(page, "He runs.\n")
        assert shows(page, translator, "He runs.")
        process.send_signal(signal.SIGSTOP)
        press(page, *[Keys.BACKSPACE] * 9, "She swims.", Keys.ENTER)
        until(page, lambda: "slow" in status(page))
        assert not any(texts(page, ".caption"))
        process.send_signal(signal.SIGCONT)
        assert shows(page, translator, "She swims.")
    until(page, lambda: "No connection" in status(page))
    paste(page, "Tom washes cars.\n")
    flags = "--max-connections 1 --port", address.partition(":")[2]
    with server_process(live_model, *flags):
        assert shows(page, translator, "She swims.", "Tom washes cars.")
        page.switch_to.new_window("tab")
        page.get(f"http://{address}/")
        until(page, lambda: "full" in status(page))
        paste(page, "He runs.\n")
        page.switch_to.window(first)
        page.close()
        page.switch_to.window(page.window_handles[-1])
        assert shows(page, translator, "He runs.")


def test_an_example_and_both_paths_fit_a_phone(visit, server, translator):
    page = visit(server)
    resize(page)
    part(page, "#examples button + button").send_keys(Keys.ENTER)
    part(page, "summary").click()
    sentence = texts(page, "#examples button")[1]
    traces = translator.translate([sentence]) + translator.translate([sentence], waitk=3)
    expected = [translator.readable(trace.text) for trace in traces]
    until(
        page, lambda: texts(page, ".translation") == expected and all(texts(page, "section .lag"))
    )
    assert fits(page)
    paths = page.find_elements("css selector", "polyline")
    assert [path.rect["x"] + path.rect["width"] <= 320 for path in paths] == [True, True]


def test_markup_stays_text(visit, server):
    page, sentence = visit(server), "<b>he</b> <img/src=x> &amp; runs"
    paste(page, f"{sentence}\n")
    until(page, lambda: "runs" in "".join(texts(page, ".heard")))
    assert "<b>he</b> <img/src=x>" in texts(page, ".heard")[0]
    assert not page.find_elements("css selector", "b, img")


def test_the_microphone_and_a_file_give_captions(visit, cascade, tmp_path):
    page = visit(cascade)
    assert texts(page, "#languages") == ["English → German"]
    paste(page, "Good morning.\n")
    part(page, "#speak").click()
    until(page, lambda: "de:w7!" in "".join(texts(page, ".committed")))
    part(page, "#speak").click()
    until(page, part(page, "#pick").is_enabled)
    assert " ".join(heard(page)).split() == ["Good", "morning.", *words(range(4, 8))]
    before = len(heard(page))
    part(page, "#file").send_keys(str(write_wav(tmp_path / "a.wav", slowly(13, 14, 15))))
    until(page, lambda: "w15!" in "".join(heard(page)) and part(page, "#pick").is_enabled())
    assert " ".join(heard(page)[before:]).split() == words([13, 14, 15])
    of_file = saved(page, "#save-subtitles", "captions.vtt", "a.vtt")[1]
    assert of_file.startswith(("WEBVTT\n\n00:00:00.", "WEBVTT\n\n00:00:01."))
    assert re.findall(r"de:\S+", of_file) == words([13, 14, 15], "de")
    rows = texts(page, "#transcript p")
    page.refresh()
    until(page, lambda: texts(page, "#transcript p") == rows)


def test_subtitles_keep_their_lengths_after_typed_text_and_their_files_after_a_clear(
    visit, cascade
):
    script = """
    const done = arguments[0], files = [];
    const cue = (start, text) => ({ text, span: [start, start + 3], cues: [[1000 * start, 1000 * start + 3000, text]] });
    Promise.all([import("./transcript.js"), import("./spoken.js")]).then(async ([{ saveSubtitles }, { Spoken }]) => {
      const spoken = new Spoken(() => {}, () => {}), recordings = [];
      for (const name of ["a.wav", "b.wav"]) {
        await spoken.begin(new File([], name));
        recordings.push({ ...cue(0, name), recording: spoken.recording });
      }
      URL.createObjectURL = blob => files.push(blob.text());
      HTMLAnchorElement.prototype.click = () => {};
      saveSubtitles([{ ...cue(0, "typed"), span: null }, cue(0, "one"), cue(4, "two"), ...recordings]);
      done(await Promise.all(files));
    });"""  # noqa: E501
    mixed, *recordings = visit(cascade).execute_async_script(script)
    times = [("00", "03"), ("03", "06"), ("07", "10")]
    assert re.findall(r"(\d\d)\.000 --> 00:00:(\d\d)", mixed) == times and len(recordings) == 2


def test_a_reconnection_loses_no_word_and_a_reload_says_that_it_has_stopped(
    visit, cascade, tmp_path
):
    spy = """
    [starts, hasSound] = [[], false];
    const { send } = WebSocket.prototype;
    WebSocket.prototype.send = function (message) {
      if (message.includes?.("sample_rate")) starts.push(JSON.parse(message).earlier);
      hasSound ||= typeof message !== "string";
      send.call(window.socket = this, message);
    };"""
    page = visit(cascade)
    page.execute_script(spy)
    part(page, "h1").click()
    sound = numpy.concatenate([slowly(3, 4, 5), silence(60)])
    part(page, "#file").send_keys(str(write_wav(tmp_path / "a.wav", sound)))
    until(page, lambda: texts(page, ".heard .lag"))
    page.execute_script("socket.close()")
    part(page, "#file").send_keys(str(tmp_path / "a.wav"))
    until(page, lambda: heard(page) == ["w3!", "w4 w5"] and "was not played" in status(page))
    assert page.execute_script("return starts[1].words[0][0]") == "w3!"
    page.refresh()
    until(page, lambda: "reload has stopped" in status(page))
    part(page, "#source").send_keys("a")
    assert status(page) == ""
    page.execute_script(spy)
    part(page, "#speak").click()
    until(page, lambda: page.execute_script("return hasSound"))
    page.execute_script("speak.click()")
    until(page, part(page, "#pick").is_enabled)
    page.execute_script("speak.dispatchEvent(new MouseEvent('click', { detail: 2 }))")
    assert texts(page, "#speak") == ["Speak"]


def test_a_file_that_gives_no_captions_says_why(visit, cascade, tmp_path):
    page = visit(cascade)
    with av.open(tmp_path / "mute.webm", "w") as video:
        track = video.add_stream("libvpx", rate=1, width=16, height=16)
        for frame in [av.VideoFrame(16, 16, "yuv420p"), None]:
            video.mux(track.encode(frame))
    part(page, "h1").click()  # A page may play sound only after a gesture.
    part(page, "#file").send_keys(str(tmp_path / "mute.webm"))
    until(
        page, lambda: "mute.webm has no sound" in status(page) and part(page, "#pick").is_enabled()
    )
    part(page, "#file").send_keys(str(write_wav(tmp_path / "quiet.wav", silence(60))))
    until(page, lambda: part(page, "progress").get_property("value") > 0.01)
    assert texts(page, "#playing") == ["quiet.wav"] and " of 1:00" in texts(page, "#position")[0]
    part(page, "#file").send_keys(str(tmp_path / "mute.webm"))
    until(page, lambda: "mute.webm was not played" in status(page))
    part(page, "#speak").click()
    until(page, lambda: status(page) == "No speech was heard in quiet.wav.")
    page.get(f"http://{INSECURE_HOST}:{cascade.partition(':')[2]}/")
    until(page, lambda: "No connection" in status(page))
    assert "--origin" not in status(page) and "HTTPS" in texts(page, "#about-sound")[0]


def test_sound_past_the_stated_rate_is_refused(cascade):
    with connect(f"ws://{cascade}/ws", proxy=None) as socket:
        replies = [json.loads(socket.recv(60))]
        for message in [json.dumps({"type": "start", "sample_rate": 8000}), b"odd"]:
            socket.send(message)
            replies.append(json.loads(socket.recv(60)))
        assert replies[0]["sound"] and "16-bit" in replies[2]["message"]
        while len(replies) < 40 and not replies[-1].get("retry"):
            socket.send(bytes(400_000))
            replies.append(json.loads(socket.recv(60)))
    assert replies[3]["type"] == "written" and "4 times its own speed" in replies[-1]["message"]


def test_a_report_fits_a_phone_and_finds_text_however_it_is_spaced(visit, browser, tmp_path):
    sources = ["a b", "new york is big"]
    entries = [
        {"index": n, "prediction": "x y", "delays": [1, 2], "source_length": len(source.split())}
        for n, source in enumerate(sources)
    ]
    log = write_lines(tmp_path / "mine/instances.log", map(json.dumps, entries))
    files = write_lines(tmp_path / "en", sources), write_lines(tmp_path / "ja", ["x y", "x z"])
    simulwait(
        "report", log.parent, "--source", files[0], "--reference", files[1], "--out", tmp_path
    )
    resize(browser)
    browser.get((tmp_path / "report.html").as_uri())
    assert fits(browser)
    shrunk = "return [...document.images].map(image => image.width / image.naturalWidth)"
    assert min(browser.execute_script(shrunk)) > 0.8
    assert "length-adaptive average lagging" in part(browser, "body").text
    part(browser, "#number").send_keys(Keys.ENTER)
    assert texts(browser, "#reference") == ["x y"]
    part(browser, "#find").send_keys("NewYork  is", Keys.ENTER)
    assert texts(browser, "#reference") == ["x z"]
    scrolled = "const box = document.querySelector('.scroll'); box.scrollLeft = 999;"
    scrolled += "return [box.scrollLeft, box.querySelector('td').getBoundingClientRect().left]"
    distance, name = browser.execute_script(scrolled)
    assert distance > 100 and name >= 0
