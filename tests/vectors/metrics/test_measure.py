"""Every metric against scikit-learn or brute force."""

import pickle
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from itertools import starmap

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.cluster import MiniBatchKMeans
from sklearn.preprocessing import normalize

from evalstore.errors import UsageError
from evalstore.vectors.matrix import FileMatrix
from evalstore.vectors.metrics import CATEGORY_METRICS, measure, measure_custom, sampling
from evalstore.vectors.metrics.labelled import Labelled

ALL = list(CATEGORY_METRICS)
DETERMINED = [name for name in ALL if name != "v_measure"]


def articles(sizes, dimensions=12, signal=0.6, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    centres = signal * rng.normal(size=(len(sizes), dimensions))
    return (centres[labels] + rng.normal(size=(len(labels), dimensions))).astype("f"), labels


def measured(vectors, labels, names=DETERMINED, copies=None, **options):
    copies = np.arange(len(labels)) if copies is None else copies
    return measure(vectors, labels, copies, names, **{"seed": 0, "resamples": 0} | options)


def values(measurement):
    return {name: estimate.value for name, estimate in measurement.estimates.items()}


def neighbor_shares(unit, labels, copies):
    """Articles by labels: that label's share of the article's neighbours."""
    shares, known = np.zeros((len(unit), labels.max() + 1)), unit.any(axis=1)
    for query in np.flatnonzero(known):
        others = np.flatnonzero(known & (copies != copies[query]))
        if places := min(10, len(others)):
            distances = np.linalg.norm(unit[others] - unit[query], axis=1)
            last = np.sort(distances)[places - 1]
            nearer, tied = distances < last - 1e-7, np.abs(distances - last) <= 1e-7
            weights = nearer + tied * (places - nearer.sum()) / tied.sum()
            np.add.at(shares[query], labels[others], weights / places)
    return shares


def oracle(vectors, labels, copies=None):
    unit = normalize(vectors.astype(float))
    copies = np.arange(len(labels)) if copies is None else copies
    centroids = np.array([unit[labels == c].mean(axis=0) for c in np.unique(labels)])
    between = ((centroids - centroids.mean(axis=0)) ** 2).sum()
    shares = neighbor_shares(unit, labels, copies)
    return {
        "pseudo_f": sk.calinski_harabasz_score(unit, labels),
        "davies_bouldin": sk.davies_bouldin_score(unit, labels),
        "silhouette": sk.silhouette_score(unit, labels),
        "separation": ((unit - centroids[labels]) ** 2).sum() / between,
        "silhouette_cosine": sk.silhouette_score(unit, labels, metric="cosine"),
        "neighbor_precision": shares[np.arange(len(labels)), labels].mean(),
    }


def assert_agrees(vectors, labels, copies=None, resamples=8):
    found = measured(vectors, labels, copies=copies, resamples=resamples)
    assert values(found) == pytest.approx(oracle(vectors, labels, copies), rel=1e-5, abs=2e-6)
    for estimate in found.estimates.values():
        assert estimate.low is None or estimate.low <= estimate.value <= estimate.high


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(Labelled, "block_size", 64)


@pytest.fixture
def few_anchors(monkeypatch):
    """Treat a corpus as large, with 300 anchors."""
    for name, limit in {"EXACT_LIMIT": 500, "ANCHORS": 300, "ANCHOR_PAIRS": 0}.items():
        monkeypatch.setattr(f"evalstore.vectors.metrics.labelled.{name}", limit)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    "sizes", [[150, 3, 1, 40, 64, 2], [64, 64, 1], [2, 1], [3, 4], [2] * 70, [1] * 20 + [90]]
)
def test_values_agree_with_the_oracles(sizes):
    assert_agrees(*articles(sizes))


@settings(max_examples=25)
@given(st.lists(st.integers(1, 30), min_size=1, max_size=6), st.integers(0, 99), st.integers(0, 3))
def test_values_agree_with_zero_vectors_and_copies(sizes, seed, zeros):
    vectors, labels = articles([*sizes, 12], seed=seed)
    rng = np.random.default_rng(seed)
    copies = np.arange(len(labels))
    copies[-4:] = rng.integers(len(labels) - 4, size=4)
    vectors[len(labels) - 5 - zeros : -5] = 0
    assert_agrees(vectors[copies], labels, copies)


