import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def outputs():
    def outputs(judge, *, system="prod", says="", first=0, **more):
        """A row for each value of `judge`: one for each topic, or topics × samples."""
        values = np.asarray(judge, float)
        rows = []
        for (topic, *sample), value in np.ndenumerate(values):
            row = {"topic": f"t{first + topic:03}", "system": system, "judge": value}
            row["article"] = f"The council met on day {first + topic}, and agreed on a plan."
            row["text"] = f"The council of day {first + topic} {says} agreed {system} {sample}."
            rows.append(row | ({"sample": sample[0] + 1} if sample else {}))
        return pd.DataFrame(rows).assign(**more)

    return outputs


@pytest.fixture
def add(store):
    def add(rows, version=None, **options):
        options = {"source": "article", "score": "judge", "language": "en"} | options
        return store.ingest("summaries", rows, version=version, **options)

    return add


@pytest.fixture
def score(store):
    def score(scorer="judge", **options):
        store.score(scorer=scorer, resamples=100, **options)
        assert not store.progress.failures

    return score


@pytest.fixture
def noisy():
    """Values around a mean, on no scale, so that intervals are plain Student's."""
    rng = np.random.default_rng(0)
    return lambda mean, *shape: rng.normal(mean, 0.3, shape or 30)
