"""Ctrl-C, SIGTERM, a log in place of a terminal, and a folder that cannot be written to."""

import io
import os
import shutil
import subprocess
import sys

import pytest

from evalstore.jobs import progress

SIGNAL_AT = """
import importlib, os, signal, sys
from evalstore import cli
module, name, number = sys.argv[1:4]
owner = importlib.import_module(module)
original = getattr(owner, name)

def signalling(*arguments, **options):
    result = original(*arguments, **options)
    os.kill(os.getpid(), getattr(signal, number))
    return result

setattr(owner, name, signalling)
sys.argv[1:] = sys.argv[4:]
cli.main()
"""


@pytest.mark.parametrize(
    ("moment", "status", "stored"),
    [
        (("evalstore.store.digests", "refresh"), 130, 120),
        (("evalstore.cli.signals", "committing"), 0, 121),
    ],
    ids=["before the commit", "after"],
)
def test_ctrl_c_says_whether_an_ingest_was_stored(news, start, moment, status, stored):
    process = start(
        "-c", SIGNAL_AT, *moment, "SIGINT", "ingest", "articles", "-", "--db", news.path
    )
    out, err = process.communicate("id,body\nnew,Text\n")
    assert (process.returncode, news.value("select count(*) from articles")) == (status, stored)
    assert ("Interrupted" in err, "1 added" in out) == (bool(status), not status)


def test_sigterm_leaves_no_part_of_an_export(news, start, tmp_path):
    (folder := tmp_path / "out").mkdir()
    moment = ("evalstore.formats.writing.files", "json_objects", "SIGTERM")
    process = start(
        "-c", SIGNAL_AT, *moment, "export", "articles", folder / "a.jsonl", "--db", news.path
    )
    assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, list(folder.iterdir())) == (143, [])


def test_long_work_reports_to_a_log(monkeypatch, until):
    monkeypatch.setattr(progress, "_SECONDS_TO_FIRST_LINE", 0.01)
    monkeypatch.setattr(sys, "stderr", log := io.StringIO())
    with progress.Progress().bar("Scoring", 2000) as advance:
        advance(1500)
        assert until(lambda: "Scoring: 1,500 of 2,000" in log.getvalue())


@pytest.mark.slow
def test_a_store_in_a_read_only_folder_is_read_and_a_change_is_explained(news, tmp_path):
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if as_user and not shutil.which("setpriv"):
        pytest.skip("root may write anywhere, and there is no setpriv to forbid it")
    (folder := tmp_path / "locked").mkdir()
    path = shutil.copy(news.path, folder)
    folder.chmod(0o555)

    def run(*arguments):
        command = [*as_user, sys.executable, "-m", "evalstore", *arguments, "--db", path]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)

    assert "out of vocabulary" in run("audit", "--jobs", "1").stdout
    assert run("report", "--jobs", "1").stdout == "report.html\n"
    assert "is read-only. Copy it" in run("remove", "vector-set", "tfidf").stderr
    assert [file.name for file in folder.iterdir()] == ["news.duckdb"]
