"""A tab of Chromium or of Firefox, used as a person would use it: with the mouse and the keys.

Playwright cannot drive the Firefox that distributions ship, so Selenium does that.
"""

import time
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.keys import Keys

# This is what a browser's own bars leave of a screen of 1366 by 768.
VIEWPORT = {"width": 1366, "height": 650}
ROW_PIXELS = 19
NEXT_FRAME = "() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done())))"
FIREFOX_SETTINGS = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    # The system prefers the dark theme.
    "layout.css.prefers-color-scheme.content-override": 0,
}
FIREFOX_KEYS = {
    "ArrowUp": Keys.UP,
    "ArrowDown": Keys.DOWN,
    "ArrowLeft": Keys.LEFT,
    "ArrowRight": Keys.RIGHT,
    "Enter": Keys.ENTER,
    "Escape": Keys.ESCAPE,
    "Tab": Keys.TAB,
}


class Chromium:
    theme = "light"

    def __init__(self, browser):
        self.faults = []
        self.page = browser.new_context(offline=True, viewport=VIEWPORT).new_page()
        for event in ("console", "pageerror"):
            self.page.on(event, self.faults.append)

    def open(self, address):
        self.page.goto(address)

    def run(self, function, *arguments):
        return self.page.evaluate(f"all => ({function})(...all)", list(arguments))

    def point(self, x, y, clicks):
        (self.page.mouse.click if clicks else self.page.mouse.move)(x, y)

    def key(self, name):
        self.page.keyboard.press(name)

    def screenshot(self, path):
        self.page.screenshot(path=path)

    def close(self):
        self.page.context.close()


class Firefox:
    theme = "dark"

    def __init__(self, program, geckodriver):
        options = webdriver.FirefoxOptions()
        options.binary_location, options.enable_bidi = program, True
        options.add_argument("--headless")
        for name, value in FIREFOX_SETTINGS.items():
            options.set_preference(name, value)
        self.faults = []
        self.driver = webdriver.Firefox(options, webdriver.FirefoxService(geckodriver))
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, viewport=VIEWPORT)
        self.driver.script.add_javascript_error_handler(self.faults.append)
        self.driver.script.add_console_message_handler(self.faults.append)

    def open(self, address):
        self.driver.get(address)

    def run(self, function, *arguments):
        return self.driver.execute_script(f"return ({function})(...arguments)", *arguments)

    def point(self, x, y, clicks):
        actions = ActionBuilder(self.driver, duration=0)
        actions.pointer_action.move_to_location(round(x), round(y))
        if clicks:
            actions.pointer_action.click()
        actions.perform()

    def key(self, name):
        webdriver.ActionChains(self.driver).send_keys(FIREFOX_KEYS.get(name, name)).perform()

    def screenshot(self, path):
        self.driver.save_screenshot(path)

    def close(self):
        self.driver.quit()


class Tab:
    def __init__(self, browser):
        self.browser, self.run = browser, browser.run

    def open(self, path):
        self.browser.open(Path(path).absolute().as_uri())
        self.run(NEXT_FRAME)
        return self

    def texts(self, selector):
        return self.run(
            "selector => [...document.querySelectorAll(selector)].map(n => n.innerText)", selector
        )

    def text(self, selector):
        return self.texts(selector)[0]

    def details(self):
        return dict(zip(self.texts(".detail dt"), self.texts(".detail dd"), strict=True))

    def listed(self, heading):
        return self.texts(f'.detail ul[aria-label="{heading}"] li')

    def selected(self):
        return self.text(".detail strong")

    def is_on_screen(self, selector):
        return self.run(
            """selector => {
                const { top, bottom } = document.querySelector(selector).getBoundingClientRect();
                return top >= document.querySelector("nav").offsetHeight && bottom <= innerHeight;
            }""",
            selector,
        )

    def point_at(self, selector, text=None, share=0.5, down=None, clicks=True):
        """Scrolls to the first match that has `text` as a line, if it has to, and points at it."""
        x, y = self.run(
            """(selector, text, share, down) => {
                const all = [...document.querySelectorAll(selector)];
                const node = all.find(each => text === null || each.innerText.split("\\n").includes(text));
                if (!node) throw new Error(`no ${selector} with ${text}`);
                node.scrollIntoView({ block: "nearest" });
                const { left, top, width, height } = node.getBoundingClientRect();
                return [left + share * width, top + (down ?? height / 2)];
            }""",
            selector,
            text,
            share,
            down,
        )
        self.browser.point(x, y, clicks)
        self.run(NEXT_FRAME)

    def press(self, text, within="body"):
        self.point_at(f"{within} :is(button, a)", text)

    def click_track(self, name, share, row=0, clicks=True):
        self.point_at(f'canvas[data-track="{name}"]', None, share, ROW_PIXELS * row + 9, clicks)

    def keys(self, *names):
        for name in names:
            self.browser.key(name)
        self.run(NEXT_FRAME)

    def tab_to(self, selector):
        for _ in range(60):
            self.browser.key("Tab")
            if self.run("selector => document.activeElement.matches(selector)", selector):
                return
        raise AssertionError(f"the keyboard does not reach {selector}")

    def go(self, entries):
        """Goes back or forward in the history. It times out if that leaves the page."""
        before = self.run("() => history.state.position")
        self.run("entries => history.go(entries)", entries)
        deadline = time.monotonic() + 15
        while self.run("() => history.state?.position") != before + entries:
            assert time.monotonic() < deadline
        self.run(NEXT_FRAME)

    def colours(self, track, row=0):
        """The colours in one row of a track, as CSS writes them, each with its opacity."""
        return set(
            self.run(
                """(selector, top) => {
                    const canvas = document.querySelector(selector);
                    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
                    copy.drawImage(canvas, 0, 0);
                    const { data } = copy.getImageData(0, top, canvas.width, 1);
                    const hex = [...data].map(part => part.toString(16).padStart(2, "0")).join("");
                    return [...new Set(hex.match(/.{8}/g))].map(colour => "#" + colour);
                }""",
                f'canvas[data-track="{track}"]',
                ROW_PIXELS * row + 17,
            )
        )
