import json
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from evalstore.errors import InputError, UsageError
from evalstore.vectors.embedders.sentence_transformers import Settings, fit

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

neural = pytest.mark.skipif(
    not find_spec("sentence_transformers"), reason="the extra evalstore[neural] is not installed"
)


def test_the_missing_extra_is_named(corpus_of, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(UsageError, match=r"evalstore\[neural\]"):
        fit(corpus_of([]), Settings(MODEL))


@neural
def test_vectors_are_the_models_own_and_the_cut_share_is_counted(corpus_of):
    encode = fit(corpus_of([]), Settings(MODEL, prefix="the ", batch_size=2))
    # The window of 128 holds two special tokens, the prefix and 125 words.
    texts = ["猫が魚を食べた。", "the " * 124 + "the", "the " * 125 + "the"]
    short = encode([texts[0], " ", texts[1]])
    assert encode.note is None
    vectors = np.vstack([short, encode(texts[2:])])

    expected = encode.model.encode([f"the {text}" for text in texts])
    np.testing.assert_allclose(vectors[[0, 2, 3]], expected, atol=1e-4)
    assert not np.allclose(vectors[0], encode.model.encode(texts[0]), atol=1e-3)
    assert vectors.dtype == np.float32
    assert not vectors[1].any()
    assert json.loads(json.dumps(encode.details))["truncated_share"] == 0.25
    assert encode.note == "1 of 4 articles (25.0%) were cut at 128 tokens"


@neural
def test_a_folder_with_its_own_code_is_refused(corpus_of, tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    modules = [{"idx": 0, "name": "0", "path": "", "type": "own.Model"}]
    (tmp_path / "modules.json").write_text(json.dumps(modules))
    with pytest.raises(InputError, match="no code of its own"):
        fit(corpus_of([]), Settings(str(tmp_path)))
    assert not (tmp_path / "ran").exists()


@neural
def test_a_folder_with_no_model_is_refused(corpus_of, tmp_path):
    with pytest.raises(InputError, match="cannot be loaded"):
        fit(corpus_of([]), Settings(str(tmp_path)))
