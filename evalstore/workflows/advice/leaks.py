"""What flatters the vector sets of a dataset."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from evalstore.store import catalog
from evalstore.store.session import Session
from evalstore.store.states import State
from evalstore.workflows.advice.words import Words

_PHRASE = 100


@dataclass(frozen=True)
class Leaks:
    giveaway: str | None = None
    copies: int = 0
    """Evaluation articles that were in effect trained on."""
    near_copies: int = 0

    @classmethod
    def read(cls, session: Session) -> "Leaks":
        """As `score` found them, if that still holds."""
        run = catalog.last_run(session, "leaks")
        return cls(**json.loads(run.details)) if run and run.state == State.DONE else cls()

    def beyond(self, told: "Leaks") -> "Leaks":
        """The kinds of leak that have not been told."""
        return Leaks(**{kind: v for kind, v in vars(self).items() if not getattr(told, kind)})

    def cautions(self, say: Words) -> Iterator[str]:
        if self.giveaway:
            leak = (
                "Some phrases give a category away, such as “{example}”. If they are labels, such "
                "as a site's name, the scores on categories are flattered."
            )
            yield say(leak, example=self.giveaway[:_PHRASE])
        if self.copies:
            leak = "Evaluation articles with a copy among the training articles: {count}."
            yield say(leak, count=self.copies)
        if self.near_copies:
            leak = "Evaluation articles with a near copy among the training articles: {count}."
            yield say(leak, count=self.near_copies)
