"""Recording the recipes of vector sets, and choosing the makers that bring them up to date."""

from collections.abc import Collection, Mapping

from evalstore import registry
from evalstore.errors import UsageError
from evalstore.jobs.runner import Runner
from evalstore.makers.maker import Maker
from evalstore.makers.vectors import plans, split, texts_due
from evalstore.makers.vectors.ready_made import ReadyMade
from evalstore.makers.vectors.recipes import Recipe
from evalstore.makers.vectors.shrunken import Shrinking
from evalstore.makers.vectors.trained import Training
from evalstore.store import entrants, tables
from evalstore.store.reader import Reader
from evalstore.vectors import shrinking


def record(runner: Runner, dataset: str, recipes: Mapping[str, Recipe]) -> None:
    with runner.reading(dataset) as session:
        taken = entrants.vector_sets(session)
    stored = Recipe.of_sets(taken)
    for name in recipes.keys() & taken.keys():
        if name not in stored or not recipes[name].repeats(stored[name]):
            raise UsageError(
                f'The vector set "{name}" exists with another recipe. Pick another --name, '
                "or remove it first."
            )
    rows = [plans.new_row(name, r.pinned()) for name, r in recipes.items() if name not in taken]
    if not rows:
        return
    with runner.writing(dataset) as session:
        positions = session.counts(tables.vector_sets, "position", where="position > 0")
        for position, row in enumerate(rows, max(positions, default=0) + 1):
            row["position"] = position
        session.insert(tables.vector_sets, rows)


def makers(
    runner: Runner, dataset: str, needs: Collection[str], only: Collection[str] | None = None
) -> list[Maker]:
    """They encode what the `needs` of metrics take, and with a trained model every article."""
    split.renew_if_due(runner, dataset)
    due = []
    with runner.reading(dataset) as session:
        sets = entrants.vector_sets(session)
        recipes = Recipe.of_sets(sets)
        names = {name for name in recipes if only is None or name in only}
        children = sorted(name for name in names if sets[name].parents)
        names.update(parent for name in children for parent in sets[name].parents)
        reader = Reader(session)
        for name in sorted((names & recipes.keys()) - set(children)):
            if sets[name].method in registry.available(registry.Embedder):
                all_needs = _with_childrens(needs, name, recipes)
                due.append(
                    plans.plan(runner.database, reader, name, recipes[name], sets[name], all_needs)
                )
            elif sets[name].state.due:
                runner.progress.remind(f"{dataset}: skipped {name}: its plugin is not installed.")
    return [
        Training(runner, dataset, [plan for plan in due if plan and not plan.is_lazy]),
        *(ReadyMade(runner, dataset, plan) for plan in due if plan and plan.is_lazy),
        *(Shrinking(runner, dataset, name, recipes[name]) for name in children),
    ]


def trial_maker(
    runner: Runner, dataset: str, name: str, recipe: Recipe, needs: Collection[str]
) -> Maker | None:
    """The maker of a remote set that need not be recorded, to ask for its bill."""
    split.renew_if_due(runner, dataset)
    with runner.reading(dataset) as session:
        sets = entrants.vector_sets(session)
        all_needs = _with_childrens(needs, name, Recipe.of_sets(sets))
        plan = plans.plan(runner.database, Reader(session), name, recipe, sets.get(name), all_needs)
    return ReadyMade(runner, dataset, plan) if plan else None


def _with_childrens(needs: Collection[str], name: str, recipes: Mapping[str, Recipe]) -> set[str]:
    """The needs, and what the sets that are shrunk from this one need of it."""
    children = [shrinking.Settings(**r.settings) for r in recipes.values() if r.parent == name]
    all_needs = set(needs)
    if any(child.trained for child in children):
        all_needs.add(texts_due.CALIBRATION)
    if children and "parent" in needs:
        all_needs.add(texts_due.EVALUATED)
    return all_needs
