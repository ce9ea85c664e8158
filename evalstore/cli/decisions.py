"""A gate's decision, and the items behind it, for a terminal, a pull request or a CI page.

A user's text never starts a line, where CI would read a command in it, and is never markup.
"""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from evalstore.formats.writing.rendering import as_markdown, printable, render, to_json

if TYPE_CHECKING:
    import pyarrow as pa

    from evalstore.verdicts.decision import Decision

Row = dict[str, Any]
_LONGEST_TEXT = 600
_SHOWN_CHECKS = ("check", "verdict", "candidate", "baseline", "low", "high", "n", "note")
_NOT_IN_XML = re.compile("[\ufffe\uffff]")


def as_text(decision: "Decision[pa.Table]") -> str:
    """The first line is the message."""
    return "\n".join([decision.message, *_examples(decision)])


def item_lines(row: Row, names: Sequence[str]) -> Iterator[str]:
    """A row of `compare --items`: its values, then what there is to read."""
    sides = list(zip("ab", names, strict=False))
    values = " against ".join(_value(row[side]) for side, _ in sides)
    yield f"Item {_one_line(row['item'])}: {values}"
    labelled = [("about", row["about"])]
    is_one_text = row["a_text"] == row["b_text"] and len(sides) > 1
    if is_one_text:
        labelled.append(("text", row["a_text"]))
    for side, name in sides:
        if not is_one_text:
            labelled.append((f"from {name}", row[f"{side}_text"]))
        labelled.append((f"reason for {name}", row[f"{side}_explanation"]))
    for label, text in labelled:
        if text and row["metric"].startswith("search_") and label != "about":
            yield f"  {_one_line(label)}:"
            yield from (f"    {_one_line(result)}" for result in text.split("\n"))
        elif text is not None:
            yield f"  {_one_line(label)}: {_one_line(text) or '(empty)'}"


def _as_json(decision: "Decision[pa.Table]") -> str:
    names = ("verdict", "exit_code", "message", "candidate", "baseline", "margin")
    record = {name: getattr(decision, name) for name in names}
    return to_json(
        record | {"checks": decision.checks.to_pylist(), "items": decision.items.to_pylist()}
    )


def _as_markdown(decision: "Decision[pa.Table]") -> str:
    verdict, _, claim = decision.message.partition(": ")
    parts = [f"**{verdict}**: {as_markdown(claim)}"]
    if len(decision.checks):
        parts.append(render(decision.checks.select(_SHOWN_CHECKS), "markdown"))
    if examples := "\n".join(_examples(decision)).strip():
        longest = max(map(len, re.findall("`+", examples)), default=0)
        fence = "`" * max(3, longest + 1)
        parts.append(f"{fence}text\n{examples}\n{fence}")
    return "\n\n".join(parts)


def _as_junit(decision: "Decision[pa.Table]") -> str:
    """A case for each check. One that forbids a pass is a failure, of the type of its verdict."""
    name = " against ".join(decision.names)
    rows = decision.checks.to_pylist()
    if not decision and not any(row["in_the_way"] for row in rows):
        lack = {"check": "direct evidence", "facts": decision.message}
        rows.append(lack | {"verdict": decision.verdict, "in_the_way": True})
    failures = [row for row in rows if row["in_the_way"]]
    skipped = [row for row in rows if row["verdict"] != "pass" and not row["in_the_way"]]
    counts = {"tests": len(rows), "failures": len(failures), "errors": 0, "skipped": len(skipped)}
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        suites, "testsuite", {k: str(v) for k, v in counts.items()}, name=name
    )
    for row in rows:
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=row["check"])
        if row["in_the_way"]:
            failure = ElementTree.SubElement(
                case, "failure", type=str(row["verdict"]), message=row["facts"]
            )
            failure.text = as_text(decision) if row is failures[0] else row["facts"]
        elif row["verdict"] != "pass":
            ElementTree.SubElement(case, "skipped", message=row["facts"])
    ElementTree.SubElement(suite, "system-out").text = decision.message
    ElementTree.indent(suites)
    document = _NOT_IN_XML.sub("\ufffd", printable(ElementTree.tostring(suites, "unicode")))
    # As ASCII, it reads the same whatever encoding a shell gives the file.
    return document.encode("ascii", "xmlcharrefreplace").decode()


DOCUMENTS = {"json": _as_json, "markdown": _as_markdown, "junit": _as_junit}


def _examples(decision: "Decision[pa.Table]") -> Iterator[str]:
    rows = decision.items.to_pylist()
    if rows:
        ranking = ":".join(filter(None, (rows[0]["metric"], rows[0]["within"])))
        yield ""
        yield _one_line(f"Where {decision.candidate} lost most on {ranking}:")
    for row in rows:
        yield from item_lines(row, decision.names)


def _value(value: float | None) -> str:
    return "no value" if value is None else f"{value:.4g}"


def _one_line(text: str) -> str:
    line = " ".join(text[: 2 * _LONGEST_TEXT].split())
    is_cut = len(line) > _LONGEST_TEXT or len(text) > 2 * _LONGEST_TEXT
    return printable(f"{line[:_LONGEST_TEXT]}…" if is_cut else line)
