import ast
import re
import tomllib
from itertools import combinations
from pathlib import Path
from string import Formatter

import pytest

import evalstore
from evalstore.errors import InputError, UsageError
from evalstore.store.results import Key
from evalstore.verdicts.choice import Choice
from evalstore.verdicts.choices import decide
from evalstore.verdicts.costs import Costs
from evalstore.verdicts.leaks import Giveaway, Leaks
from evalstore.verdicts.rankings import Ranking
from evalstore.verdicts.words import Words

PACKAGE = Path(evalstore.__file__).parent
ROW = dict.fromkeys(("chance", "note", "beats_baseline", "awaited", "has_caveat", "low", "high"))
ROW |= {"value": 0.9, "ci_low": 0.88, "ci_high": 0.92, "n": 100, "lower_is_better": False}
SIZES = {"full": 1536, "int": 384, "tiny": 32}


def decided(board, costs, row=None, leaks=None, **tiers):
    """Each ranking is a string such as "a1 b1<a c2 d-": its entrants in order, with their tiers.

    A single test puts b behind a, and d is unranked.
    """
    rankings = []
    for metric, places in tiers.items():
        rows = []
        for rank, place in enumerate(places.split(), 1):
            name, tier, ahead = re.fullmatch(r"(.+?)([\d-])(?:<(.*))?", place).groups()
            own = {"entrant": name, "rank": None if tier == "-" else rank}
            own["searches_by_words"] = name == "bm25"
            own["tier"] = None if tier == "-" else int(tier) or None
            own["behind"] = [r["entrant"] for r in rows if r["entrant"] == ahead]
            rows.append(ROW | (row or {}) | own)
        rankings.append(Ranking(Key(board, metric.replace("__", ":"), ""), rows, Words()))
    choice = Choice("", board, "", rankings, Costs(costs))
    choice.leaks = leaks or Leaks()
    decide(choice, Words())
    return choice


@pytest.mark.parametrize(
    ("places", "advised"),
    [
        ("full1 int1 tiny2", "int"),
        ("full1 int2 tiny3", "int"),
        ("full1 half2 tiny3 int4", "tiny"),
        ("full1 half2", "half"),
        ("full1 one2 int3", "int"),
    ],
)
def test_beside_a_leaky_set_only_the_best_clean_one_is_advised(places, advised):
    both = ["Acme Wire", "Planet"]
    drops = {"full": [], "half": ["Acme", "Planet"], "one": both[:1], "int": both, "tiny": both}
    plain = {"text": "full", "pos": "raw", "stem": True, "drop_pattern": []}
    leaks = Leaks(
        giveaways=[Giveaway(phrase, "c", ["body"], [f"By {phrase}."]) for phrase in both],
        recipes={name: plain | {"drop": drop} for name, drop in drops.items()},
    )
    choice = decided(
        "vectors", {"bytes": {"full": 4, "int": 8}}, None, leaks, neighbor_precision=places
    )
    assert choice.answer == f"The evidence cannot choose between full and {advised}."
    assert re.findall(r"take (\w+)", " ".join(choice.reasons)) == [advised]


@pytest.mark.parametrize(
    ("tiers", "entrant"),
    [
        ({"title_match": "full1 int1 tiny3", "neighbor_precision": "tiny1 full2 int2"}, "int"),
        ({"title_match": "full1 tiny1 int2", "neighbor_precision": "int1 full2 tiny3"}, "full"),
        ({"title_match": "full1 int1 tiny1<full"}, "int"),
        (
            {
                "search_ndcg": "full1 int2",
                "title_match": "int1 full2",
                "human_spearman": "int1 full2",
            },
            "full",
        ),
        ({"search_ndcg": "bm251 full2"}, "bm25"),
        ({"search_ndcg": "bm251 full1"}, "full"),
        ({"neighbor_precision": "full0 int0"}, None),
        # tiny is imported, so it has no title_match. That never makes it win.
        ({"title_match": "int1 full2", "neighbor_precision": "full1 tiny1 int2"}, None),
        ({"title_match": "int1 full2", "neighbor_precision": "int1 full1 tiny2"}, "int"),
        ({"title_match": "tiny1 int2", "neighbor_precision": "full1 tiny1 int1"}, "tiny"),
        ({"search_ndcg": "full1 tiny1 int2", "title_match": "int1 tiny2"}, "tiny"),
        ({"search_ndcg": "full1 tiny2 int2", "title_match": "int1 tiny2"}, "full"),
        ({"search_ndcg": "full1 int2 tiny-", "neighbor_precision": "tiny1 full2 int2"}, None),
    ],
)
def test_which_vectors(tiers, entrant):
    assert decided("vectors", {"bytes": SIZES}, **tiers).entrant == entrant


