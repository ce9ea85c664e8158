"""Reading an LLM judge's reply. What does not clearly give a score on the scale gives none."""

import json
import re
import unicodedata
from typing import NamedTuple

from evalstore.summaries.rubrics import Rubric

_WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_NUMBER = rf"(?:-?\d+(?:\.\d+)?|(?:{'|'.join(_WORDS)})\b)"
_OUT_OF = r"(?:/|out of|on (?:a|the) scale (?:of|from)(?: \w+ ?(?:to|-))?)"
_VALUE = (
    rf"(?:(?P<of>\d+)点(?:満点で|(?:満点)?中)\s*)?(?P<value>{_NUMBER})"
    rf"(?:\s*{_OUT_OF}\s*(?P<top>{_NUMBER}))?(?![\d%])"
)
_NAMES = "点数|スコア|評価|評点|採点"
_LABELLED = re.compile(
    rf"(?P<final>final |最終)?(?:\b(?:score|rating|grade)|{_NAMES})[\"']?\s*[:=][\s\"'\[]*{_VALUE}"
)
_CUED = re.compile(
    r"(?:\b(?:scor(?:es?|ed|ing)|rat(?:es?|ed|ing)|grade|gives?|giving|earn(?:s|ing)?"
    r"|receiv(?:es|ing)|gets|making it(?= an? ))\b"
    rf"(?:\s+(?:it|this|the|summary|only|is|of|as|an?|would be|for \w+))*|{_NAMES})"
    rf"[\s\"':=(\[はを]*{_VALUE}"
)
_HEDGED = re.compile(r"\s*(?:or|to|[-–~〜]|か|から)\s*\d")
# What may follow the score that a reply ends in.
_TAIL = re.compile(
    r"(?:\s*(?:points?|stars?|点|です|とします|(?:for|on|in) [a-z ]{1,40}|\([a-z -]+\)))*[\W_]*"
)
_ALONE = re.compile(rf"{_VALUE}\.?\n")
_BARE = re.compile(rf"(?:^|[.!?。:;\n]\s+|[。\n]|\[\[|(?<=\.) ?\(){_VALUE}(?:点(?:です)?)?[\W_]*$")
_DENIED = re.compile(
    r"(?:not|n['’]t|never|unable to|refuse to|decline to|short of)\s+"
    r"(?:(?:be|quite|possibly|give|assign|provide|deserve|merit|warrant|earn|get|it|this|the"
    r"|summary|an?|perfect|full)\s+)*$"
)
_VERDICT = re.compile(
    r"(?:^|[.!。\n]|(?:verdict|answer|result|判定):)\s*"
    r"(?:(pass|yes|true|はい|合格)|fail|no|false|いいえ|不合格)(?=[.,!。、\n]|\W*$)"
)
_THINKING = re.compile(r"\A.*</think>", re.DOTALL)
_OBJECT = re.compile(r"(\{.*\})[\s`]*\Z", re.DOTALL)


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
    between = (rubric.low, rubric.high) == (0, 1) and 0 < value < 1
    if between or not rubric.low <= value <= rubric.high or top not in (None, rubric.high):
        given = f"{value:g}" + ("" if top is None else f" of {top:g}")
        return Reading(
            None, explanation, f"{given} is off the scale, {rubric.low:g} to {rubric.high:g}"
        )
    return Reading(value, explanation or None)


def _structured(text: str) -> tuple[str, str] | None:
    """The explanation and the score, as text, of a JSON object that ends the reply."""
    try:
        found = json.loads(match[1], strict=False) if (match := _OBJECT.search(text)) else {}
    except (ValueError, RecursionError):
        return None
    if "score" not in (found := {key.lower(): value for key, value in found.items()}):
        return None
    return str(found.get("explanation") or ""), str(found["score"])


def _score(text: str, rubric: Rubric) -> tuple[float | None, float | None]:
    """The value, and what it is said to be out of. Where the reply gives two, it gives none."""
    labelled = list(_LABELLED.finditer(text))
    found = [match for match in labelled if match["final"]][-1:] or labelled
    if not found and (rubric.low, rubric.high) == (0, 1):
        verdicts = {float(bool(match[1])) for match in _VERDICT.finditer(text)}
        if verdicts:
            return (verdicts.pop() if len(verdicts) == 1 else None), None
    found = found or _unlabelled(text)
    if len({_number(match["value"]) for match in found}) != 1 or _HEDGED.match(
        text, found[-1].end()
    ):
        return None, None
    top = found[-1]["top"] or found[-1]["of"]
    return _number(found[-1]["value"]), _number(top) if top else None


def _unlabelled(text: str) -> list[re.Match[str]]:
    """A score that the reply opens or ends with."""
    cued = [
        match
        for match in _CUED.finditer(text)
        if not _DENIED.search(text[max(0, match.start() - 80) : match.start()])
    ]
    last = cued[-1] if cued and _TAIL.fullmatch(text, cued[-1].end()) else _BARE.search(text)
    first = _ALONE.match(text)
    if len(cued) == 1 and re.match(r"\s*[-–—.。,;\n]\s*[^\d\s]", text[cued[0].end() :]):
        first = first or cued[0]
    return [match for match in (first, last) if match]


def _number(text: str) -> float:
    return float(_WORDS.index(text) if text in _WORDS else text)
