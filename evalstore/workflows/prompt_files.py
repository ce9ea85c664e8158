"""Reading the file that `--prompt` names."""

from collections.abc import Sequence
from pathlib import Path

from evalstore.errors import UsageError
from evalstore.formats.reading.streams import display_name, explained, open_text
from evalstore.summaries import prompts


def read_prompt(file: Path, fields: Sequence[str], *, needed: Sequence[str]) -> str:
    """It may have any of the `fields`, and must have the `needed` ones."""
    name = display_name(file)
    with explained(name), open_text(file, "utf-8-sig") as text:
        template = text.read()
    prompts.check_fields(template, name, fields)
    for field in needed:
        if field not in prompts.fields(template):
            raise UsageError(f"{name} has no {{{field}}}, so the model would never see one.")
    return template
