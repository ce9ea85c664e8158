"""References: summaries that are taken as right. All those of a topic are one set."""

from evalstore.formats.reading.cells import to_prose
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.problems import BadValueError
from evalstore.inputs.kind import InputKind
from evalstore.store import tables


def _to_reference(cell: object) -> str:
    if isinstance(cell, list):
        raise BadValueError(
            "is a list, which may be several references or the sentences of one. "
            "Give each reference its own row, as one string."
        )
    if text := to_prose(cell):
        return text
    raise BadValueError("is empty. Fill it in, or delete the row.")


class References(InputKind):
    name = "references"
    table = tables.references
    form = Form(name, required=(("topic",), ("text",)), unused=("text_digest",))
    cells = (("topic", None), ("text", _to_reference))
    label = 'the set of references for topic "{topic}"'
    key = ("topic",)
    several = "true"
    removable = True