def test_hundreds_of_categories():
    vectors, labels = articles([1, 2, 4] * 100, dimensions=8)
    found = measured(vectors, labels, resamples=2)
    unit = normalize(vectors.astype(float))
    assert values(found)["silhouette"] == pytest.approx(sk.silhouette_score(unit, labels), abs=1e-6)
    assert all(e.low < e.high and e.chance is not None for e in found.estimates.values())


def test_vectors_that_nearly_coincide_keep_their_order():
    vectors, labels = articles([60, 70, 50])
    assert_agrees(vectors.astype(float) + 3000, labels)


def test_tight_categories_far_apart():
    assert_agrees(*articles([40, 50, 30], dimensions=100, signal=300))


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(("distinct", "dimensions"), [(4, 300), (15, 3072), (60, 12)])
def test_ties_are_averaged_whatever_their_length(distinct, dimensions):
    vectors, labels = articles([90, 70, 41], dimensions)
    rng = np.random.default_rng(1)
    scales = rng.uniform(0.5, 2, (len(labels), 1)).astype("f")
    assert_agrees(vectors[rng.choice(rng.choice(201, distinct), 201)] * scales, labels)


def test_orthogonal_vectors_are_at_chance():
    labels = np.repeat([0, 1, 2], [30, 20, 10])
    found = measured(np.eye(60), labels, resamples=10).estimates["neighbor_precision"]
    assert found.value == pytest.approx(found.chance)


@pytest.mark.parametrize(
    ("dtype", "scale"), [("f", 1e36), ("f", 1e-30), ("d", 1e300), ("d", 1e-300)]
)
def test_the_length_of_a_vector_does_not_matter(dtype, scale):
    vectors, labels = articles([30, 40])
    scaled = vectors.astype(dtype)
    scaled[::2] *= scale
    expected = values(measured(vectors, labels))
    assert values(measured(scaled, labels)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.usefixtures("small_blocks")
def test_categories_and_confusion():
    vectors, labels = articles([80, 5, 60])
    vectors[3] = 0
    found, unit = measured(vectors, labels, resamples=20), normalize(vectors.astype(float))
    shares = neighbor_shares(unit, labels, np.arange(len(labels)))
    confusion = np.zeros((3, 3))
    confusion[found.confusion[:2]] = found.confusion[2]
    assert confusion == pytest.approx(np.array([shares[labels == c].mean(0) for c in range(3)]))
    for name, scores in {
        "neighbor_precision": shares[np.arange(len(labels)), labels],
        "silhouette": sk.silhouette_samples(unit, labels),
        "silhouette_cosine": sk.silhouette_samples(unit, labels, metric="cosine"),
    }.items():
        expected = [scores[labels == c].mean() for c in range(3)]
        assert [e.value for e in found.by_category[name]] == pytest.approx(expected, abs=1e-6)
        assert [e.n for e in found.by_category[name]] == [80, 5, 60]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("name", "distance"), [("silhouette", "euclidean"), ("silhouette_cosine", "cosine")]
)
def test_silhouette_draws_are_half_the_gap_between_the_halves(name, distance):
    vectors, labels = articles([90, 3, 31, 2, 70])
    vectors[[5, 100]] = 0
    unit = normalize(vectors.astype(float))
    sides = Labelled(vectors, labels, np.arange(len(labels)), 0, 4, starmap).sides.T
    first, second = (
        np.array([sk.silhouette_score(unit[s], labels[s], metric=distance) for s in half])
        for half in (sides, ~sides)
    )
    found = measured(vectors, labels, [name], resamples=4).estimates[name]
    assert found.draws - found.value == pytest.approx((first - second) / 2, abs=1e-6)


def test_v_measure_is_the_mean_of_scikit_learns():
    vectors, labels = articles([60, 50, 40], signal=0.8)
    seeds = sampling.generator(0, "k-means").integers(2**31, size=10)
    models = [MiniBatchKMeans(3, batch_size=512, n_init=1, random_state=seed) for seed in seeds]
    scores = [sk.v_measure_score(labels, m.fit_predict(normalize(vectors))) for m in models]
    assert values(measured(vectors, labels, ["v_measure"]))["v_measure"] == pytest.approx(
        np.mean(scores)
    )


@pytest.mark.parametrize("pool", [4000, 100])
def test_chance_is_the_value_under_shuffled_categories(pool, monkeypatch):
    monkeypatch.setattr("evalstore.vectors.metrics.chance._POOL", pool)
    vectors, labels = articles([200, 120, 70, 10], dimensions=40)
    rng = np.random.default_rng(0)
    shuffled = [values(measured(rng.permutation(vectors), labels)) for _ in range(20)]
    for name, estimate in measured(vectors, labels, resamples=2).estimates.items():
        assert estimate.chance == pytest.approx(np.mean([s[name] for s in shuffled]), rel=0.2)


