import os
import time
from contextlib import closing
from functools import partial

import pytest

from evalstore.jobs import workers as module
from evalstore.jobs.workers import Workers


@pytest.fixture
def workers():
    with closing(Workers(2, None)) as started:
        yield started


def calls(count):
    return ((number, partial(os.getpid)) for number in range(count))


@pytest.mark.parametrize("place", ["nearby", "threads"])
def test_short_work_starts_no_worker(workers, place):
    found = {key: done.result() for key, done in workers.completed(calls(20), place)}
    assert found == dict.fromkeys(range(20), os.getpid())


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


def test_begun_calls_run_before_they_are_waited_for(workers, tmp_path):
    ended = workers.begun([("a", partial(os.mkdir, tmp_path / "made"))])
    for _ in range(3000):
        if (tmp_path / "made").exists():
            break
        time.sleep(0.02)
    assert (tmp_path / "made").exists()
    assert [(key, done.result()) for key, done in ended] == [("a", None)]
