"""Which system leads on people's ratings so far, by the systems board's own evidence."""

from collections.abc import Sequence
from dataclasses import replace

from evalstore.boards import slices
from evalstore.boards.evidence import Pair, Rows
from evalstore.boards.slices import Slices
from evalstore.boards.systems import traces
from evalstore.boards.systems.means import Means
from evalstore.boards.systems.outputs import Outputs
from evalstore.boards.systems.sources import of_people
from evalstore.notes import Notes
from evalstore.stats.sequential import Standing, standing
from evalstore.store.reader import Reader
from evalstore.store.results import Key
from evalstore.verdicts.duels import Duels
from evalstore.verdicts.rule import why_blocked


def standings(
    reader: Reader, systems: Sequence[str], rankings: Sequence[str], contenders: Sequence[str]
) -> list[Standing]:
    """The standing on each ranking. With no `contenders`, all the systems contend."""
    outputs = Outputs.read(reader, systems)
    contenders = contenders or outputs.grid.systems.filter(outputs.grid.named).to_pylist()
    traces_of = traces.read(reader, outputs, rankings)
    found = []
    for name in rankings:
        evidence = Means.of(outputs, of_people(reader, outputs, name))
        strict = replace(evidence, is_strict=True, traces=traces_of[name])
        found.append(_standing(reader, strict, contenders))
    return found


def _standing(reader: Reader, evidence: Means, contenders: Sequence[str]) -> Standing:
    outputs = evidence.outputs
    ranked = evidence.ranked()
    places = {place: name for place, name in enumerate(ranked) if name in contenders}
    result = Standing(0)
    if places:
        observations = evidence.observations.among([outputs.places[name] for name in ranked])
        contest = evidence.in_units(observations).contest()
        result = standing(contest, places, higher_is_better=evidence.source.higher_is_better)
    result = replace(result, unranked=[name for name in contenders if name not in ranked])
    if result.settled and result.leader:
        rivals = [name for name in places.values() if name != result.leader]
        result = replace(result, blocks=_blocks(reader, evidence, result.leader, rivals))
    return result


def _blocks(reader: Reader, evidence: Means, leader: str, rivals: list[str]) -> Notes:
    """What stands between a leader and a verdict, by the rule that `score` goes by."""
    whole = Key("systems", evidence.source.name, leader)
    cuts: dict[Key, Rows] = {}
    for by in slices.kept(reader.session, "topic"):
        members = Slices(reader.slices("topic", by), set()).rows(evidence.ids)
        cuts |= {whole.within(by, name): rows for name, rows in members.items()}

    def pairs(rival: str, cuts: dict[Key, Rows]) -> list[Pair]:
        return [pair for key, rows in cuts.items() if (pair := evidence.versus(key, rival, rows))]

    by_rival = {rival: pairs(rival, {whole: None}) for rival in rivals}
    duels = Duels(leader, by_rival, lambda _, rival: pairs(rival, cuts))
    obstacle = duels.obstacle({whole.of(""): 0.0})
    return why_blocked(obstacle) if obstacle else ()
