from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstore.formats.reading.options import ReadOptions
from evalstore.inputs.reading import read
from evalstore.text.normalize import copy_key
from evalstore.text.tokens import Tokenizer
from evalstore.vectors.audit import audit, survey
from evalstore.vectors.corpus import dropping

SCHEMA = pa.schema(
    [("train", pa.bool_())]
    + [(name, pa.string()) for name in ("id", "category", "copy_key", "title", "body")]
)


def run(articles, check="", rows=97):
    keyed = [{**a, "copy_key": copy_key(a["title"] + a["body"]) or None} for a in articles]
    batches = pa.Table.from_pylist(keyed, SCHEMA).to_batches(rows)
    return [finding for finding in audit(lambda: iter(batches)) if check in finding.check]


def clean(count=300, categories="abc"):
    """Articles of random common words. The first half is for training."""
    words = np.random.default_rng(0).zipf(1.2, (count, 86)) % 200
    return [
        {
            "id": str(i),
            "train": i < count // 2,
            "category": categories[i % len(categories)],
            "title": " ".join(f"w{n}" for n in row[:6]),
            "body": " ".join(f"w{n}" for n in row[6:]),
        }
        for i, row in enumerate(words)
    ]


def plant(articles, category, phrase, every=1, column="body"):
    for article in [a for a in articles if a["category"] == category][::every]:
        first, _, rest = article[column].partition(" ")
        article[column] = f"{first} {phrase} {rest}"


def test_clean_articles_give_only_their_out_of_vocabulary_rates():
    articles = clean()
    articles[-1]["body"] += " novel novel"
    findings = run(articles)
    assert [(f.check, f.subject) for f in findings] == [
        ("out_of_vocabulary", "title"),
        ("out_of_vocabulary", "full"),
    ]
    for finding, columns in zip(findings, [["title"], ["title", "body"]], strict=True):
        trained, evaluated = (
            [word for a in side for column in columns for word in a[column].split()]
            for side in (articles[:150], articles[150:])
        )
        unknown = sum(map(evaluated.count, set(evaluated) - set(trained)))
        assert (finding.count, finding.share) == (unknown, unknown / len(evaluated))
        assert unknown > 0


def test_planted_duplicates_are_counted():
    articles = clean()
    for source, copy, ending in [
        (0, 3, ""),
        (0, 6, ""),
        (1, 151, ""),
        (160, 161, ""),
        (10, 20, " w1"),
        (11, 200, " w1"),
        (11, 203, " w1"),
    ]:
        articles[copy] |= {"title": articles[source]["title"]}
        articles[copy] |= {"body": articles[source]["body"] + ending}
    assert {f.check: (f.subject, f.count, f.share) for f in run(articles, "duplicates")} == {
        "duplicates": ("0 and 3", 5, 5 / 300),
        "duplicates_across_split": ("1 and 151", 1, 1 / 150),
        "duplicates_across_categories": ("160 and 161", 1, 1 / 300),
        "near_duplicates": ("10 and 20", 2, 2 / 300),
        "near_duplicates_across_split": ("11 and 200", 2, 2 / 150),
    }


@pytest.mark.parametrize(("edits", "least", "most"), [(1, 99, 100), (6, 0, 1)])
def test_near_duplicates_agree_with_exact_jaccard_similarity(edits, least, most):
    articles = clean(200)
    for source, edited in zip(articles[:100], articles[100:], strict=True):
        tokens = source["body"].split()
        tokens[5 : 5 + 10 * edits : 10] = ["edit"] * edits
        edited |= {"title": source["title"], "body": " ".join(tokens)}
    texts = [f"{a['title']} {a['body']}".split() for a in articles]
    sets = [set(zip(t, t[1:], t[2:], strict=False)) for t in texts]
    exact = sum(len(a & b) >= 0.8 * len(a | b) for a, b in combinations(sets, 2))
    found = sum(f.count for f in run(articles) if f.check == "near_duplicates")
    assert least <= exact <= most
    assert least <= found <= most


def test_short_and_empty_articles_are_not_each_others_duplicates():
    titles = ["", "", "a", "b", "a b", *(f"x{n} y z" for n in range(3_000))]
    articles = [
        {"id": str(i), "train": True, "category": None, "title": title, "body": ""}
        for i, title in enumerate(titles)
    ]
    assert run(articles, rows=5_000) == run(articles[:2]) == run([]) == []


TEXTS = st.text("xy。", max_size=4).map(" ".join)
ROWS = st.tuples(st.booleans(), st.sampled_from(["a", "b", None]), TEXTS, TEXTS)


