import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstore.errors import UsageError
from evalstore.vectors.corpus import Corpus, dropping


@pytest.fixture
def path(tmp_path):
    columns = {
        "id": ["1", "2", "3", "4", "5"],
        "train": [False, False, True, True, True],
        "text": ["held out", "too", "猫 が 鳴く", "", "a b"],
    }
    pq.write_table(pa.table(columns), tmp_path / "corpus.parquet", row_group_size=2)
    return tmp_path / "corpus.parquet"


def test_a_corpus_is_the_training_side_and_can_be_read_again(path):
    corpus = Corpus(path)
    assert len(corpus) == 3
    assert list(corpus) == list(corpus) == [["猫", "が", "鳴く"], [], ["a", "b"]]
    assert list(corpus.batches()) == [["猫 が 鳴く", ""], ["a b"]]
    assert corpus.folder == path.parent


def test_gensim_trains_every_epoch_on_a_corpus(path):
    from gensim.models import Word2Vec

    model = Word2Vec(vector_size=4, min_count=1, sample=0, workers=1)
    model.build_vocab(Corpus(path))
    assert model.train(Corpus(path), total_examples=3, epochs=4) == (20, 20)


@pytest.mark.parametrize(
    ("phrases", "patterns", "text", "left"),
    [
        ([["sports", "watch"]], [], "【 sports watch 】 watch sports", "【 】 watch sports"),
        ([["port"]], [], "sports port", "sports"),
        ([["a", "b"], ["b", "c"]], [], "a b c d", "d"),
        ([["(", "."]], [], "( . ( x", "( x"),
        ([], [r"\d+", "HTTP.*"], "3 3rd https", "3rd"),
        ([["a", "1"]], [r"\d"], "a 1 a", "a"),
        ([[]], [], "a b", "a b"),
        ([["a"]], [], "", ""),
    ],
)
def test_dropping(phrases, patterns, text, left):
    assert dropping(phrases, patterns)(text) == left


@given(st.text("abc", max_size=20), st.lists(st.text("abc", min_size=1, max_size=3), max_size=3))
def test_dropping_removes_just_the_tokens_that_a_phrase_covers(letters, phrases):
    covered = {
        start + offset
        for phrase in phrases
        for start in range(len(letters))
        if letters.startswith(phrase, start)
        for offset in range(len(phrase))
    }
    left = [letter for place, letter in enumerate(letters) if place not in covered]
    assert dropping([list(phrase) for phrase in phrases], [])(" ".join(letters)) == " ".join(left)


def test_a_bad_pattern_is_named():
    with pytest.raises(UsageError, match=r'"\(ap" is not a regular expression'):
        dropping([], ["(ap"])
