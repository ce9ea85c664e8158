"""What a rater's browser is sent. Nothing in it names a vector set, a system or a metric."""

from typing import Any

from evalstore.rating.dispatcher import Dispatcher, Place, Turn
from evalstore.rating.items import Item, Passage, lot, shuffled
from evalstore.rating.questions import LANGUAGES
from evalstore.rating.work import Share

_OPENING = 80


class View:
    def __init__(self, dispatcher: Dispatcher, language: str) -> None:
        self._dispatcher = dispatcher
        self._work = dispatcher.work
        self._rater = dispatcher.rater
        self._language = language if language in LANGUAGES else LANGUAGES[0]

    def turn(self, wanted: Place) -> dict[str, Any]:
        """The rater's progress, their last step, and the item that they are to see."""
        turn = self._dispatcher.turn(wanted)
        state: dict[str, Any] = {
            "rater": self._rater,
            "task": self._work.task.name,
            "asking": self._work.asking,
            "last": None,
            "item": None,
        }
        if step := self._work.last_step(self._rater):
            entry = self._entry(self._work.items[step.item], is_skipped=step.action == "skip")
            state["last"] = entry | {"step": step.step}
        if turn.item:
            state |= self._screen(turn, turn.item)
        return state | _progress(turn.share, self._work.task.together)

    def history(self) -> dict[str, Any]:
        """Skips and then ratings, the latest first."""
        share = self._dispatcher.share()
        positions = {step.item: step.position for step in self._work.ledger.history(self._rater)}
        skipped = [item for id_, item in share.skipped.items() if id_ in positions]
        rated = [item for state in share.states.values() for item in state.answered]
        rated.sort(key=lambda item: -positions.get(item.id, 0))
        entries = [self._entry(item, is_skipped=True) for item in skipped]
        entries += [self._entry(item, is_skipped=False) for item in rated]
        return {"entries": entries}

    def _screen(self, turn: Turn, item: Item) -> dict[str, Any]:
        part = [
            other
            for other in shuffled(self._work.parts[item.part], self._rater)
            if other.is_asked or other is item or self._points(other)
        ]
        return {
            "item": item.id,
            "part": lot(item.part),
            "place": _place(item.part, turn.share),
            "within": (part.index(item) + 1, len(part)),
            "language": self._work.language,
            "against": item.against,
            "context": [passage._asdict() for passage in item.context],
            "items": [
                {
                    "id": shown.id,
                    "subjects": [passage._asdict() for passage in shown.shown(self._rater)],
                    "points": self._points(shown),
                }
                for shown in (part if self._work.task.together else [item])
            ],
            "questions": [self._question(name) for name in turn.criteria],
            "criterion": turn.criterion,
        }

    def _entry(self, item: Item, *, is_skipped: bool) -> dict[str, Any]:
        """A line that tells the rater which item this is, and what they answered."""
        points = self._points(item)
        answers = []
        for name, point in points.items():
            label = name if len(points) > 1 else self._question(name)["labels"].get(f"{point:g}")
            answers.append(f"{point:g} {label}" if label else f"{point:g}")
        return {
            "item": item.id,
            "criterion": "" if is_skipped else next(iter(points)),
            "about": " / ".join(map(_opening, item.context[:1])),
            "text": " / ".join(map(_opening, item.shown(self._rater))),
            "answers": answers,
            "skipped": is_skipped,
        }

    def _points(self, item: Item) -> dict[str, float]:
        values = self._work.ledger.values(item, self._rater)
        return {name: item.point(value, self._rater) for name, value in values.items()}

    def _question(self, name: str) -> dict[str, Any]:
        question = self._work.questions[name]
        rubric = question.worded(self._language)
        return {
            "name": name,
            "text": rubric.question,
            "labels": rubric.labels,
            "points": list(question.points),
        }


def _progress(share: Share, may_share_items: bool) -> dict[str, Any]:
    """`held` and `skipped` are items to offer when there is no other."""
    due = share.due.values()
    left = sum(map(len, due))
    if may_share_items:
        left = len({item.subject for items in due for item in items})
    return {
        "done": sum(state.done for state in share.states.values()),
        "left": left,
        "complete": sum(state.is_complete for state in share.states.values()),
        "held": next((items[0].id for items in due if items), None),
        "skipped": next(iter(share.skipped), None),
    }


def _place(part: str, share: Share) -> tuple[int, int]:
    """A part's number, with the finished parts first, and how many parts there are."""
    finished = [
        name for name, items in share.due.items() if not (items or share.states[name].implied)
    ]
    number = 1 + (finished.index(part) if part in finished else len(finished))
    return number, max(len(share.due), number)


def _opening(passage: Passage) -> str:
    text = str(passage)
    return text if len(text) <= _OPENING else f"{text[:_OPENING]}…"
