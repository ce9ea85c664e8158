"""What holds for every method that is fitted here."""

import json
import os
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest

from evalstore.errors import TooLittleDataError, UsageError
from evalstore.vectors.embedders import fasttext, pretrained, sentence_transformers, tfidf, word2vec

RECIPES = {
    "cbow": (word2vec, {"dim": 16, "epochs": 3}),
    "skipgram-sif": (
        word2vec,
        {"dim": 16, "epochs": 3, "architecture": "skipgram", "pooling": "sif"},
    ),
    "fasttext-tfidf": (fasttext, {"dim": 16, "epochs": 3, "pooling": "tfidf"}),
    "tfidf": (tfidf, {"dim": 16}),
}


@pytest.fixture(params=RECIPES)
def fit(request):
    method, options = RECIPES[request.param]
    return lambda corpus, **more: method.fit(corpus, method.Settings(**options, **more))


def test_vectors_have_unit_length_or_no_known_word(fit, corpus_of, texts):
    corpus = corpus_of(texts)
    encode = fit(corpus)
    vectors = encode(["", "zzz", f"{texts[0]} zzz", ""])
    assert (vectors.dtype, vectors.shape) == (np.float32, (4, 16))
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([0, 0, 1, 0], abs=1e-6)
    details = json.loads(json.dumps(encode.details))
    assert details["out_of_vocabulary_rate"] == 2 / (len(texts[0].split()) + 2)
    assert encode([]).shape == (0, 16)
    assert [path.name for path in corpus.folder.iterdir()] == ["corpus.parquet"]


def test_nothing_is_fitted_on_evaluation_articles(fit, corpus_of, texts):
    held_out = ["zzz the0 the0 market1 野球1"] * 50
    alone, beside = fit(corpus_of(texts)), fit(corpus_of(texts, held_out))
    assert np.array_equal(alone(texts + held_out), beside(texts + held_out))


def test_a_text_has_one_vector_whatever_its_batch(fit, corpus_of, texts):
    encode = fit(corpus_of(texts))
    assert np.array_equal(encode(texts)[-9:], np.vstack([encode([text]) for text in texts[-9:]]))


def test_another_seed_gives_other_vectors(fit, corpus_of, texts):
    corpus = corpus_of(texts)
    assert not np.allclose(fit(corpus)(texts), fit(corpus, seed=1)(texts))


def test_the_same_seed_gives_the_same_vectors_in_another_process(corpus_of, texts):
    corpus = corpus_of(texts)
    script = """
import importlib, json, sys
from evalstore.vectors.corpus import Corpus
corpus = Corpus("corpus.parquet")
recipes, texts = json.load(sys.stdin)
methods = [(importlib.import_module(name), options) for name, options in recipes]
assert not {"gensim", "sklearn", "scipy"} & set(sys.modules)
print([m.fit(corpus, m.Settings(**options))(texts).tolist() for m, options in methods])
"""
    recipes = [(method.__name__, options) for method, options in RECIPES.values()]
    other = subprocess.run(
        [sys.executable, "-c", script],
        input=json.dumps([recipes, texts]),
        env={**os.environ, "PYTHONHASHSEED": "12345", "OPENBLAS_NUM_THREADS": "1"},
        cwd=corpus.folder,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    here = [m.fit(corpus, m.Settings(**options))(texts).tolist() for m, options in RECIPES.values()]
    assert json.loads(other.stdout) == here


@pytest.mark.parametrize("train", [[], ["", ""], ["a"] * 9, ["a a a"] * 9])
def test_too_little_data(fit, corpus_of, texts, train):
    with pytest.raises(TooLittleDataError, match="training article"):
        fit(corpus_of(train, texts))


@pytest.mark.parametrize(
    ("method", "options", "flag"),
    [
        (word2vec, {"dim": 0}, "--dim"),
        (word2vec, {"dim": "300"}, "--dim"),
        (word2vec, {"architecture": "glove"}, "cbow, skipgram"),
        (word2vec, {"window": 0}, "--window"),
        (word2vec, {"epochs": 0}, "--epochs"),
        (word2vec, {"min_count": 0}, "--min-count"),
        (word2vec, {"pooling": "max"}, "--pooling"),
        (word2vec, {"seed": -1}, "--seed"),
        (word2vec, {"workers": True}, "--workers"),
        (fasttext, {"dim": 10**6}, "--dim"),
        (fasttext, {"min_n": 4, "max_n": 3}, "--max-n"),
        (fasttext, {"buckets": 0}, "--buckets"),
        (tfidf, {"seed": 2**32}, "--seed"),
        (pretrained, {"path": ""}, "--path"),
        (pretrained, {"path": "a.vec", "format": "pickle"}, "--format"),
        (sentence_transformers, {"model": " "}, "--model"),
        (sentence_transformers, {"model": "m", "batch_size": 0}, "--batch-size"),
    ],
)
def test_a_bad_setting_is_refused_before_any_work(method, options, flag):
    with pytest.raises(UsageError, match=flag):
        method.Settings(**options)


def test_settings_survive_json():
    for settings in (
        word2vec.Settings(),
        fasttext.Settings(),
        tfidf.Settings(),
        pretrained.Settings("a.vec"),
        sentence_transformers.Settings("m"),
    ):
        assert type(settings)(**json.loads(json.dumps(asdict(settings)))) == settings
