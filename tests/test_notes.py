import re
from pathlib import Path
from string import Formatter

import pytest

import evalstore
from evalstore.notes import LANGUAGES, Note, as_stored, from_stored, joined, worded, wordings

PACKAGE = Path(evalstore.__file__).parent
FILES = [
    *PACKAGE.rglob("*.py"),
    *PACKAGE.parent.glob("sql/*.sql"),
    *PACKAGE.parent.glob("migrations/versions/*.py"),
]
SOURCE = "".join(path.read_text(encoding="utf-8") for path in FILES)


def blanks(wording):
    return {name for _, name, *_ in Formatter().parse(wording) if name}


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_language_words_every_code_with_the_same_blanks(language):
    def shapes(table):
        return {code: (blanks(text), text.endswith((": ", "："))) for code, text in table.items()}

    assert shapes(wordings(language)) == shapes(wordings("en"))


def test_the_tables_hold_just_the_codes_that_are_used():
    made = set(re.findall(r"\b[Nn]ote\(\s*[\"'](\w+)[\"']", SOURCE))
    quoted = set(re.findall(r"[\"'](\w+)[\"']", SOURCE))
    assert made <= wordings("en").keys()
    assert {code.removeprefix("on_") for code in wordings("en").keys() - quoted} <= quoted


def test_a_note_keeps_its_numbers_and_names_in_either_language():
    notes = joined(
        Note("no_interval"),
        Note("few_topics", least=10, count=4000),
        Note("ranked_without", text="titles, {x}"),
        "KeyError: 'a{0}'",
    )
    assert from_stored(as_stored(notes)) == notes
    assert worded(notes) == (
        "no interval: needs 10 topics, has 4,000; ranked without titles, {x}; KeyError: 'a{0}'"
    )
    assert worded(notes, "ja") == (
        "区間なし：10 トピック必要ですが、4,000 トピックです。titles, {x} を除いた順位です。"
        "KeyError: 'a{0}'"
    )


def test_a_code_from_another_release_is_shown_in_english():
    stored = [{"code": "not_known_here", "blanks": {}, "english": "a remark"}]
    assert worded(from_stored(stored), "ja") == "a remark"


def test_the_views_word_their_notes_as_python_does(briefs):
    briefs.ingest("summaries", [{"topic": "new", "system": "late", "text": "A summary."}])
    rows = briefs.rows("select distinct notes, note from standings where note is not null")
    assert {"outdated", "not_scored"} <= {note["code"] for notes, _ in rows for note in notes}
    assert all(worded(from_stored(notes)) == note for notes, note in rows)
