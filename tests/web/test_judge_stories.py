"""Bad days on the rating page, in Chromium. No answer is lost, and the board has what it shows."""

import re
import signal

import numpy as np
import pytest

pytestmark = pytest.mark.slow

SMALL_PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
NDCG = "select vector_set, n from vector_leaderboard where metric = 'human_ndcg' and rank > 0"
IN_VIEW = """element => {
    const box = element.getBoundingClientRect();
    const middle = [box.x + box.width / 2, box.y + Math.min(box.height, 30) / 2];
    const margins = [box.x, box.y, innerWidth - box.right, innerHeight - box.bottom];
    return Math.min(...margins) > -1 && element.contains(document.elementFromPoint(...middle));
}"""


def shows(page, selector, text):
    page.locator(f"{selector}:visible", has_text=text).wait_for()


def does(page, action):
    """Act, and wait until the page has drawn the reply."""
    page.evaluate("delete document.body.dataset.last")
    action()
    page.wait_for_selector("body[data-last]")


def press(page, keys):
    for key in keys:
        does(page, lambda key=key: page.keyboard.press(key))


def click(page, selector):
    page.wait_for_timeout(450)  # Any sooner, it would be the second half of a double click.
    does(page, lambda: page.click(selector))


def finish(page, key="2"):
    while page.get_attribute("body", "data-item"):
        press(page, key)


def my_ratings(page):
    page.click("#list")
    page.wait_for_selector("#history[open]")
    entries = [
        tuple(text.split("\n")) for text in page.locator("#entries button").all_inner_texts()
    ]
    page.keyboard.press("Escape")
    return entries


def reopen(page, place):
    """Go back to one of "My ratings"."""
    page.click("#list")
    click(page, f"#entries button >> nth={place}")


def board(store):
    store.score(metric="human_ndcg")
    return dict(store.rows(NDCG))


def add_set(store, inputs, seed=0):
    vectors = np.random.default_rng(seed).normal(size=inputs.vectors.shape)
    store.ingest("vectors", vectors, ids=inputs.ids, name="later", replace=True)


def tones(store):
    return list(store.sql("select value from judgments where criterion = 'tone' order by 1").value)


def test_a_shared_pair_stays_under_its_query_and_a_change_moves_only_its_value(page, serve, news):
    serve(page, news, vector_sets=["given"])
    finish(page)
    shows(page, "#afterwards", ": 36.")
    assert board(news) == {"given": 36}
    pairs = "select a, b, pool, chosen from similarities where rater = 'model' order by all"
    before = news.rows(pairs)
    titles = dict(news.rows("select id, title from articles"))
    entries = my_ratings(page)
    assert len(entries) == len(before) < 36 * 5
    for a, b, *_ in before:
        assert any(e[0].startswith(titles[a]) and e[1].startswith(titles[b]) for e in entries)

    # The last query shares pairs with earlier ones, under which they are stored.
    reopen(page, 0)
    for place in range(5):
        if page.locator("#subjects .current").count():
            does(page, lambda place=place: page.click(f"#subjects .badge >> nth={place}"))
        press(page, "4")
        assert (board(news), news.rows(pairs)) == ({"given": 36}, before)
        press(page, "u")
    assert (board(news), news.rows(pairs)) == ({"given": 36}, before)
    assert set(news.column("select value from similarities where rater = 'model'")) == {2}


def test_what_is_skipped_or_held_is_offered_again(page, browser, serve, news, news_inputs):
    server = serve(page, news, vector_sets=[], limit=3)
    press(page, "2s2")
    page.click("#rater")
    page.fill("#name", "model two")
    press(page, ["Enter"])
    shows(page, "#within", " of ")
    finish(page)
    shows(page, "#outcome", "Nothing is left")
    assert set(board(news).values()) == {int(re.findall(r"\d+", page.inner_text("#afterwards"))[0])}

    add_set(news, news_inputs)
    page.reload()
    page.wait_for_selector("#item")
    press(page, "s")
    with browser.new_context() as context:
        other = context.new_page()
        other.goto(f"http://127.0.0.1:{server.port}")
        other.click("#rater")
        other.fill("#name", "colleague")
        press(other, ["Enter"])
        finish(page)
        assert "later" not in board(news)
        while offer := next(
            (o for o in ("#take-held", "#take-skipped") if page.is_visible(o)), None
        ):
            assert "Nothing is left" not in page.inner_text("#outcome")
            click(page, offer)
            finish(page)
    shows(page, "#outcome", "Nothing is left")
    complete = int(re.findall(r"\d+", page.inner_text("#afterwards"))[0])
    assert board(news) == dict.fromkeys(["given", "tfidf", "later"], complete)


