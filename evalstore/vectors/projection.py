"""Articles on a plane, for a picture."""

import numpy as np

from evalstore.vectors.matrix import Floats, unit_length

FEWEST_POINTS = 5


def project(vectors: Floats) -> Floats:
    """t-SNE of the unit vectors, scaled to run from 0 to 1. It keeps neighbours, not distances."""
    from sklearn.manifold import TSNE

    unit = unit_length(vectors)
    if np.ptp(unit, axis=0).max() < 1e-6:
        return np.full((len(unit), 2), 0.5)
    tsne = TSNE(
        perplexity=min(30, (len(unit) - 1) / 3),
        max_iter=400,
        init="pca" if unit.shape[1] > 1 else "random",
        angle=0.8,
        random_state=0,
    )
    points = tsne.fit_transform(unit)
    scaled: Floats = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    return scaled
