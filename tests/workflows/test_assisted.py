import numpy as np
import pytest

from evalstore.errors import UsageError

pytestmark = pytest.mark.slow


@pytest.fixture
def flattered(store):
    """`new` is worse by 0.6, but the judge adds 1.5 to it. People rated 40 of 300 topics."""
    rng = np.random.default_rng(0)
    rated, rows = rng.permutation(300) < 40, []
    for system, mean, flattery in (("old", 3.3, 0), ("new", 2.7, 1.5)):
        for topic, quality in enumerate(rng.normal(mean, 1, 300).round().clip(1, 5)):
            values = {"good": quality if rated[topic] else None}
            values["judge"] = quality + flattery + rng.normal(0, 0.3)
            rows.append({"topic": f"t{topic}", "system": system, "text": system} | values)
    store.ingest("summaries", rows, judgment="good", score="judge", language="en")
    return store


def test_a_judge_sharpens_the_ratings_and_cannot_crown_its_favourite(flattered):
    flattered.score(assist="good=judge")
    board = flattered.sql("from system_leaderboard").set_index(["scorer", "system"])
    assert board.loc[("judge", "new"), "rank"] == 1
    assert board.loc["assisted:good", "tier"].to_dict() == {"old": 1, "new": 2}
    widths = board["ci_high"] - board["ci_low"]
    assert (widths["assisted:good"] < 0.7 * widths["human:good"]).all()
    assert "40 rated topics of 300 are worth" in board.loc[("assisted:good", "old"), "note"]
    assert "the scorer flatters new by" in board.loc[("assisted:good", "new"), "note"]

    gap = flattered.compare("old", "new", scorer="assisted:good").iloc[0]
    assert gap["ci_low"] < 0.6 < gap["ci_high"]
    assert flattered.gate("new", "old", scorer="assisted:good", margin=0.1).exit_code == 3
    assert flattered.gate("old", "new", scorer="assisted:good", margin=0.1)

    third = [
        {"topic": f"t{t}", "system": "third", "text": "3", "good": 3, "judge": 3}
        for t in range(300)
    ]
    flattered.ingest("summaries", third, judgment="good", score="judge", rater="other")
    flattered.score()
    assert flattered.gate("old", "new", scorer="assisted:good", margin=0.1)

    row = {"topic": "t0", "system": "new", "judge": 0}
    flattered.ingest("scores", [row], replace=True)
    assert not flattered.ranked("system_leaderboard", "system", "scorer = 'assisted:good'")
    flattered.score(assist="none")
    assert not flattered.rows("from system_leaderboard where scorer = 'assisted:good'")


@pytest.mark.parametrize("assist", ["good=nobody", "bad=judge", "good=learned:good"])
def test_an_assistant_that_cannot_be_is_refused(flattered, assist):
    with pytest.raises(UsageError):
        flattered.score(assist=assist)
