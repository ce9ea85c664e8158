import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evalstore.vectors.corpus import Corpus


@pytest.fixture
def corpus_of(tmp_path_factory):
    """Writes a corpus file whose evaluation articles come first."""

    def write(train, evaluation=(), rows=50):
        texts = [*evaluation, *train]
        columns = {
            "id": pa.array(map(str, range(len(texts))), pa.string()),
            "train": pa.array([False] * len(evaluation) + [True] * len(train), pa.bool_()),
            "text": pa.array(texts, pa.string()),
        }
        path = tmp_path_factory.mktemp("corpus") / "corpus.parquet"
        pq.write_table(pa.table(columns), path, row_group_size=rows)
        return Corpus(path)

    return write


@pytest.fixture
def texts():
    """120 articles. The even ones are on one subject, the odd ones on another."""
    rng = np.random.default_rng(0)
    shared = [f"the{n}" for n in range(10)]
    subjects = [[f"{stem}{n}" for n in range(40)] + shared for stem in ("野球", "market")]
    return [" ".join(rng.choice(subjects[i % 2], rng.integers(3, 15))) for i in range(120)]
