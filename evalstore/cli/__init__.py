"""The command line: parse, call the API, print."""

import atexit
import gc
import io
import os
import sys

import typer

from evalstore import __version__
from evalstore.cli import (
    computing,
    examples,
    gating,
    inputs,
    judging,
    maintenance,
    results,
    signals,
    writing,
)
from evalstore.cli.help import GroupedCommand
from evalstore.errors import EvalstoreError, UsageError
from evalstore.formats.writing.rendering import printable

app = typer.Typer(
    help="Leaderboards with error bars for article vectors, summary scorers and summarisers. "
    "Start with `evalstore demo`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for command in (
    examples.demo,
    inputs.ingest,
    computing.score,
    results.leaderboard,
    results.sql,
    computing.embed,
    writing.summarize,
    writing.grade,
    results.compare,
    gating.gate,
    results.neighbors,
    computing.audit,
    judging.judge,
    results.report,
    maintenance.status,
    maintenance.export,
    maintenance.remove,
    maintenance.check,
):
    app.command(cls=GroupedCommand)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"evalstore {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_print_version, help="Print it."),
) -> None:
    pass


def main() -> None:
    """Exit with 0 when done, 1 on failure and 2 on wrong usage. A known cause has no traceback."""
    signals.listen()
    # Imports make many objects and no garbage. Searching them, as they load and again at exit,
    # would take a quarter of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Arrow's allocator would reserve 1 GB of addresses at once, which breaks under `ulimit -v`.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "64MiB")
    # Apple's BLAS ignores threadpoolctl, and reads this only as it loads.
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
    # Redirected on Windows, these would be in a code page that lacks many characters.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    try:
        app(prog_name="evalstore")
    except (EvalstoreError, OSError, MemoryError, UnicodeError) as error:
        print(f"Error: {printable(str(error) or 'there is not enough memory.')}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except SystemExit as exit_:
        if exit_.code == 130:
            signals.exit_as_interrupted()
        raise
    except Exception:
        # A library may turn Ctrl-C into an error of its own.
        if signals.was_interrupted():
            signals.exit_as_interrupted()
        raise
