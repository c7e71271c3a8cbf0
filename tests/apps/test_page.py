"""The page of `simulwait serve`, in Chromium."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

import simulwait as package


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("needs chromium and chromedriver (Debian: chromium-driver)")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in "headless", "no-sandbox", "disable-background-networking", "no-proxy-server":
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as running:
        yield running


@pytest.fixture
def page(browser, server):
    browser.get(f"http://{server}/")
    WebDriverWait(browser, 30).until(lambda _: texts(browser, "#status") == [""])
    yield browser
    assert browser.get_log("browser") == []


def texts(page, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
    return page.execute_script(script, selector)


def press(page, *keys):
    ActionChains(page).send_keys(*keys).perform()


def shows(page, model, sentence, lag=3):
    translator = package.load(model)
    traces = translator.translate([sentence], lag=lag) + translator.translate([sentence], waitk=3)
    expected = [translator.readable(trace.text) for trace in traces]
    labels = [word for trace in traces for word in (sentence + " " + trace.text).split()]
    return WebDriverWait(page, 30, 0.1).until(
        lambda _: (texts(page, ".translation"), texts(page, "svg text")) == (expected, labels)
    )


def test_it_translates_while_typing_and_follows_edits_and_the_slider(page, live_model):
    press(page, "Mary thinks that Tom washes old ")
    WebDriverWait(page, 30, 0.1).until(lambda _: texts(page, ".translation")[1])
    press(page, *[Keys.BACKSPACE] * 4, "cars.", Keys.ENTER)
    assert shows(page, live_model, "Mary thinks that Tom washes cars.")
    path = page.find_element("css selector", "polyline").get_attribute("points")
    press(page, *[Keys.TAB] * 5, *[Keys.LEFT] * 4)
    assert texts(page, "output") == ["1", "3"]
    assert shows(page, live_model, "Mary thinks that Tom washes cars.", lag=1)
    assert page.find_element("css selector", "polyline").get_attribute("points") != path


def test_an_example_plays_by_keyboard_on_a_narrow_screen(page, live_model):
    narrow = {"width": 320, "height": 700, "deviceScaleFactor": 1, "mobile": True}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", narrow)
    press(page, *[Keys.TAB] * 3, Keys.ENTER)
    assert shows(page, live_model, texts(page, "#examples button")[1])
    assert page.execute_script("return document.documentElement.scrollWidth") == 320


def test_markup_stays_text(page, live_model):
    sentence = "<b>he</b> <img/src=x> &amp; runs"
    press(page, sentence, Keys.ENTER)
    assert shows(page, live_model, sentence)
    assert not page.find_elements("css selector", "b, img")
