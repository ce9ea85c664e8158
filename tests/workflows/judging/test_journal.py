import shutil

import pytest

from evalstore.errors import StoreBusyError
from evalstore.rating import journal
from evalstore.rating.records import Judgment


@pytest.fixture
def rate(briefs):
    topic, digest = briefs.rows("select topic, text_digest from summaries limit 1")[0]

    def rate(value, topic=topic):
        rating = Judgment("default", topic, digest, "tone", "r1", value)
        journal.record(briefs._database, [rating])

    return rate


def history(store):
    return store.rows("select value, status from judgment_history where criterion = 'tone'")


def test_the_last_word_counts_and_the_others_are_kept(briefs, rate):
    for value in (2, None, 4):
        rate(value)
    journal.drain(briefs._database)
    assert history(briefs) == [(4, "counts"), (2, "superseded")]
    rate(None)
    journal.drain(briefs._database)
    assert history(briefs) == [(2, "superseded"), (4, "superseded")]
    assert briefs.check().empty


def test_a_crash_before_the_files_are_deleted_doubles_nothing(briefs, rate, tmp_path):
    for value in (2, 4):
        rate(value)
    folder = briefs._database.workspace.root / "ratings"
    shutil.copytree(folder, tmp_path / "kept")
    journal.drain(briefs._database)
    shutil.copytree(tmp_path / "kept", folder, dirs_exist_ok=True)
    journal.drain(briefs._database)
    assert history(briefs) == [(4, "counts"), (2, "superseded")]


def test_ratings_wait_while_the_store_is_held_and_reach_an_export(briefs, rate, hold, tmp_path):
    holder = hold(briefs.path)
    rate(3)
    with pytest.raises(StoreBusyError):
        journal.drain(briefs._database, wait=0)
    holder.kill()
    briefs.export("judgments", tmp_path / "judgments.jsonl")
    assert (tmp_path / "judgments.jsonl").read_text().count('"tone"') == 1


def test_a_rating_that_cannot_be_stored_is_kept_and_blocks_no_other(briefs, rate, capsys):
    rate(1, topic="gone")
    (briefs._database.workspace.root / "ratings" / "000000002.json").write_text("[{")
    rate(5)
    journal.drain(briefs._database)
    assert history(briefs) == [(5, "counts")]
    assert journal.waiting(briefs._database) == 2
    assert "cannot be stored" in capsys.readouterr().err
