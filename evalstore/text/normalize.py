"""The forms in which texts are compared."""

import re
from unicodedata import normalize

# Python's NFKC is quick on normal text and slow on Japanese that holds even one of these
# (ellipses, circled numbers, full-width forms). Replacing them first does not change its result.
_COMMON = re.compile("[\u2025\u2026\u2160-\u24ff\u3000\uff01-\uff65]+")


def nfkc(text: str) -> str:
    return normalize("NFKC", _COMMON.sub(lambda run: normalize("NFKC", run[0]), text))


def fold(text: str) -> str:
    """NFKC and case folding: `ＡＩ`, `AI` and `ai` become one word, as do `ｶﾒﾗ` and `カメラ`."""
    if text.isascii():
        return text.lower()
    # Case folding can decompose a letter, so the result is normalised again.
    return normalize("NFKC", nfkc(text).casefold())


def copy_key(text: str) -> str:
    """The folded text without its whitespace. Two articles with equal keys are copies."""
    return "".join(fold(text).split())
