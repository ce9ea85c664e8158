"""What a metric is worth in the terms of its use, and whether that is enough to rely on it."""

from collections.abc import Iterable
from typing import NamedTuple

from evalstore.makers.scorers.catalogue import BASELINE
from evalstore.notes import Note
from evalstore.verdicts.figures import decimal, percent
from evalstore.verdicts.rankings import Ranking

_RIGHT = 0.7
"""A metric must get this share right: of failures and of good summaries, or of pairs."""
_CORRELATION = 0.4
"""The same for a single system, whose summaries make no pairs."""


class Use(NamedTuple):
    note: Note
    is_enough: bool
    cut_off: Note | None = None


def of(scorer: str, criterion: str, rankings: Iterable[Ranking]) -> Use | None:
    """From the scorer board's rankings. None if it has no value on that criterion."""
    values = {}
    cuts = []
    for ranking in rankings:
        row = ranking.by_entrant.get(scorer)
        is_telling = ranking.is_headline or ranking.key.metric == "pairwise_accuracy"
        if ranking.criterion == criterion and is_telling and row and row["value"] is not None:
            values[ranking.key.metric] = row["value"]
            cuts += [note for note in ranking.notes(scorer) if note.code == "threshold"]
    named = {"scorer": scorer, "on": criterion}
    if "failures_caught" in values and "false_alarms" in values:
        caught, alarms = values["failures_caught"], values["false_alarms"]
        note = Note("use_rates", caught=percent(caught), alarms=percent(alarms), **named)
        cut_off = Note("cut_off", **dict(cuts[0].values)) if cuts else None
        return Use(note, min(caught, 1 - alarms) >= _RIGHT, cut_off)
    if "pairwise_accuracy" in values:
        share = values["pairwise_accuracy"]
        return Use(Note("use_pairs", share=percent(share), **named), share >= _RIGHT)
    if "spearman" in values:
        value = values["spearman"]
        return Use(Note("use_correlation", value=decimal(value), **named), value >= _CORRELATION)
    return None


def unfit(scorer: str, ranking: Ranking, use: Use | None) -> Note | None:
    """Why a scorer cannot stand in for people, however it compares with the others."""
    row = ranking.by_entrant[scorer]
    if row["ci_low"] is None:
        return Note("too_few_to_test")
    if scorer == BASELINE:
        return Note("length_is_best")
    if not (use and use.is_enough):
        return Note("too_weak")
    if row["ci_low"] <= (row["chance"] or 0):
        return Note("at_chance", name=scorer)
    if BASELINE in ranking.ranked and not row["beats_baseline"]:
        length = ranking.by_entrant[BASELINE]
        favours_short = length["value"] < (length["chance"] or 0)
        code = "no_better_than_brevity" if favours_short else "no_better_than_length"
        return Note(code, name=scorer)
    return None
