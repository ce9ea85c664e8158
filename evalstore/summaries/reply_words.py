"""The words in which a judge gives a score, in English and Japanese. `replies` reads by them.

All are matched in lower case. A wording that is not here costs one more request, and no error.
"""

import re

_SPELLED = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_VERDICTS = {"pass": 1.0, "合格": 1.0, "fail": 0.0, "不合格": 0.0}
_ANSWERS = {"yes": 1.0, "true": 1.0, "はい": 1.0, "no": 0.0, "false": 0.0, "いいえ": 0.0}

_NUMBER = rf"-?\d+(?:\.\d+)?|\b(?:{'|'.join(_SPELLED)})\b"
_VERDICT = r"\b(?:pass|fail)|不?合格"
_NOUN = r"score|rating|grade|verdict|点数|得点|スコア|評価|評点|採点|判定"
_FINAL = r"final|overall|最終的?|総合的?"
_CRITERION = r"faithfulness|consistency|coherence|fluency|relevance|忠実性|一貫性|流暢さ|関連性"
_VERB = r"scor(?:e|es|ing)|rat(?:e|es|ing)|giv(?:e|es|ing)|earn(?:s|ing)|receives|gets|assign"

# What may stand before the value: a label such as "Fluency score:", or words that add nothing.
_LABEL = (
    rf"(?:my |the )?(?:{_FINAL})? ?(?:(?:{_CRITERION}) ?)?(?:{_NOUN}|answer|result|結果|結論|回答)"
    r"(?: ?\(\d+ ?[-–~〜] ?\d+\))?\s*[:=]"
    rf"|(?:{_FINAL})\s*:"
)
_FILLER = (
    r"so|and|therefore|thus|hence|i|i'd|i'll|would|will|it|this|the|my|summary|an?|as|is|of"
    rf"|resulting in|leading to|{_CRITERION}"
)
_PHRASE = rf"(?:(?:{_FILLER}|{_FINAL}) )*(?:{_NOUN}|{_VERB})(?: (?:{_FILLER}|{_FINAL}|{_NOUN}))*"
_PHRASE_JA = rf"(?:この要約の|私の)?(?:{_FINAL})?な?(?:{_NOUN})[はを]?|この要約は|よって"
# And after it. Whether the scale is the right one is checked apart.
_OUT_OF = rf"(?:/|out of) ?(?:{_NUMBER})"
_OUT_OF_JA = r"\d+ ?(?:点満点|段階評価|段階|点)(?:中|で)"
_TAIL = (
    rf"{_OUT_OF}|points?|stars?|点|[()]|\([a-z ]+\)|for (?:perfect )?[a-z]+"
    r"|です|とします|と(?:評価|判定|判断)します|[とに]なります"
)

STATEMENT = re.compile(
    rf"(?P<lead>{_LABEL}|{_PHRASE}|{_PHRASE_JA})?\s*(?P<of>{_OUT_OF_JA})?\s*"
    rf"(?P<value>{_NUMBER}|{_VERDICT}|{'|'.join(_ANSWERS)})(?P<tail>(?:\s*(?:{_TAIL}))*)"
)
"""A whole clause that gives a score, and says nothing else."""
MARKED = re.compile(
    rf"(?:(?:{_NOUN})\s*:\s*)?(?:\[\[([^\[\]]*)\]\]|\[result\](.*)|\\boxed\{{([^{{}}]*)\}}"
    rf"|<(?:final_)?(?:{_NOUN}|answer)>([^<]*)</\w+>|^\[({_VERDICT})\]|【(?:{_NOUN})】(.*))",
    re.MULTILINE,
)
"""The marks that prompts ask judges to put around a score."""
SCALE = re.compile(
    rf"(?:(?<![a-z])/|out of) ?({_NUMBER})|scale(?: of| from|:) (?:\w+ ?(?:to|-) ?)?({_NUMBER})"
    rf"|\b[01] ?(?:to|[-–~〜]) ?(\d+)(?= scale|\)|の|で)"
    rf"|({_NUMBER})(?:-point| ?点満点| ?段階| ?点中)"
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
ABOUT_THE_SCORE = re.compile(rf"(?:{_NOUN})(?![a-z]|の?理由|しま)")
LOOSE_NUMBER = re.compile(
    rf"(?<![\w.,:/-])({_NUMBER})\s*(?:[.,;!)]|$)|[:はをに](\d+(?:\.\d+)?)(?![\d.])(?![ァ-ン一-龥つ%])"
)
"""A number that counts nothing, and so may be a score."""
_CONDITION = re.compile(r"\b(?:if|unless|were|had|once|otherwise|assuming)\b|れば|なら|たら|場合")
_DENIAL = re.compile(r"\bnot\b|n't\b|cannot")
_MENTIONS = re.compile(
    rf"(?:\b(?:{_VERB}|grade|deserves?|or|to|an?|maybe|perhaps)\b|\d, |{_NOUN})(?: (?:{_FILLER}))*"
    rf"[\s:=はを]*({_NUMBER})(?![\w%]|[-:,]\d| [a-z]{{4}})|({_NUMBER}) ?(?:{_OUT_OF}|点(?!満点|中))"
)


def as_label(marked: re.Match[str]) -> str:
    """A `MARKED` score as a line of its own, unless its sentence only supposes or denies it."""
    label = f"the score= {marked[marked.lastindex or 0].strip()}"
    before = SENTENCE_END.split(marked.string[: marked.start()])[-1]
    after = SENTENCE_END.split(marked.string[marked.end() :])[0]
    if _CONDITION.search(before + after) or _DENIAL.search(before):
        return f" not {label} "
    return f"\n{label}\n"


def value_of(word: str, pass_fail: bool = False, is_alone: bool = False) -> float | None:
    """A yes or no counts only as the whole reply, since it may answer another question."""
    if word in _VERDICTS:
        return _VERDICTS[word] if pass_fail else None
    if word in _ANSWERS:
        return _ANSWERS[word] if pass_fail and is_alone else None
    return float(_SPELLED.index(word) if word in _SPELLED else word)


def is_graded(statement: re.Match[str]) -> bool:
    """Whether a value with no label is plainly a grade, as `4/5` and `fail` are."""
    return bool(statement["of"] or statement["tail"] or statement["value"] in _VERDICTS)


def is_supposed(sentence: str, lead: str) -> bool:
    """Whether a score is only what the judge would give under some condition."""
    would = "would" in lead or "i'd" in lead
    return bool(_CONDITION.search(sentence) and (would or not sentence.isascii()))


def mentioned_scores(sentence: str, pass_fail: bool) -> set[float]:
    """Every value that a sentence may mean as a score, however loosely."""
    mentions = [match[1] or match[2] for match in _MENTIONS.finditer(sentence)]
    if pass_fail:
        mentions += re.findall(rf"(?:{_VERDICT})(?![a-z])", sentence)
    values = (value_of(word, pass_fail) for word in mentions)
    return {value for value in values if value is not None}
