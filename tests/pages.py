"""Drives the pages in Chromium. Its microphone plays a file."""

import os
import shutil
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.common import TimeoutException
from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait

from helpers import lacking

PHONE = {"width": 320, "height": 700, "deviceScaleFactor": 1, "mobile": True}
INSECURE_HOST = "hall.test"  # leads to loopback, but a browser treats it as another machine
_FLAGS = (
    "headless disable-gpu disable-background-networking disable-component-update no-proxy-server "
    "mute-audio use-fake-ui-for-media-stream use-fake-device-for-media-stream"
)
# A page tries again ten times as soon, so that a test need not wait for that.
HASTE = """
const wait = setTimeout;
window.setTimeout = (action, ms, ...rest) => wait(action, ms > 2000 ? ms : ms / 10, ...rest);
"""


@contextmanager
def chromium(folder, microphone):
    """Downloads go to ``folder``."""
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        lacking("chromium and chromedriver (Debian: chromium-driver)")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    flags = [*_FLAGS.split(), f"use-file-for-fake-audio-capture={microphone}"]
    flags += [
        f"host-resolver-rules=MAP {INSECURE_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    ]
    flags += ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in flags:
        options.add_argument(f"--{flag}")
    downloads = {"download.default_directory": str(folder)}
    downloads["profile.default_content_setting_values.automatic_downloads"] = 1
    options.add_experimental_option("prefs", downloads)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as running:
        running.folder = folder
        yield running


def script_errors(page):
    return [entry for entry in page.get_log("browser") if entry["source"] != "network"]


def until(page, holds):
    try:
        return WebDriverWait(page, 120, 0.15).until(lambda _: holds())
    except TimeoutException:
        shown = page.execute_script("return document.body.innerText")
        pytest.fail(f"the page shows {shown[-2000:]!r}, and has logged {script_errors(page)}")


def texts(page, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
    return page.execute_script(script, selector)


def part(page, selector):
    return page.find_element("css selector", selector)


def press(page, *keys):
    ActionChains(page).send_keys(*keys).perform()


def resize(page, **metrics):
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE | metrics)


def below(page, selector):
    """How many pixels of a box lie below its lower edge."""
    script = "const e = document.querySelector(arguments[0]);"
    return page.execute_script(
        f"{script} return e.scrollHeight - e.scrollTop - e.clientHeight", selector
    )


def top_in_lines(page, selector):
    """Where a box's upper edge lies in its text. It cuts a line unless this is a whole number."""
    script = "const e = document.querySelector(arguments[0]);"
    script += "return e.scrollTop / parseFloat(getComputedStyle(e).lineHeight)"
    return page.execute_script(script, selector)


def saved(page, button, *names):
    files = [page.folder / name for name in names]
    for file in files:
        file.unlink(missing_ok=True)
    part(page, button).click()
    until(page, lambda: all(file.exists() and file.stat().st_size for file in files))
    return [file.read_text("utf-8") for file in files]


def shown(page, selector="#captions p"):
    return " ".join(texts(page, selector)).split()


def status(page):
    return texts(page, "#status")[0]


def more_words(page, count, selector="#captions p"):
    before = len(shown(page, selector))
    until(page, lambda: len(shown(page, selector)) >= before + count)


def fits(page):
    return page.execute_script("return document.documentElement.scrollWidth") == 320
