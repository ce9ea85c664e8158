"""The rating page in Chromium."""

import time

import pytest

from evalstore.web.judge.access import Access

MARKUP = "</script><img src=x onerror=alert(1)>"
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}
NOTE_WHERE_A_SCROLL_ENDS = """box => {
    const before = box.scrollTop;
    delete box.dataset.moved;
    box.onscrollend = () => box.dataset.moved = box.scrollTop > before ? "down" : "not";
}"""


@pytest.fixture
def mishaps(page):
    """What befalls the page's next requests, one each.

    The route is there from the start: now and then a request slips past one that was just added.
    """
    waiting = []
    page.route("**/api/*", lambda route: waiting.pop(0)(route) if waiting else route.continue_())
    return waiting


def shows(page, selector, text):
    page.locator(f"{selector}:visible", has_text=text).wait_for()


def values(store, query="judgments where criterion = 'tone'"):
    return list(store.sql(f"select value from {query} order by 1")["value"])


def test_pairs_rated_by_keyboard_survive_a_held_store_and_a_kill(
    page, start, hold, news, news_inputs
):
    articles, trouble = news_inputs.articles, []
    titled = articles.assign(title=MARKUP + " " + articles["id"])
    news.ingest("articles", titled, replace=True, keep_ratings=True, markup="keep")
    page.on("console", lambda message: trouble.append(message.text))
    options = "judge --port 0 --jobs 1 --limit 1 --vector-set given --db"
    page.goto((server := start("-m", "evalstore", *options.split(), news.path)).stdout.readline())
    notebook = hold(news.path)
    page.fill("#name", "model 1")
    page.keyboard.press("Enter")
    shows(page, "#within", "1 of 5")
    titles = page.locator("#subjects h3").all_inner_texts()
    # Keys are typed faster than they are saved. The last falls on no screen that was seen.
    page.keyboard.type("40u01234")
    shows(page, "#outcome", "Nothing is left")
    server.kill()
    assert (page.locator("img").count(), trouble) == (0, [])

    notebook.kill()
    news.score(metric="human_ndcg")
    given = dict(news.rows("select b, value from similarities where rater = 'model 1'"))
    assert [given[title.removeprefix(f"{MARKUP} ")] for title in titles] == [4, 0, 1, 2, 3]


def test_a_double_click_rates_once_and_space_scrolls(page, serve, briefs):
    briefs.ingest(
        "articles", briefs.sql("select id, repeat(body, 9) as body from articles"), replace=True
    )
    serve(page, briefs, criteria=["tone"])
    assert page.is_visible("#fresh")
    page.locator("#points button").nth(1).dblclick(delay=150)
    shows(page, "#last", "Saved: 2")
    assert not page.is_visible("#fresh")
    page.keyboard.press("3")
    shows(page, "#within", "3 of 6")
    time.sleep(0.5)
    page.click("#undo")
    shows(page, "#within", "2 of 6")
    for key in ("Space", "PageDown"):
        page.eval_on_selector("#context", NOTE_WHERE_A_SCROLL_ENDS)
        page.keyboard.press(key)
        page.wait_for_selector("#context[data-moved=down]")
    assert values(briefs) == [2]


def test_lost_replies_and_an_undo_during_a_save(page, serve, mishaps, briefs):
    def lose_reply_to(key):
        mishaps.append(lambda route: (route.fetch(), route.abort()))
        page.keyboard.press(key)
        shows(page, "#error", "may not be saved")

    serve(page, briefs, criteria=["tone"])
    lose_reply_to("1")
    page.keyboard.press("2")
    page.click("#replace")
    shows(page, "#last", "Saved: 2")
    page.keyboard.press("3")
    shows(page, "#last", "Saved: 3")
    lose_reply_to("u")
    page.keyboard.press("u")
    shows(page, "#last", "Saved: 2")
    lose_reply_to("4")
    with page.expect_response("**/api/undo"):
        page.keyboard.press("u")
    shows(page, "#within", "2 of 6")
    with page.expect_response("**/api/undo"):
        page.keyboard.type("5u")
    assert values(briefs) == [2]


