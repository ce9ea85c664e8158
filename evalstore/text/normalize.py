"""The forms in which texts are compared."""

from unicodedata import normalize


def fold(text: str) -> str:
    """NFKC and case folding: `ＡＩ`, `AI` and `ai` become one word, as do `ｶﾒﾗ` and `カメラ`."""
    # Case folding can decompose a letter, so the result is normalised again.
    return normalize("NFKC", normalize("NFKC", text).casefold())


def copy_key(text: str) -> str:
    """The folded text without its whitespace. Two articles with equal keys are copies."""
    return "".join(fold(text).split())
