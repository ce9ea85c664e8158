"""Markup that is no part of what a text says: HTML, a model's reasoning, and sentence markers."""

import html
import re

_THOUGHT = r"[\w:]{0,20}(?:think|thought|reason|analysis|scratchpad)\w{0,5}"
_OPENS = (
    rf"<{_THOUGHT}>|\[think\]|◁think▷|<\|(?:begin|start)_?{_THOUGHT}\|>"
    r"|<\|channel\|>analysis|<\|channel>thought"
)
_CLOSES = (
    rf"</{_THOUGHT}>|\[/think\]|◁/think▷|<\|end_?{_THOUGHT}\|>"
    r"|<\|channel\|>final|<channel\|>|assistantfinal"
)
# A chat template may have opened the block, and a limit on tokens may have left it unclosed.
_REASONING = re.compile(
    rf"(?:{_OPENS}).*?(?:{_CLOSES}|\Z)|\A(?:(?!{_OPENS}).)*?(?:{_CLOSES})",
    re.IGNORECASE | re.DOTALL,
)
_MARKER = re.compile(
    r"</?[ts]>|<(?:[nq]|pad|[be]os|\w+_of_turn)>|<[|｜][\w▁]+[|｜]>|\[SEP\]|\[CLS\]"
)
# Names in angle brackets, such as ticker symbols, are never closed.
_TAG = re.compile(r"</[A-Za-z][\w:-]*>|<(?:br|hr|p|li)\s*/?>|<(?:a|img|p|div|span)\s+[\w-]+=|<!--")
_ESCAPED_TAG = re.compile(r"&lt;/[A-Za-z]\w*&gt;")
# Escaped angle brackets and control codes alone do not make a text HTML, and hide no word.
_ENTITY = re.compile(r"&(?![lg]t;)(?:[A-Za-z]{2,8}|#(?:3[2-9]|[4-9]\d|\d{3,6})|#x[\dA-Fa-f]{2,5});")
_UNCLOSED = {"br", "hr", "p", "li", "img", "a", "div", "span", "td", "tr", "meta", "link", "wbr"}
_WITHIN_WORDS = re.compile(
    r"<r[tp]>[^<]*</r[tp]>|</?(?:a|b|i|u|em|strong|span|sup|sub|font|mark|ruby|rb|wbr)\b[^<>]*>",
    re.IGNORECASE,
)
_PATTERNS = (
    ("reasoning blocks", re.compile(f"{_OPENS}|{_CLOSES}", re.IGNORECASE)),
    ("sentence markers", _MARKER),
    ("HTML", _TAG),
    ("HTML", _ESCAPED_TAG),
)


def find_markup(text: str) -> str | None:
    """What kind of markup the text holds, if any."""
    if not ("<" in text or "[" in text or "&" in text or "◁" in text):
        return None
    for name, pattern in _PATTERNS:
        if pattern.search(text):
            return name
    return "HTML" if any(html.unescape(name) != name for name in _ENTITY.findall(text)) else None


def strip_reasoning(text: str) -> str:
    """A model's answer, without its reasoning and the markers of its chat template."""
    return _MARKER.sub("\n", _REASONING.sub("\n", text)).strip()


def strip_markup(text: str) -> str:
    """A text that holds none comes back as it is. A sentence marker becomes a line end."""
    if not find_markup(text):
        return text
    text = _REASONING.sub(" ", text)
    if _MARKER.search(text):
        text = "\n".join(filter(None, map(str.strip, _MARKER.split(text))))
    if _ESCAPED_TAG.search(text) and not _TAG.search(text):
        text = text.replace("&lt;", "<").replace("&gt;", ">")
    if not _TAG.search(text):
        return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text).strip()
    return _visible(text)


def _visible(text: str) -> str:
    import html_text

    tags = _UNCLOSED | {name.lower() for name in re.findall(r"</([\w:-]+)>", text)}

    def unless_tag(found: re.Match[str]) -> str:
        return "<" if (found[1] or "").lower() in tags else "&lt;"

    # A parser would take `x<y` or `<AAPL>` for a tag, and drop it with what follows.
    text = re.sub(r"<(?![/!])(?=([\w:-]+)[^<>]*>)?", unless_tag, text)
    # html-text puts a space at every tag, which would cut a word in two.
    text = _WITHIN_WORDS.sub("", text)
    # Without a tag that makes paragraphs, line ends are the text's own.
    if not re.search(r"<(?:p|br|div|li|h\d|tr)\b", text, re.IGNORECASE):
        text = text.replace("\n", "<br>")
    return str(html_text.extract_text(f"<div>{text}</div>"))
