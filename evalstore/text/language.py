"""The language of a text, as an ISO 639-1 code."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import regex

from evalstore.errors import UsageError
from evalstore.text.normalize import fold
from evalstore.text.stop_words import stop_words

SAMPLE_CHARACTERS = 600

# Each script's languages that are told apart, the commonest first. Of two scripts with as many
# letters in a text, the earlier one is taken.
_LANGUAGES = {
    "Latin": "en ca cs da de es et eu fi fr ga hr hu id it lt lv ms nl no pl pt ro sk sl sv sw "
    "tl tr vi",
    "Cyrillic": "ru bg uk",
    "Arabic": "ar fa ur",
    "Devanagari": "hi mr",
    "Hangul": "ko",
    "Thai": "th",
    "Lao": "lo",
    "Khmer": "km",
    "Myanmar": "my",
    "Greek": "el",
    "Armenian": "hy",
    "Georgian": "ka",
    "Hebrew": "he",
    "Ethiopic": "am",
    "Bengali": "bn",
    "Gujarati": "gu",
    "Gurmukhi": "pa",
    "Kannada": "kn",
    "Malayalam": "ml",
    "Sinhala": "si",
    "Tamil": "ta",
    "Telugu": "te",
    "Han": "zh ja",
}
LANGUAGES_OF_SCRIPT = {script: codes.split() for script, codes in _LANGUAGES.items()}
_WORD = re.compile(r"[^\s\d.,:;!?\"'’()«»„“”]+")
_SURE = 0.8
_HAN_WITHOUT_KANA = 20
_SCRIPTS = [*_LANGUAGES, "Kana"]
# Unicode has no letter past its fourth plane.
_CODE_POINTS = 0x40000

# Everyday names that ISO 639 spells otherwise, and codes whose resources are filed under another.
_ALIASES = {
    "greek": "el",
    "farsi": "fa",
    "mandarin": "zh",
    "日本語": "ja",
    "英語": "en",
    "fil": "tl",
    "yue": "zh",
    "nb": "no",
    "nn": "no",
}


class Detected(NamedTuple):
    script: str
    language: str | None
    """None where the text is too short to choose among the languages of its script."""


def detect_language(text: str) -> Detected:
    """By the script that most of the text is in. Where several languages share that, the text must
    both look like one to py3langid and hold its stop words, since names alone mislead."""
    script, kana, letters = _main_script(text)
    if script == "Han":
        # Even Japanese headlines are over a tenth kana; Chinese that quotes a Japanese name is not.
        is_chinese = letters >= _HAN_WITHOUT_KANA
        return Detected(script, "ja" if 11 * kana > letters else "zh" if is_chinese else None)
    if len(codes := LANGUAGES_OF_SCRIPT[script]) == 1:
        return Detected(script, codes[0])
    sample = fold(text)
    words, spoken_in = _WORD.findall(sample), _stop_word_languages(script)
    if not (known := spoken_in.keys() & words):
        return Detected(script, None)
    votes = Counter(chain.from_iterable(map(spoken_in.__getitem__, known)))
    fewest = max(1 + sample.isascii(), min(len(words) / 12, 5))
    possible = [code for code, count in votes.items() if count >= fewest]
    # py3langid takes a second to load, and is slow, so it is not asked where it need not be.
    if possible == ["en"] and sample.isascii():
        return Detected(script, "en")
    code, confidence = _identifier(script).classify(sample) if possible else (None, 0)
    return Detected(script, code if code in possible and confidence >= _SURE else None)


def main_script(text: str) -> str:
    return _main_script(text)[0]


def _main_script(text: str) -> tuple[str, int, int]:
    """The script, the number of kana, and the number of its letters. Kana count as Han."""
    if text.isascii():
        return "Latin", 0, 0
    code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    # Later code points are taken for the table's last, which is in no script either.
    numbers = _script_numbers().take(code_points, mode="clip")
    *counts, _in_no_script = np.bincount(numbers, minlength=len(_SCRIPTS) + 1).tolist()
    letters = dict(zip(_SCRIPTS, counts, strict=True))
    # Latin names and addresses turn up in every language, and take many letters to say little.
    letters["Latin"] //= 3
    kana = letters.pop("Kana")
    letters["Han"] += kana
    script = max(letters, key=letters.__getitem__)
    return script, kana, letters[script]


@cache
def _script_numbers() -> np.ndarray:
    """Each code point's place in `_SCRIPTS`. One that is in none has the place after the last.

    A styled or circled letter counts as the plain one.
    """
    every_character = "".join([normalize("NFKC", chr(n))[0] for n in range(_CODE_POINTS)])
    numbers = np.full(_CODE_POINTS, len(_SCRIPTS), np.uint8)
    for number, script in enumerate(_SCRIPTS):
        letters = r"\p{Hiragana}\p{Katakana}" if script == "Kana" else rf"\p{{{script}}}"
        for run in regex.finditer(f"[{letters}]+", every_character):
            numbers[run.start() : run.end()] = number
    return numbers


@cache
def _stop_word_languages(script: str) -> dict[str, list[str]]:
    """The languages of each stop word. An English one speaks for English alone."""
    found = defaultdict[str, list[str]](list)
    for code in LANGUAGES_OF_SCRIPT[script]:
        for word in stop_words(code):
            if len(word) > word.isascii() and found[word] != ["en"]:
                found[word].append(code)
    return {word: codes for word, codes in found.items() if codes}


@cache
def _identifier(script: str) -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(LANGUAGES_OF_SCRIPT[script])
    return identifier


@lru_cache(256)
def language_code(name: str) -> str:
    """The ISO 639-1 code for a code, a locale or an English name: `JA`, `ja-JP`, `Japanese`."""
    from iso639 import Lang, is_language

    typed = fold(name).strip()
    primary = re.split("[-_]", typed)[0]
    for candidate in (_ALIASES.get(primary, primary), typed.title()):
        if is_language(candidate) and (code := Lang(candidate).pt1):
            return str(code)
    raise UsageError(
        f'"{name}" is not a known language. Give its ISO 639-1 code, such as ja, en, zh or de.'
    )


def likeliest(text: str, languages: Sequence[str]) -> str:
    """Which of a dataset's languages, its usual one first, a short text such as a query is in."""
    if len(languages) == 1:
        return languages[0]
    script, language = detect_language(text)
    fitting = ["ja", "zh"] if script == "Han" else LANGUAGES_OF_SCRIPT[script]
    known = [
        code for code in (language, *(c for c in languages if c in fitting)) if code in languages
    ]
    return str(known[0]) if known else languages[0]
