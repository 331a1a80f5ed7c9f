from pathlib import Path

import pytest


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
