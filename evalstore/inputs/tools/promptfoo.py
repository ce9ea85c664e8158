"""What `promptfoo eval --output` writes, as JSON or JSON Lines. Each repeat is a sample."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evalstore.formats.reading.sources import format_of
from evalstore.formats.reading.streams import open_text
from evalstore.inputs.tools.results import Result
from evalstore.store.digests import text_digest

Json = dict[str, Any]
_PROVIDER_ERROR = 2
"""The `failureReason` of a test that got no output."""
_LONGEST_NAME = 60
_UNLABELLED = "unlabelled-"


def read(path: Path, notify: Callable[[str], None]) -> list[Result]:
    with open_text(path, "utf-8-sig") as text:
        if format_of(path) == "jsonl":
            rows = [json.loads(line) for line in text if line.strip()]
        else:
            rows = json.load(text)["results"]["results"]
    rows.sort(key=lambda row: (row["testIdx"], row["promptIdx"]))
    systems, topics = _systems(rows), _topics(rows)
    cells = [(topic, systems[row["promptIdx"]]) for row, topic in zip(rows, topics, strict=True)]
    has_samples = len(set(cells)) < len(cells)

    results = []
    repeats = Counter[tuple[str, str]]()
    for row, cell in zip(rows, cells, strict=True):
        repeats[cell] += 1
        results.append(_result(row, *cell, repeats[cell] if has_samples else None))
    _tell_of_doubts(rows, notify)
    if any(_UNLABELLED in name for name in systems.values()):
        notify(
            "a prompt has no label, so an edit makes it another system. Label it, or pass --system."
        )
    return results


def _result(row: Json, topic: str, system: str, sample: int | None) -> Result:
    response = row.get("response") or {}
    output = "" if row.get("failureReason") == _PROVIDER_ERROR else response.get("output")
    if not isinstance(output, str | None):
        output = json.dumps(output, ensure_ascii=False)
    variables = _variables(row)
    grading = row.get("gradingResult") or {}
    named = row.get("namedScores") or {}
    reason = grading.get("reason") or row.get("error")
    return Result(
        topic=topic,
        system=system,
        sample=sample,
        text=output or "",
        source=_source(row),
        scores={**named, "score": row["score"], "pass": float(row["success"])},
        reasons={name: _reasons(grading, name) for name in named}
        | {"score": reason, "pass": reason},
        costs=_costs(row, response),
        others={"vars": variables, "metadata": row["testCase"].get("metadata") or {}},
    )


def _variables(row: Json) -> Json:
    """A test's own, without those that promptfoo adds to each run."""
    given = row["testCase"].get("vars") or row.get("vars") or {}
    return {name: v for name, v in given.items() if name[:1] != "_" and name != "sessionId"}


def _source(row: Json) -> str | None:
    """The test's only variable, if that is a text."""
    only, *others = _variables(row).values() or [None]
    return only if isinstance(only, str) and not others else None


def _reasons(grading: Json, metric: str) -> str | None:
    parts = grading.get("componentResults") or []
    own = [part for part in parts if (part.get("assertion") or {}).get("metric") == metric]
    return "; ".join(dict.fromkeys(filter(None, (part.get("reason") for part in own)))) or None


def _costs(row: Json, response: Json) -> dict[str, float | None]:
    """An answer from promptfoo's cache says nothing of its time or price, and 0 is unknown."""
    costs = {"tokens": (response.get("tokenUsage") or {}).get("total") or None}
    if not response.get("cached") and row.get("latencyMs") is not None:
        costs |= {"seconds": row["latencyMs"] / 1000, "usd": row.get("cost") or None}
    return costs


def _systems(rows: list[Json]) -> dict[int, str]:
    """By `promptIdx`: the prompt's label, the provider's, or both, whichever tell them apart."""
    columns = {}
    for row in rows:
        label = row["prompt"]["label"]
        if len(label) > _LONGEST_NAME or "{{" in label or "\n" in label:
            label = _UNLABELLED + row["promptId"][:8]
        columns[row["promptIdx"]] = row["provider"].get("label") or row["provider"]["id"], label
    providers, prompts = ({*side} for side in zip(*columns.values(), strict=True))
    names = {}
    for place, (provider, prompt) in columns.items():
        if len(providers) == 1:
            names[place] = prompt
        else:
            names[place] = provider if len(prompts) == 1 else f"{provider}/{prompt}"
    uses = Counter(names.values())
    return {place: f"{name}-{place}" if uses[name] > 1 else name for place, name in names.items()}


def _topics(rows: list[Json]) -> list[str]:
    """For each row, a name that stays the same when tests are added or moved.

    A description will do only where the one variable is stored as the source, so that a change to
    it is seen.
    """
    tests = []
    for row in rows:
        case = row["testCase"]
        variables = json.dumps(_variables(row), sort_keys=True)
        description = case.get("description") if _source(row) else None
        tests.append((description, variables, json.dumps(case.get("assert"))))
    distinct = list(dict.fromkeys(tests))
    descriptions = Counter(description for description, _, _ in distinct)

    names = {}
    alike = Counter[str]()
    for test in distinct:
        description, variables, _ = test
        name = description if description and descriptions[description] == 1 else None
        name = name or text_digest(variables)
        alike[name] += 1
        names[test] = name if alike[name] == 1 else f"{name}-{alike[name]}"
    return [names[test] for test in tests]


def _tell_of_doubts(rows: list[Json], notify: Callable[[str], None]) -> None:
    if errors := sum(row.get("failureReason") == _PROVIDER_ERROR for row in rows):
        notify(f"tests that ended in an error, and count as failed outputs: {errors:,}.")
    if len(names := _variables(rows[0])) > 1:
        notify(f"--source vars.NAME says which is the article, of {', '.join(names)}.")
    weights = defaultdict[str, set[float]](set)
    for row in rows:
        for name, weight in (
            (row.get("gradingResult") or {}).get("namedScoreWeights") or {}
        ).items():
            weights[name].add(weight)
    if uneven := sorted(name for name, seen in weights.items() if len(seen) > 1):
        notify(f"each test counts once in {', '.join(uneven)}, which promptfoo weights by asserts.")