def test_identical_vectors_have_no_value():
    scales = np.random.default_rng(0).uniform(1, 9, (40, 1))
    vectors = (scales * np.linspace(-1, 2, 300)).astype("f")
    for estimate in measured(vectors, np.repeat([0, 1], 20), ALL, resamples=9).estimates.values():
        assert (estimate.value, estimate.note) == (None, "every vector is the same")


@pytest.mark.parametrize(
    ("vectors", "labels", "reason"),
    [
        (np.eye(4), [0, 0, 0, 0], "two categories"),
        (np.empty((0, 4)), [], "two categories"),
        (np.eye(4), [0, 1, 2, 3], "only one"),
        (np.ones((5002, 2)), [0, *range(5001)], "limit of 5,000"),
        (np.zeros((4, 4)), [0, 0, 1, 1], "zero"),
        (np.diag([1, 1, 1, np.nan]), [0, 0, 1, 1], "NaN"),
    ],
)
def test_undefined_cases_give_the_reason(vectors, labels, reason):
    labels = np.array(labels, int)
    custom = measure_custom(sk.silhouette_score, vectors, labels, seed=0, resamples=9)
    for estimate in [custom, *measured(vectors, labels, ALL, resamples=9).estimates.values()]:
        assert estimate.value is None
        assert reason in estimate.note


def test_coinciding_centroids_leave_the_other_metrics_defined():
    vectors, labels = np.tile(np.eye(5), (2, 1)), np.repeat([0, 1], 5)
    found = values(measured(vectors, labels, ALL, resamples=9))
    assert [name for name in ALL if found[name] is None] == ["davies_bouldin", "separation"]


def test_categories_that_are_points_have_no_pseudo_f():
    labels = np.repeat([0, 1, 2], 15)
    found = values(measured(articles([1, 1, 1], 300)[0][labels], labels, ALL, resamples=9))
    assert found["pseudo_f"] is None
    assert [found[name] for name in ("silhouette", "v_measure")] == pytest.approx([1, 1])


def test_zero_vectors_are_misses_and_nobodys_neighbours():
    vectors, labels = articles([200] * 5, dimensions=100, signal=0.3)
    before = values(measured(vectors, labels))["neighbor_precision"]
    vectors[::100] = 0
    after = measured(vectors, labels).estimates["neighbor_precision"]
    assert after.value / before == pytest.approx(0.99, abs=0.005)
    assert after.note == "10 zero vectors"


def test_copies_neither_raise_precision_nor_narrow_intervals():
    vectors, labels = articles([60] * 4, signal=0)
    copies = np.repeat(np.arange(240), 4)
    marked = measured(vectors[copies], labels[copies], copies=copies, resamples=100).estimates
    plain = measured(vectors, labels, resamples=100).estimates
    assert marked["neighbor_precision"].low < 0.25 < marked["neighbor_precision"].high
    assert values(measured(vectors[copies], labels[copies]))["neighbor_precision"] > 0.4
    assert marked["silhouette"].draws.std() > 0.8 * plain["silhouette"].draws.std()


def test_a_lone_article_leaves_the_intervals_that_it_does_not_dominate():
    vectors, labels = articles([100, 100, 100, 1])
    found = measured(vectors, labels, resamples=50).estimates
    without = measured(vectors[:-1], labels[:-1], resamples=50).estimates
    assert found["pseudo_f"].draws.std() < 1.2 * without["pseudo_f"].draws.std()
    for name in ("davies_bouldin", "separation"):
        assert found[name].draws is None
        assert found[name].note == "no interval: a category has fewer than 4 articles"


@pytest.mark.parametrize(("sizes", "each"), [([5, 6], 1), ([3] * 6, 1), ([4, 4], 20)])
def test_a_handful_of_articles_gets_no_interval(sizes, each):
    vectors, labels = articles(sizes)
    copies = np.repeat(np.arange(len(labels)), each)
    for found in measured(
        vectors[copies], labels[copies], ALL, copies, resamples=9
    ).estimates.values():
        assert found.value is not None
        assert (found.draws, found.note) == (None, "too few articles for an interval")


def test_perfect_precision_in_small_categories_is_the_top_of_its_interval():
    found = measured(*articles([6] * 5, signal=9), resamples=50).estimates["neighbor_precision"]
    assert found.low < found.value == pytest.approx(0.5) == found.high


