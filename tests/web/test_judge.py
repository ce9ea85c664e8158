import pytest

from evalstore.web.judge.access import Access
from evalstore.web.judge.app import create_app
from evalstore.workflows.judging.dispatcher import Dispatcher
from evalstore.workflows.judging.planning import plan

MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture
def serve(start, page):
    def serve(store, *options):
        command = ["-m", "evalstore", "judge", "--db", store.path, "--port", 0, "--jobs", 1]
        server = start(*command, *options)
        page.goto(server.stdout.readline())
        return server

    return serve


def press(page, *keys):
    """Press keys, of which the last moves the page on."""
    before = page.get_attribute("body", "data-item")
    for key in keys:
        page.keyboard.press(key)
    page.locator(f"body:not([data-item='{before}'])").wait_for()


def test_pairs_rated_by_keyboard_survive_a_held_store_and_a_kill(
    page, serve, hold, news, news_inputs
):
    articles, trouble = news_inputs.articles, []
    news.ingest(
        "articles",
        articles.assign(title=MARKUP + " " + articles["id"]),
        replace=True,
        markup="keep",
    )
    page.on("console", lambda message: trouble.append(message.text))
    server = serve(news, "--limit", 2)
    notebook = hold(news.path)
    page.fill("#name", "model")
    page.keyboard.press("Enter")
    page.wait_for_selector("#item")
    first = page.inner_text("#subject")
    assert first.startswith(MARKUP)
    press(page, "0")
    press(page, "u")
    assert page.inner_text("#subject") == first
    press(page, "s")
    rated = 0
    while page.is_visible("#item"):
        press(page, str(1 + rated % 4))
        rated += 1
    page.click("#unskip")
    page.wait_for_selector("#item")
    assert page.inner_text("#subject") == first
    press(page, "4")
    server.kill()
    assert page.inner_text("#count") == f"{rated + 1} rated, 0 to go"
    assert (page.locator("img").count(), trouble) == (0, [])

    notebook.kill()
    news.score(metric="human_ndcg")
    assert news.value("select count(*) from similarities where rater = 'model'") == rated + 1
    assert news.leaderboard("vectors", metric="human_ndcg")["n"].tolist() == [2, 2]


def test_summaries_rated_on_the_page_reach_the_scorers_board(page, serve, briefs):
    server = serve(briefs, "--criteria", "Tone,brevity", "--rater", "model")
    page.wait_for_selector("#item")
    assert not any(name in page.content() for name in briefs.column("select system from summaries"))
    for count in range(6):
        words = len(page.inner_text("#subject").split())
        press(page, "1", "Backspace", str(1 + count % 5), "5" if words < 20 else "1")
    server.kill()
    server.wait()
    page.keyboard.type("33")
    assert "not saved" in page.locator("#error:visible").inner_text()

    briefs.score(scorer="length", level="summary")
    assert sorted(briefs.column("select value from judgments where criterion = 'tone'")) == [
        1,
        1,
        2,
        3,
        4,
        5,
    ]
    board = briefs.leaderboard("scorers", criterion="brevity", scorer="length", measure="spearman")
    assert board["value"][0] < -0.5


@pytest.fixture
def client(briefs):
    with briefs._running() as runner:
        task = plan(runner, "default", "summaries", limit=1, criteria=["tone"])
    recorded = []
    return lambda access: (
        create_app(Dispatcher(task, recorded.extend), access).test_client(),
        recorded,
    )


def test_a_foreign_host_or_origin_or_a_bad_rating_is_refused(client):
    browser, recorded = client(Access.to("127.0.0.1"))
    item = browser.post("/api/next", json={"rater": "r"}).json["item"]["id"]
    rating = {"rater": "r", "item": item, "values": {"tone": 3}}
    for headers in (
        {"Host": "other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
    ):
        assert browser.post("/api/rate", json=rating, headers=headers).status_code == 403
        assert browser.get("/", headers=headers).status_code == 403
    for change in ({"values": {"tone": 9}}, {"values": {"x": 3}}, {"item": "x"}, {"rater": " "}):
        assert browser.post("/api/rate", json=rating | change).status_code == 400
    assert not recorded
    for _ in range(2):
        assert browser.post("/api/rate", json=rating).json["done"] == 1
    assert len(recorded) == 1


def test_beyond_loopback_it_takes_a_token(client):
    """The test client opens no socket."""
    access = Access.to("0.0.0.0")
    browser, _ = client(access)
    assert f"?token={access.token}" in access.url(80)
    for query, status in (("", 403), ("?token=é", 403), (f"?token={access.token}", 200)):
        assert browser.get(f"/{query}").status_code == status
        assert browser.post(f"/api/next{query}", json={"rater": "r"}).status_code == status
