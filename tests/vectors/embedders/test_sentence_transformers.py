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
def test_vectors_are_the_models_own_and_cut_texts_are_marked():
    encode = fit(None, Settings(MODEL, prefix="the ", query_prefix="a ", batch_size=2))
    # The window of 128 holds two special tokens, the prefix and 125 words.
    texts = ["猫が魚を食べた。", "the " * 124 + "the", "the " * 125 + "the"]
    found = encode(texts)
    np.testing.assert_allclose(
        found.vectors, encode.model.encode([f"the {t}" for t in texts]), atol=1e-4
    )
    np.testing.assert_allclose(
        encode.queries(texts[:1]).vectors, encode.model.encode([f"a {texts[0]}"]), atol=1e-4
    )
    assert (found.cut.tolist(), found.tokens[1:].tolist()) == ([False, False, True], [128, 128])


@neural
def test_a_long_text_can_be_the_mean_of_its_chunks():
    encode = fit(None, Settings(MODEL, max_tokens=22, long_texts="mean"))
    found, parts = (
        encode(["the " * 20 + "cat " * 10]),
        encode.model.encode([("the " * 20).strip(), ("cat " * 10).strip()]),
    )
    np.testing.assert_allclose(found.vectors[0], np.average(parts, 0, [2, 1]), atol=1e-4)
    assert not found.cut.any()
    with pytest.raises(UsageError, match="512 tokens at most"):
        fit(None, Settings(MODEL, max_tokens=9999))


@neural
def test_prompts_are_the_models_own_and_missing_weights_are_refused(tmp_path):
    from safetensors.torch import load_file, save_file

    model, folder = fit(None, Settings(MODEL)).model, tmp_path / "e5-small"
    model.save(str(folder))
    assert "query: " in fit(None, Settings(str(folder))).note.worded()
    model.prompts = {"query": "Q ", "document": "D "}
    model.save(str(folder))
    prompted = fit(None, Settings(str(folder)))
    assert (prompted.query_prefix, prompted.prefix, prompted.note) == ("Q ", "D ", None)
    weights = {
        k: v.clone() for k, v in load_file(folder / "model.safetensors").items() if ".3." not in k
    }
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    with pytest.raises(InputError, match="partly random"):
        fit(None, Settings(str(folder)))


@neural
def test_a_hub_model_is_pinned_and_its_libraries_recorded(news):
    news.embed("sentence-transformers", model=MODEL, name="neural")
    settings, versions = map(
        json.loads, news.rows("select settings, versions from runs where name = 'neural'")[0]
    )
    assert len(settings["revision"]) == 40
    assert "torch" in versions
    assert "gensim" not in versions
    assert (
        news.embed("sentence-transformers", model=MODEL, name="neural")["status"].item() == "done"
    )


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
