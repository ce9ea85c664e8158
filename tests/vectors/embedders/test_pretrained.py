import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors

from evalstore.errors import InputError
from evalstore.vectors.embedders import pretrained


@pytest.fixture
def load(corpus_of):
    corpus = corpus_of([], ["a"])
    return lambda path, **options: pretrained.fit(corpus, pretrained.Settings(str(path), **options))


@pytest.fixture(scope="module")
def saved():
    # Over a megabyte as binary, so that records straddle the reader's chunks.
    words = KeyedVectors(100)
    table = np.random.default_rng(0).normal(size=(3_000, 100))
    words.add_vectors([f"語{n}" for n in range(3_000)], table)
    return words


@pytest.mark.parametrize(
    ("name", "options", "format"),
    [
        ("a.vec", {}, None),
        ("glove.txt", {"write_header": False}, "text"),
        ("a.bin", {"binary": True}, None),
        ("a.bin.gz", {"binary": True}, "binary"),
    ],
)
def test_what_gensim_exports_is_read_back(load, saved, tmp_path, name, options, format):
    saved.save_word2vec_format(str(tmp_path / name), **options)
    encode = load(tmp_path / name, format=format)
    np.testing.assert_allclose(encode(saved.index_to_key), saved.get_normed_vectors(), atol=1e-6)


def test_a_gensim_file_is_read_when_its_format_is_named(load, saved, tmp_path):
    saved.save(str(tmp_path / "a.kv"))
    encode = load(tmp_path / "a.kv", format="gensim", limit=2)
    np.testing.assert_allclose(encode(["語1"])[0], saved.get_vector("語1", norm=True), atol=1e-6)
    assert not encode(["語2"]).any()


@pytest.mark.parametrize("format", [None, "text", "binary"])
def test_nothing_is_unpickled_otherwise(load, tmp_path, format):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "unpickled",)

    (tmp_path / "a.model").write_bytes(pickle.dumps(Marker()))
    with pytest.raises(InputError, match="--format gensim"):
        load(tmp_path / "a.model", format=format)
    assert not (tmp_path / "unpickled").exists()


ONE, ZERO = np.float32(1).tobytes(), np.float32(0).tobytes()


@pytest.mark.parametrize(
    "content",
    [
        "3 2\nParis 1 0\nparis 1 1\nＡＩ 0 1\n".encode(),
        "\ufeff2 2\r\nparis 1 0 \r\nai 0 1 \r\n\r\n".encode(),
        "paris\t1\t0\n. . . 1 1\n\u3000 1 1\nai\t0\t1e0".encode(),
        b"2 2\nparis " + ONE + ZERO + b"\nAI " + ZERO + ONE + b"\n",
    ],
    ids=["cased", "windows", "glove", "original binary"],
)
def test_files_as_they_are_found(load, tmp_path, content):
    (tmp_path / "words").write_bytes(content)
    assert load(tmp_path / "words")(["paris", "ai"]).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("name", "content", "format", "message"),
    [
        ("a", b"", None, "does not begin"),
        ("a", b"0 2\n", None, "holds no word vectors"),
        ("a", b"id,title\n1,x\n", None, "does not begin"),
        ("a", b"2 2\na 1 0\nb 1\n", None, "line 3: expected a word and 2 numbers"),
        ("a", b"a 1.0 0.0\nb 1.0 2.0 3.0\n", None, "line 2: expected a word and 2 numbers"),
        ("a", b"a 1 0\nb 1 x\n", None, "line 2: expected"),
        ("a", b"a 1 0\nb 1 nan\n", None, "'b' is not finite"),
        ("a", b"a 1 1e99\n", None, "'a' is not finite"),
        ("a", "猫 1 0\n".encode("cp932"), None, "line 1: not UTF-8"),
        ("a", b"3 2\na 1 0\n", None, "announces 3 words and holds 1"),
        ("a", b"1 2\na 1.0 0.25\n", "binary", "in the text format, not binary"),
        ("a", b"1 2\na " + ONE + ONE, "text", "in the binary format, not text"),
        ("a", b"2 2\na " + ONE + ONE + b"b " + ONE, None, "ends within a vector"),
        ("a", b"a 1 0\n", "gensim", "cannot be read as word vectors that gensim saved"),
        ("a.gz", b"a 1 0\n", None, "cannot be read"),
        ("a.gz", gzip.compress(b"a 1 0\n", mtime=0)[:-9], None, "cannot be read"),
    ],
)
def test_a_bad_file_is_explained(load, tmp_path, name, content, format, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        load(tmp_path / name, format=format)


def test_a_missing_file_is_named(load, tmp_path):
    with pytest.raises(InputError, match=r"absent\.vec is not a file"):
        load(tmp_path / "absent.vec")
