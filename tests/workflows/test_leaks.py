"""The leaks that `score` finds, and that the report's first screen gives too."""

import html
import re
import shlex

import numpy as np
import pytest

from evalstore.verdicts.leaks import Giveaway, Leaks

pytestmark = pytest.mark.slow

PHRASE = "Reporting by Daily Services"
LEAK = f"“{PHRASE}” give a category away"
UNFAIR = "which flatters leaky; if that is a label, prefer clean"
PLAIN = {"text": "full", "pos": "raw", "stem": True, "drop": [], "drop_pattern": []}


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
    store.audit()
    return verdict(store)


def verdict(store):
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
    assert words.startswith("leaky leads")
    assert UNFAIR in words

    store.remove("vector-set", "leaky")
    store.embed("shrink", from_="clean", dim=4)
    assert "away" not in said(store)


def test_what_the_audit_advises_is_dropped_from_content_words_too(store, articles):
    label = "Release from the University's $(desk"
    store.ingest("articles", labelled(articles, "c1", form=f"{{}} {label})."))
    (found,) = store.audit().query("check == 'giveaway'").itertuples()
    assert shlex.split(found.detail[found.detail.index("--drop") : -1]) == ["--drop", label]
    store.embed("tfidf", dim=8, pos="content", drop=found.subject, name="clean")
    assert "away" not in said(store)
    vocabulary = "select details ->> 'vocabulary' from runs where name = 'clean' and kind = 'embed'"
    assert store.value(vocabulary) == "60"


def test_a_label_in_titles_and_bodies_reaches_a_set_of_bodies(store, articles):
    rows = labelled(articles, "c1", form="{} " + f"{PHRASE}. " * 9)
    store.ingest("articles", [a | {"title": PHRASE * (a["category"] == "c1")} for a in rows])
    store.embed("tfidf", dim=8, text="body", name="leaky")
    store.embed("tfidf", dim=8, text="body", name="clean", drop=PHRASE)
    assert UNFAIR in said(store)


@pytest.mark.parametrize(
    ("own", "rivals", "unfair"),
    [
        ({}, {"drop": ["MORE ON SPORTS  WATCH!"]}, True),
        ({}, {"drop": ["Sports Watch"]}, True),
        ({}, {"drop": ["other"]}, False),
        ({}, {"text": "body"}, False),
        ({"text": "body"}, {"drop": ["Sports Watch"]}, False),
        ({"drop": ["Sports Watch"]}, {"drop": ["sport watch"]}, False),
        ({"drop": ["More on Sports Watch Weekly"]}, {"drop": ["Sports Watch"]}, True),
    ],
)
def test_a_rival_that_drops_more_of_a_giveaway_casts_doubt(own, rivals, unfair):
    giveaway = Giveaway("More on Sports Watch", "c", ["title"], ["A win. More on Sports Watch."])
    leaks = Leaks(giveaways=[giveaway], recipes={"a": PLAIN | own, "b": PLAIN | rivals})
    assert bool(leaks.unfair("a", "b")) == unfair


def test_the_phrase_in_most_articles_comes_first(store, articles):
    for each in articles[:12]:
        each |= {"category": "cocoa", "body": f"Cocoa {each['body']}"}
    store.ingest("articles", [*labelled(articles[:90], "c1"), *articles[90:]])
    store.embed("tfidf", dim=8)
    assert f"“{PHRASE}”, “Cocoa” give" in said(store)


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


@pytest.mark.parametrize(("most", "metric"), [(119, None), (1000, "neighbor_precision")])
def test_score_says_when_it_has_not_looked_until_an_audit_has(
    store, articles, tmp_path, monkeypatch, most, metric
):
    monkeypatch.setattr("evalstore.workflows.leaks._MOST_UNASKED", most)
    store.ingest("articles", labelled(articles, "c1"))
    store.embed("tfidf", dim=8)
    store.score(metric=metric, resamples=200)
    assert "leaks have not been looked for" in verdict(store)
    first, _ = store.report(tmp_path / "report.html").read_text().split("<nav>")
    assert (LEAK in first, "not been looked for" in first) == (True, False)
    store.audit()
    assert LEAK in verdict(store)
    store.ingest("articles", [{"id": "late", "body": "w1x", "category": "c0"}])
    store.score(metric=metric, resamples=200)
    assert "leaks have not been looked for" in verdict(store)


@pytest.mark.parametrize(
    ("language", "passage", "recipe", "dropped"),
    [
        ("en", "It rose 5 <cts>.", {"drop": ["products"]}, 0),
        ("ja", "<選手>が走った。", {"drop": ["選手権"]}, 0),
        ("ja", "以上、<独女>通信でした。", {"drop": ["独女通信"]}, 1),
        ("ja", "(<S-MAX>)です。", {"drop": ["Ｓ－ＭＡＸ"]}, 1),
        ("en", "By <Acme Wire>.", {"drop_pattern": ["ACM|WIRE"]}, 1),
        ("en", "By <Acme Wire>.", {"drop": ["By Acme Wire"]}, 1),
        ("en", "By <Acme Wire>.", {"drop": ["Acme Wire Weekly"]}, 0),
        ("en", "By <Acme Wire>.", {"drop": ["acm wire"], "stem": False}, 0),
        ("en", "<More on Acme Wire>", {"drop": ["Acme Wire"]}, 0.5),
        ("en", "<More on Acme Wire>", {"drop": ["Acme Wire"], "pos": "content"}, 1),
        ("en", "<Release by University>", {"drop": ["releas by universiti"], "pos": "content"}, 0),
    ],
)
def test_what_a_recipe_drops_of_a_giveaway(language, passage, recipe, dropped):
    before, phrase, after = re.split("[<>]", passage)
    giveaway = Giveaway(phrase, "c", ["body"], [before + phrase + after])
    assert giveaway.dropped_by(PLAIN | recipe, [language]) == dropped


@pytest.mark.parametrize(
    ("own", "drop"), [("noun", "無関係"), ("raw", "無関係"), ("noun", "を見る")]
)
def test_a_drop_that_removes_nothing_casts_no_doubt(own, drop):
    giveaway = Giveaway("を見る", "c", ["body"], ["クチコミを見る"])
    recipes = {"a": PLAIN | {"pos": own}, "b": PLAIN | {"pos": "noun", "drop": [drop]}}
    leaks = Leaks(giveaways=[giveaway], recipes=recipes, languages=["ja"])
    assert (leaks.unfair("a", "b"), leaks.read_by("b")) == (None, [])


@pytest.mark.parametrize(
    ("ranked", "advised"),
    [("full int tiny", "int"), ("full half tiny int", "tiny"), ("full half", "half")],
)
def test_beside_a_leaky_set_only_the_best_clean_one_is_advised(ranked, advised):
    both = ["Acme Wire", "Planet"]
    drops = {"full": [], "half": ["Acme", "Planet"], "int": both, "tiny": both}
    leaks = Leaks(
        giveaways=[Giveaway(phrase, "c", ["body"], [f"By {phrase}."]) for phrase in both],
        recipes={name: PLAIN | {"drop": drop} for name, drop in drops.items()},
    )
    assert f"prefer {advised}," in leaks.of_giveaways("full", ranked.split()).worded()
