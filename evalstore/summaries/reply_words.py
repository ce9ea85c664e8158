"""The words in which a judge gives a score, in English and Japanese. `replies` reads by them.

All are matched in lower case. A wording that is not here costs one more request, and no error.
"""

import re

from evalstore.summaries.rubrics import Rubric

_SPELLED = {
    word: float(number)
    for words in (
        ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"],
        "〇一二三四五六七八九十",
    )
    for number, word in enumerate(words)
} | {"百": 100.0}
_VERDICTS = {"pass": 1.0, "合格": 1.0, "fail": 0.0, "不合格": 0.0}
_ANSWERS = {"yes": 1.0, "true": 1.0, "はい": 1.0, "no": 0.0, "false": 0.0, "いいえ": 0.0}

_NUMBER = rf"-?\d+(?:\.\d+)?|\b(?:{'|'.join(_SPELLED)})\b"
_KANJI = r"(?<![一-九十百])[五十百]"
_VERDICT = r"\b(?:pass|fail)|不?合格"
_NOUN = r"score|rating|grade|verdict|点数|得点|スコア|評価|評点|採点|判定"
_FINAL = r"final|overall|最終的?|総合的?"
_VERB = r"scor(?:e|es|ing)|rat(?:e|es|ing)|giv(?:e|es|ing)|earn(?:s|ing)|receives|gets|assign"

# What may stand before the value: a label such as "Fluency score:", or words that add nothing.
_LABEL = (
    rf"(?:my |the )?(?:{_FINAL})? ?(?:{_NOUN}|answer|result|結果|結論|回答)"
    r"(?: ?\(\d+ ?[-–~〜] ?\d+\))?\s*[:=]"
    rf"|(?:{_FINAL})\s*:"
)
_FILLER = (
    r"so|and|therefore|thus|hence|i|i'd|i'll|would|will|it|this|the|my|summary|an?|as|is|of"
    r"|resulting in|leading to"
)
_PHRASE = rf"(?:(?:{_FILLER}|{_FINAL}) )*(?:{_NOUN}|{_VERB})(?: (?:{_FILLER}|{_FINAL}|{_NOUN}))*"
_PHRASE_JA = rf"(?:この要約の|私の)?(?:{_FINAL})?な?(?:{_NOUN})[はを]?|この要約は|よって"
# And after it. Whether the scale is the right one is checked apart.
_OUT_OF = rf"(?:/|out of) ?(?:{_NUMBER})"
_OUT_OF_JA = r"\d+ ?(?:点満点|段階評価|段階|点)(?:中|で)"
_ENDING_JA = "です|とします|と(?:評価|判定|判断)します|[とに]なります"
_TAIL = (
    rf"{_OUT_OF}|points?|stars?|点|[()]|\([a-z ]+\)|for (?:perfect )?[a-z]+"
    rf"|\(\d+点満点\)|{_ENDING_JA}"
)

