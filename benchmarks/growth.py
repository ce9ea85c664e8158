"""Ten times the articles: livedoor's sentences, recombined within each category."""

import random
import re
import tempfile
from collections import defaultdict
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import Row, timed_evalstore
from evalstore import ArrowStore

SIZES = (20_000, 200_000)
SCHEMA = pa.schema(dict.fromkeys(("id", "category", "title", "body"), pa.string()))


def livedoor(data: Path, folder: Path) -> list[dict]:
    store = ArrowStore(folder / "livedoor.duckdb", quiet=True)
    store.ingest("livedoor", data / "livedoor/ldcc.tar.gz")
    return store.sql("select category, title, body from articles order by id").to_pylist()


def write_articles(path: Path, originals: list[dict], count: int) -> None:
    """Each has the title and the number of sentences of a real article, so lengths are real."""
    sentences, shapes, draw = defaultdict(list), [], random.Random(0)
    for article in originals:
        own = re.findall(r"[^。\n]+。?", article["body"] or "")
        sentences[article["category"]] += own
        shapes.append((article["category"], article["title"], max(len(own), 3)))
    with pq.ParquetWriter(path, SCHEMA) as writer:
        for start in range(0, count, 5000):
            rows = [
                {"id": str(number), "category": category, "title": title}
                | {"body": "\n".join(draw.choices(sentences[category], k=length))}
                for number, (category, title, length) in enumerate(
                    draw.choices(shapes, k=5000), start
                )
            ]
            writer.write_table(pa.Table.from_pylist(rows, SCHEMA))


def run(data: Path) -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory() as temporary:
        originals = livedoor(data, Path(temporary))
        for count in SIZES:
            (folder := Path(temporary, str(count))).mkdir()
            write_articles(path := Path(temporary, "articles.parquet"), originals, count)
            commands = (
                ["ingest", "articles", path],
                ["embed", "word2vec", "--pos", "noun"],
                ["score"],
            )
            steps = {c[0]: timed_evalstore(folder / "store.duckdb", c) for c in commands}
            seconds, peak = sum(s for s, _ in steps.values()), max(p for _, p in steps.values())
            disk = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e9
            remark = ", ".join(f"{step} {s:.0f} s" for step, (s, _) in steps.items())
            remark += f"; {peak:.2f} GB; {disk:.2f} GB on disk"
            remark += f"; {seconds / rows[0].ours:.1f} times as long" if rows else ""
            rows.append(Row(f"{count:,} Japanese articles, one recipe", seconds, remark=remark))
    return rows
