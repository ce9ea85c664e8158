import shutil
import threading

import pytest
from werkzeug.serving import make_server

from evalstore.web.judge import JudgeOptions, prepare
from evalstore.web.judge.access import Access
from evalstore.web.judge.app import create_app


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


@pytest.fixture
def app_of():
    """`judge`, for a rater called "model". Making another is a restart."""

    def app_of(store, task=None, host="127.0.0.1", **options):
        with store._running() as runner:
            follower = prepare(runner, "default", JudgeOptions(task, **options))
        return create_app(follower, Access.to(host, store._database.workspace), "model")

    return app_of


@pytest.fixture
def serve(app_of):
    """Open the rating page. It is served in this process, which is quicker than the command."""
    servers = []

    def serve(page, store, task=None, **options):
        servers.append(make_server("127.0.0.1", 0, app_of(store, task, **options), threaded=True))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        page.goto(f"http://127.0.0.1:{servers[-1].port}")
        page.wait_for_selector("#status")
        return servers[-1]

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def show(browser):
    """Opens a file, which must then make no request and no complaint."""
    contexts, trouble = [], []

    def show(path, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on(
            "request", lambda request: request.url == path.as_uri() or trouble.append(request.url)
        )
        page.goto(path.as_uri())
        return page

    yield show
    for context in contexts:
        context.close()
    assert trouble == []