@given(st.lists(ROWS, max_size=4), st.sampled_from([1, 25]))
def test_any_small_dataset_is_audited_and_its_copies_are_counted(rows, repeats):
    articles = [
        {"id": str(i), "train": train, "category": category, "title": title, "body": body}
        for i, (train, category, title, body) in enumerate(rows * repeats)
    ]
    keys = [key for a in articles if (key := copy_key(a["title"] + a["body"]))]
    findings = run(articles)
    assert sum(f.count for f in findings if f.check == "duplicates") == len(keys) - len(set(keys))
    assert all(0 <= f.share <= 1 for f in findings)


def test_small_categories_are_listed_for_each_side():
    articles = clean(400, "ab")
    for article in articles[195:240]:
        article["category"] = "late"
    for article in articles[:30]:
        article["category"] = "early"
    articles[-1]["category"] = None
    assert [(f.check, f.subject, f.count) for f in run(articles, "few")] == [
        ("few_evaluation_articles", "early", 0),
        ("few_training_articles", "late", 5),
    ]


def test_very_many_small_categories_are_summed_up():
    findings = run(clean(300, [f"c{n}" for n in range(50)]), "few_evaluation")
    assert (len(findings), findings[-1].subject, findings[-1].count) == (21, "30 more", 90)


def test_giveaways_are_whole_phrases_and_dropping_them_ends_the_leak():
    articles = clean()
    footer = "© the daily $(planet) 's own w1 dispatcher"
    plant(articles, "a", "【 sports watch 】", every=2, column="title")
    plant(articles, "b", footer)
    plant(articles, "c", "rare tag", every=10)
    for category in "ac":
        plant(articles, category, "shared tag")
    findings = run(articles, "giveaway")
    assert [(f.subject, f.count, f.share) for f in findings] == [
        (footer.removeprefix("© "), 100, 1.0),
        ("sports watch", 50, 0.5),
    ]

    drop = dropping([finding.subject.split() for finding in findings], ["[【】©]"])
    cleaned = [{**a, "title": drop(a["title"]), "body": drop(a["body"])} for a in articles]
    assert run(cleaned, "giveaway") == []


def test_a_phrase_of_common_words_is_found():
    articles = clean()
    plant(articles, "a", "w9 w7 w8")
    assert [f.subject for f in run(articles, "giveaway")] == ["w9 w7 w8"]


@pytest.mark.parametrize("categories", ["a" * 29 + "b", "a" * 299 + "b", "a"])
def test_common_words_do_not_give_a_dominant_category_away(categories):
    assert run(clean(900, categories), "giveaway") == []


def test_every_leaking_category_is_listed():
    categories = [f"c{n}" for n in range(25)]
    articles = clean(500, categories)
    for category in categories:
        plant(articles, category, f"site{category}")
        plant(articles, category, f"tag{category}", every=2, column="title")
    listed = [finding.subject for finding in run(articles, "giveaway")]
    assert set(listed[:25]) == {f"site{c}" for c in categories}
    assert [subject[:3] for subject in listed[25:]] == ["tag"] * 10


def test_a_sample_is_declared_and_weighted_back(monkeypatch):
    monkeypatch.setattr(survey, "_SAMPLE_TOKENS", 20_000)
    articles = clean(2_000, "a" * 39 + "b")
    plant(articles, "b", "leak")
    # In equal samples this would look like b's own, but most of its articles are in a.
    plant(articles, "b", "decoy", column="title")
    plant(articles, "a", "decoy", every=50, column="title")
    (finding,) = run(articles, "giveaway")
    assert (finding.subject, finding.count) == ("leak", 50)
    assert "in a sample of" in finding.detail
    assert run(articles[::-1], "giveaway", rows=500) == [finding]


def test_livedoor(public_data):
    batches = read("livedoor", [public_data / "livedoor" / "ldcc.tar.gz"], ReadOptions(), print)
    articles = [row for _, batch in batches for row in batch.to_pylist()]
    articles.sort(key=lambda article: article["published_at"])
    tokenizer = Tokenizer("ja")
    kept = []
    for i, article in enumerate(articles):
        train = i < 0.7 * len(articles)
        # An eighth keeps the test quick. The small category is kept whole, to be counted.
        if i % 8 == 0 or (article["category"] == "livedoor-homme" and not train):
            tokens = {name: tokenizer.words(article[name] or "").raw for name in ("title", "body")}
            kept.append({**article, **tokens, "train": train})
    findings = run(kept)
    assert {"sports watch", "s - max"} <= {f.subject for f in findings if f.check == "giveaway"}
    assert ("few_evaluation_articles", "livedoor-homme", 15) in [
        (f.check, f.subject, f.count) for f in findings
    ]
    assert len(findings) <= 30