def test_a_changed_pool_and_a_restart_keep_the_answers_and_the_limit(
    page, start, hold, news, news_inputs
):
    def serve(*options):
        server = start(
            "-m",
            "evalstore",
            "judge",
            "--port",
            0,
            "--jobs",
            1,
            "--rater",
            "model",
            "--db",
            news.path,
            *options,
        )
        page.goto(server.stdout.readline())
        page.wait_for_selector("#item")
        return server

    def stop(server):
        server.send_signal(signal.SIGINT)
        return server.communicate()[1].splitlines()

    add_set(news, news_inputs)
    server = serve("--limit", 2)
    finish(page, "3")
    before = my_ratings(page)
    assert stop(server)[-1].startswith("similarity: 2 queries rated")

    add_set(news, news_inputs, seed=1)
    server = serve()
    shows(page, "#place", "of 2")
    assert my_ratings(page) == before
    shows(page, "#count", f"{len(before)} rated")
    notebook = hold(news.path)
    finish(page)
    assert "The standings above are out of date" in stop(server)[-1]
    notebook.kill()
    notebook.wait()
    assert board(news) == dict.fromkeys(["given", "tfidf", "later"], 2)


def test_a_corrected_name_takes_only_this_tabs_answers_along(page, serve, briefs):
    serve(page, briefs, criteria=["tone"], overlap=2)
    colleague = page.context.new_page()
    colleague.goto(page.url)
    colleague.wait_for_selector("#item")
    press(colleague, "55")
    page.reload()
    page.wait_for_selector("#item")
    press(page, "12")
    reopen(page, 3)
    press(page, "3")
    page.click("#rater")
    page.fill("#name", "model two")
    click(page, "#correct")
    shows(page, "#count", "3 rated")
    given = "select rater, list(value order by value) from judgments where criterion = 'tone'"
    by_rater = briefs.sql(f"{given} group by 1 order by 1").to_numpy()
    assert [(rater, list(values)) for rater, values in by_rater] == [
        ("model", [5, 5]),
        ("model two", [1, 2, 3]),
    ]
    press(page, "u")
    assert tones(briefs) == [1, 2, 5, 5]


@pytest.mark.parametrize(("choice", "stands"), [("#keep", 4), ("#replace", 1)])
def test_a_stale_tab_says_so_and_asks(page, serve, briefs, choice, stands):
    serve(page, briefs, criteria=["tone"])
    stale = page.context.new_page()
    stale.goto(page.url)
    stale.wait_for_selector("#item")
    press(page, "4")
    stale.keyboard.press("1")
    shows(stale, "#conflict", "already answered this, perhaps in another tab: 4")
    assert tones(briefs) == [4]
    click(stale, choice)
    shows(stale, "#within", "2 of 6")
    assert tones(briefs) == [stands]


def test_one_of_two_criteria_is_saved_by_itself(page, serve, briefs):
    serve(page, briefs, criteria=["tone", "brevity"])
    press(page, "24")
    reopen(page, 0)
    press(page, "5")
    shows(page, "#asked", "2 of 2")
    click(page, "#skip:has-text('Next')")
    press(page, "1")
    page.close()
    given = "select criterion, value from judgments where rater = 'model' order by all"
    assert briefs.sql(given).to_numpy().tolist() == [["brevity", 4], ["tone", 1], ["tone", 5]]


@pytest.mark.parametrize("later", ["rating", "source"])
def test_undo_shows_and_undoes_only_its_own(page, serve, briefs, later):
    serve(page, briefs, criteria=["tone"])
    press(page, "11111123")
    last = briefs.sql("select topic, system from judgments where criterion = 'tone' and value = 3")
    if later == "rating":
        briefs.ingest("judgments", last.assign(tone=5), rater="model", replace=True)
    else:
        source = briefs.sql("select id, topic, 'Another story.' as body from articles")
        briefs.ingest("articles", source[source["topic"] == last["topic"][0]], replace=True)
    before = briefs.rows(
        "select value, status from judgment_history where rater = 'model' order by all"
    )
    page.keyboard.press("u")
    shows(page, "#error", "was not done")
    assert len(before) == briefs.sql("from judgment_history where rater = 'model'").shape[0]
    assert tones(briefs) == [1] * 6 + ([2, 5] if later == "rating" else [])
    shows(page, "#last", "Saved: 2" if later == "rating" else "Saved: 1")
    press(page, "u")
    assert tones(briefs) == ([1] * 6 + [5] if later == "rating" else [1] * 5)


