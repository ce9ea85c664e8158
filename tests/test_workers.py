import os
import subprocess
import sys
from contextlib import closing
from functools import partial

import pytest

from evalstore.jobs.workers import Place, Workers


@pytest.fixture
def workers():
    with closing(Workers(2, None)) as started:
        yield started


def calls(count):
    return ((number, partial(os.getpid)) for number in range(count))


def test_work_here_starts_no_worker(workers):
    pids = {key: done.result() for key, done in workers.completed(calls(20), Place.HERE)}
    assert pids == dict.fromkeys(range(20), os.getpid())
    assert "_pool" not in vars(workers)


@pytest.mark.parametrize("place", [Place.POOL, Place.ANYWHERE])
def test_other_work_goes_to_workers_and_each_call_ends_once(workers, place):
    ended = [(key, done.result()) for key, done in workers.completed(calls(20), place)]
    assert sorted(key for key, _ in ended) == list(range(20))
    assert os.getpid() not in {pid for _, pid in ended}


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