def test_any_rating_can_be_changed_and_an_input_method_types(page, serve, mishaps, briefs):
    serve(page, briefs, criteria=["tone", "brevity"])
    assert not any(name in page.content() for name in briefs.column("select system from summaries"))
    for key, code in (
        ("Process", "Digit1"),
        ("Process", "KeyU"),
        ("２", "Digit2"),
        ("Process", "Numpad4"),
    ):
        page.dispatch_event("#context", "keydown", {"key": key, "code": code, "bubbles": True})
    shows(page, "#last", "Saved: 2 tone · 4 brevity")
    mishaps.append(lambda route: route.abort())
    page.keyboard.type("31")
    shows(page, "#error", "do it again")
    page.keyboard.type("31")
    shows(page, "#last", "Saved: 3 tone · 1 brevity")
    shows(page, "#within", "3 of 6")
    page.click("#list")
    page.locator("#entries button").nth(1).click()
    shows(page, "#within", "1 of 6")
    assert page.inner_text("[aria-pressed=true]") == "2"
    page.keyboard.type("54")
    shows(page, "#within", "3 of 6")
    assert values(briefs) == [3, 5]


@pytest.mark.parametrize("task", ["similarity", "summaries", "preferences"])
def test_a_japanese_phone(browser, serve, news, briefs, task):
    with browser.new_context(locale="ja", **PHONE) as context:
        options = {"criteria": ["fluency"]} if task == "summaries" else {}
        serve(page := context.new_page(), news if task == "similarity" else briefs, task, **options)
        boxes = [button.bounding_box() for button in page.locator("button:visible").all()]
        assert min(min(box["width"], box["height"]) for box in boxes) >= 44
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        words = page.locator("h1, h2:visible, #rubric, #list, #actions button").all_inner_texts()
        assert not any(map(str.isascii, words))
        box = page.locator("#points button").first.bounding_box()
        screen = context.new_cdp_session(page)
        finger, now = [{"x": box["x"] + 9, "y": box["y"] + 9}], time.time()
        # The touches bring their own times, so they are a double tap on a slow machine too.
        for n, (kind, points) in enumerate([("touchStart", finger), ("touchEnd", [])] * 2):
            touch = {"type": kind, "touchPoints": points, "timestamp": now + 0.05 * n}
            screen.send("Input.dispatchTouchEvent", touch)
            time.sleep(0.2)
        shows(page, "#count", "済 1 件")


def test_a_foreign_host_or_origin_or_a_bad_rating_is_refused(app_of, briefs):
    browser = app_of(briefs, criteria=["tone"]).test_client()
    rating = {"rater": "r", "page": "p", "language": "en", "item": "", "step": "1", "then": ""}
    rating |= {"criterion": "tone", "point": 3}
    shown = browser.post("/api/show", json=rating).json
    rating |= {"item": shown["item"], "asking": shown["asking"]}
    for headers in (
        {"Host": "other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
    ):
        assert browser.post("/api/rate", json=rating, headers=headers).status_code == 403
        assert browser.get("/", headers=headers).status_code == 403
    for change in ({"point": 9}, {"point": 2.5}, {"criterion": "x"}, {"item": "x"}, {"rater": " "}):
        assert browser.post("/api/rate", json=rating | change).status_code in (400, 409)
    assert values(briefs) == []


def test_beyond_loopback_it_takes_a_token_that_outlives_a_restart(app_of, briefs):
    """The test client opens no socket."""
    access = Access.to("0.0.0.0", briefs._database.workspace)
    browser = app_of(briefs, host="0.0.0.0").test_client()
    for url in access.urls(80):
        host, _, query = url.removeprefix("http://").partition(":80/")
        assert (host == "localhost" or host.count(".") == 3, query) == (
            True,
            f"?token={access.token}",
        )
    for query, status in (("", 403), ("?token=é", 403), (f"?token={access.token}", 200)):
        assert browser.get(f"/{query}").status_code == status
        assert browser.get(f"/api/task{query}").status_code == status


def test_a_wrong_token_is_not_blamed_on_the_server(page, serve, mishaps, briefs):
    serve(page, briefs, criteria=["tone"])
    mishaps.append(lambda route: route.fulfill(status=403))
    page.keyboard.press("3")
    shows(page, "#error", "address is no longer valid")


def test_an_open_page_follows_a_restart_with_another_task(page, serve, app_of, briefs):
    server = serve(page, briefs, criteria=["tone"])
    server.app = app_of(briefs, "preferences")
    page.keyboard.press("3")
    shows(page, "#heading", "Comparing summaries")
    assert values(briefs, "preferences") == []
