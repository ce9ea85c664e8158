"""After any changes a store ends as a fresh one would, and ranks nothing outdated meanwhile."""

import os
import random
from datetime import datetime, timedelta

import pytest

from evalstore import Embedder
from evalstore.errors import UsageError

VIEWS = (
    "vector_leaderboard",
    "scorer_leaderboard",
    "system_leaderboard",
    "metric_agreement",
    "slice_leaderboard",
)
OTHERS = ("rater_agreement", "summary_scores", "vector_categories", "summaries", "judgments")
WORDS = ["river", "bridge", "council", "storm", "market", "school", "harbour", "engine", "garden"]
RECIPES = {"lead": {"optimizer": "lead"}, "bound": {"theta": "rouge1_r", "optimizer": "ilp"}}
SEEDS = int(os.environ.get("EVALSTORE_TEST_HISTORIES", "3"))
SCORERS = ["js1", "rouge1_f", "learned"]


class History:
    """Makes random changes to a store, and remembers the recipes that a fresh one would need."""

    def __init__(self, store, seed):
        self.store, self.random, self.recipes = store, random.Random(seed), set()
        self.ids = [f"t{n}" for n in range(8)]
        store.ingest("articles", list(map(self.article, self.ids)))
        store.ingest("references", [{"topic": id_, "text": self.text(1)} for id_ in self.ids])
        cells = [{"topic": id_, "system": system} for id_ in self.ids[:6] for system in "abcd"]
        store.ingest("summaries", [cell | {"text": self.text(1)} for cell in cells])
        store.ingest("judgments", [cell | {"rater": "r1", "tone": self.rating()} for cell in cells])
        store.ingest("vectors", [self.vector(id_) for id_ in self.ids], name="given")
        store.ingest("queries", [{"id": n, "text": self.text(1)} for n in range(4)])
        store.ingest("relevance", [{"query": n, "article": self.ids[n]} for n in range(4)])
        store.ingest("run", self.run(), name="engine")
        store.ingest("clicks", self.clicks())
        embed(store)

    def run(self):
        found = [(n, id_) for n in range(4) for id_ in self.random.sample(self.ids, 5)]
        return [{"query": n, "article": id_, "score": self.random.random()} for n, id_ in found]

    def clicks(self):
        moments = [datetime(2024, 2, 1) + timedelta(minutes=n) for n in range(0, 200, 5)]
        pick = self.random.choice
        return [{"user": pick("uvw"), "article": pick(self.ids), "time": at} for at in moments]

    def text(self, sentences):
        return " ".join(
            " ".join(self.random.choices(WORDS, k=self.random.randint(3, 7))).capitalize() + "."
            for _ in range(sentences)
        )

    def rating(self):
        return self.random.randint(1, 5)

    def vector(self, id_):
        return {"id": id_, "vector": [self.random.random() for _ in range(3)]}

    def article(self, id_):
        number = int(id_[1:])
        labels = {
            "category": "xy"[number % 2],
            "split": "train" if number % 4 == 3 or number == 0 else "eval",
        }
        return {
            "id": id_,
            "title": self.text(1),
            "body": self.text(4),
            "published_at": datetime(2024, 1, 1) + timedelta(number),
        } | labels

    def cells(self, count):
        rows = self.store.sql("select topic, system, text from summaries order by all").to_dict(
            "records"
        )
        return self.random.sample(rows, min(count, len(rows)))

    def change(self):
        store, pick = self.store, self.random.choice
        topic, system = pick(self.ids), pick("abcde")

        def ingest(kind, rows, **options):
            return lambda: store.ingest(kind, rows(), patch=True, **options)

        def remove(*what):
            self.recipes -= {what[-1]}
            store.remove(*what, yes=True)

        def summarize(name):
            store.summarize(budget=8, name=name, **RECIPES[name])
            self.recipes.add(name)

        def stored():
            return pick(store.column("select id from articles order by 1"))

        def rated(**columns):
            return [
                cell | {name: value() for name, value in columns.items()} for cell in self.cells(12)
            ]

        changes = [
            lambda: store.ingest("run", self.run(), name="engine", replace=True),
            lambda: store.ingest("clicks", self.clicks()),
            ingest("articles", lambda: [self.article(topic)]),
            ingest("articles", lambda: [self.article(f"t{self.random.randint(8, 11)}")]),
            ingest(
                "articles",
                lambda: [
                    {"id": store.value("select min(id) from articles"), "category": pick("xy")}
                ],
            ),
            ingest("references", lambda: [{"topic": topic, "text": self.text(1)}]),
            ingest(
                "summaries",
                lambda: [
                    {"topic": t, "system": system, "text": self.text(1)}
                    for t in self.ids[: pick([1, 6])]
                ],
            ),
            ingest("summaries", lambda: [cell | {"system": system} for cell in self.cells(1)]),
            ingest(
                "judgments",
                lambda: rated(**{pick(["tone", "style"]): self.rating}),
                rater=pick(["r1", "r2"]),
            ),
            ingest(
                "scores",
                lambda: [c | {"judge": self.rating()} for c in self.cells(99)],
                **{pick(["lower_is_better", "higher_is_better"]): "judge"},
            ),
            ingest(
                "vectors",
                lambda: list(map(self.vector, store.column("select id from articles order by 1"))),
                name=pick(["given", "other"]),
            ),
            ingest(
                "similarities",
                lambda: [
                    {"a": a, "b": b, "value": self.rating()}
                    for a, b in store.rows(
                        "select x.id, y.id as b from articles x join articles y on x.id < y.id "
                        "order by all limit 9"
                    )
                ],
            ),
            ingest(
                "preferences",
                lambda: [
                    {"topic": t, "a": a, "b": b, "winner": pick(["left", "right", "tie"])}
                    for t, a, b in store.rows(
                        "select topic, x.system, y.system as b from summaries x join summaries y "
                        "using (topic) where x.system < y.system order by all limit 30"
                    )
                ],
                rater=pick(["r1", "r2"]),
            ),
            ingest("queries", lambda: [{"id": pick(range(4)), "text": self.text(1)}]),
            ingest(
                "relevance",
                lambda: [{"query": pick(range(4)), "article": stored(), "value": pick([0, 2])}],
            ),
            ingest("related", lambda: [{"a": stored(), "b": stored()} for _ in range(4)]),
            ingest("vectors", lambda: list(map(self.vector, range(4))), name="given", of="queries"),
            ingest("criteria", lambda: [{"criterion": "tone", "low": 1, "high": pick([5, 7])}]),
            ingest("labels", lambda: [{"topic": topic, "label": "category", "value": pick("xz")}]),
            ingest("rules", lambda: [{"rule": "r", "check": "max_words", "value": pick([5, 8])}]),
            lambda: summarize(pick(list(RECIPES))),
            lambda: summarize(pick(list(RECIPES))),
            ingest("articles", lambda: [self.article(topic)], language=pick(["de", "en"])),
            lambda: remove("article", topic),
            lambda: remove("system", pick([system, *RECIPES])),
            lambda: remove(*pick([("rater", "r2"), ("criterion", "style"), ("scorer", "judge")])),
            lambda: remove(*pick([("references",), ("similarities",), ("vector-set", "other")])),
        ]
        try:
            pick(changes)()
        except UsageError as error:
            if " has no " not in str(error) and "cannot be θ" not in str(error):
                raise


