"""The report in Chromium: on paper, without scripts, in the dark and under a finger."""

import re
from itertools import combinations

import numpy as np
import pytest

from evalstore.web.report.charts import Axis, label_places

MARKUP = "</script><img src=x onerror=alert(1)>'\""
LONG = "an-owner/a-model-with-a-name-that-goes-on-and-on-and-on-and-on-for-a-while-"
PHONE = {"viewport": {"width": 380, "height": 800}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def vectors_page(open_store, tmp_path_factory, news_inputs):
    store, articles = (
        open_store(tmp_path_factory.mktemp("report") / "a.duckdb"),
        news_inputs.articles,
    )
    marked = articles.assign(
        title=f"{MARKUP}\u202e" + articles["title"], category=MARKUP + LONG + articles["category"]
    )
    store.ingest("articles", marked, markup="keep", separator="none")
    for name in (MARKUP, f"{LONG}1", f"{LONG}2"):
        store.ingest("vectors", news_inputs.vectors, ids=news_inputs.ids, name=name)
    store.ingest("vectors", np.zeros((120, 2)), ids=news_inputs.ids, name="zeros")
    store.embed("tfidf", text=["body", "full"], dim=4)
    store.score(metric=["neighbor_precision", "separation"], by="category", resamples=100)
    return store.report(store.path.with_suffix(".html"))


def test_without_scripts_every_chart_is_drawn_and_text_stays_text(show, vectors_page):
    page = show(vectors_page, java_script_enabled=False)
    for chart in (".ranking", ".effects", ".scatter", ".map"):
        assert page.locator(f"{chart} circle").first.bounding_box()["width"] > 4
    assert page.locator("img").count() == 0
    assert "\u202e" not in page.content()
    assert re.search(
        r"^0\.\d\d .*</script>.* n\d{3}$", page.locator(".sides ol li").last.inner_text()
    )
    assert page.locator(".confusion").first.locator("tr").count() == 1 + 3
    assert (
        len(
            set(
                page.locator(".map")
                .first.locator("circle")
                .evaluate_all("all => all.map(c => c.getAttribute('fill'))")
            )
        )
        == 3
    )
    for link in page.locator("nav a").all():
        assert page.locator(f"{link.get_attribute('href')} h3").inner_text() == link.inner_text()


def test_on_a_phone_names_are_whole_and_a_tap_names_an_article(show, vectors_page):
    page = show(vectors_page, **PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 380
    names = page.locator(".ranking .name")
    assert {f"{LONG}1", f"{LONG}2"} < set(names.all_inner_texts())
    assert names.evaluate_all("all => all.every(name => name.scrollWidth <= name.clientWidth)")
    page.locator(".map").first.tap()
    assert MARKUP in page.locator(".pointed").first.inner_text()


def test_entrants_of_one_size_and_value_each_show_their_number(show, vectors_page):
    labels = show(vectors_page, **PHONE).locator(".numbered text")
    boxes = labels.evaluate_all("all => all.map(each => each.getBBox()).map(b => [b.x, b.y])")
    assert len(boxes) >= 5
    assert all(abs(np.subtract(*pair)).max() > 11 for pair in combinations(boxes, 2))


def test_the_chart_of_costs_has_intervals_and_names_whom_it_leaves_out(show, store, tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        {"topic": n, "system": name, "text": "Text.", "tone": rng.normal(mean), "usd": usd}
        for n in range(40)
        for name, mean, usd in (("dear", 3, 0.02), ("cheap", 1, 0.01), ("unpriced", 2, None))
    ]
    store.ingest("summaries", rows, judgment="tone", cost="usd")
    store.score(scorer="length", resamples=100)
    page = show(store.report(tmp_path / "costs.html"))
    assert "Too little is known of the usd of unpriced to" in page.inner_text("body")

    def places(selector, name):
        marks = page.locator(f".beside {selector}").all()
        return [float(mark.get_attribute(name).rstrip("%")) for mark in marks]

    board = store.leaderboard("systems", scorer="human:tone").set_index("system")
    board = board.loc[["dear", "cheap"]]
    scale = np.polyfit(board["value"], places("circle", "cy"), 1)
    for end, name in (("ci_low", "y1"), ("ci_high", "y2")):
        assert places(".span", name) == pytest.approx(np.polyval(scale, board[end]), abs=0.05)
        assert all(0 < place < 100 for place in places(".span", name))


def test_twenty_labels_of_one_corner_lie_apart_and_within_the_chart():
    places = np.array(label_places([(94.6, 5.4)] * 20))
    assert 0 <= places.min() < places.max() <= 100
    assert all(abs(np.subtract(*pair)).max() > 5 for pair in combinations(places, 2))


@pytest.mark.parametrize(
    ("ends", "labels"),
    [
        ((0.0002, 0.0034), "0.0002 0.0005 0.001 0.002"),
        ((48, 192), "50 100 200"),
        ((4, 12288), "10 100 1,000 10,000"),
    ],
)
def test_a_logarithmic_axis_has_round_ticks(ends, labels):
    assert [label for _, label in Axis.of(ends, log=True).ticks] == labels.split()


def test_on_paper_nothing_is_cut_off_or_hidden(show, vectors_page):
    page = show(vectors_page, viewport={"width": 1280, "height": 800})
    figures = page.locator("figure:visible").count()
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1000})  # A4, less its margins.
    assert page.locator("figure:visible").count() == figures
    edges = "all => Math.max(...all.map(each => each.getBoundingClientRect().right))"
    assert page.locator("circle, td:visible").evaluate_all(edges) <= 688
    style = "each => [getComputedStyle(each).breakInside, getComputedStyle(each).breakAfter]"
    assert page.locator(".ranking").first.evaluate(style)[0] == "avoid"
    assert page.locator("#s1").evaluate(style)[1] == "avoid"


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_labels_stand_out_from_the_page(show, vectors_page, scheme):
    page = show(vectors_page, color_scheme=scheme)

    def lightness(selector, what):
        color = page.locator(selector).first.evaluate(f"each => getComputedStyle(each).{what}")
        return np.mean(list(map(int, re.findall(r"\d+", color)[:3])))

    paper = lightness("body", "backgroundColor")
    assert (paper < 128) == (scheme == "dark")
    for ink in (
        lightness(".name", "color"),
        lightness(".axis text", "fill"),
        lightness(".range", "stroke"),
    ):
        assert abs(ink - paper) > 120


