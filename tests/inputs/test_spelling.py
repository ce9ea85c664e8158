"""A second spelling of a name is refused, with both in the message."""

import numpy as np
import pytest

from evalstore.errors import InputError

ROWS = {
    "category": ("articles", lambda name, n: {"id": f"a{n}", "body": "Text.", "category": name}),
    "tag": ("articles", lambda name, n: {"id": f"a{n}", "body": "Text.", "tags": [name, "x"]}),
    "id": ("articles", lambda name, n: {"id": name, "body": f"Text {n}."}),
    "query": ("queries", lambda name, n: {"id": name, "text": f"Text {n}."}),
    "topic": ("summaries", lambda name, n: {"topic": name, "system": f"s{n}", "text": "Text."}),
    "system": ("summaries", lambda name, n: {"topic": f"t{n}", "system": name, "text": "Text."}),
    "side": ("preferences", lambda name, n: {"topic": f"t{n}", "a": name, "b": "x", "winner": "b"}),
    "label": ("labels", lambda name, n: {"topic": f"t{n}", "label": "desk", "value": name}),
}


@pytest.mark.parametrize("names", [("1", "1.0"), ("0.0", "0")])
@pytest.mark.parametrize("what", ROWS)
def test_a_whole_number_is_written_one_way(store, what, names):
    kind, row = ROWS[what]
    first, second = ([row(name, n)] for n, name in enumerate(names))
    both = f'(?=.*"{names[0]}")(?=.*"{names[1]}")'
    with pytest.raises(InputError, match=both):
        store.ingest(kind, first, second)
    store.ingest(kind, first)
    with pytest.raises(InputError, match=both):
        store.ingest(kind, second)


@pytest.mark.parametrize("name", ["new_prompt", "New Prompt", "newprompt", "ｎｅｗ-prompt"])
def test_a_system_that_only_looks_new_is_refused(store, name):
    _, row = ROWS["system"]
    store.ingest("summaries", [row("new-prompt", 0)])
    with pytest.raises(InputError, match=f'"{name}" is stored as "new-prompt"'):
        store.ingest("summaries", [row(name, 0)], replace=True)


def test_names_that_differ_are_two(store):
    _, row = ROWS["system"]
    names = ["m1-1", "m11", "m1.1", "1.1", "1.10", "gpt-4", "gpt-4o"]
    store.ingest("summaries", [row(name, 0) for name in names])
    assert store.value("select count(*) from summaries") == len(names)


def test_a_vector_set_that_only_looks_new_is_refused(news, news_inputs):
    with pytest.raises(InputError, match='"Given" is stored as "given"'):
        news.ingest("vectors", np.ones((120, 2)), ids=news_inputs.ids, name="Given")