def embed(store):
    """One set of each kind: trained, ready-made and shrunken."""

    def letters(texts):
        return [[text.count(letter) + 0.1 for letter in "aeior"] for text in texts]

    store.embed("tfidf", dim=2, name="built")
    ready = Embedder("ready", lambda *_: letters, version="1", reads="text", trained=False)
    store.embed(ready, name="ready")
    store.embed("shrink", from_="ready", dim=3, precision="int8", name="small")


def score(store):
    imported = store.column("select scorer from scorers where kind = 'imported'")
    metrics = [
        "neighbor_precision",
        "human_spearman",
        "search_ndcg",
        "click_ndcg",
        "related_ndcg",
        "title_match",
        "neighbor_overlap",
    ]
    store.score(
        scorer=SCORERS + imported, metric=metrics, level="summary", resamples=100, by="category"
    )
    assert not store.progress.failures


def values(store):
    """Each value that is shown, by its place, with its interval, and its rank and tier if any."""
    found = {}
    for view in VIEWS:
        for row in store._database.query(f"from {view} where value is not null", []).to_pylist():
            place = tuple(v for name, v in row.items() if isinstance(v, str) and name != "note")
            found[view, *place] = (
                row["value"],
                row["ci_low"],
                row["ci_high"],
                row["rank"],
                row.get("tier"),
            )
    return found


def fresh_copy(history, open_store, folder):
    """From the inputs that a user would have: no generated summary, but all ratings."""
    old, new = history.store, open_store(folder / "fresh.duckdb", quiet=True)
    generated = old.column("select system from summarizers")
    for path, kind, name in old.export("inputs", folder / "inputs").to_numpy():
        if kind == "summaries":
            given = "select topic, system, text from summaries where not list_contains(?, system)"
            new.ingest(kind, old.sql(given, ["", *generated]))
        else:
            new.ingest(kind, path, name=name if isinstance(name, str) else None)
    embed(new)
    for name in generated:
        if name != "bound" or new.value("select count(*) from reference_summaries"):
            new.summarize(budget=8, name=name, **RECIPES[name])
    score(new)
    return new


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_any_history_ends_as_a_fresh_store(seed, open_store, tmp_path):
    history = History(store := open_store(tmp_path / "store.duckdb", quiet=True), seed)
    score(store)
    for _ in range(5):
        for _ in range(history.random.randint(1, 3)):
            history.change()
        shown, rated = values(store), store.rows("from judgments")
        score(store)
        right = values(store)
        if store.rows("from judgments") != rated:
            # It rewrote generated summaries that were rated, and so changed an input itself.
            shown = {
                place: row
                for place, row in shown.items()
                if not {"scorer_leaderboard", "scorers"} & {*place}
            }
        for place, (*estimate, rank, tier) in shown.items():
            assert estimate == list(right[place][:3]), place
            assert rank is None or (rank, tier) == right[place][3:], place
    assert store.check().empty
    # The note that nothing is left to do must be true.
    runs = store.value("select count(*) from runs")
    for note in store._database.workspace.root.rglob("settled.json"):
        note.unlink()
    score(store)
    assert store.value("select count(*) from runs") == runs
    fresh = fresh_copy(history, open_store, tmp_path)
    for view in (*VIEWS, *OTHERS):
        query = f"from {view}" + " order by all" * (view == "summaries")
        assert store.rows(query) == fresh.rows(query), view
