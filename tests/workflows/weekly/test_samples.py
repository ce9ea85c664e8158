import numpy as np
import pytest
from scipy import stats

from evalstore.errors import InputError, UsageError

pytestmark = pytest.mark.slow


def board(store, scorer="judge"):
    return store.sql("from system_leaderboard where scorer = ?", scorer).set_index("system")


def test_a_topic_is_the_mean_of_its_samples(store, add, score, outputs, noisy):
    topics = 3 * noisy(0, 20, 1)
    five, two = topics + noisy(4, 20, 5), topics + noisy(4, 20, 2)
    add(outputs(five))
    add(outputs(two, system="rival"))
    score()
    row = board(store).loc["prod"]
    interval = stats.ttest_1samp(five.mean(axis=1), 0).confidence_interval()
    assert [row.value, row.ci_low, row.ci_high, row.n] == pytest.approx(
        [five.mean(), *interval, 20]
    )
    paired = stats.ttest_rel(five.mean(axis=1), two.mean(axis=1))
    assert store.compare("prod", "rival", scorer="judge")["p"].item() == pytest.approx(
        paired.pvalue
    )

    item = store.compare("prod", "rival", scorer="judge", items=True).iloc[0]
    assert item["a_text"].endswith(f"[{five[int(item['item'][1:])].argmin()}].")


def test_an_empty_sample_is_the_worst_in_its_share(store, add, score, outputs):
    rows = outputs(np.full((40, 4), 5))
    rows["good"] = np.where(rows["sample"] == 2, 5, np.nan)
    add(rows.assign(system="rival"), judgment="good", scale="1-5")
    add(rows.assign(text=np.where(rows["sample"] == 1, "", rows["text"])), judgment="good")
    store.ingest("rules", [{"rule": "short", "check": "max_words", "value": "50"}])
    score(["judge", "rule:short"])
    for scorer, value in (("judge", 4), ("human:good", 4), ("rule:short", 0.75)):
        assert board(store, scorer).loc["prod", "value"] == pytest.approx(value)
    assert store.gate("prod", "rival", margin=0.5).verdict == "fail"
    assert store.gate("prod", at_least={"rule:short": 0.75})
    assert not store.gate("prod", at_least={"rule:short": 0.76})


def test_a_judge_that_skips_the_bad_samples_passes_nothing(store, add, score, outputs):
    grades = np.tile([4.0, 5, 5, 4], (60, 1))
    add(outputs(grades, system="rival"))
    add(outputs(grades, system="whole"))
    grades[:, :2] = np.nan
    add(outputs(grades))
    score()
    assert store.gate("whole", "rival", scorer="judge", margin=0.5)
    assert store.gate("prod", "rival", scorer="judge", margin=0.5).verdict == "undecided"
    assert store.gate("whole", "prod", scorer="judge", margin=0.2).verdict == "undecided"
    assert not store.gate("prod", at_least={"judge": 4})
    assert "120 of those have no score" in board(store).loc["prod", "note"]


@pytest.mark.parametrize("is_picked", [False, True])
def test_rating_only_the_best_samples_passes_nothing(store, add, score, outputs, noisy, is_picked):
    for system in ("rival", "prod"):
        values = noisy(3, 50, 4)
        chosen = values.argmax(axis=1) if is_picked and system == "prod" else np.zeros(50, int)
        good = np.where(np.arange(4) == chosen[:, None], 4, np.nan)
        add(outputs(values, system=system, good=good.ravel()), judgment="good", scale="1-5")
    score()
    decision = store.gate("prod", "rival", margin=0.5)
    assert (not decision, "not like its others" in decision.message) == (is_picked, is_picked)


def test_scorers_are_judged_on_each_sample_and_systems_count_once(
    store, add, score, outputs, noisy
):
    ratings = np.random.default_rng(1).integers(1, 6, (4, 15, 3))
    judge = ratings + 3 * noisy(0, 4, 15, 3)
    for n, system in enumerate("abcd"):
        add(outputs(judge[n], system=system, good=ratings[n].ravel()), judgment="good")
    score()
    query = """
        select value, n from scorer_leaderboard
        where scorer = 'judge' and measure = 'pearson' and level = ?
    """
    pooled = stats.pearsonr(judge.ravel(), ratings.ravel())[0]
    by_system = stats.pearsonr(judge.mean(axis=(1, 2)), ratings.mean(axis=(1, 2)))[0]
    assert store.rows(query, "global")[0] == pytest.approx((pooled, 180))
    assert store.rows(query, "system")[0] == pytest.approx((by_system, 4))


def test_samples_that_do_not_fit_are_refused(store, add, outputs, noisy):
    rows = outputs(noisy(4, 10, 3))
    add(rows)
    with pytest.raises(InputError, match='of system "prod", and lacks 10'):
        add(rows[rows["sample"] < 3].assign(text="Another run."), replace=True, score=None)
    with pytest.raises(UsageError, match="with and without a sample"):
        add(outputs(noisy(4, 10)))
    with pytest.raises(InputError, match="has versions or samples"):
        store.ingest("scores", [{"topic": "t000", "system": "prod", "other": 1}], score="other")
    with pytest.raises(InputError, match="--column topic=sample"):
        add(rows.assign(sample="first"), "2")
    with pytest.raises(UsageError, match="no id of a row"):
        add(outputs(noisy(4, 101), system="other", sample=range(101)))


@pytest.mark.parametrize("ranking", ["judge", "human:good"])
def test_samples_that_a_run_never_wrote_pass_nothing(store, add, score, outputs, ranking):
    rows = outputs(np.full((60, 3), 5), good=5)
    for name, some in (("1", rows), ("2", rows), ("3", rows.sort_values("sample")[:64])):
        add(some, name, judgment="good", scale="1-5")
    score()
    options = {"scorer": ranking, "margin": 0.2}
    assert store.gate("prod@2", "prod@1", **options)
    assert store.gate("prod@2", "prod@3", **options)
    decision = store.gate("prod@3", "prod@2", **options)
    assert (decision.verdict, "lacks samples on 56 of 60" in decision.message) == (
        "undecided",
        True,
    )
    assert not store.gate("prod", at_least={ranking: 4.5})
