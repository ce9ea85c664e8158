"""`report`: one HTML file that holds its data, its styles and its charts."""

import base64
import hashlib
import re
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import jinja2

import evalstore
from evalstore.errors import UsageError
from evalstore.formats.writing.files import replacing
from evalstore.formats.writing.rendering import amount
from evalstore.jobs.progress import Progress
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import Workers
from evalstore.notes import as_sentences
from evalstore.store import catalog, tables
from evalstore.store.database import Database
from evalstore.web.report import charts, glossary
from evalstore.web.report.chapter import Chapter
from evalstore.web.report.comparisons import OPEN_CASES
from evalstore.wording import Words, number

LARGEST = 10_000_000
# Samples are full-sized for this many datasets, and shrink in proportion for more.
_ROOMY_DATASETS = 3
_FOLDER = Path(__file__).parent
# One of these in a title would turn the digits of the number after it around.
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")


def write_report(
    database: Database,
    progress: Progress,
    dataset: str | None,
    output: Path,
    jobs: int | None,
    audit: bool,
    language: str,
) -> None:
    say = Words(language)
    if output.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"A report's name ends in .html, which {output} does not.")
    if not output.parent.is_dir():
        raise UsageError(f"{output} cannot be written: its folder does not exist.")
    with database.reading() as session:
        names = catalog.datasets(session, dataset)
        if not any(session.on(name).first(tables.results) for name in names):
            raise UsageError("There are no results to report yet. Run evalstore score.")
    with closing(Workers(jobs, None)) as workers:
        runner, share = Runner(database, progress, workers), min(1, _ROOMY_DATASETS / len(names))
        chapters = [Chapter(runner, name, say, share, audit=audit) for name in names]
    if len(page := _render(chapters, say).encode()) >= LARGEST:
        raise UsageError("These datasets do not fit in a report of 10 MB. Name one: --dataset.")
    with replacing(output) as file:
        file.write(page)


def _render(chapters: list[Chapter], say: Words) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # Each template is compiled to be used once.
    )
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    templates.filters["number"] = number
    templates.filters["amount"] = amount
    templates.filters["sentences"] = partial(as_sentences, language=say.language)
    shared: dict[str, Any] = {"say": say, "charts": charts, "glossary": glossary}
    shared["OPEN_CASES"] = OPEN_CASES
    templates.globals |= shared
    script, style = (
        (_FOLDER / "static" / f"report.{kind}").read_text("utf-8") for kind in ("js", "css")
    )
    page = templates.get_template("report.html").render(
        chapters=chapters,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=style,
        version=evalstore.__version__,
        today=f"{datetime.now(UTC):%F}",
    )
    return _DIRECTION_MARKS.sub("", page)
