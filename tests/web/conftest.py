import os

import pytest
from playwright.sync_api import expect

from tests.support.browser import CHROMIUM, chromium

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM and os.environ.get("CI") != "true":
        pytest.skip("The page's tests need chromium on PATH.")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, night):
    """Opens the page. Afterwards, it must have stayed on its own server and broken no rule of its policy."""
    page = browser.new_page()
    faults, requests = [], []
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("request", lambda request: requests.append(request.url))
    address = night.start("ui", "--no-browser").stdout.readline().strip()

    def visit(view="report"):
        page.goto(f"{address}#{view}")
        page.wait_for_selector("main > *")
        return page

    yield visit
    cookies = page.context.cookies()
    page.close()
    assert (faults, cookies) == ([], [])
    assert all(url.startswith(address) for url in requests)
