"""Recording the recipes of vector sets, and bringing the sets up to date."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from evalstore import registry
from evalstore.endpoints import Bill
from evalstore.errors import EvalstoreError, UsageError
from evalstore.jobs.job import Job, Outcome
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import Place, Workers
from evalstore.store import catalog, tables
from evalstore.store.reader import Reader
from evalstore.store.spool import to_json
from evalstore.store.states import State
from evalstore.vectors import shrinking
from evalstore.workflows.vectors import (
    corpora,
    costly,
    due,
    encoding,
    models,
    same_model,
    shrunken,
    split,
)
from evalstore.workflows.vectors.backlog import Backlog
from evalstore.workflows.vectors.recipes import Recipe, Wording

_MIDDLING_CORPUS_BYTES = 3 << 20
_FEW_TEXTS = 5000


def record(runner: Runner, dataset: str, recipes: Mapping[str, Recipe]) -> None:
    with runner.reading(dataset) as session:
        taken = catalog.vector_sets(session)
    for name in recipes.keys() & taken.keys():
        stored = taken[name]
        if not (
            stored.recipe and recipes[name].repeats(Recipe.from_json(stored.method, stored.recipe))
        ):
            raise UsageError(
                f'The vector set "{name}" exists with another recipe. Pick another --name, '
                "or remove it first."
            )
    if new := {name: _pinned(recipe) for name, recipe in recipes.items() if name not in taken}:
        with runner.writing(dataset) as session:
            last = max(
                session.counts(tables.vector_sets, "position", where="position > 0"), default=0
            )
            rows = [
                _row(name, r) | {"position": n} for n, (name, r) in enumerate(new.items(), last + 1)
            ]
            session.insert(tables.vector_sets, rows)


def _pinned(recipe: Recipe) -> Recipe:
    pin, settings = recipe.embedder.pin, recipe.embedder.settings(**recipe.settings)
    return replace(recipe, settings=recipe.settings | pin(settings)) if pin else recipe


def _row(name: str, recipe: Recipe) -> dict[str, Any]:
    row = {"vector_set": name, "method": recipe.method, "recipe": to_json(recipe.to_json())}
    if recipe.parent:
        return row | {"parent": recipe.parent, "bits": shrinking.BITS[recipe.settings["precision"]]}
    dim = recipe.settings.get("dim") if recipe.embedder.trained else None
    return row | {"text": recipe.wording.text, "pos": recipe.wording.pos, "dim": dim}


@dataclass
class _Plan:
    job: Job
    recipe: Recipe
    row: dict[str, Any]
    """The set's own, with the model that it is to have."""
    items: pa.Table
    afresh: bool
    """Whether that is another model than its stored vectors are from."""
    stored: catalog.Entrant | None

    @property
    def lazy(self) -> bool:
        return bool(self.row["lazy"])

    @property
    def trains(self) -> bool:
        return self.afresh and not self.lazy


def build(
    runner: Runner, dataset: str, needs: Collection[str], only: Collection[str] | None = None
) -> None:
    """Encode what the `needs` of metrics take, and with a cheap model every article."""
    plans, children = _plans(runner, dataset, needs, only)
    with runner.temporary() as folder:
        for place, jobs in _with_cheap_models(runner, plans, folder).items():
            runner.run(f"{dataset}: building vector sets", jobs, len(jobs), place)
        for plan in (plan for plan in plans if plan.lazy):
            _with_a_costly_model(runner, plan, folder)
        for name, recipe in children.items():
            _from_its_parent(runner, dataset, name, recipe, folder)
    if any(plan.trains for plan in plans):
        models.forget_unused(runner.database, dataset)


@contextmanager
def under_way(runner: Runner, dataset: str, needs: Collection[str]) -> Iterator[None]:
    """Have workers build the sets with cheap models, while the block does other things."""
    plans, _ = _plans(runner, dataset, needs, None)
    label = f"{dataset}: building vector sets"
    with runner.temporary() as folder, ExitStack() as begun:
        for place, jobs in _with_cheap_models(runner, plans, folder).items():
            begun.enter_context(runner.beside(label, jobs, len(jobs), place))
        yield


def _plans(
    runner: Runner, dataset: str, needs: Collection[str], only: Collection[str] | None
) -> tuple[list[_Plan], dict[str, Recipe]]:
    """And the sets that are made from others, which come after."""
    split.renew_if_due(runner, dataset)
    with runner.reading(dataset) as session:
        sets = {name: each for name, each in catalog.vector_sets(session).items() if each.recipe}
        recipes = {name: Recipe.from_json(each.method, each.recipe) for name, each in sets.items()}
        names = set(sets if only is None else only) & sets.keys()
        children = {name: recipes[name] for name in sorted(names) if recipes[name].parent}
        names |= {str(recipe.parent) for recipe in children.values()} & sets.keys()
        reader, plans = Reader(session), list[_Plan]()
        for name in sorted(names - children.keys()):
            if sets[name].method in registry.available(registry.Embedder):
                mine = {*needs, *_of_children(name, recipes, needs)}
                plans += filter(
                    None, [_plan(runner, reader, name, recipes[name], sets[name], mine)]
                )
            elif sets[name].state.due:
                runner.progress.remind(f"{dataset}: skipped {name}: its plugin is not installed.")
    if training := [plan.job.name for plan in plans if plan.trains]:
        runner.progress.notify(f"{dataset}: building {', '.join(training)}.")
    if len(training) > 1:
        prepare_workers(runner.workers)
    return plans, children


