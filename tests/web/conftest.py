import shutil

import pytest


@pytest.fixture(scope="session")
def browser():
    """Headless Chromium, shared by all tests because starting it is the slow part."""
    executable = shutil.which("chromium")
    if executable is None:
        pytest.skip("There is no chromium on PATH")
    sync_api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    with sync_api.sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A tab with no cookies or storage from any other test."""
    with browser.new_context() as context:
        yield context.new_page()
