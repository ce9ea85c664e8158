"""Reading the evidence of the system board, for some of its rankings."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from evalstore.boards import values
from evalstore.boards.systems import sources, traces
from evalstore.boards.systems.means import Means
from evalstore.boards.systems.outputs import Outputs
from evalstore.jobs.runner import Runner
from evalstore.store.reader import Reader


def gathered(
    runner: Runner,
    dataset: str,
    rankings: Sequence[str],
    names: Collection[str] = (),
    *,
    is_strict: bool = False,
) -> Iterator[Means]:
    """Each ranking's evidence in turn. It has the systems on the board, and the `names`."""
    with runner.reading(dataset) as session:
        reader = Reader(session)
        outputs = Outputs.read(reader, names)
        people = [name for name in sources.people(session) if name in rankings]
        by_people = {name: sources.of_people(reader, outputs, name) for name in people}
        by_ranking = traces.read(reader, outputs, people) if is_strict else {}
    others = [name for name in rankings if name not in by_people]
    scorers = values.in_turn(runner, dataset, others, list(outputs.entrant_of))
    for name in rankings:
        means = Means.of(outputs, by_people.get(name) or sources.of_scorer(next(scorers)))
        yield replace(means, is_strict=is_strict, traces=by_ranking.get(name))


def one_ranking(reader: Reader, ranking: str, names: Collection[str]) -> Means:
    """The same for one ranking, within a transaction that is already open."""
    outputs = Outputs.read(reader, names)
    if ranking in sources.people(reader.session):
        return Means.of(outputs, sources.of_people(reader, outputs, ranking))
    (scored,) = values.read(reader, [ranking], list(outputs.entrant_of))
    return Means.of(outputs, sources.of_scorer(scored))
