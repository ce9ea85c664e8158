"""Which board some names are on, and which of its rankings and slices a comparison is about."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

from evalstore.boards import slices
from evalstore.boards.board import Board
from evalstore.boards.catalogue import BOARDS
from evalstore.boards.pairs import no_slices
from evalstore.boards.requests import Asked
from evalstore.errors import EvalstoreError, UsageError, nearest, unknown
from evalstore.formats.reading.header import fold_name
from evalstore.stats.agreement import LEVELS
from evalstore.store import entrants, results, tables, versions
from evalstore.store.headlines import by_people
from evalstore.store.results import Key
from evalstore.store.session import Session
from evalstore.store.states import State


class Places:
    """The first entrant's places that the second has too, on the board that both are on."""

    def __init__(self, session: Session, asked: Asked) -> None:
        if len(set(asked.names)) < len(asked.names):
            raise UsageError(f'Both names are "{asked.names[0]}". Name two entrants.')
        if asked.level not in (None, *LEVELS):
            raise UsageError(f'There is no level "{asked.level}". Choose from {", ".join(LEVELS)}.')
        self._session = session
        self._asked = asked
        self.board = _board(session, asked)
        self._states = results.states(session, self.board.name)
        for name in asked.names:
            stand_in = self.board.stand_in(name)
            own = {key.of(name): s for key, s in self._states.items() if key.entrant == stand_in}
            self._states.update(own)
        first, second = asked.names[0], asked.names[-1]
        self.keys = [
            key
            for key, state in self._states.items()
            if key.entrant == first
            and not key.sliced_by
            and state != State.INAPPLICABLE
            and asked.level in (None, key.level or asked.level)
            and self.board.is_shared(key.of(second), self._states[key.of(second)])
        ]
        if not self.keys and not self.board.wants_only_asides(asked):
            raise self._outdated()

    def by_options(self) -> list[Key]:
        """The places that --metric and --criterion name. With neither, the usual places."""
        asked = self._asked
        if self.board.wants_only_asides(asked):
            return []
        keys = self.keys
        if asked.criteria and any(key.criterion for key in keys):
            keys = self._on_criteria([fold_name(name) for name in asked.criteria])
            names = asked.metrics
        else:
            # Here a criterion stands for people's ranking on it.
            names = [*asked.metrics, *map(fold_name, asked.criteria)]
        if names:
            keys = list({key for name in names for key in self._meant(name, keys)})
        keys = self.board.usual(self._session, asked, keys)
        if not keys:
            raise self._outdated()
        return keys

    def named(self, name: str) -> list[Key]:
        """The places that a ranking's name stands for. An unknown name is refused."""
        asked = replace(self._asked, metrics=[name])
        return self.board.usual(self._session, asked, self._meant(name, self.keys))

    def deciding(self) -> list[Key]:
        """The direct headlines. `score` must have measured all that there are."""
        if self.board.lacks_a_headline(self._session, list(self._states)):
            raise self._outdated()
        return self.board.deciding(self._session, self.keys)

    def refuse_outdated(self, keys: Sequence[Key], names: Sequence[str]) -> None:
        if any(self._states[key.of(name)].due for key in keys for name in names):
            raise self._outdated()

    def columns(self, keys: Sequence[Key]) -> list[str]:
        """What --by names. It must slice some of those rankings."""
        columns = [name for name in dict.fromkeys(map(fold_name, self._asked.by)) if name != "none"]
        kinds = {of for key in keys if (of := self.board.slices_of(key))}
        if columns and not kinds:
            raise no_slices(self._asked)
        slices.check(self._session, columns, kinds)
        return columns

    def _on_criteria(self, names: list[str]) -> list[Key]:
        known = {key.criterion for key in self.keys}
        for name in names:
            if name not in known:
                raise self._no_such(name, known)
        return [key for key in self.keys if key.criterion in names]

    def _meant(self, name: str, keys: list[Key]) -> list[Key]:
        if matches := meant(name, keys):
            return matches
        raise self._no_such(name, {key.metric for key in keys})

    def _no_such(self, name: str, known: set[str]) -> UsageError:
        return UsageError(
            f'"{self._asked.names[0]}" has no such result as "{name}". '
            f"{nearest(name, sorted(known))}"
            f"Choose from {', '.join(sorted(known))}, or name it to evalstore score first."
        )

    def _outdated(self) -> EvalstoreError:
        names = " and ".join(f'"{name}"' for name in self._asked.names)
        remote = ", with --remote for a judge" if self._session.first(tables.graders) else ""
        return EvalstoreError(
            f"The results of {names} are missing, or their data has changed since the last score. "
            f"Run evalstore score{remote}."
        )


def with_versions(session: Session, asked: Asked) -> Asked:
    """The same request, where `prod` and `prod@previous` have become the names of versions."""
    names = tuple(versions.resolved(session, name) for name in asked.names)
    others = session.counts("entrants", "name", where="kind != 'system'")
    if asked.board == "systems" or (asked.board is None and not set(asked.names) <= others.keys()):
        for name in names:
            versions.check_has_summaries(session, name)
        return replace(asked, names=names)
    return asked


def meant(name: str, keys: Sequence[Key]) -> list[Key]:
    """The keys of the rankings that a name stands for: a metric, a measure with or without its
    criterion, or a criterion of people's."""
    exact = [key for key in keys if name in (key.metric, key.ranking)]
    loosely = {fold_name(name), *by_people([name])}
    return exact or [key for key in keys if key.metric in loosely]


def _board(session: Session, asked: Asked) -> Board:
    """The one that --board names, or else the only one that has all the entrants."""
    names = {name: set(entrants.on_board(session, name)) for name in BOARDS}
    if asked.board is not None:
        if asked.board not in BOARDS:
            raise unknown("board", asked.board, BOARDS)
        names[asked.board].update(session.counts(tables.results, "entrant", board=asked.board))
    fitting = [
        name for name in names if set(asked.names) <= names[name] and asked.board in (None, name)
    ]
    if len(fitting) > 1:
        raise UsageError(f"These are names of both {' and '.join(fitting)}. Choose with --board.")
    if not fitting:
        raise _unknown_entrants(asked, set().union(*names.values()))
    return BOARDS[fitting[0]](session)


def _unknown_entrants(asked: Asked, known: set[str]) -> UsageError:
    spellings = {name.casefold(): name for name in sorted(known)}
    near = []
    for name in asked.names:
        if name not in known:
            near += [f'"{spellings[m]}"' for m in get_close_matches(name.casefold(), spellings, 1)]
    hint = f"Did you mean {' and '.join(near)}?" if near else "evalstore status lists them."
    names = " and ".join(f'"{name}"' for name in asked.names)
    kinds = "is no vector set, scorer or system"
    if asked.names[1:]:
        kinds = "are not two vector sets, two scorers or two systems"
    return UsageError(f'{names} {kinds} of the dataset "{asked.dataset}". {hint}')
