"""The commands that run jobs."""

import json
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evalstore.cli.boards import print_board, print_board_as
from evalstore.cli.options import (
    BaseUrl,
    By,
    Concurrency,
    Device,
    DryRun,
    Format,
    Names,
    Output,
    Remote,
    Timeout,
    option,
    pairs,
    split,
    with_store,
)
from evalstore.cli.printing import (
    exit_on_failure,
    print_changes,
    print_choices,
    print_rows,
    say,
    tell,
)

if TYPE_CHECKING:
    from evalstore.api import ArrowStore
    from evalstore.verdicts.changes import Change
    from evalstore.verdicts.choices import Choice

_SHOWN = 10


@with_store("jobs", "scheduler")
def score(
    store: "ArrowStore",
    metric: Annotated[Names, option("Only these vector metrics.", metavar="LIST")] = None,
    scorer: Annotated[Names, option("Only these scorers, and length.", metavar="LIST")] = None,
    level: Annotated[
        Names, option("Only summary, system, global or within.", metavar="LIST")
    ] = None,
    measure: Annotated[Names, option("Add a measure: ndcg_jk.", metavar="LIST")] = None,
    by: By = None,
    assist: Annotated[
        Names, option("Sharpen few ratings with a scorer.", metavar="CRITERION=SCORER")
    ] = None,
    margin: Annotated[
        Names, option("The drops that you accept, for verdicts and gates.", metavar="RANKING=M")
    ] = None,
    system: Annotated[
        Names, option("Score these earlier versions too.", metavar="NAME@VERSION,…")
    ] = None,
    split_at: Annotated[
        str | None, option("Evaluate from this date on, or the latest days: 30d.", metavar="DATE")
    ] = None,
    seed: Annotated[int | None, option("The seed of all resampling; at first 0.")] = None,
    resamples: Annotated[int | None, option("Bootstrap draws; at first 1000. 0 for none.")] = None,
    exact: Annotated[bool | None, option("Never sample, even past 50,000 articles.")] = None,
    global_intervals: Annotated[bool | None, option("Intervals at the global level too.")] = None,
    click_window: Annotated[
        float | None,
        option("How long a clicked article is a candidate; at first 1.", metavar="DAYS"),
    ] = None,
    device: Device = None,
    remote: Remote = False,
    base_url: BaseUrl = None,
    concurrency: Concurrency = None,
    timeout: Timeout = None,
    dry_run: DryRun = False,
    format: Output = Format.table,
) -> None:
    """Bring the leaderboards up to date.

    Only what is missing or outdated is computed. A dataset keeps its --by, --assist, --margin,
    --split-at, --seed, --resamples, --exact, --global-intervals and --click-window, so that later
    entrants are measured alike.
    """
    rows = store.score(
        metric=split(metric),
        scorer=split(scorer),
        level=split(level),
        measure=split(measure),
        by=split(by),
        assist=split(assist),
        margin=split(margin),
        system=split(system),
        split_at=split_at,
        seed=seed,
        resamples=resamples,
        exact=exact,
        global_intervals=global_intervals,
        click_window=click_window,
        device=device,
        remote=remote,
        dry_run=dry_run,
        base_url=base_url,
        concurrency=concurrency,
        timeout=timeout,
    )
    if dry_run:
        print_rows(rows, format) if rows.num_rows else tell("Nothing would be sent.")
        return
    if metric and not (scorer or level or measure):
        rows = store.leaderboard("vectors", metric=split(metric))
    elif level and not metric:
        rows = store.leaderboard("scorers", level=split(level), measure="spearman")
    changes = store.changes()
    if format == "table":
        print_board(store, rows.to_pylist(), None if scorer else _SHOWN)
        print_choices([c for c in store.choices() if not _is_about_a_lone_version(c, changes)])
    else:
        print_board_as(rows, format)
    print_changes(changes, say if format == "table" else tell)
    exit_on_failure(store)


def _is_about_a_lone_version(choice: "Choice", changes: "list[Change]") -> bool:
    """Whether it says only that a system has no rival, where a drop gives the answer."""
    worse = [c.system for c in changes if c.drops and c.dataset == choice.dataset]
    return choice.board == "systems" and choice.lone_entrant in worse