def test_it_says_how_sure_it_is_in_a_managers_words():
    choice = decided("vectors", {"bytes": {"a": 9, "b": 4}}, neighbor_precision="a1 b1 c2")
    assert [choice.answer, *choice.reasons, choice.cautions[0][:34]] == [
        "Take b.",
        "It cannot be told apart from a, and costs least: 4 bytes.",
        "That is no proof that it is as good. evalstore gate tests for that.",
        "About 9 of 10 related articles are in the same section (likely 88% to 92%).",
        "It was measured only on categories",
    ]
    assert decided("systems", {}, human__x="a1 b2<a c2").reasons[0].endswith("clearly ahead of b.")


@pytest.mark.parametrize(
    ("board", "row", "tiers", "answer"),
    [
        ("systems", {}, {"human__x": "a1 b1", "human__y": "b1 a2"}, "Take b."),
        ("systems", {}, {"human__x": "a1 b1"}, "cannot choose between a and b"),
        ("systems", {}, {"human__x": "a1 b2", "human__y": "b1 a2"}, "None is best"),
        ("systems", {}, {"human__x": "a1 b2 c2", "human__y": "b1 c2 a-"}, "not enough"),
        ("systems", {}, {"human__x": "a1 b1", "human__y": "b1 a-"}, "cannot choose"),
        ("systems", {}, {"js1": "a1 b2"}, "no choice yet"),
        ("systems", {}, {"human__x": "a1"}, "Only a is ranked"),
        ("systems", {"awaited": True}, {"human__x": "a1 b2"}, "outdated"),
        ("vectors", {"chance": 0.89}, {"neighbor_precision": "a1 b2"}, "cannot choose"),
        ("scorers", {"beats_baseline": False}, {"auroc": "a1 length1"}, "None is shown"),
        ("scorers", {"beats_baseline": True}, {"auroc": "a1 length2"}, "Take the metric “a”."),
        ("scorers", {"ci_low": None}, {"auroc": "a0 length0"}, "cannot choose"),
    ],
)
def test_when_the_evidence_cannot_choose(board, row, tiers, answer):
    assert answer in decided(board, {}, row, **tiers).answer


@pytest.mark.parametrize(
    ("costs", "row", "places", "entrant"),
    [
        ({"usd": {"a": 2, "b": 1}}, {}, "a1 b1", "b"),
        ({"usd": {"a": 2, "b": 1}}, {"n": 9}, "a1 b1", None),
        ({"usd": {"a": 2, "b": 1}}, {}, "a1 b1<a", None),
        ({"usd": {"a": 0.1 + 0.2, "b": 0.3}}, {}, "a1 b1", None),
        ({"in_usd": {"a": 1, "b": 2}, "out_usd": {"a": 50, "b": 2}}, {}, "a1 b1", None),
        ({"ms": {"a": 100, "b": 101}, "tokens": {"a": 5000, "b": 100}}, {}, "a1 b1", "b"),
    ],
)
def test_when_a_price_decides(costs, row, places, entrant):
    assert decided("systems", costs, row, human__x=places).entrant == entrant


