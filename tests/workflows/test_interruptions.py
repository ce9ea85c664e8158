"""Whatever stops a command, the store stays whole and the next `score` resumes."""

import errno
import glob
import os
import resource
import runpy
import signal
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from evalstore import Metric

KILLS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "kills.py"))


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.slow
def test_kills_at_random_moments(tmp_path):
    assert KILLS["survived"](2, tmp_path) == {"ingest": 1, "score": 1}


@pytest.mark.parametrize("jobs", [1, 2], ids=["here", "in workers"])
@pytest.mark.slow
def test_ctrl_c_stops_compiled_code_and_its_workers(news, start, until, jobs):
    """Uninterrupted, this would train for many minutes."""
    before = news.boards()
    options = ["--epochs", 10_000, "--dim", 4000, "--architecture", "skipgram", "--name", "slow"]
    embed = ["-m", "evalstore", "embed", "word2vec", "--db", news.path, "--jobs", jobs, *options]
    process = start(*embed, start_new_session=True)
    assert any("building slow" in line for line in process.stderr)
    # Path.glob raises if a folder goes while it is being listed.
    while not glob.glob("*.work/tmp/*/*/tokens.txt", root_dir=news.path.parent):  # noqa: PTH207
        assert not psutil.wait_procs([psutil.Process(process.pid)], 0.05)[0]
    family = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(30) == 130
    until(lambda: all(map(has_ended, family)))
    message = process.stderr.read()
    assert "Interrupted" in message
    assert "Traceback" not in message
    news.remove("vector-set", "slow")
    assert news.check().empty
    assert news.boards() == before


def test_a_dead_worker_fails_its_own_job_only(news, open_store, tmp_path):
    marker = tmp_path / "died"

    def fatal_once(vectors, labels):
        with suppress(FileExistsError):
            marker.touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)
        return float(vectors.std())

    store, metric = open_store(news.path, jobs=2), Metric("fatal", fatal_once, version="1")
    store.score(metric=metric)
    board = store.leaderboard("vectors", metric="fatal")
    assert (store.progress.failures, board["rank"].count()) == (1, 1)
    assert "A worker process died" in board["note"][1]
    assert news.check().empty
    news.score()
    assert news.leaderboard("vectors", metric="fatal")["rank"].count() == 2


@pytest.mark.parametrize(("room", "status", "stored"), [(500_000, 1, 0), (1_050_000, 0, 120)])
def test_a_full_disk(news, news_inputs, start, tmp_path, room, status, stored):
    """A limit on the size of files stands in for it. The larger holds the log, not the store."""
    np.save(tmp_path / "wide.npy", np.random.default_rng(0).normal(size=(120, 2000)))
    (tmp_path / "ids.txt").write_text("\n".join(news_inputs.ids))
    process = start(
        *("-m", "evalstore", "ingest", "vectors", "wide.npy", "--ids", "ids.txt"),
        *("--name", "wide", "--db", news.path),
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == status
    assert news.check().empty
    assert news.value("select count(*) from vectors where vector_set = 'wide'") == stored


def test_a_full_disk_stops_score_without_blaming_the_job(news):
    def full(vectors, labels):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        news.score(metric=full)
    assert "failed" not in news.column("select status from runs")
