"""The one loop that makes items: it runs each maker's batches in the right place, and saves as
it goes."""

from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from evalstore.endpoints import Bill
from evalstore.jobs.runner import Runner
from evalstore.makers.maker import Batch, Maker, Stage, Weight


def make(runner: Runner, makers: Iterable[Maker]) -> None:
    """Run the makers in turn. All that they made is in the store when this returns."""
    for maker in makers:
        with runner.temporary() as folder, runner.computing():
            try:
                if maker.load(folder):
                    for stage in maker.stages():
                        _run(runner, stage)
                    maker.conclude()
            except (Exception, SystemExit) as error:
                maker.stop(error)
            runner.store()


def bills(runner: Runner, makers: Iterable[Maker]) -> dict[str, Bill]:
    """What `make` would send to an endpoint, by entrant."""
    by_entrant: dict[str, Bill] = {}
    for maker in makers:
        with runner.temporary() as folder:
            by_entrant |= maker.bills(folder)
    return by_entrant


def _run(runner: Runner, stage: Stage) -> None:
    with runner.progress.bar(stage.label, stage.size) as advance:

        def run_here(batch: Batch) -> None:
            future: Future[Any] = Future()
            future.set_result(batch.call())
            batch.then(future)
            advance(batch.size)

        if stage.weight is Weight.REMOTE:
            assert runner.endpoint
            requests = (partial(run_here, batch) for batch in stage.batches)
            runner.endpoint.run(requests, runner.store_paid_work)
        elif stage.weight is Weight.HEAVY:
            with threadpool_limits(runner.workers.cores):
                for batch in stage.batches:
                    run_here(batch)
                    runner.store_now_and_then()
        else:
            calls = ((batch, batch.call) for batch in stage.batches)
            with closing(runner.workers.completed(calls, stage.place)) as ended:
                for batch, future in ended:
                    batch.then(future)
                    advance(batch.size)
                    runner.store_now_and_then()