def test_sentences_neither_repeat_nor_hide_nor_overstate():
    assisted = decided("systems", {}, human__x="a1 b2", assisted__x="a1 b2").reasons
    assert [reason.endswith("sharpens this estimate.") for reason in assisted] == [False, True]
    criteria = {f"human__{name}": "a1 b2" for name in "cdef"} | {"human__safety": "b1 a2"}
    assert "safety" in decided("systems", {}, **criteria).reasons[0]
    nearly = {"value": 0.996, "ci_high": 1, "low": 0, "high": 1, "is_binary": True}
    assert "pass 99% of a's" in decided("systems", {}, nearly, human__x="a1 b2").reasons[1]
    weak = decided("scorers", {}, {"value": 0.17, "ci_low": 0.1}, pearson="a1").cautions
    assert ["weak" in weak[0], "Without texts" in weak[1]] == [True, True]


def test_who_is_behind_whom_is_what_compare_says(briefs, news):
    news.embed("shrink", from_="given", dim=[2, 3, 4])
    news.score(metric="neighbor_precision")
    for store, metric in ((briefs, "human:relevance"), (news, "neighbor_precision")):
        rows = store.rows(
            "select entrant, behind from standings where metric = ? order by rank", metric
        )
        assert any(ahead for _, ahead in rows)
        for (a, _), (b, ahead) in combinations(rows[:4], 2):
            assert (a in (ahead or ())) == (store.compare(a, b, metric=metric)["p"][0] < 0.05)


@pytest.mark.parametrize("text", ["", None])
def test_failed_outputs_that_nobody_rated_win_nothing(store, text):
    rows = [
        {"topic": t, "system": system, "text": f"{system} on {t}.", "ok": int(good or t % 2)}
        for t in range(40)
        for system, good in (("old", False), ("new", True))
    ]
    for topic in range(40, 60):
        rows.append({"topic": topic, "system": "old", "text": "Fine."})
        rows += [{"topic": topic, "system": "new", "text": text}] * (text is not None)
    store.ingest("summaries", rows, judgment="ok", language="en")
    store.score(scorer="length", resamples=100)
    choice, decision = store.choices()[0], store.gate("new", "old", margin=0.05)
    assert (choice.entrant, decision.verdict) == (None, "undecided")
    assert "on 40 topics, and old on 60" in choice.reasons[0]
    assert "on 20 of the baseline's 60 topics" in decision.message
    with pytest.raises(UsageError, match="too wide"):
        store.gate("new", "old", margin=5)


def test_a_criterion_that_names_a_fault_is_not_ranked_upside_down(store):
    rows = [{"topic": 1, "system": "a", "hallucinated": "yes", "error_free": "no", "j": 0.5}]
    with pytest.raises(InputError, match="sounds like a fault"):
        store.ingest("summaries", rows, judgment="hallucinated")
    store.ingest("summaries", rows, judgment="error_free")
    store.ingest(
        "summaries", rows, judgment="hallucinated", score="j", higher_is_better="hallucinated"
    )
    assert store.column("select criterion from criteria") == ["error_free", "hallucinated"]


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
    japanese = tomllib.loads((PACKAGE / "verdicts/ja.toml").read_text(encoding="utf-8"))
    sources = [*PACKAGE.glob("verdicts/*.py"), *PACKAGE.glob("web/report/**/*.*[ly]")]
    sources += [
        PACKAGE / f"{name}.py"
        for name in ("workflows/demo", "workflows/findings", "vectors/audit/checks")
    ]
    texts = [path.read_text(encoding="utf-8") for path in sources]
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


def test_a_cost_that_is_missing_is_named_where_it_would_decide():
    choice = decided("systems", {"usd": {"a": 2, "b": 1}}, human__x="a1 b1 c1 d2")
    assert choice.reasons[1] == "Cost cannot decide, since it is missing for c."
    assert "Cost" not in " ".join(decided("systems", {}, human__x="a1 b1").reasons)


def test_bm25_is_not_said_to_miss_a_top_tier_that_it_shares():
    reasons = decided("vectors", {}, search_ndcg="a1 bm251 b2").reasons
    assert reasons[0] == "It shares the top tier with bm25."
    assert "others" not in " ".join(decided("vectors", {}, search_ndcg="a1 bm251").reasons)
