"""Whether an endpoint still runs the model that made a set's vectors. An alias can move."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from evalstore.jobs.runner import Runner
from evalstore.store import catalog
from evalstore.store.arrow_files import read_parquet
from evalstore.store.reader import TOKENS_KEY
from evalstore.vectors.matrix import unit_length
from evalstore.workflows.vectors import corpora, encoding, models
from evalstore.workflows.vectors.recipes import Recipe

# One model repeats a vector to four or five digits. Two models, even related ones, stay far below.
_SAME_COSINE = 0.995
_CHEAPEST_TEXT = f"""
    with made as (
        select dataset, vector_set, 'article' as role, article_id as id, made_from, tokens, cut
        from vectors where input_key != 0
        union all select dataset, vector_set, role, id, made_from, tokens, cut
        from probes where role = 'title' and input_key != 0
    )
    select vector_set, role, id, made_from, answered_by from made
    join (from vector_sets where model = :model) using (dataset, vector_set)
    semi join (select dataset, id, {TOKENS_KEY} as made_from from articles)
        using (dataset, id, made_from)
    where dataset = :dataset and tokens is distinct from 0
    order by cut, tokens, id limit 1
"""
_ITS_VECTOR = """
    select vector from vectors
    where dataset = :dataset and vector_set = :name and :role = 'article' and article_id = :id
    union all select vector from probes
    where dataset = :dataset and vector_set = :name and role = :role and id = :id
"""


def has_changed(runner: Runner, dataset: str, model: str, folder: Path) -> bool:
    """Encode one stored text again, and compare. False if no set of that `model` has a vector."""
    with runner.reading(dataset) as session:
        rows = session.rows(_CHEAPEST_TEXT, model=model)
        if not rows:
            return False
        name, role, id_, made_from, answered_by = rows[0]
        stored = session.value(_ITS_VECTOR, name=name, role=role, id=id_)
        owner = catalog.vector_sets(session)[name]
    recipe = Recipe.from_json(owner.method, owner.recipe)
    item = pa.Table.from_pylist([{"role": role, "id": id_, "made_from": made_from, "opens": False}])
    path = corpora.write_texts(runner, dataset, recipe.wording, item, folder / "witness")
    texts = [text for batch in read_parquet(path) for text in batch["text"].to_pylist()]
    encoder = models.fit(recipe.embedder, recipe.settings, None, runner.endpoint)
    (now,) = encoding.encoded(encoder, texts, queries=role in encoding.AS_QUERIES).to_pylist()

    if answered_by and now["model"] and now["model"] != answered_by:
        return True
    if len(now["vector"]) != len(stored):
        return True
    before, after = unit_length(np.array([stored, now["vector"]]))
    return bool(before.any() and before @ after < _SAME_COSINE)


def refusal(name: str, recipe: Recipe) -> str:
    return (
        f'another model now answers to "{recipe.settings.get("model")}" than the one that made its '
        "vectors, and two cannot be one set. Start another, with the same options: evalstore embed "
        f"{recipe.method} --name NEW. Then: evalstore remove vector-set {name}"
    )
