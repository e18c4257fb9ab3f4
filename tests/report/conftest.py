from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.testbed.browser import chromium
from tests.testbed.needs import need_program
from tests.testbed.outputs import PATIENCE_S


@pytest.fixture(scope="module")
def browser():
    need_program("chromium", "chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture
def chromium_page(browser):
    # Far from the recorders' zone, so that a time which passes through the viewer's shows.
    page = browser.new_page(timezone_id="Pacific/Auckland")
    page.set_default_timeout(1_000 * PATIENCE_S)
    expect.set_options(timeout=1_000 * PATIENCE_S)
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def page(chromium_page):
    return chromium_page


@pytest.fixture
def show(aru, page):
    def show(*arguments):
        status, out, _ = aru("report", *arguments)
        assert status == 0
        page.goto(Path(out.strip()).absolute().as_uri())

    return show
