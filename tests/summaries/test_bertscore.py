import pytest

MODELS = ("roberta-base", "bert-base-multilingual-cased")


@pytest.mark.parametrize("model", MODELS)
def test_bertscore_equals_its_authors_package(store, examples, model):
    bert_score = pytest.importorskip("bert_score")
    for kind in ("summaries", "references"):
        store.ingest(kind, examples / "briefs-en" / f"{kind}.csv")
    parts = [f"bertscore:{part}@{model}" for part in ("precision", "recall", "f1")]
    store.score(scorer=parts)
    rows = store.rows(
        "select topic, system, s.text, list(r.text) from summaries s "
        "join reference_summaries r using (topic) group by all order by all limit 20"
    )
    _, _, texts, references = map(list, zip(*rows, strict=True))
    for part, expected in zip(parts, bert_score.score(texts, references, model), strict=True):
        query = "select value from summary_scores where scorer = ? order by topic, system limit 20"
        assert store.column(query, part) == pytest.approx(expected.tolist(), abs=1e-5)
