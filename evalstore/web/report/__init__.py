"""`report`: one HTML file that holds its data, its styles and its chart library."""

import base64
import hashlib
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

import evalstore
from evalstore.errors import UsageError
from evalstore.formats.writing.files import replacing
from evalstore.jobs.progress import Progress
from evalstore.jobs.runner import Runner, running
from evalstore.jobs.workers import Workers
from evalstore.store import catalog
from evalstore.store.database import Database
from evalstore.web.report import articles, effects, queries, rankings, summaries
from evalstore.web.report.queries import Queried
from evalstore.workflows.audit import audit as audited

LARGEST = 10_000_000
# Samples are full-sized for this many datasets, and shrink in proportion for more.
_ROOMY_DATASETS = 3
_STATIC = Path(__file__).parent / "static"


@dataclass(frozen=True)
class Chapter:
    """All that is shown of one dataset."""

    name: str
    note: str | None
    has: catalog.Contents
    languages: list[str]
    headlines: list[rankings.Ranking]
    other_metrics: list[rankings.Ranking]
    metric_agreement: Queried
    raters: Queried
    effects: list[dict[str, Any]]
    articles: articles.Views | None
    criteria: list[summaries.Criterion]
    findings: list[dict[str, Any]] | None


def write_report(
    database: Database,
    progress: Progress,
    dataset: str | None,
    output: Path,
    jobs: int | None,
    audit: bool,
) -> None:
    if output.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"A report's name ends in .html, which {output} does not.")
    if not output.parent.is_dir():
        raise UsageError(f"{output} cannot be written: its folder does not exist.")
    with database.reading() as session:
        names = catalog.datasets(session, dataset)
        any_results = any(queries.headlines(session.on(name)) for name in names)
    if not any_results:
        raise UsageError("There are no results to report yet. Run evalstore score.")
    with closing(Workers(jobs, None)) as workers:
        runner, share = Runner(database, progress, workers), min(1, _ROOMY_DATASETS / len(names))
        page = _render([_chapter(runner, name, share, jobs, audit) for name in names]).encode()
    if len(page) >= LARGEST:
        raise UsageError("These datasets do not fit in a report of 10 MB. Name one: --dataset.")
    with replacing(output) as file:
        file.write(page)


def _chapter(runner: Runner, dataset: str, share: float, jobs: int | None, audit: bool) -> Chapter:
    with runner.reading(dataset) as session:
        has, (headlines, others) = catalog.contents(session), rankings.read(session)
        metrics, raters = (queries.query(session, n) for n in ("metric_agreement", "raters"))
        first = next((ranking for ranking in headlines if ranking.key.board == "vectors"), None)
        changes = effects.read(session, first.key.metric) if first else []
        criteria = summaries.read(session, headlines, share)
        note, languages = catalog.settings(session)["note"], catalog.languages(session)
    if any(ranking.outdated for ranking in headlines):
        runner.progress.notify(
            f"{dataset}: some results are outdated. evalstore score renews them."
        )
    findings = None
    if audit and (first or has.categories):
        with running(runner.database, runner.progress, jobs) as turn:
            findings = audited(turn, dataset).to_pylist()
    views = articles.read(runner, dataset, first, share) if first else None
    return Chapter(
        dataset,
        note,
        has,
        languages,
        headlines,
        others,
        metrics,
        raters,
        changes,
        views,
        criteria,
        findings,
    )


def _render(chapters: list[Chapter]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    templates.filters["number"] = rankings.number
    script = _script()
    return templates.get_template("report.html").render(
        chapters=chapters,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=(_STATIC / "report.css").read_text(encoding="utf-8"),
        version=evalstore.__version__,
        today=f"{datetime.now(UTC):%F}",
    )


@cache
def _script() -> str:
    """Vega-Lite and our charts. vl-convert holds the library, so nothing is downloaded."""
    import vl_convert

    return vl_convert.javascript_bundle((_STATIC / "charts.js").read_text(encoding="utf-8"))
