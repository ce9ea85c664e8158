"""The store's tables. migrations/ creates and describes them, and a test holds the two equal."""

from dataclasses import replace
from typing import Any

from evalstore.store.table import (
    BIGINT,
    BYTES,
    FLAG,
    INPUTS,
    INTEGER,
    NOTES,
    NUMBER,
    NUMBERS,
    TEXT,
    TEXTS,
    TIME,
    VECTOR,
    WEIGHTS,
    Column,
    Table,
)

# Two kinds of scorer whose values are not in `scores`.
IMPORTED = "imported"
FITTED = "fitted"
RULE = "rule"
"""The kind of scorer that is a team's own demand, and stands in for nobody."""
WRITERS_COSTS = ("tokens", "seconds", "usd")
"""The costs that are recorded with each summary that an LLM writes."""
TABLES: dict[str, Table] = {}


def _of(type_: str, *names: str, **traits: Any) -> list[Column]:
    """Columns of one type. A name that ends in `?` may be NULL."""
    bare = {name.rstrip("?"): name.endswith("?") for name in names}
    return [replace(Column(n, type_, nullable, n), **traits) for n, nullable in bare.items()]


def _table(name: str, *columns: list[Column], **traits: Any) -> Table:
    every = (column for some in (_of(TEXT, "dataset"), *columns) for column in some)
    TABLES[name] = Table(name, {column.name: column for column in every}, **traits)
    return TABLES[name]


datasets = _table(
    "datasets",
    _of(TEXT, "language", "note?", "markup?") + _of(TIME, "split_at?"),
    _of(INTEGER, "split_seed?", "seed", "resamples"),
    _of(FLAG, "language_given", "exact", "global_intervals")
    + _of(TEXTS, "sliced_by?", "assisted?"),
    _of(NUMBER, "click_window?"),
)
settings = Table("settings", {column.name: column for column in _of(TEXT, "setting", "value")})
"""A view of what `datasets` and `margins` keep, in the form in which it is exported."""

# Inputs

earlier_articles = _table(
    "earlier_articles",
    _of(TEXT, "id", names="article") + _of(TEXT, "text_digest"),
    _of(TEXT, "title?", "body?", bulky=True),
    identity=("id", "text_digest"),
)
articles = _table(
    "articles",
    _of(TEXT, "id", names="article") + _of(TEXT, "title?", "body?", bulky=True),
    _of(TEXT, "category?") + _of(TIME, "published_at?") + _of(TEXT, "split?", "topic"),
    _of(TEXT, "text_digest") + _of(BIGINT, "copy_key") + _of(TEXTS, "tags?"),
    _of(TEXT, "original_title?", "original_body?", bulky=True),
    _of(TEXT, "language?", "detected?", derived=True),
    identity=("id",),
    history=earlier_articles,
    digest="articles",
    called="articles",
)
# True for the rows of earlier versions, which `score` passes over. See versions.py.
_RESTS = _of(FLAG, "rests?", derived=True)
earlier_summaries = _table(
    "earlier_summaries",
    _of(TEXT, "topic", "system", "text_digest") + _of(TEXT, "text", bulky=True),
    identity=("topic", "system", "text_digest"),
)
summaries = _table(
    "stored_summaries",
    _of(TEXT, "topic", "system") + _of(TEXT, "text?", bulky=True) + _of(TEXT, "text_digest"),
    _of(TEXT, "original_text?", bulky=True) + _RESTS,
    # The digest of the sources that it was written for, while they are not the present ones.
    _of(TEXT, "written_for?", derived=True),
    identity=("topic", "system"),
    history=earlier_summaries,
    digest="summaries",
    called="summaries",
)
references = _table(
    "reference_summaries",
    _of(TEXT, "topic", "text") + _of(TEXT, "original_text?", bulky=True),
    digest="references",
    called="references",
)

