from collections import Counter
from math import log

import numpy as np
import pytest

from evalstore.errors import TooLittleDataError
from evalstore.vectors.embedders.pooling import pool
from evalstore.vectors.embedders.word_tables import WordTable


@pytest.mark.parametrize("pooling", ["sum", "tfidf", "sif"])
def test_pooling_equals_a_plain_implementation(corpus_of, texts, pooling):
    train = [*texts[:100], ""]
    encoded = [*texts, "novel novel market1 market2"]
    words = sorted({word for text in encoded for word in text.split()} - {"the3"})
    table = np.random.default_rng(0).normal(0.5, 1, (len(words), 8)).astype(np.float32)
    rows = {word: row for row, word in enumerate(words)}
    counts = Counter(" ".join(train).split())

    def weight(word):
        holders = sum(word in text.split() for text in train)
        return {
            "sum": 1,
            "tfidf": log((1 + len(train)) / (1 + holders)) + 1,
            "sif": 1e-3 / (1e-3 + counts[word] / counts.total()),
        }[pooling]

    weighted = {word: weight(word) * table[rows[word]].astype(float) for word in words}
    expected = np.array(
        [np.mean([weighted[w] for w in text.split() if w in rows], axis=0) for text in encoded]
    )
    if pooling == "sif":
        first = np.linalg.svd(expected[:100]).Vh[0]
        expected -= np.outer(expected @ first, first)
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)

    encode = pool(corpus_of(train, texts[100:]), WordTable(list(rows), table), pooling, {})
    np.testing.assert_allclose(encode(encoded), expected, atol=1e-5)


def test_sif_does_not_scale_rounding_error_up_to_a_unit_vector(corpus_of):
    table = np.random.default_rng(0).normal(size=(2, 8)).astype(np.float32)
    encode = pool(corpus_of(["a", "a a"]), WordTable(["a", "b"], table), "sif", {})
    assert np.linalg.norm(encode(["a", "b"]), axis=1) == pytest.approx([0, 1])


@pytest.mark.parametrize(("pooling", "train"), [("tfidf", [""]), ("sif", []), ("sif", ["a", "z"])])
def test_weights_need_training_articles(corpus_of, pooling, train):
    look_up = WordTable(["a"], np.ones((1, 4), np.float32))
    with pytest.raises(TooLittleDataError, match="--pooling sum"):
        pool(corpus_of(train, ["a"]), look_up, pooling, {})
