from collections import Counter

import numpy as np
import pytest
from gensim.models import FastText, Word2Vec

from evalstore.errors import TooLittleDataError
from evalstore.vectors.embedders import fasttext, training, word2vec
from evalstore.vectors.embedders.counts import WordCounts


@pytest.mark.parametrize(
    "lengths", [[15_000], [9_999, 1, 10_000, 0, 25_000, 3], [700] * 40, [5_000] * 4, [7] * 3_000]
)
def test_gensim_trains_on_every_token_of_the_file(corpus_of, lengths):
    corpus = corpus_of([" ".join(f"w{n % 50}" for n in range(size)) for size in lengths], rows=1000)
    path = corpus.folder / "tokens.txt"
    written = training.write_tokens(corpus, path)
    model = Word2Vec(vector_size=2, min_count=1, sample=0, negative=1, workers=1)
    model.build_vocab(corpus)
    trained, _ = model.train(corpus_file=str(path), total_words=written, epochs=1)
    assert trained == sum(lengths)
    assert written == len(path.read_text("utf-8").split())


def test_the_end_of_an_article_of_15000_words_is_learnt(corpus_of):
    rng = np.random.default_rng(0)
    start = [f"w{n}" for n in rng.integers(2_000, size=13_000)]
    end = [f"{subject}{n}" for subject in "xy" for n in rng.integers(50, size=1_000)]
    encode = word2vec.fit(corpus_of([" ".join(start + end)]), word2vec.Settings(32, epochs=15))
    x = encode([f"x{n}" for n in range(50)])
    # Untrained vectors are random, and their mean cosine is near zero.
    assert (x[:25] @ x[25:].T).mean() > 0.8


@pytest.mark.parametrize("method", [word2vec, fasttext])
def test_default_training_tells_subjects_apart_in_a_small_corpus(corpus_of, texts, method):
    encode = method.fit(corpus_of(texts[:80]), method.Settings(dim=16))
    vectors = encode(texts[80:])
    nearest = (vectors @ vectors.T - 2 * np.eye(40)).argmax(axis=1)
    assert (nearest % 2 == np.arange(40) % 2).mean() >= 0.95
    assert encode.details["epochs"] == 200


@pytest.mark.parametrize(
    ("tokens", "epochs"), [(100, 200), (50_000, 100), (400_000, 13), (10**6, 5), (10**9, 5)]
)
def test_epochs_follow_the_size_of_the_corpus(tokens, epochs):
    assert training.default_epochs(tokens) == epochs


@pytest.mark.parametrize(
    ("occurrences", "min_count"),
    [
        ([90, 4, 3, 2, 1], 5),
        ([80, 4, 4, 4, 3, 2, 2, 1], 4),
        ([2, 1, 1], 1),
        ([9] * 249_999 + [7] * 2, 8),
    ],
)
def test_min_count_keeps_most_of_the_text_and_bounds_the_vocabulary(occurrences, min_count):
    counts = WordCounts(1, sum(occurrences), Counter(dict(enumerate(occurrences))), Counter())
    assert training.default_min_count(counts) == min_count


def test_a_min_count_that_leaves_no_words_is_named(corpus_of, texts):
    with pytest.raises(TooLittleDataError, match="lower --min-count"):
        word2vec.fit(corpus_of(texts), word2vec.Settings(min_count=1000))


@pytest.mark.parametrize(
    ("method", "model_class"), [(word2vec, Word2Vec), (fasttext, FastText)], ids=["w2v", "ft"]
)
def test_vectors_equal_those_of_gensim_used_plainly(corpus_of, texts, method, model_class):
    corpus = corpus_of(texts)
    settings = method.Settings(8, "skipgram", window=3, epochs=4, min_count=7, seed=5)
    encode = method.fit(corpus, settings)
    more = {"bucket": encode.details["buckets"]} if method is fasttext else {}
    model = model_class(vector_size=8, sg=1, window=3, min_count=7, seed=5, workers=1, **more)
    counts = Counter(" ".join(texts).split())
    model.build_vocab_from_freq(dict(sorted(counts.items())))
    path = corpus.folder / "plain.txt"
    path.write_text("\n".join(texts) + "\n", "utf-8")
    model.train(corpus_file=str(path), total_words=counts.total(), epochs=4)
    words = model.wv.index_to_key
    assert encode.details["vocabulary"] == len(words) < len(counts)
    np.testing.assert_allclose(encode(words), model.wv.get_normed_vectors(), atol=1e-6)


def test_fasttext_places_a_new_word_by_the_ngrams_that_it_has_seen(corpus_of, texts):
    encode = fasttext.fit(corpus_of(texts), fasttext.Settings(dim=16, epochs=60, pooling="sif"))
    new, unrelated, baseball, market = encode(["marketing", "quiz", texts[0], texts[1]])
    assert new @ market > new @ baseball + 0.5
    assert not unrelated.any()
    assert encode.details["buckets"] < 10_000
