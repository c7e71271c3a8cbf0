"""A room's pages in Chromium. The microphone plays tones, which scripted models read as words."""

import pytest

from pages import (
    chromium,
    resize,
    script_errors,
)
from scripted_room import WORDS, tones
from sounds import write_wav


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