def test_summaries_in_japanese_with_their_sources_and_sql_that_runs(show, briefs, tmp_path):
    page = show(briefs.report(tmp_path / "report.html", language="ja"), **PHONE)
    assert page.inner_text(".choice h2") == "abstractive を推奨します。"
    assert not any(map(str.isascii, page.locator("h1, h3, nav a").all_inner_texts()))
    assert page.evaluate("document.documentElement.scrollWidth") == 380
    case = page.locator(".disagreement").first
    source = briefs.value(
        "select body from articles where id = ?", case.locator("code").inner_text()
    )
    assert source[:50] in case.inner_text()
    assert case.locator("figcaption").inner_text().count("%") == 2
    queries = page.locator("details > pre").all_text_contents()
    assert len(queries) > 5
    assert not any(briefs.sql(query).empty for query in queries)
    assert "js1|inputs:" in "".join(page.locator("details dl").all_text_contents())


def test_in_japanese_no_english_sentence_is_left(show, news, news_inputs, briefs, tmp_path):
    first = news_inputs.articles[:1]
    news.ingest("articles", first.assign(id="copy", category="c1", published_at="2024-04-01"))
    news.score(resamples=100)
    briefs.ingest("summaries", [{"topic": "new", "system": "abstractive", "text": "x"}])
    for store in (news, briefs):
        page = show(store.report(tmp_path / "report.html", language="ja"))
        own = page.locator(
            ".choice p, .choice dd, .ranking .quiet, .findings > *"
        ).all_inner_texts()
        assert len(own) > 20
        assert (
            re.findall(r"[a-z]+ [a-z]+ [a-z]+", re.sub(r"evalstore \w+", "", "\n".join(own))) == []
        )


def test_an_outdated_entrant_is_named_and_nothing_is_chosen(show, news, news_inputs, tmp_path):
    news.ingest("vectors", -news_inputs.vectors, ids=news_inputs.ids, name="given", replace=True)
    page = show(news.report(tmp_path / "report.html", audit=False))
    assert "outdated" in page.inner_text(".choice h2")
    assert "outdated" in page.locator(".ranking .row", has_text="given").first.text_content()
    assert page.locator(".ranking .range").count() >= 2
    assert "no intervals" not in page.content()


def test_its_size_does_not_follow_the_corpus(store, tmp_path, monkeypatch):
    monkeypatch.setattr("evalstore.web.report.articles._POINTS", 30)
    sizes, random = [], np.random.default_rng(0)
    for count in (200, 2000):
        ids = list(map(str, range(count)))
        store.ingest("articles", [{"id": i, "body": f"{i} " * 200, "category": i[-1]} for i in ids])
        store.ingest("vectors", random.normal(size=(count, 4)), ids=ids, name="v", replace=True)
        store.score(metric="neighbor_precision", resamples=0)
        sizes.append(store.report(tmp_path / "report.html", audit=False).stat().st_size)
    assert sizes[1] - sizes[0] < 5000


def test_the_worst_cases_are_the_judges_errors_each_once(store, tmp_path):
    rows = [
        {"topic": f"t{t}", "system": s, "ok": (ok := int((t + n) % 3 > 0)), "judge": ok}
        for t in range(12)
        for n, s in enumerate("ab")
    ]
    rows[0]["judge"] = 1
    store.ingest("summaries", rows, judgment="ok", score="judge")
    store.score(resamples=100)
    page = store.report(tmp_path / "report.html").read_text()
    assert (page.count("It overrates a"), page.count('class="disagreement"')) == (1, 1)


def test_a_judge_that_gives_nearly_all_full_marks_has_its_misses_shown(store, tmp_path):
    rows = [{"topic": f"t{t}", "system": s, "good": 5, "judge": 5} for t in range(30) for s in "ab"]
    for row in rows[:4]:
        row |= {"good": 2, "judge": 2}
    rows[-1]["good"] = 1
    store.ingest("summaries", rows, judgment="good", score="judge", scale="1-5")
    store.score(scorer="judge", resamples=100)
    page = store.report(tmp_path / "report.html").read_text()
    assert (page.count("It overrates b"), page.count('class="disagreement"')) == (1, 1)
