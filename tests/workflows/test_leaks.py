"""The leaks that `score` finds, and that the report's first screen gives too."""

import html

import numpy as np
import pytest

from evalstore.workflows.advice.leaks import Giveaway, Leaks

PHRASE = "Reporting by Daily Services"
LEAK = f"give a category away: “{PHRASE}” (c1)."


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


def labelled(articles, *categories, form=f"{{}} {PHRASE}."):
    return [
        a | {"body": form.format(a["body"])} if a["category"] in categories else a for a in articles
    ]


def said(store):
    store.score(metric="neighbor_precision", resamples=200)
    (choice,) = store.choices()
    return " ".join([choice.answer, *choice.reasons, *choice.cautions])


def test_a_label_is_named_as_written_until_it_is_in_every_category(store, articles):
    store.ingest("articles", labelled(articles, "c1"))
    store.ingest("vectors", np.eye(120), ids=[each["id"] for each in articles], name="v")
    assert LEAK in said(store)
    store.ingest("articles", labelled(articles, "c0", "c1", "c2"), replace=True)
    assert store.choices()[0].cautions == []
    assert "away" not in said(store)


@pytest.mark.parametrize(
    "way",
    [{"drop": "report by daili servic"}, {"drop": f"{PHRASE}."}, {"drop_pattern": "[^w].*"}],
)
def test_a_set_is_not_taken_for_a_label_that_its_rival_drops(store, articles, way):
    store.ingest("articles", labelled(articles, "c1", form="{} " + f"{PHRASE}. " * 9))
    store.embed("tfidf", dim=8, name="leaky")
    store.embed("tfidf", dim=8, name="clean", **way)
    words = said(store)
    assert store.choices()[0].rankings[0].top == ["leaky"]
    assert words.startswith("The evidence cannot choose between leaky and clean.")
    assert "If that is a label, take clean." in words

    store.remove("vector-set", "leaky")
    store.embed("shrink", from_="clean", dim=4)
    assert "away" not in said(store)


@pytest.mark.parametrize(
    ("own", "rivals", "unfair"),
    [
        ({}, {"drop": ["SPORTS  WATCH!"]}, True),
        ({}, {"drop": ["watch", "other"]}, False),
        ({}, {"drop_pattern": ["sport"]}, False),
        ({}, {"text": "body"}, False),
        ({"text": "body"}, {"drop": ["sport watch"]}, False),
    ],
)
def test_only_a_whole_giveaway_that_is_dropped_casts_doubt(own, rivals, unfair):
    plain = {"text": "full", "drop": [], "drop_pattern": []}
    giveaway = Giveaway("sport watch", "Sports Watch", "sports", "title")
    leaks = Leaks(giveaways=[giveaway], recipes={"a": plain | own, "b": plain | rivals})
    assert bool(leaks.unfair("a", "b")) == unfair


def test_the_phrase_in_most_articles_comes_first(store, articles):
    for each in articles[:12]:
        each |= {"category": "cocoa", "body": f"Cocoa {each['body']}"}
    store.ingest("articles", [*labelled(articles[:90], "c1"), *articles[90:]])
    store.embed("tfidf", dim=8)
    assert f"“{PHRASE}” (c1) and “Cocoa” (cocoa)." in said(store)


def test_score_and_the_report_give_the_same_share_of_copies(run, store, articles, tmp_path):
    for copy, original, more in ((60, 0, ""), (61, 0, ""), (63, 62, ""), (64, 1, " (Updated)")):
        articles[copy]["body"] = articles[original]["body"].upper() + more
    store.ingest("articles", articles)
    store.embed("tfidf", dim=8)
    printed = " ".join(run("score", "--resamples", "0", "--db", store.path).out.split())
    first = html.unescape(store.report(tmp_path / "report.html").read_text().split("<nav>")[0])
    copies = f"{3 / 60:.0%} of the evaluation articles copy a training article"
    assert (printed.count(copies), first.count(copies)) == (1, 1)
    store.rescore()
    assert store.value("select count(*) from runs where kind = 'audit'") == 1


def test_score_says_when_it_has_not_looked_and_the_report_looks(
    store, articles, tmp_path, monkeypatch
):
    monkeypatch.setattr("evalstore.workflows.leaks._MOST_UNASKED", 119)
    store.ingest("articles", labelled(articles, "c1"))
    store.embed("tfidf", dim=8)
    assert "Leaks have not been looked for" in said(store)
    first, _ = store.report(tmp_path / "report.html").read_text().split("<nav>")
    assert (LEAK in first, "not been looked for" in first) == (True, False)


@pytest.mark.parametrize(
    ("language", "tokens", "recipe", "dropped"),
    [
        ("en", "cts", {"drop": ["products"]}, False),
        ("ja", "選手", {"drop": ["選手権"]}, False),
        ("ja", "独 女", {"drop": ["独女通信"]}, True),
        ("ja", "s - max", {"drop": ["Ｓ－ＭＡＸ"]}, True),
        ("en", "acm wire", {"drop_pattern": ["ACM|WIRE"]}, True),
    ],
)
def test_a_giveaway_is_dropped_by_whole_tokens_in_any_case(language, tokens, recipe, dropped):
    own = {"text": "full", "drop": [], "drop_pattern": []} | recipe
    leaks = Leaks(
        giveaways=[Giveaway(tokens, tokens, "c", "body")],
        recipes={"a": own},
        languages=[language],
    )
    assert (leaks.read_by("a") == []) == dropped
