"""What a reader must find in the report, in Chromium: the cases, what is cut, and legible paper."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from evalstore.notes import Note
from evalstore.wording import Words

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
PAPER = {"width": 688, "height": 1000}
"""A4, less its margins."""
OVERLAPPING_LABELS = """() => [...document.querySelectorAll("svg")].flatMap((svg) => {
    const labels = [...svg.querySelectorAll("text")].filter((text) => text.checkVisibility());
    const touch = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.5
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;
    return labels.flatMap((a, n) => labels.slice(n + 1)
        .filter((b) => touch(a.getBoundingClientRect(), b.getBoundingClientRect()))
        .map((b) => [a.textContent, b.textContent]));
})"""
TOO_WIDE = """() => [...document.querySelectorAll(".frame")].filter((frame) => {
    const isCut = frame.querySelector("table").offsetWidth > frame.clientWidth;
    const isSaid = frame.querySelector(".hint").checkVisibility({ visibilityProperty: true });
    return frame.checkVisibility() && isCut != isSaid;
}).map((frame) => frame.textContent.slice(0, 200))"""


def long_name(number, stem):
    return f"{stem}-{number:02}-".ljust(60, "w")


def assert_legible(show, path):
    """On paper nothing overlaps or is cut. On a screen, a table scrolls only where it says so."""
    paper = show(path, viewport=PAPER)
    paper.emulate_media(media="print")
    for page in (paper, show(path, **PHONE), show(path)):
        assert page.evaluate(OVERLAPPING_LABELS) == []
        assert page.evaluate(TOO_WIDE) == []
        assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    assert paper.locator(".hint:visible").count() == 0


def section(page, title):
    return page.locator("figure", has=page.locator("figcaption", has_text=title)).first


def test_cliff_tells_what_to_ship_how_surely_and_where_it_is_worse(show, store, public_data):
    table = pd.read_csv(public_data / "cliff/table.csv.gz", dtype={"id": str})
    columns = {"topic": "id", "system": "model_name", "text": "summ"}
    store.ingest(
        "summaries", table, column=columns, source="doc", judgment="faithful", keep="origin"
    )
    store.score(scorer=["support", "length"], by="origin")
    path = store.report(store.path.with_suffix(".html"))
    page = show(path, java_script_enabled=False)
    first = page.locator(".choice").first
    assert first.bounding_box()["y"] + first.bounding_box()["height"] < 720
    for words in (
        "Take Pegasus.",
        "+12.0 points (95% interval +6.5 to",
        "on 18 of 300 items",
        "origin=xsum, with 49.3%",
    ):
        assert words in first.inner_text()

    faithful = table.pivot(index="id", columns="model_name", values="faithful")
    only_bart = set(faithful.index[faithful["BART"] & ~faithful["Pegasus"]])
    lost = page.locator(".case", has=page.locator(".loser:first-child"))
    assert set(lost.locator("figcaption code").all_text_contents()) == only_bart
    rows = table[table["id"] == lost.first.locator("figcaption code").inner_text()]
    texts = rows.set_index("model_name")["summ"][["Pegasus", "BART"]]
    assert lost.first.locator(".sides blockquote").all_inner_texts() == list(texts)
    assert rows["doc"].iloc[0][:80] in lost.first.inner_text()
    assert lost.first.locator("mark").count() >= 2
    assert_legible(show, path)


def reversed_in_a_slice(topics=200):
    rng = np.random.default_rng(0)
    rows = []
    for topic in range(topics):
        desk = "sports" if topic % 5 == 0 else f"desk-{topic % 2}"
        for system, mean in (("new", 2.2 if desk == "sports" else 4.2), ("old", 3.2)):
            tone = np.clip(round(rng.normal(mean, 0.5)), 1, 5)
            row = {"topic": topic, "system": system, "desk": desk, "tone": tone, "judge": tone}
            texts = {"text": f"{MARKUP} The {system} text is here.", "doc": f"{MARKUP} {topic}."}
            rows.append(row | texts | {"why": f"{MARKUP} it is {tone}"})
    return rows


@pytest.fixture
def sliced(store):
    roles = {"judgment": "tone", "score": "judge", "explanation": "judge=why", "source": "doc"}
    store.ingest("summaries", reversed_in_a_slice(), keep="desk", markup="keep", **roles)
    store.score(scorer=["judge", "length"], by="desk", resamples=200)
    return store


def test_a_slice_that_reverses_the_winner_has_the_gates_verdict(show, sliced, tmp_path):
    page = show(sliced.report(tmp_path / "report.html"))
    assert "Take" not in page.inner_text(".choice h2")
    assert "It is worse in desk=sports." in page.inner_text(".choice")
    checks = sliced.gate("new", "old", margin=0).checks.dropna(subset="slice")
    words = {"pass": "passes", "fail": "fails", "undecided": "undecided"}
    for check in checks.itertuples():
        row = page.locator(".gaps .row", has_text=check.slice).text_content()
        figure = f"{check.difference:+.3f}".replace("-", "−")
        assert row.split()[-3:] == [figure, "·", words[check.verdict]]
        assert f"n\xa0=\xa0{check.n}" in row
    cells = section(page, "Summarisers · tone · desk").locator("tr", has_text="sports")
    assert re.fullmatch(r"sports\s+40(\s+\d\.\d+\s+\d\.\d+ to \d\.\d+){2}", cells.inner_text())

    case = page.locator(".case").first
    assert int(case.locator("figcaption code").inner_text()) % 5 == 0
    assert case.locator("mark").all_inner_texts() == ["new ", "old "]
    assert re.search(rf"tone: (\d)\s+judge \1: {re.escape(MARKUP)} it is \1", case.inner_text())
    assert page.locator("img").count() == 0


def test_outdated_slices_give_their_reason(show, sliced, tmp_path):
    moved = [{"topic": "0", "label": "desk", "value": "desk-0"}]
    sliced.ingest("labels", moved, replace=True)
    page = show(sliced.report(tmp_path / "report.html"))
    assert re.search("No value for .*outdated", section(page, "tone · desk").inner_text())


def test_a_judge_of_pass_or_fail_is_shown_by_its_errors(show, store, tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        {
            "topic": t,
            "system": s,
            "text": "Word. " * rng.integers(1, 9),
            "ok": int(rng.random() < 0.6),
        }
        for t in range(80)
        for s in "ab"
    ]
    for row in rows:
        row["judge"] = rng.choice([4.67, 5]) if row["ok"] else rng.choice([2, 3])
        row["twin"] = row["judge"] + rng.normal(0, 0.01)
    rows[0] |= {"ok": 0, "judge": 5, "twin": 5}
    rows[2] |= {"ok": 1, "judge": 1, "twin": 1}
    store.ingest("summaries", rows, judgment="ok", score=["judge", "twin"])
    store.score(scorer=["judge", "twin"], resamples=200)
    page = show(store.report(tmp_path / "report.html"))
    table = page.locator(".choice.minor table")
    assert {"Failures caught", "False alarms ↓"} < set(table.locator("th").all_inner_texts())
    assert table.locator(".top").count() == 0
    assert page.locator(".disagreement code").all_inner_texts() == ["0", "1"]


def test_two_searches_show_their_lists_with_the_unlabelled_marked(show, store, tmp_path):
    store.ingest(
        "articles", [{"id": f"d{n}", "title": f"{MARKUP}{n}"} for n in range(30)], markup="keep"
    )
    # No query shares a word with an article, so bm25 is not the winner.
    store.ingest("queries", [{"id": n, "text": f"Query Q{n}"} for n in range(20)])
    store.ingest("relevance", [{"query": n, "article": f"d{n}", "value": 1} for n in range(20)])
    for name, hit in (("good", lambda q: q != 7), ("poor", lambda q: q % 7 == 0)):
        lists = {q: [q if hit(q) else 20, 21, 22] for q in range(20)}
        rows = [(q, f"d{n}", rank) for q in lists for rank, n in enumerate(lists[q], 1)]
        store.ingest("run", pd.DataFrame(rows, columns=["query", "article", "rank"]), name=name)
    store.score(resamples=200)
    page = show(store.report(tmp_path / "report.html"))
    assert "Which way to search?" in page.inner_text(".choice")
    assert "bytes" not in page.inner_text(".choice")
    lost = page.locator(".case").first
    assert lost.locator("figcaption").inner_text() == "Query Q7 7"
    for side, first in ((".loser", "no label"), (".winner", "relevant")):
        assert lost.locator(f"{side} .tag").all_inner_texts() == [first, "no label", "no label"]
    assert lost.locator("mark").all_inner_texts() == [f"{MARKUP}20", f"{MARKUP}7"]
    assert "on which good does worst" in page.inner_text("body")


def test_eight_versions_are_charted_and_a_drop_comes_first(show, store, tmp_path):
    rng = np.random.default_rng(0)
    for number, mean in enumerate([3, 3.1, 3.3, 3.3, 3.5, 3.6, 3.7, 2.8]):
        rows = [
            {
                "topic": t,
                "text": f"Text {number} on {t}.",
                "tone": np.clip(rng.normal(mean, 0.3), 1, 5),
                "usd": 2e-5 * (1 + number + t / 99),
            }
            for t in range(30)
        ]
        version = long_name(number, "version")
        store.ingest("summaries", rows, system="prod", version=version, judgment="tone", cost="usd")
    store.score(scorer="usd", resamples=100)
    path = store.report(tmp_path / "report.html")
    page = show(path)
    assert "is worse than the version before" in page.inner_text(".choice h2")
    assert page.locator(".case").count() > 3
    trend = store.sql("from system_trend where scorer = 'human:tone'")
    chart = section(page, "prod · tone")

    def places(selector, name):
        return [float(mark.get_attribute(name)[:-1]) for mark in chart.locator(selector).all()]

    scale = np.polyfit(trend["value"], places("circle", "cy"), 1)
    for column, marks in (("value", places("circle", "cy")), ("ci_low", places(".span", "y1"))):
        assert marks == pytest.approx(np.polyval(scale, trend[column]), abs=0.05)
    assert chart.locator("g.worse title").all_text_contents()[-1] == version
    assert not re.search(r"\de-\d", page.inner_text("body"))
    assert_legible(show, path)


def version(topics, shift=lambda topic: 0, samples=(None,)):
    rng = np.random.default_rng(len(topics) + topics[0])
    return [
        {"topic": t, "text": f"Text {rng.random()}.", "desk": "ab"[t % 2], "sample": sample}
        | {"judge": rng.normal(3 + shift(t), 0.2)}
        for t in topics
        for sample in samples
    ]


@pytest.mark.parametrize(
    ("second", "said", "unsaid"),
    [
        (
            version(range(40), lambda topic: 0.9 if topic % 2 else -0.8),
            ["fails the gate", "It is worse in desk=a", "at your margins: fails"],
            ["No drop"],
        ),
        (version(range(20)), ["fails the gate", "20 of 40 topics"], ["No drop"]),
        (version(range(40, 80), lambda _: -1), ["no topic in common"], ["items", "slice"]),
        (version(range(40), samples=(1, 2)), ["No drop", "passes", "the worst is shown"], []),
    ],
    ids=["a slice", "missing outputs", "other topics", "samples"],
)
def test_a_version_is_told_of_as_the_gate_finds(show, store, tmp_path, second, said, unsaid):
    for name, rows in (("1", version(range(40))), ("2", second)):
        store.ingest("summaries", rows, system="prod", version=name, score="judge", keep="desk")
    store.score(scorer="judge", by="desk", margin={"judge": 0.3}, resamples=200)
    page = show(store.report(tmp_path / "report.html"))
    assert [words for words in said if words not in page.inner_text("body")] == []
    assert [words for words in unsaid if words in page.inner_text(".choice")] == []


def test_slices_that_were_not_tested_reassure_nobody(show, sliced, tmp_path):
    sliced.score(scorer="judge", resamples=0)
    assert "No slice is shown" not in show(sliced.report(tmp_path / "r.html")).inner_text(".choice")


@pytest.mark.parametrize("language", ["en", "ja"])
def test_thirty_categories_with_long_names(show, store, tmp_path, language):
    labels = np.append(np.repeat(np.arange(28), 16), np.repeat([28, 29], 8))
    names = [long_name(label, "category") for label in range(30)]
    articles = [
        {"id": n, "title": f"Story {n}", "category": names[c]} for n, c in enumerate(labels)
    ]
    store.ingest("articles", pd.DataFrame(articles).assign(split="eval"))
    rng = np.random.default_rng(0)
    centres = np.eye(30)[np.minimum(labels, 28)]
    for number in range(10):
        vectors = rng.normal(centres, 0.1 + number / 100)[:, : 30 - number // 8]
        store.ingest("vectors", vectors, ids=range(len(labels)), name=long_name(number, "set"))
    store.score(by="category", resamples=100)
    path = store.report(tmp_path / "report.html", language=language, audit=False)
    assert_legible(show, path)

    page, say = show(path), Words(language)
    text = page.inner_text("body")
    assert say("The {some} most confused of {all} categories are shown.", some=15, all=30) in text
    count = store.value("select count(distinct entrant) from leaderboard")
    assert say("{some} of {all} entrants are shown.", some=8, all=count) in page.inner_text(
        ".choice"
    )
    confusion = page.locator("figure", has=page.locator(".confusion")).first
    for smallest in names[28:]:
        assert smallest in confusion.locator("table").inner_text()
        assert smallest in confusion.locator("figcaption").inner_text()
    points = show(path, **PHONE).locator(".beside circle")
    centres = [(box["x"], box["y"]) for box in (point.bounding_box() for point in points.all())]
    assert len(centres) >= 10
    assert all(np.hypot(*np.subtract(*pair)) > 7 for pair in combinations(centres, 2))


def test_many_criteria_and_systems_with_long_names(show, store, tmp_path):
    rng = np.random.default_rng(0)
    criteria = [long_name(number, "criterion").replace("-", "_") for number in range(10)]
    rows = []
    for topic in range(32):
        for number in range(10):
            ratings = np.clip(rng.normal(2 + number / 5, 0.5, 10).round(), 1, 5)
            row = {"topic": topic, "system": long_name(number, "system"), "judge": ratings.mean()}
            row |= {
                "text": f"{number} " * topic,
                "desk": long_name(topic % 2, "desk"),
                "usd": number / 1e5,
            }
            rows.append(row | dict(zip(criteria, ratings, strict=True)))
    store.ingest("summaries", rows, judgment=criteria, score="judge", cost="usd", keep="desk")
    store.score(scorer=["judge", "usd"], by="desk", level="summary", resamples=100)
    path = store.report(tmp_path / "report.html")
    assert_legible(show, path)
    page = show(path)
    first = page.inner_text(".choice")
    assert all(words in first for words in ("8 of 10 entrants", "Not in this table", "system-09"))
    assert page.locator(".choice.minor").count() == 10
    assert "8 of 10 criteria are shown" in page.inner_text("body")


def test_wording_is_as_people_write():
    say = Words("ja")
    names = say.names(list("abcdef"))
    assert (
        say("Not in this table: {names}.", names=names)
        == "この表では a、b、c、ほか 3 件を省いています。"
    )
    assert Note("take", name="新 要約").worded("ja") == "新 要約を推奨します"
    assert say("chance: {value}", value="0.5") == "チャンスレベル：0.5"
