"""Reading an LLM judge's reply. What does not clearly give a score on the scale gives none."""

import json
import re
import unicodedata
from typing import NamedTuple

from evalstore.summaries.rubrics import Rubric

_WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_NUMBER = rf"(?:-?\d+(?:\.\d+)?|(?:{'|'.join(_WORDS)})\b)"
_VALUE = rf"(?P<value>{_NUMBER})(?:\s*(?:/|out of)\s*(?P<top>{_NUMBER}))?"
_CUED = re.compile(
    r"(?:\b(?:scor(?:es?|ed|ing)|rat(?:es?|ed|ing)|grade|gives?|giving|earn(?:s|ing)?"
    r"|receiv(?:es|ing)|gets|making it(?= an? ))\b"
    r"(?:\s+(?:it|this|the|summary|only|is|of|as|an?|would be|for \w+))*"
    r"|点数|スコア|評価|評点|採点)"
    rf"[\s\"':=(\[はを]*(?:(?P<of>\d+)点(?:満点)?中\s*)?{_VALUE}(?![\d%])"
)
# What may follow the score that a reply ends in.
_TAIL = re.compile(
    r"(?:\s*(?:points?|点|です|とします|(?:for|on|in) [a-z ]{1,40}|\([a-z -]+\)))*[\W_]*"
)
_BARE = re.compile(rf"(?:^|[.!?。:;\n]\s+|[。\n]|\[\[|(?<=\.) ?\(){_VALUE}点?[\W_]*$")
_DENIED = re.compile(
    r"(?:not|n['’]t|never|unable to|refuse to|decline to)\s+"
    r"(?:(?:be|quite|possibly|give|assign|provide|deserve|merit|warrant|earn|get|it|this|the|summary|an?|perfect|full)\s+)*$"
)
_VERDICT = re.compile(
    r"(?:^|[.!。:\n]\s*)(?:(pass|yes|true|はい|合格)|fail|no|false|いいえ|不合格)[\W_]*$"
)
_THINKING = re.compile(r"\A.*</think>", re.DOTALL)
_OBJECT = re.compile(r"\{.*\}", re.DOTALL)


class Reading(NamedTuple):
    value: float | None
    explanation: str | None
    reason: str | None = None


def read(reply: str, finish: str | None, rubric: Rubric) -> Reading:
    """`finish` is the endpoint's finish_reason, or `refusal`."""
    text = _THINKING.sub("", reply).strip()
    if finish in ("refusal", "content_filter"):
        return Reading(None, text or None, "the judge refused")
    if finish == "length" or "<think>" in text:
        return Reading(None, text or None, "the reply was cut off")
    explanation, said = _structured(text) or (text, text)
    value, top = _score(unicodedata.normalize("NFKC", said).lower().replace("*", ""), rubric)
    if value is None:
        return Reading(None, explanation or None, "the reply gives no clear score")
    if not rubric.low <= value <= rubric.high or top not in (None, rubric.high):
        given = f"{value:g}" + ("" if top is None else f" of {top:g}")
        return Reading(
            None, explanation, f"{given} is off the scale, {rubric.low:g} to {rubric.high:g}"
        )
    return Reading(value, explanation or None)


def _structured(text: str) -> tuple[str, str] | None:
    """The explanation and the score, as text, of a JSON object that may be fenced."""
    try:
        found = json.loads(match[0]) if (match := _OBJECT.search(text)) else {}
    except (ValueError, RecursionError):
        return None
    if "score" not in (found := {key.lower(): value for key, value in found.items()}):
        return None
    return str(found.get("explanation") or ""), str(found["score"])


def _score(text: str, rubric: Rubric) -> tuple[float | None, float | None]:
    """The value, and what it is said to be out of."""
    cued = [
        m
        for m in _CUED.finditer(text)
        if not _DENIED.search(text[max(0, m.start() - 80) : m.start()])
    ]
    found = cued[-1] if cued and _TAIL.fullmatch(text, cued[-1].end()) else _BARE.search(text)
    # One that gives its score first counts if it names no other.
    if (
        not found
        and len(cued) == 1
        and re.match(r"\s*[-–—.。,;\n]\s*[^\d\s]", text[cued[0].end() :])
    ):
        found = cued[0]
    if found:
        top = found["top"] or found.groupdict().get("of")
        return _number(found["value"]), _number(top) if top else None
    if (rubric.low, rubric.high) == (0, 1) and (verdict := _VERDICT.search(text)):
        return float(bool(verdict[1])), None
    return None, None


def _number(text: str) -> float:
    return float(_WORDS.index(text) if text in _WORDS else text)
