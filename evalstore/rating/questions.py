"""The words in which raters are asked about a criterion, in each of their languages."""

from dataclasses import dataclass

from evalstore.inputs.criteria import Scale
from evalstore.summaries import rubrics
from evalstore.summaries.rubrics import Rubric

LANGUAGES = ("en", "ja")
SIMILARITY = "similarity"
RELEVANCE = "relevance"
SEARCH_RELEVANCE = "search relevance"
"""The one criterion of the task `relevance`. No criterion of summaries has a space."""
# By language and form of question: the question, and then its labels.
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
        RELEVANCE: ("How well does the article answer the query?", "Not relevant", "Relevant"),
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
        RELEVANCE: ("この記事は、クエリにどのくらい適合していますか。", "不適合", "適合"),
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
    """The criterion's rubric, if the store has one."""
    lower_is_better: bool = False

    @property
    def points(self) -> range:
        return range(int(self.scale.low), int(self.scale.high) + 1)

    def worded(self, language: str) -> Rubric:
        """The owner's words where there are any, and else ours in the rater's language."""
        owners = self._owners_rubric()
        built_in = rubrics.built_in(self.criterion, self._wordless_rubric(), language)
        if self.task == "preferences":
            return self._choice(language, owners, built_in)
        if built_in and not owners.question:
            ours = built_in
        else:
            question, *labels = _WORDS[language][self._form()]
            ours = self._labelled(question.format(self.criterion), labels)
        asked = owners.question or ours.question
        return Rubric(*self.scale, asked, owners.labels or ours.labels, self._is_pass_fail)

    @property
    def _is_pass_fail(self) -> bool:
        """Whether 0 and 1 are its only values. On the page they are for any scale of 0 to 1."""
        return self.scale == (0, 1) and (self.stored is None or self.stored.pass_fail)

    def _choice(self, language: str, owners: Rubric, built_in: Rubric | None) -> Rubric:
        """Asks which of two does better, on the criterion's own question if it has one."""
        about = owners.question
        if built_in and not about:
            about = built_in.question
        question, *labels = _WORDS[language]["choice"]
        if not about and self.criterion == "overall":
            (question,) = _WORDS[language]["overall"]
        return self._labelled(question.format(about or self.criterion), labels)

    def _form(self) -> str:
        """The key in `_WORDS` of the question that suits any criterion on this scale."""
        if self.task in (SIMILARITY, RELEVANCE):
            return self.task
        if self.scale == (0, 1):
            return "present" if self.lower_is_better else "passed"
        return "amount" if self.lower_is_better else "graded"

    def _wordless_rubric(self) -> Rubric:
        pass_fail = self.scale == (0, 1)
        return Rubric(*self.scale, pass_fail=pass_fail, lower_is_better=self.lower_is_better)

    def _owners_rubric(self) -> Rubric:
        """The stored rubric, unless `grade` stored a built-in one: that has only one language."""
        if self.stored is None:
            return Rubric(*self.scale)
        for language in LANGUAGES:
            if self.stored == rubrics.built_in(self.criterion, self.stored, language):
                return Rubric(*self.scale)
        return self.stored

    def _labelled(self, question: str, labels: list[str]) -> Rubric:
        """A rubric with a label on every point if there are as many, and else on the ends."""
        points = [str(point) for point in self.points]
        if len(points) != len(labels):
            points = [points[0], points[-1]]
            labels = [labels[0], labels[-1]]
        return Rubric(*self.scale, question, dict(zip(points, labels, strict=True)))
