import pytest

from evalstore.errors import UsageError

MODELS = ("roberta-base", "bert-base-multilingual-cased")


@pytest.mark.parametrize("model", MODELS)
def test_bertscore_equals_its_authors_package(store, examples, model, monkeypatch):
    bert_score = pytest.importorskip("bert_score")
    if model == "roberta-base":
        # The package asks for this space too, in a way that transformers 5 ignores.
        encode = bert_score.utils.sent_encode
        monkeypatch.setattr(
            bert_score.utils,
            "sent_encode",
            lambda tokenizer, text: (
                tokenizer.encode(f" {text}") if text else encode(tokenizer, text)
            ),
        )
    for kind in ("summaries", "references"):
        store.ingest(kind, examples / "briefs-en" / f"{kind}.csv")
    parts = [f"bertscore:{part}@{model}" for part in ("precision", "recall", "f1")]
    store.score(scorer=parts, device="cpu")
    rows = store.rows(
        "select topic, system, s.text, list(r.text) from summaries s "
        "join reference_summaries r using (topic) group by all order by all limit 20"
    )
    _, _, texts, references = map(list, zip(*rows, strict=True))
    for part, expected in zip(parts, bert_score.score(texts, references, model), strict=True):
        query = "select value from summary_scores where scorer = ? order by topic, system limit 20"
        assert store.column(query, part) == pytest.approx(expected.tolist(), abs=1e-5)


def test_bertscore_refuses_a_device_that_is_not_there(briefs):
    pytest.importorskip("torch")
    with pytest.raises(UsageError, match="--device"):
        briefs.score(scorer="bertscore", device="gpu")
