"""What a dataset holds, and which of its results stand. Jobs are planned from these answers."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evalstore.errors import UsageError
from evalstore.store import artifacts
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
                (select count(*), count(*) filter (chosen = 'pooled') from stored_similarities {mine}),
                (select count(*) from summaries {mine}),
                (select count(*) from articles {mine} and topic in (from summaries select topic {mine})),
                (select count(*) from reference_summaries {mine})
            """
        )[0]
    )


def criteria(session: Session) -> list[str]:
    return session.column(
        "select distinct criterion from stored_judgments where dataset = :dataset order by 1"
    )


def systems(session: Session) -> list[str]:
    return session.column("select distinct system from summaries where dataset = :dataset order by 1")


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
                when run_id is null then 'pending'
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


def summarizers(session: Session) -> dict[str, Product]:
    return _products(session, "select system, coalesce(theta, ''), recipe, run_id from summarizers")


def scorers(session: Session) -> dict[str, Product]:
    return _products(session, "select scorer, scorer, if(imported, null, '{}'), run_id from scorers")


def negated_scorers(session: Session) -> list[str]:
    return session.column("select scorer from scorers where dataset = :dataset and lower_is_better")


def learned_models(session: Session) -> list[tuple[str, str]]:
    """The scorer and dataset of every stored model, in all datasets."""
    return [tuple(row) for row in session.rows("select scorer, dataset from models order by all")]


def add_vector_set(session: Session, name: str, method: str, recipe: dict[str, Any]) -> None:
    session.execute(
        "insert into vector_sets values (:dataset, :name, :method, :text, :pos, :dim, :recipe, null)",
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
        session.execute(f"update datasets set {name} = :value where dataset = :dataset", value=value)
    artifacts.refresh(session, *artifacts.SETTINGS)


def results(session: Session, board: str) -> dict[tuple[str, str, str, str], bool]:
    """Whether each result stands, by its entrant, metric, criterion and level."""
    rows = session.rows(
        """
        select entrant, metric, criterion, level, outdated_runs.note is null and status != 'failed'
        from results join runs using (dataset, run_id) left join outdated_runs using (run_id)
        where dataset = :dataset and board = :board
        """,
        board=board,
    )
    return {(entrant, metric, c, level): stands for entrant, metric, c, level, stands in rows}