def prepare_workers(workers: Workers) -> None:
    """Loading what trains and measures takes them longer than a small corpus does."""
    workers.prepare(__name__, "gensim.models", "sklearn.cluster")


def bill(runner: Runner, dataset: str, name: str, recipe: Recipe, needs: Collection[str]) -> Bill:
    """What a set with a costly model would send, be it recorded or not."""
    split.renew_if_due(runner, dataset)
    with runner.reading(dataset) as session:
        sets = catalog.vector_sets(session)
        recipes = {n: Recipe.from_json(s.method, s.recipe) for n, s in sets.items() if s.recipe}
        mine = {*needs, *_of_children(name, recipes, needs)}
        plan = _plan(runner, Reader(session), name, recipe, sets.get(name), mine)
    with runner.temporary() as folder:
        return _backlog(runner, plan, folder).bill if plan else Bill(0, 0, 0)


def _of_children(name: str, recipes: Mapping[str, Recipe], needs: Collection[str]) -> list[str]:
    children = [shrinking.Settings(**r.settings) for r in recipes.values() if r.parent == name]
    calibrated = any(child.trained for child in children)
    return [due.CALIBRATION] * calibrated + [due.EVALUATED] * bool(children and "parent" in needs)


def _job(reader: Reader, name: str, recipe: Recipe, row: Mapping[str, Any]) -> Job:
    wording = {} if recipe.parent else asdict(recipe.wording)
    job = Job(reader.dataset, "embed", name, recipe.method, wording | recipe.settings)
    job.owes, job.libraries = encoding.as_stored(row), recipe.embedder.libraries
    models.depend_on(reader.into(job.inputs), name, recipe)
    return job


def _stored_row(reader: Reader, name: str, recipe: Recipe) -> dict[str, Any]:
    rows = reader.session.find(tables.vector_sets, vector_set=name)
    return (
        rows[0]._asdict()
        if rows
        else dict.fromkeys(tables.vector_sets.arrow.names) | _row(name, recipe)
    )


def _plan(
    runner: Runner,
    shared: Reader,
    name: str,
    recipe: Recipe,
    stored: catalog.Entrant | None,
    needs: set[str],
) -> _Plan | None:
    """None if there is nothing to do."""
    embedder, row = recipe.embedder, _stored_row(shared, name, recipe)
    lazy = not embedder.trained and bool(embedder.version)
    state = stored.state if stored and embedder.version else State.PENDING
    if state == State.SKIPPED and not lazy:
        return None
    # A set that is up to date and not lazy has every article.
    whole = state == State.DONE and not row["lazy"]
    needs = needs if lazy else needs | {due.EVERY_ARTICLE}
    items = due.items(shared, needs, name, articles=not whole)
    if state == State.DONE and not len(items):
        return None
    job = _job(shared, name, recipe, row)
    (reader := shared.into(job.inputs)).depend("texts")
    model = models.digest(reader, recipe)
    if lazy:
        afresh = not (row["model"] or "").startswith(model)
        model = _latest_of(reader, model) if afresh else row["model"]
    else:
        kept = models.kept(runner.database, reader, name, recipe)
        afresh, model = not kept, kept[0] if kept else models.of_run(model, job.run_id)
    if afresh:
        items = due.items(shared, needs, None)
    return _Plan(job, recipe, row | {"model": model, "lazy": lazy}, items, afresh, stored)


def _latest_of(reader: Reader, digest: str) -> str:
    """The model that last answered to a recipe's name, whose vectors a new set may copy."""
    sets = reader.session.select(tables.vector_sets, "model", order_by="position desc")
    names = filter(None, reader.session.column(sets))
    return next((name for name in names if name.startswith(digest)), digest)


def _outputs(job: Job, folder: Path) -> None:
    job.files = {table.name: folder / f"{job.run_id}-{table.name}" for table in encoding.TABLES}


