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
        f"[THINK]Hmm.[/THINK]{PLAIN}<end_of_turn>",
        f"<|begin_of_thought|>Hmm.<|end_of_thought|>{PLAIN}<｜end▁of▁sentence｜>",
        f"<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>final<|message|>{PLAIN}",
        f"<analysis>Hmm.</analysis><answer>{PLAIN}</answer>",
        f"&lt;p&gt;{PLAIN}&lt;/p&gt;",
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


@pytest.mark.parametrize(
    ("marked", "text"),
    [
        (
            "If x<y then sell.<br>Shares of <AAPL> rose.",
            "If x<y then sell.\nShares of <AAPL> rose.",
        ),
        ("<ruby>東京<rt>とうきょう</rt></ruby><b>都</b>", "東京都"),
    ],
)
def test_stripping_loses_no_text_and_cuts_no_word(marked, text):
    assert strip_markup(marked) == text


def test_ratings_stay_with_a_summary_that_only_loses_its_markup(store):
    row = {"topic": "t", "system": "s", "text": HTML}
    store.ingest("summaries", [row | {"tone": 3}], judgment="tone", markup="keep")
    store.ingest("summaries", [row], markup="strip", replace=True)
    ((text,),) = store.rows("select text from judgments join summaries using (text_digest)")
    assert text.split() == PLAIN.split()


@pytest.mark.parametrize("cell", ['{"summary": "A."}', "[{'role': 'assistant', 'summary': 'A.'}]"])
def test_a_record_is_no_text(store, cell):
    row = {"topic": "t", "system": "s", "text": cell}
    with pytest.raises(InputError, match="dotted path"):
        store.ingest("summaries", [row], markup="strip")
    store.ingest("summaries", [row], column={"text": "text.summary"})
    assert store.value("select text from summaries") == "A."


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
