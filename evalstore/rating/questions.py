"""What raters are asked, on which scale and in which words. A restart changes none of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from evalstore.errors import UsageError
from evalstore.inputs.criteria import Scale, stored_rubric, trait
from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.summaries import rubrics
from evalstore.summaries.rubrics import Rubric

LANGUAGES = ("en", "ja")
SIMILARITY = "similarity"
CHOICE = Scale(1, 3)
_WORDS = {
    "en": {
        SIMILARITY: (
            "How closely is the marked article related?",
            "Unrelated",
            "Same field only",
            "Same subject, other story",
            "Follow-up or other angle",
            "The same story",
        ),
        "graded": ("How good is the summary on this: {}", "Poor", "Excellent"),
        "passed": ("Does the summary pass on this: {}", "Fail", "Pass"),
        "amount": ("How much of this does the summary have: {}", "None", "A lot"),
        "present": ("Does the summary have this: {}", "No", "Yes"),
        "choice": ("Which does better? {}", "A is better", "About the same", "B is better"),
        "overall": ("Which is the better summary?",),
    },
    "ja": {
        SIMILARITY: (
            "選択中の記事は、どのくらい関連していますか。",
            "無関係",
            "分野だけ同じ",
            "題材は同じで別の出来事",
            "続報や別の切り口",
            "同じ出来事の記事",
        ),
        "graded": ("次の観点で、この要約はどのくらい良いですか：{}", "悪い", "とても良い"),
        "passed": ("次の観点で、この要約は合格ですか：{}", "不合格", "合格"),
        "amount": ("この要約には、次の問題がどのくらいありますか：{}", "ない", "とても多い"),
        "present": ("この要約には、次の問題がありますか：{}", "いいえ", "はい"),
        "choice": ("どちらが優れていますか。{}", "A が良い", "同じくらい", "B が良い"),
        "overall": ("どちらが良い要約ですか。",),
    },
}


@dataclass(frozen=True)
class Question:
    task: str
    criterion: str
    scale: Scale
    stored: Rubric | None
    lower_is_better: bool = False

    @property
    def points(self) -> range:
        return range(int(self.scale.low), int(self.scale.high) + 1)

    def worded(self, language: str) -> Rubric:
        """The owner's words where there are any, and else ours in the rater's language."""
        words = _WORDS[language]
        own = self._own
        usual = rubrics.built_in(self.criterion, self._bare, language)
        if self.task == "preferences":
            about = own.question or (usual and usual.question)
            question, *labels = words["choice"]
            if not about and self.criterion == "overall":
                (question,) = words["overall"]
            return self._labelled(question.format(about or self.criterion), labels)
        if self.task == SIMILARITY:
            kind = SIMILARITY
        elif self.scale == (0, 1):
            kind = "present" if self.lower_is_better else "passed"
        else:
            kind = "amount" if self.lower_is_better else "graded"
        question, *labels = words[kind]
        plain = self._labelled(question.format(self.criterion), labels)
        if own.question or not usual:
            usual = plain
        return Rubric(*self.scale, own.question or usual.question, own.labels or usual.labels)

    @property
    def _bare(self) -> Rubric:
        """Its scale, with no words."""
        pass_fail = self.scale == (0, 1)
        return Rubric(*self.scale, pass_fail=pass_fail, lower_is_better=self.lower_is_better)

    @property
    def _own(self) -> Rubric:
        """The owner's words. A built-in rubric that `grade` stored is none: it has one language."""
        stored = self.stored or Rubric(*self.scale)
        ours = (rubrics.built_in(self.criterion, stored, x) for x in LANGUAGES)
        return Rubric(*self.scale) if stored in ours else stored

    def _labelled(self, question: str, labels: list[str]) -> Rubric:
        points = list(map(str, self.points))
        if len(points) != len(labels):
            points = [points[0], points[-1]]
            labels = [labels[0], labels[-1]]
        return Rubric(*self.scale, question, dict(zip(points, labels, strict=True)))


def last_asked(session: Session, task: str) -> list[str]:
    query = session.select(
        tables.rating_tasks, "criterion", task=task, where="position >= 0", order_by="position"
    )
    return session.column(query)


def read(session: Session, task: str, criteria: Sequence[str]) -> dict[str, Question]:
    questions = {}
    for name in criteria:
        scale = _scale(session, task, name, None)
        rubric = stored_rubric(session, name)
        lower_is_better = task == "summaries" and bool(trait(session, name, "lower_is_better"))
        questions[name] = Question(task, name, scale, rubric, lower_is_better)
    return questions


def changes(session: Session, task: str, criteria: Sequence[str], typed: str | None) -> pa.Table:
    """The rows of rating_tasks that are to be put, for these to be asked."""
    given = Scale.parse(typed) if typed else None
    scales = {name: _scale(session, task, name, given) for name in criteria}
    if given and given not in scales.values():
        fixed = ", ".join(f"{name} is {s.low:g}-{s.high:g}" for name, s in scales.items())
        raise UsageError(
            f"Ratings on two scales cannot be averaged, and {fixed}. Leave --scale out."
        )
    for name, scale in scales.items():
        _check(session, task, name, scale)
    rows = session.table(
        session.select(tables.rating_tasks, *tables.rating_tasks.arrow.names, task=task)
    )
    stored = {row["criterion"]: row for row in rows.to_pylist()}
    wanted = {name: row | {"position": None} for name, row in stored.items()}
    for position, (name, scale) in enumerate(scales.items()):
        wanted[name] = {"task": task, "criterion": name, "position": position} | scale._asdict()
    changed = [row for name, row in wanted.items() if row != stored.get(name)]
    return pa.Table.from_pylist(changed, tables.rating_tasks.arrow)


def _scale(session: Session, task: str, name: str, given: Scale | None) -> Scale:
    if task == "preferences":
        return CHOICE
    declared = session.find(tables.criteria, "low", "high", criterion=name)
    asked = session.find(tables.rating_tasks, "low", "high", task=task, criterion=name)
    begun = task == SIMILARITY and session.first(tables.similarities, chosen="pooled")
    if fixed := declared or (begun and asked):
        return Scale(*fixed[0])
    if given:
        return given
    if asked:
        return Scale(*asked[0])
    if task == SIMILARITY:
        return Scale(0, 4)
    is_pass_fail = session.first("criteria", criterion=name, low=0, high=1)
    return Scale(0, 1) if is_pass_fail else Scale(1, 5)


def _check(session: Session, task: str, name: str, scale: Scale) -> None:
    low, high = scale
    if low % 1 or high % 1 or not 0 <= low < high <= min(low + 9, 10):
        raise UsageError(
            f"{name} cannot be asked from {scale}. It takes up to ten points from 0 to 10, such "
            "as 1-5. Choose with --criteria or --scale."
        )
    stored = {
        SIMILARITY: session.select("similarities", "value"),
        "summaries": session.select("judgments", "value", criterion=name),
    }
    if task in stored and (values := session.column(stored[task].distinct())):
        seen = Scale(min(values), max(values))
        shares = seen.high <= 1 and any(value % 1 for value in values)
        if not seen.fits(scale) or (shares and not session.first(tables.criteria, criterion=name)):
            raise UsageError(
                f"The stored ratings of {name} run from {seen}, which does not fit the scale "
                f"{low:g}-{high:g}. Pass their --scale, so that the new ones agree."
            )