# A value has `lapsed` while its topic's sources are not those that it was given against.
_GIVEN_AGAINST = _of(TEXT, "sources_digest?") + _of(FLAG, "lapsed")
# Ratings that were stored together have one number, and later ones a higher one.
_ARRIVAL = _of(BIGINT, "arrival?", derived=True)
judgments = _table(
    "stored_judgments",
    _of(TEXT, "topic", "system", "criterion", "rater?") + _of(NUMBER, "value"),
    _of(TEXT, "text_digest") + _of(FLAG, "superseded", "blind"),
    _GIVEN_AGAINST + _ARRIVAL,
    digest="stored judgments",
    called="judgments",
)
preferences = _table(
    "stored_preferences",
    _of(TEXT, "topic") + _of(TEXT, "a", "b", names="system") + _of(TEXT, "criterion", "rater?"),
    _of(NUMBER, "value") + _of(TEXT, "text_digest", "shown_first?") + _of(FLAG, "superseded"),
    _GIVEN_AGAINST + _ARRIVAL,
    digest="stored preferences",
    called="preferences",
)
model_preferences = _table(
    "model_preferences",
    _of(TEXT, "scorer", "criterion", "topic") + _of(TEXT, "a", "b", names="system"),
    _of(NUMBER, "value"),
    _of(TEXT, "text_digest", "shown_first?", "explanation?") + _GIVEN_AGAINST,
    member="scorer",
    called="preferences of models",
)
criteria = _table(
    "stored_criteria",
    _of(TEXT, "criterion") + _of(NUMBER, "low", "high") + _of(TEXT, "question?", "labels?"),
    identity=("criterion",),
    digest="criteria",
    called="scales",
)
criterion_traits = _table(
    "criterion_traits",
    _of(TEXT, "criterion") + _of(FLAG, "pass_fail?", "lower_is_better?", "chosen_is_worse?"),
    identity=("criterion",),
    digest="criterion traits",
)
labels = _table(
    "labels",
    _of(TEXT, "article_id?", names="article") + _of(TEXT, "topic?", "query?", "label", "value?"),
    digest="labels",
    called="labels",
)
margins = _table(
    "margins",
    _of(TEXT, "ranking") + _of(NUMBER, "margin"),
    identity=("ranking",),
)
rules = _table(
    "rules",
    _of(TEXT, "scorer", "check_name", "value"),
    digest="rules",
    called="checks of rules",
)
imported_scores = _table(
    "imported_scores",
    _of(TEXT, "topic", "system", "scorer") + _of(NUMBER, "value") + _of(TEXT, "text_digest"),
    _of(TEXT, "explanation?") + _GIVEN_AGAINST,
    identity=("topic", "system", "scorer", "text_digest", "sources_digest"),
    member="scorer",
    called="imported scores",
)
similarities = _table(
    "stored_similarities",
    _of(TEXT, "a", "b", names="article") + _of(TEXT, "rater?") + _of(NUMBER, "value"),
    _of(TEXT, "chosen", "pool?", "text_digest") + _of(FLAG, "superseded"),
    digest="stored similarities",
    called="similarity ratings",
)
pools = _table(
    "pools",
    _of(TEXT, "article_id", names="article") + _of(TEXT, "pool"),
    identity=("article_id", "pool"),
    digest="pools",
)
rating_quotas = _table(
    "rating_quotas", _of(TEXT, "task") + _of(BIGINT, "parts", "overlap"), identity=("task",)
)
rating_tasks = _table(
    "rating_tasks",
    _of(TEXT, "task", "criterion") + _of(INTEGER, "position?") + _of(NUMBER, "low", "high"),
    identity=("task", "criterion"),
)
rating_steps = _table(
    "rating_steps",
    _of(TEXT, "task", "rater", "step", "action", "part", "item", "earlier"),
    _of(BIGINT, "position") + _of(TEXT, "answers?"),
    identity=("step",),
)
queries = _table(
    "queries",
    _of(TEXT, "id", names="query") + _of(TEXT, "text", "text_digest"),
    identity=("id",),
    digest="queries",
    called="queries",
)
relevance = _table(
    "stored_relevance",
    _of(TEXT, "query", "article", names=None) + _of(TEXT, "rater?") + _of(NUMBER, "value"),
    _of(FLAG, "superseded"),
    digest="relevance",
    called="relevance labels",
)
found_articles = _table(
    "found_articles",
    _of(TEXT, "searcher") + _of(TEXT, "query", names=None) + _of(BIGINT, "checksum"),
    _of(TEXTS, "articles", bulky=True) + _of(NUMBERS, "scores", bulky=True),
    identity=("searcher", "query"),
    digest="found",
    member="searcher",
    called="lists of results",
)
clicks = _table(
    "clicks",
    _of(TEXT, "user", "article", names=None) + _of(TIME, "time"),
    digest="clicks",
    called="clicks",
)
related = _table(
    "related",
    _of(TEXT, "a", "b", names="article") + _of(NUMBER, "value"),
    identity=("a", "b"),
    digest="related",
    called="related pairs",
)


