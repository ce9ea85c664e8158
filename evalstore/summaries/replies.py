"""Reading an LLM judge's reply. A missing value is always better than a guess.

The reasoning and all quotations are taken out. What is left gives a score only if it opens or
ends with a clause that says that score and nothing else, and no other part casts doubt on it.
"""

import json
import re
import unicodedata
from typing import NamedTuple

from evalstore.endpoints.chat import CUT_OFF, REFUSED
from evalstore.summaries import reply_words as words
from evalstore.summaries import rubrics
from evalstore.summaries.rubrics import Rubric
from evalstore.text.markup import strip_reasoning

LAST_OBJECT = re.compile(r"^\s*(\{.*\})[\s`]*\Z", re.DOTALL | re.MULTILINE)
_QUOTATION = re.compile(
    r'"[^"\n]*"|“[^”]*”|(?<!\w)[\'‘].*?[\'’](?!\w)|「[^」]*」|『[^』]*』|^>.*', re.MULTILINE
)
_NUMBERED_LINE = re.compile(r"^ *\d+[.)] *[^\d\s]|^ *\d+[.)] +\d", re.MULTILINE)
_LINE_NUMBER = re.compile(r"^ *\d+[.)](?!\d)", re.MULTILINE)
# Markdown, the marks of a list, and a line end between a label and its value.
_DECORATION = re.compile(r"[*#`$]|^ *[-•] +(?=\S)|(?<=:)\s*\n", re.MULTILINE)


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
    rest: str
    """What follows it in its sentence."""


def read(
    reply: str, finish: str | None, rubric: Rubric, judged: str = "", criterion: str = ""
) -> Reading:
    """The score in a reply. `finish` is the endpoint's finish_reason, or `refusal`.

    `judged` is what the judge was shown: a score that stands there too may be a quotation.
    The name of the `criterion` may label the score, and that of another may not.
    """
    answer = strip_reasoning(reply)
    if unfinished := without_an_end(answer, finish):
        return unfinished

    explanation, said = _from_json(answer, judged) or (answer, answer)
    judged = words.MARKED.sub(words.as_label, _plain(judged))
    value = _own_score(_plain(said), rubric, judged, criterion)
    if value is None:
        reason = "the reply gives no clear score on this scale"
    elif not rubric.low <= value <= rubric.high:
        reason = f"{value:g} is off the scale, {rubric.low:g} to {rubric.high:g}"
    elif rubric.pass_fail and value % 1:
        reason = f"{value:g} is neither a pass nor a fail"
    else:
        return Reading(value, explanation or None)
    return Reading(None, explanation or None, reason, unclear=True)


def without_an_end(answer: str, finish: str | None) -> Reading | None:
    """The reading of a reply that was refused or cut off. None for any other."""
    if finish in REFUSED:
        return Reading(None, answer or None, "the judge refused")
    if finish == CUT_OFF:
        return Reading(None, answer or None, "the reply was cut off")
    return None


def _from_json(answer: str, judged: str) -> tuple[str, str] | None:
    """The explanation in a JSON object that ends the answer, and its scores as lines of text."""
    match = LAST_OBJECT.search(answer)
    if not match or match[1] in judged:
        return None
    try:
        fields = json.loads(match[1], strict=False)
    except (ValueError, RecursionError):
        return None
    lines = [answer[: match.start()]]
    explanation = score = ""
    for key, value in fields.items():
        name = _plain(key).replace("_", " ")
        if words.EXPLANATION.fullmatch(name):
            explanation = str(value or "")
        elif name == "score":
            # This is the field that was asked for, so it needs no label.
            score = f"\\boxed{{{value}}}"
        else:
            lines.append(f"{name}: {value}")
    return explanation, "\n".join([*lines, score])


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).lower()
    if _NUMBERED_LINE.search(text):
        # In a reply that numbers its lines, a last "3." is one more of them, and no score.
        text = _LINE_NUMBER.sub(" ", text)
    return _DECORATION.sub(" ", text)


def _own_score(text: str, rubric: Rubric, judged: str, criterion: str) -> float | None:
    """The last score that the text states, unless anything else in it says otherwise."""
    text = words.MARKED.sub(words.as_label, _QUOTATION.sub("…", text))
    if _names_another_scale(text, rubric):
        return None
    own, others = ("|".join(map(re.escape, names)) for names in rubrics.names(criterion))
    if re.search(rf"(?:{others}) ?(?:score|:)|\d for (?:perfect )?(?:{others})", text):
        return None
    if own:
        text = re.sub(rf"\b(?:{own})(?: score|(?=\s*:))", "final score", text)

    sentences = [part.strip() for part in words.SENTENCE_END.split(text) if re.search(r"\w", part)]
    statements = _statements(sentences, rubric, judged)
    if not statements or statements[-1].sentence not in (0, len(sentences) - 1):
        return None
    last = statements[-1]
    if not all(
        _only_explains(part, last.value, rubric)
        for part in (last.rest, *sentences[last.sentence + 1 :])
    ):
        return None

    # A final score overrules the trial scores before it. Nothing overrules what follows it.
    rivals = sentences[last.sentence :] if last.is_final else sentences
    values = {s.value for s in statements if s.is_final or not last.is_final}
    for sentence in rivals:
        values.update(words.mentioned_scores(sentence, rubric.pass_fail))
    return last.value if values == {last.value} else None


def _statements(sentences: list[str], rubric: Rubric, judged: str) -> list[_Statement]:
    statements = []
    for place, sentence in enumerate(sentences):
        clauses = [clause.strip(" .!") for clause in words.CLAUSE_END.split(sentence)]
        for number, clause in enumerate(clauses):
            match = words.STATEMENT.fullmatch(clause)
            if not match:
                continue
            lead, rest = match["lead"] or "", ", ".join(clauses[number + 1 :])
            if lead:
                is_own = clause not in judged and not words.is_supposed(sentence, lead, rest)
            else:
                # A value with no label must stand alone, or open the reply as plainly a grade.
                is_own = len(clauses) == 1 or (place == number == 0 and words.is_graded(match))
            value = words.score_of(match["value"], rubric, len(sentences) == len(clauses) == 1)
            if is_own and value is not None:
                statements.append(_Statement(value, bool(words.FINAL.search(lead)), place, rest))
    return statements


def _only_explains(text: str, value: float, rubric: Rubric) -> bool:
    """Whether words after the score leave it standing. Any that speak of a score may not."""
    if words.RETRACTION.search(text) or words.ABOUT_THE_SCORE.search(text):
        return False
    numbers = set(map(float, words.LOOSE_NUMBER.findall(text))) - {value}
    return not any(rubric.low <= number <= rubric.high for number in numbers)


def _names_another_scale(text: str, rubric: Rubric) -> bool:
    tops = {words.value_of(match[match.lastindex or 0]) for match in words.SCALE.finditer(text)}
    return bool(tops - {rubric.high})
