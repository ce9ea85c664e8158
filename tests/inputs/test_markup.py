"""Markup would count as words, so the user decides about it."""

import pytest

from evalstore.errors import InputError
from evalstore.text.markup import find_markup, strip_markup

PLAIN = "The city reopened the bridge. Traffic was light."
HTML = '<p>The <a href="/c">city</a> reopened the bridge.</p><p>Traffic&nbsp;was light.</p>'


@pytest.mark.parametrize(
    "marked",
    [
        HTML,
        f"<think>Let me see.\nIt is <b>long</b>.</think>\n{PLAIN}",
        f"The block was opened by the template.</think>{PLAIN}",
        "<t> The city reopened the bridge. </t> <t> Traffic was light. </t>",
        f"<script>var x;</script>{PLAIN}<!-- no -->",
    ],
)
def test_markup_is_found_and_stripped(marked):
    assert find_markup(marked)
    assert strip_markup(marked).split() == PLAIN.split()


@pytest.mark.parametrize(
    "text", ["Shares of Acme <ACM.N> rose.", "If a < b and b > c", "AT&T; R&D"]
)
def test_brackets_and_ampersands_alone_are_text(text):
    assert (find_markup(text), strip_markup(text)) == (None, text)


def test_the_dataset_remembers_the_answer_and_the_originals(store):
    row = {
        "topic": "t",
        "system": "s",
        "text": f"<think>Hmm.</think>{PLAIN}",
        "doc": HTML,
        "gold": PLAIN,
    }
    roles = {"source": "doc", "reference": "gold"}
    with pytest.raises(InputError, match=r"(?s)reasoning blocks.*--markup strip.*HTML"):
        store.ingest("summaries", [row], **roles)
    store.ingest("summaries", [row], markup="strip", **roles)
    store.ingest("summaries", [row | {"system": "later"}], **roles)
    store.score(scorer=["rouge1_f", "support"], resamples=0)
    assert store.column("select value from summary_scores where scorer != 'length'") == [1] * 4
    assert store.column("select original_text from summaries") == [row["text"]] * 2
    assert store.value("select original_body from articles") == HTML


def test_markup_is_asked_about_where_it_is_common_in_any_one_system(store):
    rows = [{"topic": n, "system": "old", "text": HTML if n == 0 else PLAIN} for n in range(50)]
    store.ingest("summaries", rows)
    with pytest.raises(InputError, match='1 of 1 summaries by "new"'):
        store.ingest("summaries", [*rows, rows[0] | {"system": "new"}])
