"""What a dataset holds, and which of its results stand. Jobs are planned from these answers."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from evalstore.errors import UsageError
from evalstore.store import artifacts
from evalstore.store.boards import Key
from evalstore.store.runs import to_json
from evalstore.store.session import Session


def datasets(session: Session, only: str | None = None) -> list[str]:
    """Every dataset, or the named one."""
    names = session.column("select dataset from datasets order by dataset")
    if only is not None and only not in names:
        raise UsageError(f'There is no dataset "{only}". {_choices(names)}')
    return names if only is None else [only]


def one_dataset(session: Session, only: str | None) -> str:
    names = datasets(session, only)
    if len(names) != 1:
        raise UsageError(f"Name a dataset with --dataset. {_choices(names)}")
    return names[0]


def _choices(names: list[str]) -> str:
    return f"The store holds {', '.join(names)}." if names else "The store is empty."


def add_dataset(session: Session) -> None:
    session.execute("insert into datasets (dataset) values (:dataset) on conflict do nothing")


@dataclass(frozen=True)
class Contents:
    """How many of each thing a dataset has."""

    language: str
    articles: int
    titles: int
    bodies: int
    categories: int
    similarities: int
    pooled: int
    summaries: int
    sources: int
    """Articles whose topic has a summary."""
    references: int


def contents(session: Session) -> Contents:
    mine = "where dataset = :dataset"
    return Contents(
        *session.rows(
            f"""
            from (select language from datasets {mine}),
                (select count(*), count(title), count(body), count(distinct category)
                    from articles {mine}),
                (select count(*), count(*) filter (chosen = 'pooled')
                    from stored_similarities {mine}),
                (select count(*) from summaries {mine}),
                (select count(*) from articles {mine}
                    and topic in (from summaries select topic {mine})),
                (select count(*) from reference_summaries {mine})
            """
        )[0]
    )


def evaluated(session: Session) -> int:
    return int(
        session.value("select count(*) from splits where dataset = :dataset and side = 'eval'")
    )


def criteria(session: Session, *, rated_twice: bool = False) -> list[str]:
    """Every criterion, also one whose judgments no longer count; or those with several raters."""
    return session.column(
        """
        select distinct criterion from stored_judgments where dataset = :dataset
        group by criterion, topic, system, text_digest
        having not :twice or count(*) filter (not superseded) > 1 order by 1
        """,
        twice=rated_twice,
    )


def system_sizes(session: Session) -> dict[str, int]:
    """How many summaries each system has."""
    query = "select system, count(*) from summaries where dataset = :dataset group by 1 order by 1"
    return dict(session.rows(query))


@dataclass(frozen=True)
class Product:
    """A vector set, generated system or scorer, and the state of the run that last made it."""

    name: str
    method: str
    recipe: dict[str, Any] | None
    """None for one that was imported."""
    status: str
    """imported, pending, outdated, failed, skipped or done."""
    note: str | None

    @property
    def due(self) -> bool:
        """A failure is tried again: its cause, such as a missing file, may be gone."""
        return self.status in ("pending", "outdated", "failed")

    @property
    def usable(self) -> bool:
        return self.status in ("imported", "done")


def _products(session: Session, source: str) -> dict[str, Product]:
    rows = session.rows(
        f"""
        select
            made.name, made.method, recipe,
            case
                when recipe is null then 'imported'
                -- A run that was skipped before it read anything could never go out of date.
                when run_id is null or (status = 'skipped' and inputs = []) then 'pending'
                when outdated_runs.note is not null then 'outdated'
                else status
            end,
            coalesce(outdated_runs.note, runs.note)
        from ({source} where dataset = :dataset) as made(name, method, recipe, run_id)
        left join runs using (run_id) left join outdated_runs using (run_id)
        order by made.name
        """
    )
    return {
        name: Product(name, method, None if recipe is None else json.loads(recipe), status, note)
        for name, method, recipe, status, note in rows
    }


def vector_sets(session: Session) -> dict[str, Product]:
    return _products(session, "select vector_set, method, recipe, run_id from vector_sets")


def built(session: Session, names: list[str]) -> pa.Table:
    """How the named vector sets turned out."""
    return session.table(
        """
        select vector_set, dim, status, round(seconds, 1) as seconds, note
        from vector_sets left join runs using (dataset, run_id)
        where dataset = :dataset and list_contains(:names, vector_set) order by vector_set
        """,
        names=names,
    )


def heading(session: Session, article: str) -> str:
    """An article's category and its title, or else the start of its body."""
    found = session.value(
        "select concat_ws(' ', '[' || category || ']', coalesce(title, left(body, 80))) "
        "from articles where dataset = :dataset and id = :article",
        article=article,
    )
    if found is None:
        raise UsageError(f'The dataset "{session.dataset}" has no article with the id "{article}".')
    return str(found)


