"""The leaks that `score` finds, and that the report's first screen gives too."""

import html

import numpy as np
import pytest

LABEL = "give a category away, such as “from desk one”"


@pytest.fixture
def articles():
    """Their words say nothing of their categories."""
    random = np.random.default_rng(0)
    return [
        {
            "id": f"n{n:03}",
            "body": " ".join(f"w{word}x" for word in random.integers(60, size=200)),
            "category": f"c{n % 3}",
            "split": "eval" if n >= 60 else "train",
        }
        for n in range(120)
    ]


def cautions(store, articles):
    store.ingest("articles", articles, replace=True)
    vectors = np.random.default_rng(0).normal(size=(len(articles), 4))
    store.ingest("vectors", vectors, ids=[each["id"] for each in articles], name="v")
    store.score(metric="neighbor_precision", resamples=0)
    return " ".join(store.choices()[0].cautions)


def labelled(articles, form):
    return [a | {"body": form.format(a["body"])} if a["category"] == "c1" else a for a in articles]


@pytest.mark.parametrize("form", ["From desk one {}", "{} from desk one"])
def test_a_label_at_either_end_is_named_until_it_is_removed(store, articles, form):
    assert LABEL in cautions(store, labelled(articles, form))
    store.ingest("articles", articles, replace=True)
    assert not any("away" in caution for caution in store.choices()[0].cautions)
    assert "away" not in cautions(store, articles)


def test_a_sample_finds_it_and_a_phrase_of_all_categories_is_none(store, articles, monkeypatch):
    monkeypatch.setattr("evalstore.store.reader.SAMPLE", 60)
    assert LABEL in cautions(store, labelled(articles, "From desk one {}"))
    everywhere = [each | {"body": f"From desk one {each['body']}"} for each in articles]
    assert "away" not in cautions(store, everywhere)


def test_score_and_the_report_count_the_same_copies_and_the_report_adds_near_ones(
    run, store, articles, tmp_path
):
    for copy, original, more in ((60, 0, ""), (61, 0, ""), (63, 62, ""), (64, 1, " and so on")):
        articles[copy]["body"] = articles[original]["body"].upper() + more
    cautions(store, articles)
    printed = " ".join(
        run("score", "--metric", "neighbor_precision", "--db", store.path).out.split()
    )
    first = html.unescape(store.report(tmp_path / "report.html").read_text().split("<nav>")[0])
    copies = "with a copy among the training articles: 2."
    assert (printed.count(copies), first.count(copies)) == (1, 1)
    assert "with a near copy among the training articles: 1." in first
    assert store.value("select count(*) from runs where kind = 'leaks'") == 1


def test_the_report_names_a_label_within_the_text_and_one_label_once(store, articles, tmp_path):
    for form in ("{0} from desk one {0}", "From desk one {}"):
        cautions(store, labelled(articles, form))
        first, _ = store.report(tmp_path / "report.html").read_text().split("<nav>")
        assert first.count(LABEL) == 1
