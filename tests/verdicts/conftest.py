import shlex
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from evalstore.cli.printing import choice_lines
from evalstore.web import judge


@pytest.fixture(scope="session")
def table():
    def table(**systems):
        """A row for each value of `ok`. None leaves the row out, and NaN its cell empty."""
        return pd.DataFrame(
            {"topic": f"t{n:03}", "system": name, "text": f"{name} on topic {n}.", "ok": value}
            for name, values in systems.items()
            for n, value in enumerate(values)
            if value is not None
        )

    return table


@pytest.fixture(scope="session")
def passes():
    def passes(some, of):
        """So many ones, and zeros spread evenly among them."""
        return np.diff(np.arange(of + 1) * some // of).astype(float)

    return passes


@pytest.fixture
def scored(store):
    def scored(rows, *, scorer="length", settings=None, **roles):
        roles = roles or {"judgment": "ok"}
        store.ingest("summaries", rows, language="en", replace=True, **roles)
        store.score(scorer=scorer, resamples=100, **settings or {})
        assert not store.progress.failures
        return store

    return scored


@pytest.fixture
def verdict(run, open_store, tmp_path, monkeypatch):
    """A board's first verdict, once it is shown to hold to what every verdict must.

    Its command is run on a copy of the store, which is `after`. `asked` is what a page would ask.
    """
    pages = []
    monkeypatch.setattr(judge, "serve", lambda follower, *_: pages.append(follower))

    def verdict(store, board="systems"):
        copy = open_store(shutil.copy(store.path, tmp_path / "a copy.duckdb"))
        choice = next(each for each in copy.choices() if each.board == board)
        row = copy.sql("from verdicts where board = ?", board).replace({np.nan: None}).iloc[0]
        assert (row["verdict"], row["entrant"]) == (choice.verdict, choice.best_guess)
        assert row["note"].startswith(choice.answer.rstrip("."))
        assert (choice.entrant is not None) == (choice.verdict == "take") == (not choice.command)
        assert copy.choices(language="ja")[0].answer.endswith("。")
        lines = choice_lines(choice)
        assert len(lines) <= 5

        pages.clear()
        if choice.command:
            assert lines[-1].endswith(choice.command)
            assert choice.command.partition(" --db")[0] in row["note"]
            ran = run(*shlex.split(choice.command)[1:])
            assert ran.status == 0, (choice.command, ran.err)
        asked = []
        for page in pages:
            with page.current() as work:
                asked += work.items.values()
        words = " ".join(lines)
        return SimpleNamespace(**vars(choice), words=words, after=copy, asked=asked)

    return verdict