@with_store("jobs", "scheduler")
def embed(
    store: "ArrowStore",
    method: Annotated[
        str,
        typer.Argument(
            help="word2vec, fasttext, tfidf, pretrained, sentence-transformers, openai, shrink, "
            "fuse or a plugin."
        ),
    ],
    text: Annotated[str | None, option("title, body or full (the default).")] = None,
    pos: Annotated[str | None, option("raw (the default), content or noun.")] = None,
    dim: Annotated[str | None, option("Dimensions; by default 300.")] = None,
    seed: Annotated[str | None, option("Several seeds show the variance of training.")] = None,
    architecture: Annotated[str | None, option("cbow (the default) or skipgram.")] = None,
    window: Annotated[str | None, option("Words on either side; by default 5.")] = None,
    epochs: Annotated[str | None, option("By default, as many as the corpus needs.")] = None,
    min_count: Annotated[str | None, option("By default from the size of the corpus.")] = None,
    pooling: Annotated[str | None, option("sum (the default), tfidf or sif.")] = None,
    workers: Annotated[str | None, option("Threads for one model. Only 1 repeats exactly.")] = None,
    path: Annotated[str | None, option("The file of pretrained word vectors.")] = None,
    format: Annotated[str | None, option("That file's format: text, binary or gensim.")] = None,
    model: Annotated[str | None, option("The name of a model, or its folder.")] = None,
    prefix: Annotated[str | None, option('Text to put before each article: "passage: ".')] = None,
    query_prefix: Annotated[str | None, option('And before each query: "query: ".')] = None,
    max_tokens: Annotated[str | None, option("How many a neural model reads of a text.")] = None,
    long_texts: Annotated[str | None, option("cut (the default), or the mean of chunks.")] = None,
    from_: Annotated[Names, option("What to shrink or fuse.", "--from", metavar="LIST")] = None,
    reduce: Annotated[str | None, option("truncate (the default) or pca.")] = None,
    precision: Annotated[str | None, option("float32, float16, int8 or binary.")] = None,
    batch_size: Annotated[str | None, option("Articles per batch of a neural model.")] = None,
    setting: Annotated[Names, option("Any other setting.", "--set", metavar="NAME=LIST")] = None,
    drop: Annotated[Names, option("A word or phrase to leave out. Repeatable.")] = None,
    drop_pattern: Annotated[Names, option("Leave out tokens that match. Repeatable.")] = None,
    dictionary: Annotated[str | None, option("The folder of a MeCab system dictionary.")] = None,
    user_dictionary: Annotated[str | None, option("A MeCab user dictionary, .csv or .dic.")] = None,
    name: Annotated[str | None, option("The set's name; in a grid, the start of each.")] = None,
    device: Device = None,
    base_url: BaseUrl = None,
    concurrency: Concurrency = None,
    timeout: Timeout = None,
    dry_run: DryRun = False,
) -> None:
    """Build vector sets. Comma lists make a grid.

    For example: evalstore embed word2vec --text title,full --pos raw,noun --dim 300,100
    """
    lists = {"text": text, "pos": pos, "dim": dim, "seed": seed, "architecture": architecture}
    lists |= {"window": window, "epochs": epochs, "min_count": min_count, "pooling": pooling}
    lists |= {"workers": workers, "batch_size": batch_size, "max_tokens": max_tokens}
    lists |= {"long_texts": long_texts, "reduce": reduce, "precision": precision}
    lists |= {key.replace("-", "_"): value for key, value in pairs(setting, "--set").items()}
    options: dict[str, Any] = {key: list(map(_value, split(given))) for key, given in lists.items()}
    options |= {"path": path, "format": format, "model": split(model), "prefix": prefix}
    options |= {"dictionary": dictionary, "user_dictionary": user_dictionary}
    options |= {"query_prefix": query_prefix, "from": split(from_), "dry_run": dry_run or None}
    options |= {"base_url": base_url, "concurrency": concurrency, "timeout": timeout}
    print_rows(
        store.embed(
            method, name=name, device=device, drop=drop, drop_pattern=drop_pattern, **options
        ),
        "table",
    )
    exit_on_failure(store, "Nothing was sent." if dry_run else "evalstore score ranks them.")


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


@with_store("jobs")
def audit(store: "ArrowStore", format: Output = Format.table) -> None:
    """Find duplicates, leaks and imbalance."""
    findings = store.audit()
    if format != "table":
        print_rows(findings, format)
        return
    for check, group in groupby(findings.to_pylist(), key=itemgetter("check")):
        say(check.replace("_", " "))
        for detail, alike in groupby(group, key=itemgetter("detail")):
            for finding in alike:
                say("  {subject}: {count:,} ({share:.1%})".format(**finding))
            say(f"    {detail}")
