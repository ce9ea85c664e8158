"""Markup that is no part of what a text says: HTML, a model's reasoning, and sentence markers."""

import html
import re

_REASONING_TAG = r"(?:think|thinking|thought|reasoning|scratchpad)"
# A chat template may have opened the block, and a limit on tokens may have left it unclosed.
_REASONING = re.compile(
    rf"<{_REASONING_TAG}>.*?(?:</{_REASONING_TAG}>|\Z)|\A(?:(?!<{_REASONING_TAG}>).)*?</{_REASONING_TAG}>",
    re.IGNORECASE | re.DOTALL,
)
_MARKER = re.compile(r"</?[ts]>|<[nq]>|<pad>|<\|\w+\|>|\[SEP\]|\[CLS\]")
# Names in angle brackets, such as ticker symbols, are never closed.
_TAG = re.compile(r"</[A-Za-z][\w:-]*>|<(?:br|hr|p|li)\s*/?>|<(?:a|img|p|div|span)\s+[\w-]+=|<!--")
# Escaped angle brackets and control codes alone do not make a text HTML, and hide no word.
_ENTITY = re.compile(r"&(?![lg]t;)(?:[A-Za-z]{2,8}|#(?:3[2-9]|[4-9]\d|\d{3,6})|#x[\dA-Fa-f]{2,5});")
_PATTERNS = {"reasoning blocks": _REASONING, "sentence markers": _MARKER, "HTML": _TAG}


def find_markup(text: str) -> str | None:
    """What kind of markup the text holds, if any."""
    if "<" in text or "[" in text:
        for name, pattern in _PATTERNS.items():
            if pattern.search(text):
                return name
    entities = _ENTITY.findall(text) if "&" in text else ()
    return "HTML" if any(html.unescape(entity) != entity for entity in entities) else None


def strip_markup(text: str) -> str:
    """A text that holds none comes back as it is. A sentence marker becomes a line end."""
    if not ("<" in text or "[" in text or "&" in text):
        return text
    text = _REASONING.sub(" ", text)
    if _MARKER.search(text):
        text = "\n".join(filter(None, map(str.strip, _MARKER.split(text))))
    if not _TAG.search(text):
        return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text).strip()
    import html_text

    # Without a tag that makes paragraphs, line ends are the text's own.
    if not re.search(r"<(?:p|br|div|li|h\d|tr)\b", text, re.IGNORECASE):
        text = text.replace("\n", "<br>")
    return str(html_text.extract_text(text))
