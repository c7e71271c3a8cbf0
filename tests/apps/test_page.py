"""The page of `simulwait serve`, and a report, in Chromium with a fake microphone."""

import json
import shutil
import signal

import numpy
import pytest
from selenium import webdriver
from selenium.common import TimeoutException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait
from websockets.sync.client import connect

import simulwait as package
from helpers import lacking, server_process, simulwait, write_lines
from sounds import CASCADE, T5, errors, silence, speech, write_wav

PHONE = {"width": 320, "height": 700, "deviceScaleFactor": 1, "mobile": True}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        lacking("chromium and chromedriver (Debian: chromium-driver)")
    folder = tmp_path_factory.mktemp("browser")
    voice = write_wav(folder / "voice.wav", numpy.concatenate([silence(1), speech("0880")]))
    options = webdriver.ChromeOptions()
    options.binary_location = program
    flags = "headless no-sandbox disable-background-networking no-proxy-server mute-audio"
    flags += " use-fake-ui-for-media-stream use-fake-device-for-media-stream"
    for flag in [*flags.split(), f"use-file-for-fake-audio-capture={voice}"]:
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": str(folder)})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as running:
        running.folder = folder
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
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []
    browser.close()
    browser.switch_to.window(first)


@pytest.fixture(scope="module")
def translator(live_model):
    return package.load(live_model)


@pytest.fixture(scope="module")
def cascade():
    with server_process(T5, CASCADE) as (_, address):
        yield address


def until(page, holds):
    try:
        return WebDriverWait(page, 40, 0.1).until(lambda _: holds())
    except TimeoutException:
        pytest.fail(f"the page shows {texts(page, '#status, #transcript p')}")


def texts(page, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
    return page.execute_script(script, selector)


def part(page, selector):
    return page.find_element("css selector", selector)


def press(page, *keys):
    ActionChains(page).send_keys(*keys).perform()


def paste(page, text):
    page.execute_cdp_cmd("Input.insertText", {"text": text})


def shows(page, translator, *sentences, **policy):
    expected = [translator.readable(t.text) for t in translator.translate(sentences, **policy)]
    return until(page, lambda: texts(page, ".caption") == expected)


def saved(page, button, name):
    (file := page.folder / name).unlink(missing_ok=True)
    part(page, button).click()
    return until(page, lambda: file.exists() and file.read_text("utf-8"))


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


def test_a_paragraph_is_kept_whole_over_a_reload_and_is_saved(visit, server, translator):
    page, sentences = visit(server), ["Mary thinks that Tom washes cars.", "He runs."] * 20
    paste(page, " ".join(sentences) + "\n")
    assert shows(page, translator, *sentences)
    page.refresh()
    assert shows(page, translator, *sentences)
    assert saved(page, "#save-text", "captions.txt").splitlines() == texts(page, ".caption")
    assert saved(page, "#save-subtitles", "captions.vtt").count("-->") >= len(sentences)


def test_a_stall_a_restart_and_a_full_server_lose_nothing(visit, live_model, translator):
    with server_process(live_model) as (process, address):
        page = visit(address)
        first = page.current_window_handle
        paste(page, "He runs.\n")
        assert shows(page, translator, "He runs.")
        process.send_signal(signal.SIGSTOP)
        press(page, *[Keys.BACKSPACE] * 9, "She swims.", Keys.ENTER)
        until(page, lambda: "slow" in texts(page, "#status")[0])
        assert not any(texts(page, ".caption"))
        process.send_signal(signal.SIGCONT)
        assert shows(page, translator, "She swims.")
    until(page, lambda: "No connection" in texts(page, "#status")[0])
    paste(page, "Tom washes cars.\n")
    flags = "--max-connections 1 --port", address.partition(":")[2]
    with server_process(live_model, *flags):
        assert shows(page, translator, "She swims.", "Tom washes cars.")
        page.switch_to.new_window("tab")
        page.get(f"http://{address}/")
        until(page, lambda: "full" in texts(page, "#status")[0])
        paste(page, "He runs.\n")
        page.switch_to.window(first)
        page.close()
        page.switch_to.window(page.window_handles[-1])
        assert shows(page, translator, "He runs.")


def test_an_example_and_both_paths_fit_a_phone(visit, server, translator):
    page = visit(server)
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE)
    part(page, "#examples button + button").send_keys(Keys.ENTER)
    part(page, "summary").click()
    sentence = texts(page, "#examples button")[1]
    traces = translator.translate([sentence]) + translator.translate([sentence], waitk=3)
    expected = [translator.readable(trace.text) for trace in traces]
    until(
        page, lambda: texts(page, ".translation") == expected and all(texts(page, "section .lag"))
    )
    assert page.execute_script("return document.documentElement.scrollWidth") == 320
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
    part(page, "#speak").click()
    until(page, lambda: "Mann" in "".join(texts(page, ".committed")))
    part(page, "#speak").click()
    until(page, part(page, "#pick").is_enabled)
    before = len(texts(page, ".heard"))
    part(page, "#file").send_keys(str(write_wav(tmp_path / "a.wav", speech("0930", pause=0))))
    until(page, lambda: texts(page, ".heard")[before:] and part(page, "#pick").is_enabled())
    said = " ".join(text.partition(" · ")[0] for text in texts(page, ".heard")[before:])
    assert errors(said, "0930") <= 0.5
    captions = texts(page, ".caption")
    page.refresh()
    until(page, lambda: texts(page, ".caption") == captions)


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
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE)
    browser.get((tmp_path / "report.html").as_uri())
    assert browser.execute_script("return document.documentElement.scrollWidth") == 320
    shrunk = "return [...document.images].map(image => image.width / image.naturalWidth)"
    assert min(browser.execute_script(shrunk)) > 0.8
    assert "length-adaptive average lagging" in part(browser, "body").text
    part(browser, "#find").send_keys("NewYork  is", Keys.ENTER)
    assert texts(browser, "#reference") == ["x z"]
