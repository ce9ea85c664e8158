"""The three questions that a dataset can answer, and the rankings that each rests on."""

from collections.abc import Iterator
from dataclasses import dataclass

from evalstore.boards.board import Board
from evalstore.boards.vectors.board import PROXY_HEADLINES, RELATED
from evalstore.store.results import Key
from evalstore.store.session import Session
from evalstore.verdicts.rankings import Ranking

BOARDS = ("vectors", "systems", "scorers")
# A set that could not be built cannot be shipped, so it is no rival.
_UNBUILT = ("failed", "skipped")
_MEASURES = ("auroc", "spearman", "pairwise_accuracy")
"""What scorers are ranked by, the nearest to their use first."""


@dataclass(frozen=True, kw_only=True)
class Question:
    board: Board
    criterion: str = ""
    """For scorers, the criterion on which one is to stand in for people."""
    is_direct: bool
    rankings: list[Ranking]
    """The rankings that could give an entrant the lead."""
    main: list[Ranking]
    """The rankings that weigh most. Every entrant needs a rank on one of them."""
    entrants: list[str]
    everything: dict[Key, Ranking]
    """All the board's rankings that bear on it, such as costs."""

    @property
    def rules(self) -> list[Ranking]:
        """Rules give no lead, but whoever is shown to be behind on one is not taken."""
        return [ranking for key, ranking in self.everything.items() if self.board.is_rule(key)]


def on_board(session: Session, board: Board, rankings: list[Ranking]) -> Iterator[Question]:
    """`rankings` are the board's, of the whole dataset."""
    by_key = {ranking.key: ranking for ranking in rankings}
    ask = {"vectors": _which_vectors, "systems": _which_system, "scorers": _which_scorers}
    return (question for question in ask[board.name](session, board, by_key) if question.rankings)


def _which_vectors(
    session: Session, board: Board, by_key: dict[Key, Ranking]
) -> Iterator[Question]:
    """The ranking that is nearest to real use weighs most."""
    direct = [by_key[key] for key in board.deciding(session, list(by_key))]
    proxies = [r for name in PROXY_HEADLINES for r in by_key.values() if r.key.metric == name]
    # Titles cannot be searched by an imported set, which must not be blamed for that.
    proxies.sort(key=lambda ranking: (ranking.key.metric == RELATED, -len(ranking.rows)))
    # Related pairs that dates predict as well stand in only where nothing else does.
    rankings = direct or [r for r in proxies if r.key.metric != RELATED] or proxies
    rows = [row for ranking in rankings for row in ranking.rows if row["state"] not in _UNBUILT]
    # A baseline of another ranking, such as `popular`, is no rival in the one that weighs most.
    rows = [row for row in rows if row["has_vectors"] or row["metric"] == rankings[0].key.metric]
    yield Question(
        board=board,
        is_direct=bool(direct),
        rankings=rankings,
        main=rankings[:1],
        entrants=list(dict.fromkeys(row["entrant"] for row in rows)),
        everything=by_key,
    )


def _which_system(session: Session, board: Board, by_key: dict[Key, Ranking]) -> Iterator[Question]:
    """People's criteria weigh alike. Until they have judged two systems, a proxy stands in."""
    direct = [by_key[key] for key in board.deciding(session, list(by_key))]
    stand_ins = [r for r in by_key.values() if r.rows[0]["choice"] and board.is_proxy(r.key)]
    best = min((ranking.rows[0]["choice"] for ranking in stand_ins), default=None)
    proxies = [ranking for ranking in stand_ins if ranking.rows[0]["choice"] == best]
    judged = {
        row["entrant"] for ranking in direct for row in ranking.rows if row["value"] is not None
    }
    is_direct = bool(direct) and (len(judged) > 1 or not any(len(r.ranked) > 1 for r in proxies))
    rankings = direct if is_direct else proxies
    # One that was optimised against the references is a bound, and no system to take.
    bounds = {
        row["entrant"]
        for ranking in by_key.values()
        for row in ranking.rows
        if any(note["code"] == "read_references" for note in row["notes"] or ())
    }
    names = dict.fromkeys(row["entrant"] for ranking in rankings for row in ranking.rows)
    yield Question(
        board=board,
        is_direct=is_direct,
        rankings=rankings,
        main=rankings,
        entrants=[name for name in names if name not in bounds] or list(names),
        everything=by_key,
    )


def _which_scorers(
    session: Session, board: Board, by_key: dict[Key, Ranking]
) -> Iterator[Question]:
    """One question for each criterion. A scorer that cannot be measured at all is no rival."""
    for criterion in sorted({key.criterion for key in by_key}):
        own = {key: ranking for key, ranking in by_key.items() if key.criterion == criterion}
        headlines = [r for name in _MEASURES for r in own.values() if r.key.metric == name]
        headlines = [ranking for ranking in headlines if ranking.is_headline]
        rankings = [ranking for ranking in headlines if ranking.ranked] or headlines[:1]
        yield Question(
            board=board,
            criterion=criterion,
            is_direct=True,
            rankings=rankings,
            main=rankings[:1],
            entrants=[name for ranking in rankings[:1] for name in ranking.ranked],
            everything=own,
        )