STATEMENT = re.compile(
    rf"(?P<lead>{_LABEL}|{_PHRASE}|{_PHRASE_JA})?\s*(?P<of>{_OUT_OF_JA})?\s*"
    rf"(?P<value>{_NUMBER}|{_VERDICT}|{'|'.join(_ANSWERS)})(?P<tail>(?:\s*(?:{_TAIL}))*)"
)
"""A whole clause that gives a score, and says nothing else."""
MARKED = re.compile(
    rf"(?:(?:{_NOUN})\s*:\s*)?(?:\[\[([^\[\]]*)\]\]|\[result\](.*)|\\boxed\{{([^{{}}]*)\}}"
    rf"|<(?:final_)?(?:{_NOUN}|answer)>([^<]*)</\w+>|^\[({_VERDICT})\]|【(?:{_NOUN})】(.*))"
    rf"(?:{_ENDING_JA})?",
    re.MULTILINE,
)
"""The marks that prompts ask judges to put around a score."""
SCALE = re.compile(
    rf"(?:(?<![a-z])/|out of:?|\(of|max\w*(?: score)?:?) ?({_NUMBER})"
    rf"|scale(?: of| from|:) (?:\w+ ?(?:to|-) ?)?({_NUMBER})"
    r"|\b[01] ?(?:to|[-–~〜]) ?(\d+)(?= scale|\)|の|で)"
    rf"|({_NUMBER}|{_KANJI})(?:[- ]point scale|-point| ?点満点| ?段階| ?点中)"
)
"""The top of a scale."""
SENTENCE_END = re.compile(r"(?<=[.!?…])\s+|[。\n]")
CLAUSE_END = re.compile(r"[,;]\s|、|\s[-–—]\s(?!\d)|—(?!\d)|ため|ので")
FINAL = re.compile(_FINAL)
EXPLANATION = re.compile(r"explanation|reason(?:ing)?|rationale|理由")
RETRACTION = re.compile(
    r"^actually|\b(?:wait|withdraw|retract|disregard|ignore\b|reconsider|second thought|correction"
    r"|provisional|tentative|placeholder|(?:cannot|can't|unable to) (?:give|assign|score|rate"
    r"|grade|judge|evaluate|assess))|\?"
    r"|撤回|取り消|訂正|保留|暫定|仮[のに]|(?:評価|採点|判[定断])でき"
)
"""What takes back a score that stands before it."""
ABOUT_THE_SCORE = re.compile(rf"(?:{_NOUN})(?![a-z]|の?理由)")
LOOSE_NUMBER = re.compile(r"(?<![a-z\d.,-])\d+(?:\.\d+)?(?![a-z\dァ-ン一-龥つ%]|[-.,:]\d)")
"""A number that may be a score."""
_CONDITION = re.compile(r"\b(?:if|unless|were|had|once|otherwise|assuming)\b|れば|なら|たら|場合")
_REACH = 300
"""Characters on either side of a mark, in which its sentence is looked for."""
_DENIAL = re.compile(r"\bnot\b|n't\b|cannot")
_MENTIONS = re.compile(
    rf"(?:\b(?:{_VERB}|grade|deserves?|or|to|an?|maybe|perhaps)\b|{_NOUN})(?: (?:{_FILLER}))*"
    rf"[\s:=はを]*({_NUMBER})(?![\w%]|[-:,]\d| [a-z]{{4}})|({_NUMBER}) ?(?:{_OUT_OF}|点(?!満点|中))"
)


def as_label(marked: re.Match[str]) -> str:
    """A `MARKED` score as a line of its own, unless its sentence only supposes or denies it."""
    label = f"the score= {marked[marked.lastindex or 0].strip()}"
    before = SENTENCE_END.split(marked.string[max(0, marked.start() - _REACH) : marked.start()])[-1]
    after = SENTENCE_END.split(marked.string[marked.end() : marked.end() + _REACH])[0]
    if _CONDITION.search(before + after) or _DENIAL.search(before):
        return f" not {label} "
    return f"\n{label}\n"


def value_of(word: str) -> float:
    return _SPELLED[word] if word in _SPELLED else float(word)


def score_of(word: str, rubric: Rubric, is_alone: bool) -> float | None:
    """A yes or no counts only as the whole reply, since it may answer another question."""
    if word in _VERDICTS:
        # Where 1 stands for a fault, "pass" does not mean 1.
        return _VERDICTS[word] if rubric.pass_fail and not rubric.lower_is_better else None
    if word in _ANSWERS:
        return _ANSWERS[word] if rubric.pass_fail and is_alone else None
    return value_of(word)


def is_graded(statement: re.Match[str]) -> bool:
    """Whether a value with no label is plainly a grade, as `4/5` and `fail` are."""
    return bool(
        statement["of"] or re.search(_OUT_OF, statement["tail"]) or statement["value"] in _VERDICTS
    )


def is_supposed(sentence: str, lead: str, rest: str) -> bool:
    """Whether a score is only what the judge would give. `rest` follows it in the sentence."""
    if "would" in lead or "i'd" in lead:
        return bool(rest or _CONDITION.search(sentence))
    return bool(_CONDITION.search(sentence) and not sentence.isascii())


def mentioned_scores(sentence: str, pass_fail: bool) -> set[float]:
    """Every value that a sentence may mean as a score, however loosely."""
    values = {value_of(match[1] or match[2]) for match in _MENTIONS.finditer(sentence)}
    if pass_fail:
        values |= {_VERDICTS[word] for word in re.findall(rf"(?:{_VERDICT})(?![a-z])", sentence)}
    return values