def _with_cheap_models(
    runner: Runner, plans: list[_Plan], folder: Path
) -> dict[Place, list[tuple[Job, partial[Outcome]]]]:
    """Their jobs, by where they run."""
    places = defaultdict[Place, list[tuple[Job, partial[Outcome]]]](list)
    corpus_of, written = dict[Wording, Path](), list[tuple[Wording, pa.Table, Path]]()

    def prepare(plan: _Plan) -> None:
        job, recipe, wording, corpus = plan.job, plan.recipe, plan.recipe.wording, None
        if plan.afresh:
            job.clears = {table.name: {"vector_set": job.name} for table in encoding.TABLES}
        if plan.afresh and recipe.embedder.trained:
            if wording not in corpus_of:
                corpora.write_corpus(runner, job.dataset, wording, folder / f"{job.run_id}-corpus")
                corpus_of[wording] = folder / f"{job.run_id}-corpus"
            corpus = corpus_of[wording]
        texts = next((p for w, items, p in written if w == wording and items == plan.items), None)
        if texts is None:
            texts = corpora.write_texts(
                runner, job.dataset, wording, plan.items, folder / job.run_id
            )
            written.append((wording, plan.items, texts))
        _outputs(job, folder)
        model = runner.database.workspace.model(job.dataset, plan.row["model"])
        files = corpus, model, texts, job.files["vectors"], job.files["probes"]
        call = partial(encoding.with_model, recipe.embedder, recipe.settings, *files, plan.row)
        place: Place = "this machine" if recipe.model_file else "anywhere"
        place = "all cores" if recipe.embedder.multithreaded else place
        # Starting a worker takes longer than a few new texts do.
        few = not plan.afresh and len(plan.items) < _FEW_TEXTS
        places["this process" if few else place].append((job, call))

    for plan in (plan for plan in plans if not plan.lazy):
        runner.prepare(plan.job, partial(prepare, plan))
    runner.store()
    for jobs in places.values():
        jobs.sort(key=lambda planned: _effort(*planned[1].args[1:3]), reverse=True)
    return places


def _effort(settings: Mapping[str, Any], corpus: Path | None) -> float:
    """Long jobs go first, so that no core is left waiting for one at the end."""
    if corpus is None or "epochs" not in settings:
        return 0
    # A small corpus is trained on for more epochs, so it takes about as long as a middling one.
    size = max(corpus.stat().st_size, _MIDDLING_CORPUS_BYTES)
    return float(size * (300 + (settings.get("dim") or 300)))


def _backlog(runner: Runner, plan: _Plan, folder: Path) -> Backlog:
    job, recipe = plan.job, plan.recipe
    path = corpora.write_texts(runner, job.dataset, recipe.wording, plan.items, folder / job.run_id)
    backlog = Backlog(recipe, path)
    with runner.reading(job.dataset) as session:
        backlog.look_up(session, plan.row["model"])
    return backlog


def _backlog_of_one_model(runner: Runner, plan: _Plan, folder: Path) -> Backlog:
    """If another model has taken the name, a new set starts afresh, and an old one stops."""
    job, backlog = plan.job, _backlog(runner, plan, folder)
    if not (plan.recipe.embedder.remote and runner.endpoint):
        return backlog
    with runner.reading(job.dataset) as session:
        is_begun = any(session.first(table, vector_set=job.name) for table in encoding.TABLES)
    is_begun = is_begun and not plan.afresh
    if is_begun and not backlog.bill.texts:
        return backlog
    if not same_model.has_changed(runner, job.dataset, plan.row["model"]):
        return backlog
    if is_begun:
        raise EvalstoreError(same_model.refusal(job.name, plan.recipe))
    plan.row["model"] = models.of_run(plan.row["model"].split()[0], job.run_id)
    plan.afresh = True
    return _backlog(runner, plan, folder)


def _with_a_costly_model(runner: Runner, plan: _Plan, folder: Path) -> None:
    job, stored = plan.job, plan.stored
    if not (backlog := runner.prepare(job, partial(_backlog_of_one_model, runner, plan, folder))):
        return runner.store()
    if plan.recipe.embedder.remote and runner.endpoint is None and backlog.bill.texts:
        note = f"it awaits --remote, which would send {backlog.bill}"
        reminder = f"{job.dataset}: {job.name}: {note}."
        # What it has may still serve, or it may have been said before.
        if stored and (stored.state == State.DONE or stored.note == f"{State.SKIPPED}: {note}"):
            return runner.progress.remind(reminder)
        runner.progress.remind(reminder, now=False)
        runner.finish(job, Outcome(note=note, state=State.SKIPPED))
        return runner.store()
    if plan.afresh:
        with runner.writing(job.dataset) as session:
            for table in (*encoding.TABLES, tables.earlier_vectors):
                session.delete(table, vector_set=job.name)
            changes = dict.fromkeys(["run_id", *costly.OF_THE_MODEL])
            changes |= {"model": plan.row["model"], "lazy": True}
            session.update(tables.vector_sets, changes, vector_set=job.name)
    return runner.run_here(job, partial(costly.build, runner, job, plan.recipe, backlog, plan.row))


def _from_its_parent(runner: Runner, dataset: str, name: str, recipe: Recipe, folder: Path) -> None:
    settings = shrinking.Settings(**recipe.settings)
    with runner.reading(dataset) as session:
        sets, reader = catalog.vector_sets(session), Reader(session)
        state, parent = sets[name].state, sets[settings.parent]
        lags = state == State.DONE and shrunken.lags(session, name, parent.name)
        if not (parent.state.usable and (state.due or lags)):
            return
        job = _job(reader, name, recipe, row := _stored_row(reader, name, recipe))
    _outputs(job, folder)
    runner.run_here(job, partial(shrunken.build, runner, job, settings, row, folder))
