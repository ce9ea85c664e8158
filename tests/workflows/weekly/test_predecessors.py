"""What the version before does to a verdict, and people's judgment to a gate on a proxy."""

import shlex

import pytest

from evalstore import EvalstoreError

pytestmark = pytest.mark.slow


@pytest.fixture
def rated(add, outputs, noisy):
    def rated(good, version=None, *, system="prod"):
        """The judge finds every system equally good."""
        rows = outputs(noisy(4), system=system, says=str(version), good=noisy(good))
        add(rows, version, judgment="good", scale="0-20")

    return rated


@pytest.fixture
def verdict(store, run):
    def verdict():
        """Its command must show some rows."""
        choice = next(choice for choice in store.choices() if choice.board == "systems")
        if choice.command:
            ran = run(*shlex.split(choice.command)[1:])
            assert ran.status == 0
            assert "not comparable" not in ran.out
        return choice

    return verdict


def test_a_version_that_is_worse_than_the_one_before_is_not_taken(store, rated, score, verdict):
    rated(12, system="vendor")
    rated(15, "1")
    rated(14, "2")
    for margins in ("none", {"good": 0.2}):
        score(margin=margins)
        said = verdict()
        assert (said.verdict, said.pair) == ("none", ("prod@2", "prod@1"))
        assert "prod@2 is worse than prod@1, the version before it" in said.reasons[0]
    page = store.report(store.path.with_suffix(".html")).read_text(encoding="utf-8")
    assert page.count("Where prod@2 loses") == 1
    score(margin={"good": 2})
    assert verdict().entrant == "prod@2"
    assert store.gate("prod", "prod@previous")


def test_a_version_as_good_as_the_one_before_is_taken(rated, score, verdict):
    rated(12, system="vendor")
    rated(15, "1")
    rated(15.1, "2")
    score()
    assert verdict().entrant == "prod@2"


def test_a_lone_version_is_shown_beside_the_one_before(
    store, add, rated, outputs, noisy, score, verdict
):
    add(outputs(noisy(3)), "1")
    rated(15, "2")
    score()
    said = verdict()
    assert (said.lone_entrant, said.ranking, said.evidence) == ("prod@2", "judge", "proxy")

    choices = outputs(noisy(4))[["topic"]].assign(a="prod@1", b="prod@2", winner="right")
    store.ingest("preferences", choices)
    score()
    said = verdict()
    assert (said.lone_entrant, said.ranking) == ("prod@2", "preferred:overall")
    assert "prod@2 would win" in said.reasons[1]


@pytest.mark.parametrize(
    "named", [{"scorer": "judge", "margin": 0.3}, {"margin": {"judge": 0.3}}], ids=str
)
def test_a_proxy_passes_nothing_that_people_show_to_be_worse(store, rated, score, named):
    rated(15, "1")
    rated(14, "2")
    score()
    decision = store.gate("prod@2", "prod@1", **named)
    assert decision.verdict == "fail"
    assert "human:good" in decision.message
    assert not store.gate("prod@2", "prod@1", at_least={"good": 1}, **named)
    assert store.gate("prod@1", "prod@2", **named)
    store.ingest("judgments", [{"topic": "t000", "system": "prod@2", "rater": "r", "good": 3}])
    with pytest.raises(EvalstoreError, match="Run evalstore score"):
        store.gate("prod@2", "prod@1", **named)
    score(margin={"good": 2})
    assert store.gate("prod@2", "prod@1", **named)


@pytest.mark.parametrize("lost", ["missing", "empty"])
def test_an_unrated_version_is_not_judged_by_its_few_failures_alone(
    store, add, outputs, noisy, score, verdict, lost
):
    add(outputs(noisy(4, 100), says="1", good=noisy(15, 100)), "1", judgment="good", scale="0-20")
    rows = outputs(noisy(4.5, 100), says="2")
    rows.loc[:2, "text"] = ""
    add(rows[3:] if lost == "missing" else rows, "2")
    score()
    assert store.gate("prod@2", "prod@1", scorer="judge", margin=0.5)
    assert store.gate("prod@2", "prod@1", margin=0.5).verdict == "undecided"
    assert store.gate("prod@1", "prod@2", margin=0.5).verdict == "undecided"
    assert store.changes()[0].drops == []
    assert verdict().ranking == "judge"


def test_a_cost_is_no_drop_and_a_dropped_saver_leaves_the_lead_alone(
    add, outputs, noisy, score, verdict
):
    for system, version, good, usd in (("vendor", None, 15, 5), ("prod", "1", 17, 1)):
        rows = outputs(noisy(4), system=system, good=noisy(good), usd=noisy(usd))
        add(rows, version, judgment="good", scale="0-20", cost="usd")
    for version, good, margins, taken in (
        ("2", 14.5, {"good": 1}, "vendor"),
        ("3", 17, {"good": 1, "usd": 0.1}, "prod@3"),
    ):
        rows = outputs(noisy(4), says=version, good=noisy(good), usd=noisy(int(version)))
        add(rows, version, judgment="good", cost="usd")
        score(["judge", "usd"], margin=margins)
        assert verdict().entrant == taken
