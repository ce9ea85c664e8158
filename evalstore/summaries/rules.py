"""Rules: what a team demands of every summary, checked without a model."""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

import regex

from evalstore.errors import UsageError
from evalstore.summaries.topic import Text
from evalstore.text.language import (
    LANGUAGES_OF_SCRIPT,
    SAMPLE_CHARACTERS,
    detect_language,
    language_code,
    main_script,
)
from evalstore.text.normalize import fold

_UNSPACED_SCRIPTS = ("Han", "Thai", "Lao", "Khmer", "Myanmar")
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
_QUOTED_CHARACTERS = 20
"""How much of a summary is quoted on each side of a forbidden phrase."""
_PATTERN_SECONDS = 1.0
_TRIAL_CHARACTERS = 500


class Check(NamedTuple):
    tidy: Callable[[str], str]
    """Gives a typed value as it is stored. It raises `ValueError` with the rest of a sentence."""
    fault: Callable[[Text, str], str | None]
    """Gives what is wrong with a summary, or None if it passes."""


def faults(summary: Text, checks: Sequence[tuple[str, str]]) -> list[str]:
    """A sentence for each check, given by its name and value, that the summary fails."""
    if not summary.text:
        return ["It is empty."]
    found = (CHECKS[name].fault(summary, value) for name, value in checks)
    return [fault for fault in found if fault]


# Sizes


def _whole_number(value: str) -> str:
    digits = fold(value)
    if not digits.isdecimal():
        raise ValueError("must be a whole number, written with digits alone.")
    return str(int(digits))


def _words(summary: Text) -> int:
    """As a word processor counts them, where a script has spaces. It may not be the topic's."""
    script = main_script(summary.text)
    if script in _UNSPACED_SCRIPTS:
        languages = LANGUAGES_OF_SCRIPT[script]
        language = summary.language if summary.language in languages else languages[-1]
        return len(Text(summary.text, language).words)
    return sum(any(map(str.isalnum, piece)) for piece in summary.text.split())


def _characters(summary: Text) -> int:
    return len(summary.text)


def _sentences(summary: Text) -> int:
    return len(summary.sentences)


def _at_most(count: Callable[[Text], int], unit: str) -> Check:
    def fault(summary: Text, limit: str) -> str | None:
        size = count(summary)
        return f"{unit}: {size:,}, and the most is {limit}." if size > int(limit) else None

    return Check(_whole_number, fault)


def _at_least(count: Callable[[Text], int], unit: str) -> Check:
    def fault(summary: Text, limit: str) -> str | None:
        size = count(summary)
        return f"{unit}: {size:,}, and the least is {limit}." if size < int(limit) else None

    return Check(_whole_number, fault)


# Phrases


def _phrase(value: str) -> str:
    if not value:
        raise ValueError("is empty. Give the text to look for.")
    return value


def _comparable(text: str) -> str:
    return " ".join(fold(text).translate(_STRAIGHT_QUOTES).split())


def _is_missing(summary: Text, phrase: str) -> str | None:
    return None if _comparable(phrase) in _comparable(summary.text) else f'It lacks "{phrase}".'


def _is_present(summary: Text, phrase: str) -> str | None:
    before, found, after = _comparable(summary.text).partition(_comparable(phrase))
    if not found:
        return None
    place = before[-_QUOTED_CHARACTERS:] + found + after[:_QUOTED_CHARACTERS]
    return f'It has "{phrase}", in "{place}".'


# Patterns


def _pattern(value: str) -> str:
    """A pattern that backtracks without end does so on a long run of what it matches."""
    _phrase(value)
    try:
        pattern = regex.compile(value)
    except (regex.error, ValueError) as error:
        raise ValueError(f"is no regular expression: {error}.") from None
    try:
        for unit in sorted({*value, "a", "1", " ", "a "}):
            pattern.search(unit * _TRIAL_CHARACTERS + "\0", timeout=_PATTERN_SECONDS)
    except TimeoutError:
        raise ValueError(
            "is too slow a pattern. Avoid repeats that can match the same text, as in (a|aa)+."
        ) from None
    return value


def _does_not_match(summary: Text, pattern: str) -> str | None:
    """It raises `TimeoutError` if the pattern is too slow on this text."""
    if regex.search(pattern, summary.text, timeout=_PATTERN_SECONDS):
        return None
    return f"Nothing in it matches {pattern}"


# Language and format


def _language(value: str) -> str:
    try:
        code = language_code(value)
    except UsageError:
        raise ValueError("is no language. Give its ISO 639-1 code, such as ja or en.") from None
    if not any(code in codes for codes in LANGUAGES_OF_SCRIPT.values()):
        raise ValueError("is a language that evalstore cannot tell from others.")
    return code


def _is_in_another_language(summary: Text, code: str) -> str | None:
    script, language = detect_language(summary.text[:SAMPLE_CHARACTERS])
    if language:
        return None if language == code else f"Its language is {language}, not {code}."
    return None if code in LANGUAGES_OF_SCRIPT[script] else f"It is in {script} script, not {code}."


def _keys(value: str) -> str:
    return ",".join(key.strip() for key in value.split(",") if key.strip())


def _is_not_json(summary: Text, keys: str) -> str | None:
    try:
        parsed: Any = json.loads(summary.text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        return f"It is not JSON: {error}."
    present = parsed if isinstance(parsed, dict) else {}
    lacking = [key for key in keys.split(",") if key and key not in present]
    return f"Its JSON lacks {', '.join(lacking)}." if lacking else None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"it holds {name}")


CHECKS = {
    "max_words": _at_most(_words, "Words"),
    "min_words": _at_least(_words, "Words"),
    "max_chars": _at_most(_characters, "Characters"),
    "min_chars": _at_least(_characters, "Characters"),
    "max_sentences": _at_most(_sentences, "Sentences"),
    "contains": Check(_phrase, _is_missing),
    "lacks": Check(_phrase, _is_present),
    "matches": Check(_pattern, _does_not_match),
    "language": Check(_language, _is_in_another_language),
    "json": Check(_keys, _is_not_json),
}
