"""Whether an endpoint still runs the model that made a set's vectors. An alias can move."""

import shlex

import numpy as np

from evalstore.jobs.runner import Runner
from evalstore.makers.vectors import encoding, models
from evalstore.makers.vectors.recipes import TEXTS, Recipe
from evalstore.store import entrants
from evalstore.vectors.matrix import unit_length

# One model repeats a vector to four or five digits. Two models, even related ones, stay far below.
_SAME_COSINE = 0.995
# Replaced texts serve too, since their vectors may return.
_CHEAPEST_TEXT = """
    with made as (
        select *, 'article' as role, article_id as id from vectors
        union all by name from probes where role = 'title'
        union all by name from earlier_vectors where role in ('article', 'title')
    ),
    cheapest as (
        select vector_set, role, id, left(made_from, 21) as text_digest, checksum, answered_by
        from made join (from vector_sets where model = :model) using (dataset, vector_set)
        where dataset = :dataset and input_key != 0 and tokens is distinct from 0
        order by cut, tokens, id limit 1
    ),
    texts as (
        select dataset, id, text_digest, title, body from articles
        union all by name from earlier_articles
    )
    select vector_set, role, answered_by, title, body, vector
    from made join cheapest using (vector_set, role, id, checksum)
    join texts using (dataset, id, text_digest)
    where dataset = :dataset limit 1
"""


def has_changed(runner: Runner, dataset: str, model: str) -> bool:
    """Encode one stored text again, and compare. False if no set of that `model` has a vector."""
    with runner.reading(dataset) as session:
        rows = session.records(_CHEAPEST_TEXT, model=model)
        if not rows:
            return False
        (row,) = rows
        owner = entrants.vector_sets(session)[row["vector_set"]]
    recipe = Recipe.from_json(owner.method, owner.recipe)
    is_title = row["role"] == "title"
    parts = TEXTS["title" if is_title else recipe.wording.text]
    text = "\n".join(row[part] for part in parts if row[part])
    encoder = models.fit(recipe.embedder, recipe.settings, None, runner.endpoint)
    (now,) = encoding.encoded(encoder, [text], queries=is_title).to_pylist()

    answered_by, stored = row["answered_by"], row["vector"]
    if answered_by and now["model"] and now["model"] != answered_by:
        return True
    if len(now["vector"]) != len(stored):
        return True
    before, after = unit_length(np.array([stored, now["vector"]]))
    return bool(before.any() and before @ after < _SAME_COSINE)


def refusal(name: str, recipe: Recipe) -> str:
    model = str(recipe.settings.get("model"))
    return (
        f'another model now answers to "{model}" than the one that made its vectors, and two '
        "cannot be one set. Start another, with any other options as before: evalstore embed "
        f"{recipe.method} --model {shlex.quote(model)} --name NEW. Then: evalstore remove "
        f"vector-set {shlex.quote(name)}"
    )
