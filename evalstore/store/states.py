"""What has become of a job, an item or a result, and the one rule for which of them are due."""

from enum import StrEnum


class State(StrEnum):
    """The views hold these codes, and turn them into notes."""

    IMPORTED = "imported"
    PENDING = "pending"
    DONE = "done"
    SKIPPED = "skipped"
    """There was too little data. It waits until that changes."""
    FAILED = "failed"
    OUTDATED = "outdated"
    INCOMPLETE = "incomplete"
    """A result with no value, because its entrant lacks some of the items."""
    ABSENT = "absent"
    """The same, where `score` owes the entrant those items and could not make them."""
    APART = "apart"
    """A result whose value stands, but cannot be ranked against the others."""
    INAPPLICABLE = "inapplicable"
    """A place that there is nothing to put in, such as an AUROC of 1–5 ratings. It is not shown."""

    @property
    def due(self) -> bool:
        """A failure is tried again: its cause, such as a missing file, may be gone."""
        return self in (State.PENDING, State.OUTDATED, State.FAILED)

    @property
    def usable(self) -> bool:
        return self in (State.IMPORTED, State.DONE)


DUE = [state.value for state in State if state.due]
