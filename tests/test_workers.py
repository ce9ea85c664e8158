import os
import subprocess
import sys
import time
from contextlib import closing
from functools import partial

import pytest

from evalstore.jobs import workers as module
from evalstore.jobs.job import Job, Outcome
from evalstore.jobs.workers import Workers
from evalstore.store import spool


@pytest.fixture
def workers():
    with closing(Workers(2, None)) as started:
        yield started


def calls(count):
    return ((number, partial(os.getpid)) for number in range(count))


@pytest.mark.parametrize("place", ["nearby", "threads"])
def test_short_work_starts_no_worker(workers, monkeypatch, place):
    monkeypatch.setattr(module, "_SECONDS_TO_START", 60)
    found = {key: done.result() for key, done in workers.completed(calls(20), place)}
    assert found == dict.fromkeys(range(20), os.getpid())
    assert not workers._processes.started


def test_longer_work_is_shared_with_a_worker_and_each_call_ends_once(workers, monkeypatch):
    monkeypatch.setattr(module, "_SECONDS_TO_START", -1)
    ended, drawn = [], []

    def until_shared():
        while len({pid for _, pid in ended}) < 2 and len(drawn) < 3000:
            drawn.append(len(drawn))
            time.sleep(0.02)
            yield drawn[-1], partial(os.getpid)

    ended += ((key, done.result()) for key, done in workers.completed(until_shared(), "nearby"))
    assert sorted(key for key, _ in ended) == drawn
    assert len({pid for _, pid in ended}) == 2


def test_short_calls_do_not_queue_behind_calls_that_were_begun():
    with closing(Workers(2, None, spare=1)) as workers:
        list(workers.completed(calls(1)))
        (slow,) = workers.begin([(None, partial(time.sleep, 600))], print)
        assert {done.result() for _, done in workers.completed(calls(9), "nearby")} == {os.getpid()}
        assert not slow.done()


def test_what_workers_finish_beside_an_interrupted_block_is_kept(news, until):
    news.jobs = 2

    def interrupted():
        with news._running() as runner:
            jobs = [(Job("default", "test", "aside", "none"), partial(Outcome))]
            with runner.beside("", jobs, 1):
                until(lambda: spool.waiting(runner.database))
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert news.rows("select status from runs where name = 'aside'") == [("done",)]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no masks of signals")
def test_ctrl_c_cannot_reach_even_the_first_worker_as_it_starts():
    script = """
import functools, signal
from evalstore.jobs.workers import Workers
blocked = functools.partial(signal.pthread_sigmask, signal.SIG_BLOCK, [])
((_, done),) = Workers(2, None).completed([(None, blocked)])
assert signal.SIGINT in done.result()
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
