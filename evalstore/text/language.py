"""A dataset's language, as an ISO 639-1 code."""

import re
from collections.abc import Iterable
from itertools import islice

from evalstore.errors import UsageError
from evalstore.text.normalize import fold

_SAMPLE_TEXTS = 1000
_SAMPLE_CHARACTERS = 300

_LANGUAGE_OF_SCRIPT = {
    "Latin": "en",
    "Han": "zh",
    "Hangul": "ko",
    "Thai": "th",
    "Lao": "lo",
    "Khmer": "km",
    "Myanmar": "my",
    "Cyrillic": "ru",
    "Greek": "el",
    "Armenian": "hy",
    "Georgian": "ka",
    "Arabic": "ar",
    "Hebrew": "he",
    "Ethiopic": "am",
    "Devanagari": "hi",
    "Bengali": "bn",
    "Gujarati": "gu",
    "Gurmukhi": "pa",
    "Kannada": "kn",
    "Malayalam": "ml",
    "Sinhala": "si",
    "Tamil": "ta",
    "Telugu": "te",
}

# Everyday names that ISO 639 spells otherwise, and codes whose resources are filed under another.
_ALIASES = {"greek": "el", "farsi": "fa", "mandarin": "zh", "日本語": "ja", "nb": "no", "nn": "no"}


def detect_language(texts: Iterable[str]) -> str:
    """The commonest language of the script that most of a sample is written in.

    The sample is the start of each of the first 1,000 texts. Latin gives "en".
    """
    import regex

    sample = fold(" ".join(text[:_SAMPLE_CHARACTERS] for text in islice(texts, _SAMPLE_TEXTS)))

    def count(script: str) -> int:
        return sum(map(len, regex.findall(rf"\p{{{script}}}+", sample)))

    letters = {language: count(script) for script, language in _LANGUAGE_OF_SCRIPT.items()}
    # Latin names and addresses turn up in every language, and take many letters to say little.
    letters["en"] //= 3
    kana = count("Hiragana") + count("Katakana")
    # Even Japanese headlines are over a tenth kana; Chinese that quotes a Japanese name is not.
    if 10 * kana > letters["zh"]:
        letters["ja"] = kana + letters.pop("zh")
    return max(letters, key=letters.__getitem__)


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
