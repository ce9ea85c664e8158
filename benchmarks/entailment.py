"""How well `entailment` and `support` find unfaithful summaries, and what choosing premises saves.

It needs the neural extra: EVALSTORE_TEST_DATA=<folder> python -m benchmarks.entailment
"""

import os
import tempfile
from itertools import product
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.harness import timed
from evalstore import Store
from evalstore.summaries import grounds
from evalstore.summaries.topic import Topic

MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
PEER_SUMMARIES = 12
SCORES = """
    select topic, system, scorer, value from summary_scores
    where scorer in ('entailment', 'support')
"""


def scored(rows: pd.DataFrame, name: str) -> float:
    """Print each scorer's AUROC on each origin. Returns the seconds that `entailment` took."""
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder) / "store.duckdb", quiet=True)
        store.ingest("summaries", rows[["topic", "system", "text", "article"]], source="article")
        store.score(scorer="support")
        first, _ = timed(lambda: store.score(scorer="entailment"))
        second, _ = timed(lambda: store.score(scorer="entailment"))
        values = store.sql(SCORES).merge(rows, on=["topic", "system"])
    for (origin, scorer), some in values.groupby(["origin", "scorer"]):
        print(f"{origin}, {scorer}: AUROC {roc_auc_score(some['faithful'], some['value']):.3f}")
    print(
        f"{name}: {len(rows)} summaries in {first:.0f} s, and again in {second:.1f} s", flush=True
    )
    return first


def every_pair(rows: pd.DataFrame) -> float:
    """Seconds for the same model on every pair of sentences, extrapolated from some summaries."""
    from sentence_transformers import CrossEncoder

    pairs = []
    for article, text in zip(rows["article"], rows["text"], strict=True):
        topic = Topic([article], [], "en")
        pairs.append(list(product(topic.source.sentences, topic.summary(text).sentences)))
    sample = [pair for some in pairs[:: len(pairs) // PEER_SUMMARIES] for pair in some]
    sample.sort(key=lambda pair: len(pair[0]) + len(pair[1]))
    model = CrossEncoder(MODEL, model_kwargs={"dtype": "float32"})
    seconds, _ = timed(lambda: model.predict(sample, batch_size=8))
    return seconds * sum(map(len, pairs)) / len(sample)


def weakest_sentences(rows: pd.DataFrame) -> float:
    """The AUROC with which the explanation's measure tells unsupported sentences."""
    shares, supported = [], []
    for article, sentences in zip(rows["article"], rows["sentences"], strict=True):
        topic = Topic([article], [], "en")
        for sentence in sentences:
            shares.append(min(grounds.shares(topic.summary(sentence["text"]), topic), default=1))
            supported.append(sentence["supported"])
    return float(roc_auc_score(supported, shares))


def jafaithsum(data: Path) -> pd.DataFrame:
    names = {"input_id": "topic", "model": "system", "summary_text": "text"}
    rows = pd.read_json(data / "jafaithsum/dataset.jsonl.gz", lines=True, dtype=False)
    rows = rows.rename(columns=names | {"source_text": "article"})
    return rows.assign(
        topic=rows["topic"].astype(str),
        origin="jafaithsum",
        faithful=rows["hallucination_present"] == "faithful",
    )


if __name__ == "__main__":
    data = Path(os.environ["EVALSTORE_TEST_DATA"])
    qags = pd.read_json(data / "qags/table.jsonl.gz", lines=True)
    by_sentence = weakest_sentences(qags[qags["origin"] == "cnndm"])
    print(f"cnndm, single sentences: AUROC {by_sentence:.3f}")
    ours = scored(qags, "qags")
    theirs = every_pair(qags)
    print(f"qags, every pair: {theirs:.0f} s, or {theirs / ours:.1f} times as long", flush=True)
    scored(jafaithsum(data), "jafaithsum")
