import ast
import re
import tomllib
from pathlib import Path
from string import Formatter

import pytest

import evalstore
from evalstore.store.results import Key
from evalstore.workflows.advice.choices import Choice, Costs, decide
from evalstore.workflows.advice.rankings import Ranking
from evalstore.workflows.advice.words import Words

PACKAGE = Path(evalstore.__file__).parent
ROW = dict.fromkeys(("chance", "note", "beats_baseline", "awaited", "has_caveat"))
ROW |= {"value": 0.9, "ci_low": 0.88, "ci_high": 0.92, "low": None, "high": None}


def decided(board, costs, row=None, **tiers):
    """Each ranking is a string such as "a1 b1 c2": its entrants in order, with their tiers."""
    rankings = []
    for metric, places in tiers.items():
        rows = [
            ROW
            | (row or {})
            | {"entrant": place[:-1], "rank": rank, "tier": int(place[-1]) or None}
            for rank, place in enumerate(places.split(), 1)
        ]
        rankings.append(Ranking(Key(board, metric.replace("__", ":"), ""), rows, Words()))
    decide(choice := Choice("", board, "", rankings, Costs("bytes", costs)), Words())
    return choice


@pytest.mark.parametrize(
    ("tiers", "entrant"),
    [
        ({"title_match": "full1 int1 tiny3", "neighbor_precision": "tiny1 full2 int2"}, "int"),
        (
            {
                "title_match": "tiny1 int2",
                "neighbor_precision": "int1 tiny2",
                "human_spearman": "int1 tiny2",
            },
            "int",
        ),
        (
            {
                "search_ndcg": "full1 int2",
                "title_match": "int1 full2",
                "neighbor_precision": "int1 full2",
            },
            "full",
        ),
        ({"search_ndcg": "full1", "neighbor_precision": "tiny1 full2"}, "full"),
        ({"search_ndcg": "bm251 full2"}, "bm25"),
        ({"search_ndcg": "bm251 full1"}, "full"),
        ({"title_match": "int1", "neighbor_precision": "full1 int2"}, "full"),
        ({"title_match": "full1", "neighbor_precision": "tiny1 full1"}, "full"),
        ({"title_match": "full1 tiny1 int2", "neighbor_precision": "int1 full2 tiny3"}, "full"),
        ({"neighbor_precision": "full0 int0"}, None),
    ],
)
def test_which_vectors(tiers, entrant):
    assert decided("vectors", {"full": 1536, "int": 384, "tiny": 32}, **tiers).entrant == entrant


def test_it_says_how_sure_it_is_in_a_managers_words():
    choice = decided("vectors", {"a": 9, "b": 4}, neighbor_precision="a1 b1 c2")
    assert [choice.answer, *choice.reasons, choice.cautions[0][:29]] == [
        "Take b.",
        "It cannot be told apart from a, and costs least: 4 bytes.",
        "About 9 of 10 related articles are in the same section (likely 88% to 92%).",
        "Only categories were measured",
    ]


@pytest.mark.parametrize(
    ("board", "row", "tiers", "answer"),
    [
        ("systems", {}, {"human__x": "a1 b1", "human__y": "b1 a2"}, "Take b."),
        ("systems", {}, {"human__x": "a1 b1"}, "cannot choose between a and b"),
        ("systems", {}, {"human__x": "a1 b2", "human__y": "b1 a2"}, "None is best"),
        ("systems", {}, {"js1": "a1 b2"}, "no choice yet"),
        ("systems", {}, {"human__x": "a1"}, "Only a is ranked"),
        ("systems", {"awaited": True}, {"human__x": "a1 b2"}, "outdated"),
        ("vectors", {"chance": 0.89}, {"neighbor_precision": "a1 b2"}, "cannot choose"),
        ("scorers", {"beats_baseline": False}, {"auroc": "a1 length1"}, "None is shown"),
        ("scorers", {"beats_baseline": True}, {"auroc": "a1 length2"}, "Take the metric a."),
        ("systems", {}, {"human__x": "a1 b2"}, "Take a."),
    ],
)
def test_when_the_evidence_cannot_choose(board, row, tiers, answer):
    assert answer in decided(board, {}, row, **tiers).answer


def test_score_ends_with_the_reports_sentences(run, briefs, tmp_path):
    printed = " ".join(
        run("score", "--scorer", "js1", "--level", "summary", "--db", briefs.path).out.split()
    )
    page, choices = briefs.report(tmp_path / "report.html").read_text(), briefs.choices()
    assert choices[0].entrant == "abstractive"
    for sentence in [s for choice in choices for s in (choice.answer, *choice.reasons)]:
        assert sentence in printed
        assert sentence in page
    assert printed.endswith(choices[-1].reasons[-1])


def test_every_sentence_has_its_japanese_with_the_same_blanks():
    japanese = tomllib.loads((PACKAGE / "workflows/advice/ja.toml").read_text(encoding="utf-8"))
    sources = [*PACKAGE.glob("workflows/advice/*.py"), *PACKAGE.glob("web/report/**/*.*[ly]")]
    texts = [path.read_text(encoding="utf-8") for path in [*sources, PACKAGE / "workflows/demo.py"]]
    said = {words for text in texts for words in re.findall(r'say\(\s*"([^"]+)"', text)}
    constants = {
        node.value
        for text in texts
        if text.startswith('"""')
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }
    said |= {words for words in constants if re.fullmatch(r"[^\n]*\{\w+\}[^\n]*\.", words)}
    assert said <= japanese.keys() <= said | constants
    for pair in japanese.items():
        one, other = ({name for _, name, *_ in Formatter().parse(s) if name} for s in pair)
        assert one == other