def neighbors(session: Session, article: str, k: int, names: list[str]) -> pa.Table:
    return session.table(
        "select * exclude (dataset) from neighbors(:article, :k, :dataset) "
        "where list_contains(:names, vector_set)",
        article=article,
        k=k,
        names=names,
    )


def first_recipe(session: Session) -> str | None:
    """The earliest vector set that is built from a recipe."""
    name: str | None = session.value(
        "select vector_set from vector_sets where dataset = :dataset and recipe is not null "
        "order by position"
    )
    return name


def summarizers(session: Session) -> dict[str, Product]:
    return _products(session, "select system, coalesce(theta, ''), recipe, run_id from summarizers")


def scorers(session: Session) -> dict[str, Product]:
    return _products(
        session, "select scorer, scorer, if(imported, null, '{}'), run_id from scorers"
    )


def learned_models(session: Session) -> list[tuple[str, str]]:
    """The scorer and dataset of every stored model, in all datasets."""
    return [tuple(row) for row in session.rows("select scorer, dataset from models order by all")]


def add_vector_set(session: Session, name: str, method: str, recipe: dict[str, Any]) -> None:
    session.execute(
        "insert into vector_sets select :dataset, :name, :method, :text, :pos, :dim, :recipe, "
        "null, coalesce(max(position), 0) + 1 from vector_sets where dataset = :dataset",
        name=name,
        method=method,
        text=recipe["text"],
        pos=recipe["pos"],
        dim=recipe["settings"].get("dim"),
        recipe=to_json(recipe),
    )
    artifacts.refresh(session, f"recipe:{name}")


def add_summarizer(session: Session, name: str, recipe: dict[str, Any]) -> None:
    session.execute(
        "insert into summarizers values (:dataset, :name, :theta, :recipe, null)",
        name=name,
        theta=recipe["theta"],
        recipe=to_json(recipe),
    )
    artifacts.refresh(session, f"summarizer:{name}")


def settings(session: Session) -> dict[str, Any]:
    return dict(session.table("from datasets where dataset = :dataset").to_pylist()[0])


def change_settings(session: Session, changes: Mapping[str, Any]) -> None:
    for name, value in changes.items():
        session.execute(
            f"update datasets set {name} = :value where dataset = :dataset", value=value
        )
    artifacts.refresh(session, *artifacts.SETTINGS)


def directions(session: Session) -> dict[str, bool]:
    """Whether higher is better, for each vector metric that has been measured."""
    return dict(
        session.rows(
            "select distinct metric, higher_is_better from results "
            "where dataset = :dataset and board = 'vectors' order by metric"
        )
    )


def results(session: Session, board: str) -> dict[Key, bool]:
    """Whether each result stands."""
    rows = session.rows(
        """
        select metric, entrant, criterion, level, outdated_runs.note is null and status != 'failed'
        from results join runs using (dataset, run_id) left join outdated_runs using (run_id)
        where dataset = :dataset and board = :board
        """,
        board=board,
    )
    return {Key(board, *key): stands for *key, stands in rows}