def _vector() -> list[Column]:
    return [
        *_of(BIGINT, "checksum"),
        *_of(VECTOR, "vector", bulky=True),
        *_of(TEXT, "made_from?", derived=True),
        *_of(BIGINT, "input_key?", derived=True),
        *_of(NUMBER, "seconds?", "tokens?", derived=True),
        *_of(FLAG, "cut?", derived=True),
    ]


vectors = _table(
    "vectors",
    _of(TEXT, "vector_set") + _of(TEXT, "article_id", names="article") + _vector(),
    identity=("vector_set", "article_id"),
    digest="vectors",
    member="vector_set",
    called="vectors",
)
probes = _table(
    "probes",
    _of(TEXT, "vector_set", "role", "id") + _vector(),
    identity=("vector_set", "role", "id"),
    digest="probes",
    member="vector_set",
    called="vectors",
)
earlier_vectors = _table(
    "earlier_vectors",
    _of(TEXT, "vector_set", "role", "id") + _vector(),
    identity=("vector_set", "role", "id", "made_from"),
)

# Entrants. run_id is the run that last tried to make one as a whole.

vector_sets = _table(
    "vector_sets",
    _of(TEXT, "vector_set", "method", "text?", "pos?", "recipe?", "run_id?"),
    _of(INTEGER, "dim?", "position?", "bits?")
    + _of(TEXT, "parent?", "model?")
    + _of(FLAG, "lazy?"),
    _of(TEXT, "answered_by?", "similarity?"),
    identity=("vector_set",),
    called="vector sets",
)
searchers = _table(
    "searchers",
    _of(TEXT, "searcher", "method") + _of(TEXTS, "parents"),
    identity=("searcher",),
    digest="searchers",
    called="runs and fusions",
)
summarizers = _table(
    "summarizers",
    _of(TEXT, "system", "theta?", "recipe", "run_id?", "llm?", "answered_by?"),
    identity=("system",),
    called="recipes of systems",
)
series = _table(
    "stored_series",
    _of(TEXT, "system", "entrant", "family", "version?") + _of(INTEGER, "sample?"),
    _of(BIGINT, "arrival") + _of(TIME, "arrived_at?") + _of(FLAG, "rests"),
    _of(FLAG, "awaits_score?", derived=True),
    identity=("system",),
    digest="versions",
)
graders = _table(
    "graders", _of(TEXT, "scorer", "criterion", "recipe", "answered_by?"), identity=("scorer",)
)
scorers = _table(
    "scorers",
    _of(TEXT, "scorer", "kind", "run_id?") + _of(FLAG, "lower_is_better", "is_cost"),
    _of(TEXTS, "needs"),
    identity=("scorer",),
    member="scorer",
    called="scorers",
)

# What jobs compute

