"""The system's Chromium, headless and off the network, and what a user does on the page."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.testbed.outputs import rows

_QUIET = ("background-networking", "component-update", "sync", "quic")


@contextmanager
def chromium():
    flags = [*(f"--disable-{feature}" for feature in _QUIET), "--no-first-run"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        yield browser
        browser.close()


def column(page, name):
    return page.locator(f"#rows .{name}").all_text_contents()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def save_marks(page, path):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path)
    return rows(path)


def load_marks(page, path):
    """Gives what the page says of them."""
    page.set_input_files("#marks-file", path)
    page.wait_for_function("!document.getElementById('marks-file').value")
    return page.inner_text("#message")


def wait_for_sound(page):
    page.wait_for_function("document.getElementById('audio').currentTime > 0")
