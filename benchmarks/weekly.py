"""What a week's new articles cost: the latest 1% of livedoor, added to a scored store."""

import tempfile
from pathlib import Path

from benchmarks.harness import Row, timed_evalstore
from evalstore import Store


def run(data: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        grown, fresh = (Store(Path(folder, name), quiet=True) for name in ("grown", "fresh"))
        fresh.ingest("livedoor", data / "livedoor/ldcc.tar.gz", dataset="default")
        articles = fresh.sql(
            "select id, title, body, category, published_at from articles order by 5, 1"
        )
        grown.ingest("articles", articles[: -len(articles) // 100])
        first, _ = timed_evalstore(Path(grown.name), ["score"])
        grown.ingest("articles", articles)
        second, _ = timed_evalstore(Path(grown.name), ["score"])
        fresh.score(split_at=grown.sql("select split_at from datasets").iloc[0, 0])
        if not grown.leaderboard("vectors").equals(fresh.leaderboard("vectors")):
            raise AssertionError("The boards differ from those of a fresh store.")
    remark = f"{second / first:.0%} of it; the boards equal a fresh store's"
    return [
        Row(
            "livedoor: `score` after the latest 1% is added",
            second,
            "The first `score`",
            first,
            remark,
        )
    ]
