"""Reading an LLM judge's reply. A missing value is always better than a guess.

The reasoning and all quotations are taken out. What is left gives a score only if one of its
clauses says that score and nothing else, and no other part of the reply casts doubt on it.
"""

import json
import re
import unicodedata
from typing import NamedTuple

from evalstore.summaries import reply_words as words
from evalstore.summaries.rubrics import Rubric
from evalstore.text.markup import strip_reasoning

_OBJECT = re.compile(r"^\s*(\{.*\})[\s`]*\Z", re.DOTALL | re.MULTILINE)
_QUOTATION = re.compile(
    r'"[^"\n]*"|“[^”]*”|(?<!\w)[\'‘].*?[\'’](?!\w)|「[^」]*」|『[^』]*』|^>.*', re.MULTILINE
)
_DECORATION = re.compile(r"[*#`$]|^\s*[-•]\s|(?<=:)\s*\n", re.MULTILINE)


class Reading(NamedTuple):
    value: float | None
    explanation: str | None
    reason: str | None = None
    """Why there is no value."""
    unclear: bool = False
    """Whether asking for the score alone might give one."""


class _Statement(NamedTuple):
    """A clause that gives a score."""

    value: float
    is_final: bool
    sentence: int


def read(
    reply: str, finish: str | None, rubric: Rubric, judged: str = "", criterion: str = ""
) -> Reading:
    """The score in a reply. `finish` is the endpoint's finish_reason, or `refusal`.

    `judged` is what the judge was shown: a score that stands there too may be a quotation.
    The name of the `criterion` may serve as the score's label.
    """
    answer = strip_reasoning(reply)
    if finish in ("refusal", "content_filter"):
        return Reading(None, answer or None, "the judge refused")
    if finish == "length":
        return Reading(None, answer or None, "the reply was cut off")

    explanation, said = _from_json(answer, judged) or (answer, answer)
    text = _plain(said)
    if criterion:
        name = re.escape(criterion).replace("_", "[_ ]")
        text = re.sub(rf"\b{name}(?: score)?(?=\s*:)", "score", text)
    value = _own_score(text, rubric, words.MARKED.sub(words.as_label, _plain(judged)))
    if value is None:
        reason = "the reply gives no clear score on this scale"
    elif not rubric.low <= value <= rubric.high:
        reason = f"{value:g} is off the scale, {rubric.low:g} to {rubric.high:g}"
    elif rubric.pass_fail and value % 1:
        reason = f"{value:g} is neither a pass nor a fail"
    else:
        return Reading(value, explanation or None)
    return Reading(None, explanation or None, reason, unclear=True)


def _from_json(answer: str, judged: str) -> tuple[str, str] | None:
    """The explanation in a JSON object that ends the answer, and its scores as lines of text."""
    match = _OBJECT.search(answer)
    if not match or match[1] in judged:
        return None
    try:
        fields = json.loads(match[1], strict=False)
    except (ValueError, RecursionError):
        return None
    lines = [answer[: match.start()]]
    explanation = ""
    for key, value in fields.items():
        name = _plain(key).replace("_", " ")
        if words.EXPLANATION.fullmatch(name):
            explanation = str(value or "")
        elif name == "score":
            # This is the field that was asked for, so it needs no label.
            lines.append(f"\\boxed{{{value}}}")
        else:
            lines.append(f"{name}: {value}")
    return explanation, "\n".join(lines)


def _plain(text: str) -> str:
    return _DECORATION.sub(" ", unicodedata.normalize("NFKC", text).lower())


def _own_score(text: str, rubric: Rubric, judged: str) -> float | None:
    """The last score that the text states, unless anything else in it says otherwise."""
    text = words.MARKED.sub(words.as_label, _QUOTATION.sub("…", text))
    sentences = [part.strip() for part in words.SENTENCE_END.split(text) if part.strip()]
    statements = _statements(sentences, rubric, judged)
    if not statements or _names_another_scale(text, rubric):
        return None
    last = statements[-1]
    if words.RETRACTION.search(sentences[last.sentence]):
        return None
    if not all(
        _only_explains(sentence, last.value, rubric) for sentence in sentences[last.sentence + 1 :]
    ):
        return None

    # A final score overrules the trial scores before it. Nothing overrules what follows it.
    rivals = sentences[last.sentence :] if last.is_final else sentences
    values = {s.value for s in statements if s.is_final or not last.is_final}
    for sentence in rivals:
        values.update(words.mentioned_scores(sentence, rubric.pass_fail))
    return last.value if values == {last.value} else None


def _statements(sentences: list[str], rubric: Rubric, judged: str) -> list[_Statement]:
    # Where 1 stands for a fault, "pass" does not mean 1.
    takes_words = rubric.pass_fail and not rubric.lower_is_better
    statements = []
    for place, sentence in enumerate(sentences):
        clauses = words.CLAUSE_END.split(sentence)
        for number, clause in enumerate(clauses):
            clause = clause.strip(" .!")
            match = words.STATEMENT.fullmatch(clause)
            if not match:
                continue
            if match["lead"]:
                is_own = clause not in judged and not words.is_supposed(sentence, match["lead"])
            else:
                # With no label, only the place says that this is the score.
                opens = place == 0 and number == 0 and (len(clauses) == 1 or words.is_graded(match))
                closes = place == len(sentences) - 1 and len(clauses) == 1
                is_own = opens or closes
            is_alone = len(sentences) == len(clauses) == 1
            value = words.value_of(match["value"], takes_words, is_alone)
            if is_own and value is not None:
                is_final = bool(words.FINAL.search(match["lead"] or ""))
                statements.append(_Statement(value, is_final, place))
    return statements


def _only_explains(sentence: str, value: float, rubric: Rubric) -> bool:
    """Whether a sentence after the score leaves it standing. One that speaks of it may not."""
    if words.RETRACTION.search(sentence) or words.ABOUT_THE_SCORE.search(sentence):
        return False
    numbers = (words.value_of(m[1] or m[2]) for m in words.LOOSE_NUMBER.finditer(sentence))
    return all(n is None or n == value or not rubric.low <= n <= rubric.high for n in numbers)


def _names_another_scale(text: str, rubric: Rubric) -> bool:
    tops = {words.value_of(match[match.lastindex or 0]) for match in words.SCALE.finditer(text)}
    return bool(tops - {rubric.high})
