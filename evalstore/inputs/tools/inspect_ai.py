"""A log of Inspect, in either of its formats. Each epoch is a sample."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from backports.zstd import ZstdError, zipfile

from evalstore.errors import InputError
from evalstore.formats.reading.limits import check_expansion
from evalstore.formats.reading.streams import display_name, open_text
from evalstore.inputs.tools.results import Result

Json = dict[str, Any]
# As Inspect's own value_to_float reads them.
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_ATTACHED = "attachment://"


def read(path: Path, notify: Callable[[str], None]) -> list[Result]:
    parts = _archived(path) if path.suffix.lower() == ".eval" else _plain(path)
    header = next(parts)
    if (status := header.get("status", "started")) != "success":
        raise InputError(
            f'{display_name(path)} has the status "{status}", so it may lack outputs. Finish it '
            "with inspect eval-retry."
        )
    config = header["eval"]["config"]
    has_samples = (config.get("epochs") or 1) > 1
    if has_samples and (config.get("epochs_reducer") or ["mean"]) != ["mean"]:
        notify("a topic's value is the mean of its epochs, whatever Inspect reduced them by.")

    results, errors = [], 0
    for sample in parts:
        results.append(_result(sample, header["eval"]["model"], has_samples))
        errors += bool(sample.get("error"))
    if errors:
        notify(f"samples that ended in an error, and count as failed outputs: {errors:,}.")
    return results


def _plain(path: Path) -> Iterator[Json]:
    """The header, and then each sample."""
    with open_text(path, "utf-8-sig") as text:
        log = json.load(text)
    yield {"status": log["status"], "eval": log["eval"]}
    yield from log.get("samples") or ()


def _archived(path: Path) -> Iterator[Json]:
    """The same from a zip file. A run that has not ended has no header yet."""
    file = display_name(path)
    try:
        with zipfile.ZipFile(path) as archive:
            check_expansion(file, path.stat().st_size, sum(i.file_size for i in archive.infolist()))
            names = dict.fromkeys(archive.namelist())
            yield json.loads(archive.read("header.json")) if "header.json" in names else {}
            for name in names:
                if name.startswith("samples/") and name.endswith(".json"):
                    yield json.loads(archive.read(name))
    except (zipfile.BadZipFile, ZstdError) as error:
        raise InputError(f"{file} is damaged or cut short ({error}). Copy it again.") from None


def _result(sample: Json, model: str, has_samples: bool) -> Result:
    def text(content: str | list[Json]) -> str:
        """A long text may be stored apart, and a message's content may have several parts."""
        if isinstance(content, list):
            return "\n".join(text(part["text"]) for part in content if part["type"] == "text")
        if content.startswith(_ATTACHED):
            return str(sample["attachments"][content.removeprefix(_ATTACHED)])
        return content

    output = sample.get("output") or {}
    usage = output.get("usage") or {}
    choices = [] if sample.get("error") else output.get("choices") or []
    completion = choices and (output.get("completion") or choices[0]["message"]["content"])
    asked = sample["input"]
    if isinstance(asked, list):
        asked = next((m["content"] for m in reversed(asked) if m["role"] == "user"), "")
    targets = sample["target"] if isinstance(sample["target"], list) else [sample["target"]]
    scores = list(_scores(sample.get("scores") or {}))
    return Result(
        topic=str(sample["id"]),
        system=model,
        sample=sample["epoch"] if has_samples else None,
        text=text(completion or ""),
        source=text(asked),
        references=[target for target in targets if target],
        scores={name: _number(value) for name, value, _ in scores},
        reasons={name: reason and text(reason) for name, _, reason in scores},
        costs={
            "tokens": usage.get("total_tokens"),
            "seconds": output.get("time"),
            "usd": usage.get("total_cost"),
        },
        others={"metadata": sample.get("metadata") or {}},
    )


def _scores(by_scorer: Json) -> Iterator[tuple[str, Any, str | None]]:
    """A name, a value and its reason. A scorer that gives several names each, as Inspect does."""
    parts = []
    for scorer, score in by_scorer.items():
        values = score["value"] if isinstance(score["value"], dict) else {scorer: score["value"]}
        parts += [(scorer, name, value, score.get("explanation")) for name, value in values.items()]
    uses = Counter(name for _, name, _, _ in parts)
    for scorer, name, value, reason in parts:
        yield name if uses[name] == 1 or name == scorer else f"{scorer}_{name}", value, reason


def _number(value: Any) -> Any:
    """Any other word stays, for --values to explain."""
    if isinstance(value, str):
        return _GRADES.get(value, _WORDS.get(value.lower(), value))
    return float(value) if isinstance(value, bool) else value
