import numpy as np
import pytest

from evalstore.store.results import Key
from evalstore.web.report.rankings import Ranking

MARKUP = "</script><img src=x onerror=alert(1)>'\""


def opened(page, path):
    """Returns a list of everything that the page does and should not."""
    trouble = []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", trouble.append)
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
    page.goto(path.as_uri())
    for chart in page.locator(".chart:visible").all():
        chart.locator("canvas, svg path").first.wait_for(state="attached")
    return trouble


def test_vector_sets_are_drawn_offline_and_text_stays_text(page, news, news_inputs, tmp_path):
    articles = news_inputs.articles
    marked = articles.assign(
        title=MARKUP + articles["title"], category=MARKUP + articles["category"]
    )
    news.ingest("articles", marked, replace=True, markup="keep", separator="none")
    news.ingest("vectors", news_inputs.vectors, ids=news_inputs.ids, name=MARKUP)
    news.ingest("vectors", np.zeros((120, 2)), ids=news_inputs.ids, name="zeros")
    news.embed("tfidf", text="body", dim=8)
    news.score(metric=["neighbor_precision", "separation"])
    trouble = opened(page, news.report(tmp_path / "report.html"))

    kinds = {chart.get_attribute("data-kind") for chart in page.locator(".chart").all()}
    assert kinds == {"intervals", "effects", "map", "confusion"}
    assert MARKUP in page.locator("ol li").first.inner_text()
    assert MARKUP[:20] in page.locator(".chart.intervals svg").first.text_content()
    assert "body → full" in page.locator(".chart.effects svg").text_content()

    chart = page.locator(".chart.map").first
    chart.scroll_into_view_if_needed()
    box, (x, y, _) = chart.bounding_box(), chart.evaluate("c => JSON.parse(c.firstChild.text)[0]")
    side = box["width"] - 10
    page.mouse.move(
        box["x"] + 5 + (x + 20) / 1040 * side, box["y"] + 5 + (1020 - y) / 1040 * box["width"]
    )
    assert MARKUP in page.locator("#vg-tooltip-element.visible").inner_text()

    page.get_by_label("Metric").select_option("separation")
    page.locator(".panel:visible .chart.intervals svg").wait_for()
    assert page.locator("img").count() == 0
    assert trouble == []


def test_summaries_fit_a_phone_and_the_sql_shown_runs(page, briefs, tmp_path):
    page.set_viewport_size({"width": 380, "height": 800})
    trouble = opened(page, briefs.report(tmp_path / "report.html"))
    assert "model_judge leads, with 0.959" in page.locator(".verdict").inner_text()
    assert page.locator(".chart.scatter:visible").count() == 3
    assert page.evaluate("document.documentElement.scrollWidth") == 380
    queries = page.locator("details > pre").all_text_contents()
    assert len(queries) > 5
    assert not any(briefs.sql(query).empty for query in queries)
    assert "js1|inputs:" in page.locator("details dl").first.text_content()
    assert trouble == []


def test_outdated_results_are_not_reported(news, news_inputs, tmp_path):
    news.ingest("articles", news_inputs.articles[-1:].assign(body="w1x"), replace=True)
    text = news.report(tmp_path / "report.html", audit=False).read_text(encoding="utf-8")
    assert text.count("Some results are outdated") >= 2
    assert "given is the only one ranked" not in text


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


@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        (
            [(1, "a", 0.5, 1), (2, "b", 0.4, 1), (3, "length", 0.1, 2)],
            "a leads, with 0.500. b cannot be told apart from it. "
            "The baseline, length, gets 0.100.",
        ),
        (
            [(1, "length", 0.5, 1), (2, "b", 0.1, 2)],
            "length leads, with 0.500. The next, b, is clearly behind with 0.100. "
            "Nothing beats the baseline, length.",
        ),
        (
            [(1, "a", 0.5, None), (1, "b", 0.5, None), (None, "c", None, None)],
            "a and b share the lead, with 0.500. There are no intervals, so the lead is untested. "
            "Unranked: c (why).",
        ),
    ],
)
def test_the_verdict(rows, verdict):
    rest = {"ci_low": None, "ci_high": None, "note": "why"}
    rows = [dict(zip(("rank", "entrant", "value", "tier"), r, strict=True)) | rest for r in rows]
    rows = [row | {"note": None} if row["rank"] else row for row in rows]
    assert " ".join(Ranking(Key("scorers", "", ""), rows, "", {}, ["length"]).verdict) == verdict
