"""Each article and topic is read in its own language."""

import pandas as pd
import pytest

pytestmark = pytest.mark.slow

GERMAN = "Die Brücke über den Fluss wurde am Montag für die Fußgänger wieder geöffnet."
ENGLISH = "The bridge over the river was opened again on Monday, and it is safe."
JAPANESE = "市長が辞任した。"


def languages(store):
    return dict(store.rows("select id, language from articles"))


def test_a_mixed_file_scores_as_its_parts_do_alone(store, examples):
    for kind in ("articles", "summaries", "references", "judgments"):
        parts = {}
        for code in ("en", "ja"):
            rows = pd.read_csv(examples / f"briefs-{code}" / f"{kind}.csv", keep_default_na=False)
            if "relevance" in rows:
                rows = rows.melt(["topic", "system", "rater"], var_name="criterion")
            parts[code] = rows.assign(
                **{key: code + rows[key] for key in {"id", "topic"} & {*rows}}
            )
        for dataset, rows in (parts | {"mixed": pd.concat(parts.values())}).items():
            store.ingest(kind, rows, dataset=dataset)
    store.score(scorer=["js2", "rougeLsum_f", "learned:relevance"], level="summary", resamples=0)
    query = "select topic, system, scorer, value from summary_scores where (dataset = 'mixed') = ?"
    mixed, alone = (store.rows(f"{query} order by all", flag) for flag in (True, False))
    assert len([row for row in mixed if row[-1] is not None]) == 4 * 90
    assert mixed == alone


@pytest.mark.parametrize("source", [None, ENGLISH])
@pytest.mark.parametrize(
    ("text", "other"), [(JAPANESE, "知事が辞任した。"), (GERMAN, GERMAN.replace("ü", "ö"))]
)
def test_rouge_reads_every_letter_in_a_dataset_that_is_mostly_english(store, source, text, other):
    rows = [{"topic": n, "system": "same", "text": ENGLISH, "gold": ENGLISH} for n in range(3)]
    rows += [
        {"topic": 3, "system": s, "text": t, "gold": text}
        for s, t in (("same", text), ("other", other))
    ]
    store.ingest(
        "summaries", [row | {"doc": source} for row in rows], reference="gold", source="doc"
    )
    store.score(scorer="rouge1_f", resamples=0)
    query = "select value from summary_scores where scorer = 'rouge1_f' and topic = '3'"
    differing, same = store.column(query)
    assert 0.5 < differing < same == 1


def test_a_column_or_the_option_decides_before_the_text_and_the_dataset(store):
    texts = {
        "de": GERMAN,
        "en": ENGLISH,
        "en2": f"{ENGLISH}!",
        "ja": JAPANESE,
        "short": "Tokyo 2020",
    }
    store.ingest("articles", [{"id": id_, "body": text} for id_, text in texts.items()])
    store.ingest("articles", [{"id": "nl", "body": ENGLISH, "language": "Dutch"}])
    found = {"de": "de", "en": "en", "en2": "en", "ja": "ja", "short": "en", "nl": "nl"}
    assert languages(store) == found
    store.ingest("articles", [{"id": "fr", "body": ENGLISH}], language="fr")
    assert languages(store) == found | {"fr": "fr"}
    store.remove("label", "language")
    assert languages(store)["nl"] == "en"


def test_other_rows_do_not_change_an_articles_language(store):
    store.ingest("articles", [{"id": "short", "body": "Cup final"}, {"id": "ja", "body": JAPANESE}])
    assert languages(store) == {"short": "en", "ja": "ja"}
    store.ingest("articles", [{"id": "en", "body": ENGLISH}])
    store.ingest("summaries", [{"topic": "en", "system": "s", "text": JAPANESE, "language": "ja"}])
    assert languages(store)["en"] == "en"
    assert store.value("select language from topic_digests") == "ja"


def test_a_change_of_language_renews_only_that_topic(briefs):
    first = briefs.value("select min(id) from articles")
    briefs.ingest("articles", [{"id": first, "language": "de"}], replace=True)
    assert briefs.value("select count(value) from summary_scores where scorer = 'js1'") == 54
    assert not briefs.ranked("system_leaderboard", "system", "scorer = 'js1'")


def test_an_embedder_gets_each_articles_own_tokens(store):
    seen = set()

    def spy(corpus, settings):
        return lambda texts: seen.update(texts) or [[1, len(text)] for text in texts]

    texts = [JAPANESE, "The markets were rising.", "Η κυβέρνηση και το κόμμα της"]
    store.ingest("articles", [{"body": text} for text in texts])
    store.embed(spy, pos="noun")
    assert seen == {"市長 辞任", "market rise", "κυβερνησ κομμ"}
