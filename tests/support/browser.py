"""Fixtures for tests in the system's Chromium."""

import csv
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
PATIENCE_MS = 30_000
# The mock provider's page links to a stylesheet on the internet.
ONLY_LOOPBACK = [
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


def download(page, link):
    """The rows of the CSV file behind a link."""
    with page.expect_download() as started:
        page.get_by_role("link", name=link).click()
    with started.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="session")
def chromium_path():
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if not path:
        pytest.skip("No Chromium: install it (apt install chromium) or give its path in CHROMIUM.")
    return path


# Not for the session: Django takes Playwright's event loop for async code of its own.
@pytest.fixture(scope="module")
def browser(chromium_path):
    expect.set_options(timeout=PATIENCE_MS)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        chromium = playwright.chromium.launch(executable_path=chromium_path, args=ONLY_LOOPBACK)
        yield chromium
        chromium.close()


@pytest.fixture
def new_page(browser):
    """Opens pages with Playwright's context options. A script or CSP error fails the test."""
    contexts, problems = [], []

    def record(message):
        # Chromium logs every 4xx answer, and pages give those on purpose. Assets do not.
        refusal = "Failed to load resource" in message.text
        asset = "/static/" in message.location.get("url", "")
        # And htmx logs both of these when a click takes the place of a request under way.
        replaced = message.text.startswith(("htmx:sendAbort", "htmx:afterRequest"))
        if message.type == "error" and (asset or not refusal) and not replaced:
            problems.append(f"{message.text} at {message.location.get('url')}")

    def open_page(**options):
        context = browser.new_context(**{"viewport": {"width": 1360, "height": 900}, **options})
        context.set_default_timeout(PATIENCE_MS)
        contexts.append(context)
        page = context.new_page()
        page.problems = problems
        page.on("console", record)
        page.on("pageerror", lambda error: problems.append(str(error)))
        return page

    yield open_page
    seen = list(problems)
    for context in contexts:
        context.close()
    assert not seen, "The browser's console shows errors."


@pytest.fixture
def page(new_page):
    """A test that provokes a console error checks `page.problems` and then clears it."""
    return new_page()
