"""What a criterion asks, in the words that raters and an LLM judge both see."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

_NAMES = {
    "faithfulness": "faithful consistency consistent factuality 忠実性 忠実さ 事実性",
    "relevance": "relevant 関連性 要点",
    "coherence": "coherent 一貫性",
    "fluency": "fluent 流暢さ 流暢性",
}
# The question, then the labels of the points 1 to 5.
_BUILT_IN = {
    ("faithfulness", "en"): (
        "Is everything that the summary states supported by the source?",
        "Mostly unsupported or contradicted",
        "A main point is wrong or unsupported",
        "A detail that matters is wrong or unsupported",
        "Only a trivial detail is unsupported",
        "Everything is supported",
    ),
    ("faithfulness", "ja"): (
        "要約の内容は、すべて原文に裏付けられていますか。",
        "大半が原文にないか、原文と矛盾する",
        "要点の一つが誤っているか、原文にない",
        "重要な細部が誤っているか、原文にない",
        "些細な点だけが原文にない",
        "すべて原文に裏付けられている",
    ),
    ("relevance", "en"): (
        "Does the summary keep the source's main points, and leave out the rest?",
        "Misses the main point",
        "Touches the main point, amid much else",
        "Has the main point, but lacks others or is padded",
        "Has nearly all main points, and little else",
        "Has all main points, and nothing needless",
    ),
    ("relevance", "ja"): (
        "要約は原文の要点を押さえ、それ以外を省いていますか。",
        "主題を外している",
        "主題に触れるが、余計な内容が多い",
        "主題は押さえるが、他の要点が欠けるか冗長である",
        "要点をほぼ押さえ、余計な内容が少ない",
        "要点をすべて押さえ、余計な内容がない",
    ),
    ("coherence", "en"): (
        "Does the summary read as one whole, with each sentence following from the last?",
        "Unconnected statements",
        "Hard to follow",
        "Can be followed, with jumps or repeats",
        "Well ordered, with one rough step",
        "Well ordered throughout",
    ),
    ("coherence", "ja"): (
        "要約は文と文がつながり、一つのまとまりとして読めますか。",
        "文がばらばらである",
        "流れを追いにくい",
        "流れは追えるが、飛躍や重複がある",
        "よく整っているが、一か所つながりが悪い",
        "全体がよく整っている",
    ),
    ("fluency", "en"): (
        "Is each sentence of the summary grammatical and natural?",
        "Cannot be understood",
        "Errors get in the way of the meaning",
        "Clear, with several errors",
        "One slip or awkward phrase",
        "No errors, and natural",
    ),
    ("fluency", "ja"): (
        "要約の各文は、文法的に正しく自然ですか。",
        "意味が取れない",
        "誤りのせいで意味が取りにくい",
        "意味は明確だが、誤りがいくつかある",
        "誤りか不自然な表現が一つある",
        "誤りがなく自然である",
    ),
}
_NO_YES = {"en": ("No", "Yes"), "ja": ("いいえ", "はい")}


@dataclass(frozen=True)
class Rubric:
    low: float
    high: float
    question: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    """By the point, as `f"{point:g}"`."""
    pass_fail: bool = False
    """Whether 0 and 1 are its only values. Any other scale takes fractions."""
    lower_is_better: bool = False

    @property
    def text(self) -> str:
        lines = [self.question, *(f"{point}: {label}" for point, label in self.labels.items())]
        return "\n".join(filter(None, lines))


def built_in_name(criterion: str) -> str | None:
    return next((n for n, others in _NAMES.items() if criterion in (n, *others.split())), None)


def no_and_yes(language: str) -> dict[str, str]:
    return dict(zip("01", _NO_YES.get(language, _NO_YES["en"]), strict=True))


def names(criterion: str) -> tuple[list[str], list[str]]:
    """The names of this criterion, and those of the built-in ones that are not it."""
    groups = {name: [name, *others.split()] for name, others in _NAMES.items()}
    own = groups.pop(built_in_name(criterion) or "", [criterion.replace("_", " ")])
    return own, [name for group in groups.values() for name in group]


def built_in(criterion: str, scale: Rubric, language: str) -> Rubric | None:
    """The built-in words for a criterion. On 1–5 every point has a label, and else the ends."""
    if (name := built_in_name(criterion)) is None or scale.lower_is_better:
        return None
    language = language if language in _NO_YES else "en"
    question, *labels = _BUILT_IN[name, language]
    if (scale.low, scale.high) == (1, 5):
        return replace(scale, question=question, labels=dict(zip("12345", labels, strict=True)))
    worst, best = _NO_YES[language] if scale.pass_fail else (labels[0], labels[-1])
    ends = {f"{scale.low:g}": worst, f"{scale.high:g}": best}
    return replace(scale, question=question, labels=ends)
