"""The system's Firefox, headless, behind the few calls of a Playwright page that the shared tests use.

Playwright drives only its own build of Firefox, so this one is driven through Marionette.
"""

import shutil
import socket
from contextlib import contextmanager
from types import SimpleNamespace

from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.testbed.outputs import PATIENCE_S

_KEYS = {"ArrowLeft": Keys.ARROW_LEFT, "ArrowRight": Keys.ARROW_RIGHT, "PageDown": Keys.PAGE_DOWN}


@contextmanager
def firefox(scratch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    downloads = scratch / "downloads"
    downloads.mkdir()
    prefs = {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
    prefs |= {"browser.download.alwaysOpenPanel": False}
    options = {"headless": True, "prefs": prefs, "gecko_log": str(scratch / "gecko.log")}
    options |= {"startup_timeout": PATIENCE_S}
    driver = Marionette(port=port, bin=shutil.which("firefox-esr"), **options)
    try:
        driver.start_session({"strictFileInteractability": False})
        yield FirefoxPage(driver, downloads)
    finally:
        driver.cleanup()


class FirefoxPage:
    def __init__(self, driver, downloads):
        self._driver, self._downloads = driver, downloads
        self.goto, self.reload = driver.navigate, driver.refresh
        self.keyboard = SimpleNamespace(
            down=lambda key: self._keys().key_down(key).perform(),
            up=lambda key: self._keys().key_up(key).perform(),
            press=lambda key: self._keys().send_keys(_KEYS.get(key, key)).perform(),
        )

    def evaluate(self, expression):
        return self._driver.execute_script(f"return {expression}", sandbox=None)

    def wait_for_function(self, expression):
        Wait(self._driver, PATIENCE_S).until(lambda _: self.evaluate(expression))

    def inner_text(self, selector):
        return self._find(selector).get_property("innerText")

    def locator(self, selector):
        texts = f"Array.from(document.querySelectorAll({selector!r}), (each) => each.textContent)"
        return SimpleNamespace(all_text_contents=lambda: self.evaluate(texts))

    def click(self, selector):
        self._find(selector).click()

    def dblclick(self, selector):
        self.evaluate(f"document.querySelector({selector!r}).scrollIntoView()")
        mouse = self._driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.click(self._find(selector)).click().perform()

    def select_option(self, selector, value):
        self.click(f"{selector} [value={value!r}]")

    def set_input_files(self, selector, path):
        self._find(selector).send_keys(str(path))

    def set_viewport_size(self, size):
        self._driver.set_window_rect(**size)

    @contextmanager
    def expect_download(self):
        path = self._downloads / "aru-marks.csv"
        yield SimpleNamespace(value=SimpleNamespace(save_as=lambda target: shutil.move(path, target)))
        # The name is taken by an empty file until the download is whole.
        Wait(self._driver, PATIENCE_S).until(lambda _: path.exists() and path.stat().st_size)

    def _find(self, selector):
        return self._driver.find_element(By.CSS_SELECTOR, selector)

    def _keys(self):
        return self._driver.actions.sequence("key", "keyboard")
