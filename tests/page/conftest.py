from pathlib import Path

import pytest
from tabs import Chromium, Firefox, Tab


@pytest.fixture
def show(cli, browser):
    """Makes the page and opens it in Chromium, offline. A console message or a request fails the test."""
    faults, context = [], browser.new_context(offline=True, viewport={"width": 1280, "height": 900})

    def open_page(*arguments, command="report", code=0):
        cli(command, *arguments, "--html", "page.html", code=code)
        page, address = context.new_page(), Path("page.html").absolute().as_uri()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, faults.append)
        page.on("request", lambda request: request.url == address or faults.append(request))
        page.goto(address)
        page.set_default_timeout(15_000)
        return page

    yield open_page
    context.close()
    assert faults == []


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def either_browser(request, installed):
    """Chromium has the light theme, and Firefox the dark one."""
    if request.param == "chromium":
        browser = Chromium(request.getfixturevalue("browser"))
    else:
        browser = Firefox(installed("firefox-esr"), installed("geckodriver"))
    yield browser
    browser.close()


@pytest.fixture
def visit(cli, either_browser):
    """Makes the page and opens it, once in each browser. An error or a console message fails the test."""

    def open_page(*arguments):
        cli("report", *arguments, "--html", "page.html")
        return Tab(either_browser).open("page.html")

    either_browser.faults.clear()
    yield open_page
    assert either_browser.faults == []
