"""The exact vector metrics against scikit-learn's, on seeded vectors."""

from pathlib import Path

import numpy as np
from sklearn.metrics import calinski_harabasz_score, davies_bouldin_score, silhouette_score
from sklearn.preprocessing import normalize

from benchmarks.harness import Row, timed
from evalstore.vectors.matrix import Floats, Integers
from evalstore.vectors.metrics import measure

ARTICLES, DIMENSIONS, CATEGORIES = 30_000, 300, 11


def articles(count: int) -> tuple[Floats, Integers]:
    """Unit vectors in unequal categories that overlap and share a direction, as word2vec's do."""
    rng = np.random.default_rng(0)
    shares = np.arange(2, CATEGORIES + 2)
    labels = np.sort(rng.choice(CATEGORIES, count, p=shares / shares.sum()))
    centres = rng.normal(1, 0.3, (CATEGORIES, DIMENSIONS))
    return normalize(rng.normal(centres[labels]).astype(np.float32)), labels


def published(unit: Floats, labels: Integers) -> dict[str, float]:
    """scikit-learn has no separation, so that one is plain NumPy."""
    precise = unit.astype(np.float64)
    centroids = np.array([precise[labels == c].mean(axis=0) for c in range(CATEGORIES)])
    between = ((centroids - centroids.mean(axis=0)) ** 2).sum()
    return {
        "pseudo_f": calinski_harabasz_score(precise, labels),
        "davies_bouldin": davies_bouldin_score(precise, labels),
        "silhouette": silhouette_score(unit, labels),
        "separation": ((precise - centroids[labels]) ** 2).sum() / between,
    }


def cosine(unit: Floats, labels: Integers) -> dict[str, float]:
    return {"silhouette_cosine": silhouette_score(unit, labels, metric="cosine")}


def run(data: Path) -> list[Row]:
    unit, labels = articles(ARTICLES)
    copies = np.arange(ARTICLES)

    def compare(work: str, theirs: float, expected: dict[str, float]) -> Row:
        ours, found = timed(
            lambda: measure(unit, labels, copies, list(expected), seed=0, resamples=0), repeats=2
        )
        values = [found.estimates[name].value for name in expected]
        gap = float(np.abs(np.array(values) / list(expected.values()) - 1).max())
        if not gap < 1e-5:
            raise AssertionError(f"{work}: {values} against scikit-learn's {expected}")
        size = f"{ARTICLES:,} × {DIMENSIONS}"
        return Row(f"{work}, {size}", ours, "scikit-learn", theirs, f"values agree to {gap:.0e}")

    return [
        compare("The four published metrics, exact", *timed(lambda: published(unit, labels))),
        compare("Exact cosine silhouette", *timed(lambda: cosine(unit, labels))),
    ]