@pytest.mark.usefixtures("small_blocks")
def test_the_order_of_rows_and_categories_changes_no_value():
    vectors, labels = articles([70, 90, 30])
    rng = np.random.default_rng(0)
    vectors = vectors[rng.integers(40, size=190) * 4]  # Ties, which order could break.
    renamed = np.array([2, 0, 1])[labels]
    order = np.lexsort((rng.random(190), renamed))
    expected = pytest.approx(values(measured(vectors, labels)), rel=1e-6, abs=1e-7)
    assert values(measured(vectors[order], renamed[order])) == expected


def test_misuse_is_refused():
    with pytest.raises(UsageError, match="no metric purity"):
        measured(np.eye(4), np.array([0, 0, 1, 1]), ["purity"])
    with pytest.raises(ValueError, match="sorted"):
        measured(np.eye(4), np.array([0, 1, 0, 1]))


@pytest.mark.usefixtures("few_anchors")
def test_anchors_estimate_the_exact_values():
    vectors, labels = articles([1500, 700, 30, 400], dimensions=30, signal=0.4)
    found = measured(vectors, labels, ALL, resamples=40).estimates
    exact = measured(vectors, labels, ALL, resamples=40, exact=True).estimates
    for name in ("silhouette", "neighbor_precision"):
        assert found[name].low < exact[name].value < found[name].high
        assert "anchor articles, each scored against all 2,630" in found[name].note
        assert exact[name].note is None
    assert found["silhouette"].value == pytest.approx(exact["silhouette"].value, abs=2e-4)
    assert found["neighbor_precision"].draws.std() > 1.5 * exact["neighbor_precision"].draws.std()
    for name in ("pseudo_f", "davies_bouldin", "separation", "silhouette_cosine", "v_measure"):
        assert found[name] == exact[name]
    assert found["v_measure"].note == "on a sample of 500 articles"


@pytest.mark.usefixtures("small_blocks", "few_anchors")
def test_anchors_are_scored_against_all_articles_and_weighted_back():
    vectors, labels = articles([600, 8, 150])
    vectors[::50] = 0
    copies = np.arange(len(labels))
    anchors = Labelled(vectors, labels, copies, 0, 0, starmap).anchors.rows
    scores = neighbor_shares(normalize(vectors.astype(float)), labels, copies)[copies, labels]
    means = [scores[anchors[labels[anchors] == c]].mean() for c in range(3)]
    assert values(measured(vectors, labels))["neighbor_precision"] == pytest.approx(
        np.average(means, weights=[600, 8, 150])
    )


def shipped_to_threads(function, tasks):
    with ThreadPoolExecutor(2) as pool:
        ahead = deque()
        for task in tasks:
            sent, arguments = pickle.loads(pickle.dumps((function, task)))
            assert b"FileMatrix" not in pickle.dumps(task)
            ahead.append(pool.submit(sent, *arguments))
            if len(ahead) > 5:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)


@pytest.mark.usefixtures("small_blocks", "few_anchors")
@pytest.mark.parametrize("sizes", [[100, 80, 3], [300, 200, 30]])
def test_results_depend_on_neither_the_runner_nor_the_other_metrics(sizes, tmp_path):
    vectors, labels = articles(sizes)
    vectors[::4] = vectors[0]
    on_disk = FileMatrix.create(tmp_path / "vectors", vectors.shape)
    on_disk[:] = vectors
    together = measured(on_disk, labels, ALL, resamples=6, run=shipped_to_threads).estimates
    for name in ALL:
        alone = measured(vectors, labels, [name], resamples=6).estimates[name]
        assert alone == together[name]
        assert np.array_equal(alone.draws, together[name].draws)


@pytest.mark.usefixtures("small_blocks", "few_anchors")
def test_tasks_do_not_grow_with_the_corpus():
    def largest_task(size):
        sizes = []

        def run(function, tasks):
            for task in tasks:
                sizes.append(len(pickle.dumps(task)))
                yield function(*task)

        measured(*articles([size, size]), resamples=2, run=run)
        return max(sizes)

    assert largest_task(4000) < 1.05 * largest_task(2000)


def test_no_resamples_gives_the_same_values_and_nothing_else():
    vectors, labels = articles([50, 40])
    bare = measured(vectors, labels, ALL)
    assert values(bare) == values(measured(vectors, labels, ALL, resamples=30))
    assert all(e.low is e.chance is e.draws is None for e in bare.estimates.values())
