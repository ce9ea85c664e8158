"""What the version before does to a verdict, and people's judgment to a gate on a proxy."""

import shlex

import pytest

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
    assert store.gate("prod@1", "prod@2", **named)
    score(margin={"good": 2})
    assert store.gate("prod@2", "prod@1", **named)