digests = _table("digests", _of(TEXT, "name", "digest"), identity=("name",))
runs = _table(
    "runs",
    _of(TEXT, "run_id", "kind", "name", "method", "settings", "versions", "signature"),
    _of(TEXT, "status", "note?", "details") + _of(BIGINT, "seed?") + _of(INPUTS, "inputs"),
    _of(TIME, "started_at") + _of(NUMBER, "seconds") + _of(NOTES, "notes?"),
    identity=("run_id",),
    called="runs",
)
splits = _table(
    "splits",
    _of(TEXT, "article_id", names="article") + _of(TEXT, "side"),
    identity=("article_id",),
    digest="split",
)
topic_languages = _table("topic_languages", _of(TEXT, "topic", "language"), identity=("topic",))
_ITEM = ("topic", "sources_digest?", "references_digest?", "tokens?", "state", "note?", "run_id")
written_topics = _table(
    "written_topics",
    _of(TEXT, "system", *_ITEM),
    identity=("system", "topic"),
    digest="written topics",
)
scores = _table(
    "scores",
    _of(TEXT, "scorer", "text_digest", *_ITEM, "explanation?") + _of(NUMBER, "value?"),
    _RESTS,
    identity=("scorer", "topic", "text_digest"),
    digest="scores",
    member="scorer",
    called="computed scores",
    computed=True,
)
replies = _table(
    "replies",
    _of(TEXT, "request", "reply", "finish?", "model?", "run_id"),
    _of(BIGINT, "prompt_tokens?", "completion_tokens?") + _of(NUMBER, "seconds?"),
    identity=("request", "model"),
)
fitted_scores = _table(
    "fitted_scores",
    _of(TEXT, "scorer", "topic", "system", "note?", "run_id") + _of(NUMBER, "value?", "held_out?"),
    identity=("scorer", "topic", "system"),
    digest="fitted",
    member="scorer",
    called="computed scores",
    computed=True,
)
features = _table(
    "summary_features",
    _of(TEXT, "topic", "text_digest", "made_from", "run_id?")
    + _of(NUMBERS, "features?", bulky=True),
    identity=("topic", "text_digest"),
)
models = _table(
    "models",
    _of(TEXT, "scorer", "model", "run_id") + _of(WEIGHTS, "weights", bulky=True),
    identity=("scorer",),
    digest="model",
    member="scorer",
    computed=True,
)

# Boards

RANKING = ("board", "metric", "criterion", "level", "sliced_by", "slice")
PLACE = (*RANKING, "entrant")
_ESTIMATE = ("value?", "ci_low?", "ci_high?")
earlier_results = _table(
    "earlier_results",
    _of(TEXT, *PLACE, "state", "run_id") + _of(NUMBER, *_ESTIMATE) + _of(BIGINT, "n"),
    identity=(*PLACE, "run_id"),
)
results = _table(
    "results",
    _of(TEXT, *PLACE, "state", "run_id") + _of(FLAG, "higher_is_better", "from_earlier_format?"),
    _of(NUMBER, *_ESTIMATE, "chance?", "best?", "coverage?", "draw_step?"),
    _of(BIGINT, "n") + _of(INTEGER, "tier?"),
    _of(BYTES, "draws?", "items?", "reversed?", bulky=True) + _of(NOTES, "notes?", bulky=True),
    identity=PLACE,
    history=earlier_results,
    digest="results",
    member="board",
    called="leaderboard results",
    computed=True,
)
tiers = _table(
    "tiers",
    _of(TEXT, *PLACE, "basis") + _of(INTEGER, "tier?") + _of(FLAG, "beats_baseline?"),
    identity=PLACE,
    digest="tiers",
    computed=True,
)
absentees = _table("absentees", _of(TEXT, *PLACE), identity=PLACE, computed=True)
category_results = _table(
    "category_results",
    _of(TEXT, "vector_set", "metric", "category", "run_id"),
    _of(NUMBER, *_ESTIMATE) + _of(BIGINT, "n"),
    computed=True,
)
neighbor_shares = _table(
    "neighbor_shares",
    _of(TEXT, "vector_set", "category", "neighbor_category", "run_id") + _of(NUMBER, "share"),
    computed=True,
)
items = _table(
    "items",
    _of(TEXT, "board", "metric", "criterion", "entrant", "item", names=None) + _of(TEXT, "run_id"),
    _of(NUMBER, "value") + _of(FLAG, "is_query"),
    computed=True,
)
trend_points = _table(
    "trend_points",
    _of(TEXT, "ranking", "system", "method") + _of(FLAG, "higher_is_better"),
    _of(NUMBER, *_ESTIMATE) + _of(BIGINT, "n?") + _of(TEXT, "since?"),
    _of(NUMBER, "change?", "change_low?", "change_high?", "p?") + _of(FLAG, "paired?"),
    _of(TEXT, "note?", "run_id"),
    identity=("ranking", "system"),
    computed=True,
)
verdicts = _table(
    "stored_verdicts",
    _of(TEXT, "board", "criterion", "verdict", "entrant?", "evidence?", "ranking?"),
    _of(TEXT, "command?", "operands?") + _of(TEXTS, "pair?"),
    _of(NUMBER, "at_risk?") + _of(TEXT, "run_id"),
    _of(NOTES, "notes", "cautions?", "lead_in?", bulky=True),
    identity=("board", "criterion"),
    computed=True,
)
