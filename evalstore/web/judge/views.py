"""What a rater's browser is sent. Nothing in it names a vector set, a system or a metric."""

from dataclasses import dataclass
from typing import Any

from evalstore.rating.dispatcher import Dispatcher
from evalstore.rating.questions import LANGUAGES
from evalstore.rating.task import Item, lot

_OPENING = 80


@dataclass(frozen=True)
class View:
    dispatcher: Dispatcher
    rater: str
    language: str

    def turn(self, wanted: str | None) -> dict[str, Any]:
        dispatcher, rater = self.dispatcher, self.rater
        turn, skipped = dispatcher.turn(rater, wanted), dispatcher.skipped(rater)
        state: dict[str, Any] = {"rater": rater, "done": len(self._rated()), "left": turn.left}
        state |= {"skipped": bool(skipped), "last": None, "item": None}
        state |= {"task": dispatcher.task.name, "asking": dispatcher.task.asking}
        for step in dispatcher.ledger.history(rater)[-1:]:
            item = dispatcher.items.get(step.item)
            state["last"] = {"step": step.step} | self._entry(item, skipped=step.action == "skip")
        if turn.item is None:
            return state
        shown = turn.part if dispatcher.task.together else [turn.item]
        return state | {
            "item": turn.item.id,
            "part": lot(turn.item.part),
            "place": turn.place,
            "within": (turn.part.index(turn.item) + 1, len(turn.part)),
            "language": dispatcher.task.language,
            "against": turn.item.against,
            "context": [passage._asdict() for passage in turn.item.context],
            "items": [
                {
                    "id": item.id,
                    "subjects": [passage._asdict() for passage in item.shown(rater)],
                    "points": self._points(item),
                }
                for item in shown
            ],
            "questions": list(map(self._question, turn.criteria)),
        }

    def history(self) -> dict[str, Any]:
        """Skips and then ratings, the latest first."""
        order = {step.item: step.position for step in self.dispatcher.ledger.history(self.rater)}
        skipped = self.dispatcher.skipped(self.rater)
        rated = sorted(self._rated(), key=lambda item: -order.get(item.id, 0))
        entries = [self._entry(item, skipped=True) for id_, item in skipped.items() if id_ in order]
        return {"entries": entries + [self._entry(item, skipped=False) for item in rated]}

    def _rated(self) -> list[Item]:
        """A pair that two queries share counts once."""
        items = (item for some in self.dispatcher.task.parts.values() for item in some)
        own = (item for item in items if self.dispatcher.ledger.own(item, self.rater))
        return list({next(iter(item.blanks.values())).cell: item for item in own}.values())

    def _entry(self, item: Item | None, *, skipped: bool) -> dict[str, Any]:
        if item is None:
            return {"item": None, "about": "", "text": "", "answers": [], "skipped": skipped}
        about, text = (
            " / ".join(str(p)[:_OPENING] for p in some)
            for some in (item.context[:1], item.shown(self.rater))
        )
        answers, points = [], self._points(item)
        for name, point in points.items():
            label = len(points) == 1 and self._question(name)["labels"].get(f"{point:g}")
            answers.append(f"{point:g} {label}" if label else f"{point:g}")
        return {
            "item": item.id,
            "about": about,
            "text": text,
            "answers": answers,
            "skipped": skipped,
        }

    def _points(self, item: Item) -> dict[str, float]:
        own = self.dispatcher.ledger.own(item, self.rater)
        return {name: item.point(value, self.rater) for name, value in own.items()}

    def _question(self, name: str) -> dict[str, Any]:
        question = self.dispatcher.task.questions[name]
        rubric = question.worded(self.language if self.language in LANGUAGES else LANGUAGES[0])
        return {
            "name": name,
            "text": rubric.question,
            "labels": rubric.labels,
            "points": list(question.points),
        }