def test_an_answer_that_waits_while_its_source_is_replaced_lapses(page, serve, briefs, tmp_path):
    serve(page, briefs, criteria=["tone"])
    press(page, "3")
    (waiting,) = briefs._database.workspace.ratings.glob("0*.json")
    aside = waiting.rename(tmp_path / "aside")
    briefs.ingest(
        "articles", briefs.sql("select id, topic, 'New ' || id as body from articles"), replace=True
    )
    aside.rename(waiting)
    assert tones(briefs) == []
    assert briefs.value("select count(*) from judgment_history where criterion = 'tone'") == 1


def test_the_same_text_is_a_tie_unasked_and_only_as_its_turn_comes(page, serve, store):
    rows = [
        {"topic": f"t{t}", "system": system, "text": f"{system * (t % 2)} on {t}."}
        for t in range(20)
        for system in "ab"
    ]
    store.ingest("summaries", rows, language="en")
    serve(page, store, "preferences")
    shows(page, "#count", "10 to go")
    ties = "select count(*) as n from preferences where rater is null and value = 0.5"
    press(page, "1")
    assert store.sql(ties)["n"].item() < 10
    finish(page, "1")
    assert (store.sql(ties)["n"].item(), len(my_ratings(page))) == (10, 10)
    store.score(scorer="length")
    assert set(store.column("select n from system_leaderboard where scorer ^@ 'preferred'")) == {20}


def test_a_rubric_keeps_its_lines_and_sql_counts_answers_that_wait(page, serve, run, hold, briefs):
    question = "Is it safe?\n- no names\n- no numbers"
    briefs.ingest("criteria", [{"criterion": "safe", "low": 0, "high": 1, "question": question}])
    serve(page, briefs, criteria=["safe"])
    assert page.inner_text("#asked") == question
    press(page, "10")
    count = ("sql", "select count(*) from judgments where criterion = 'safe'", "--format", "csv")
    assert run(*count, "--db", briefs.path).out.split()[-1] == "2"
    hold(briefs.path)
    press(page, "1")
    assert "not counted here: 1" in run(*count, "--db", briefs.path, "--wait", 0).err


@pytest.fixture
def searches(store):
    store.ingest(
        "articles", [{"id": n, "title": "Title", "body": "Long text. " * 400} for n in range(9)]
    )
    store.ingest("queries", [{"id": "q", "text": "A long question? " * 12}])
    store.ingest("run", [{"query": "q", "article": n, "rank": n + 1} for n in range(9)], name="a")
    return store


@pytest.mark.parametrize("locale", ["en", "ja"])
@pytest.mark.parametrize(
    ("data", "task", "options"),
    [
        ("news", "similarity", {}),
        ("searches", "relevance", {"scale": "0-3"}),
        ("briefs", "summaries", {"criteria": ["fluency", "tone"]}),
        ("briefs", "summaries", {"criteria": ["tone"], "scale": "1-10"}),
        ("briefs", "preferences", {"criteria": ["faithfulness"]}),
    ],
)
def test_a_small_phone_shows_the_texts_and_every_button(
    browser, serve, request, data, task, options, locale
):
    with browser.new_context(locale=locale, **SMALL_PHONE) as context:
        page = context.new_page()
        serve(page, request.getfixturevalue(data), task, **options)
        for _ in range(4):
            buttons = page.locator("header button, footer button").all()
            assert all(button.evaluate(IN_VIEW) for button in buttons)
            for box in ("#context", "#subjects"):
                assert page.eval_on_selector(box, IN_VIEW)
            assert page.locator("#context").bounding_box()["height"] >= 70
            assert page.locator("#subjects").bounding_box()["height"] >= 30
            assert page.eval_on_selector(".current" if task == "similarity" else "#asked", IN_VIEW)
            assert page.evaluate("document.documentElement.scrollHeight") == 640
            press(page, "1")
