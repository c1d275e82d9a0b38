"""Reports in headless Chromium, which must be on the PATH."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "These tests need chromium on the PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a result's report. A request, a dialog or a message on the console fails the test."""
    tab, faults = browser.new_page(viewport={"width": 1000, "height": 800}), []
    tab.on("request", lambda sent: sent.is_navigation_request() or faults.append(sent.url))
    for event in ("console", "pageerror", "dialog"):
        tab.on(event, faults.append)

    def open_report(result):
        tab.goto(result.report(tmp_path / "report.html").as_uri())
        return tab

    yield open_report
    tab.close()
    assert faults == []
