import os
import signal

import pytest

from evalstore import Embedder, Metric
from evalstore.boards.vectors import board as vector_board

distributed = pytest.importorskip(
    "distributed", reason="the extra evalstore[dask] is not installed"
)


@pytest.mark.slow
def test_two_workers_give_a_local_runs_boards_though_one_is_killed(
    open_store, news_inputs, examples, tmp_path, monkeypatch
):
    marker, client = tmp_path / "killed", os.getpid()

    def spread(vectors, labels):
        if os.getpid() != client and not marker.exists():
            marker.write_text("once")
            os.kill(os.getpid(), signal.SIGKILL)
        return float(vectors.std())

    def in_a_folder_of_its_own(corpus, settings):
        """A worker shares no disk with the client, so it must have been sent the corpus."""
        (tmp_path / f"corpus-{os.getpid()}").write_text(str(corpus.folder))
        return lambda texts: [[len(text), text.count("の"), 1] for text in texts]

    def boards(store):
        store.ingest("articles", news_inputs.articles, dataset="news")
        for kind in ("articles", "summaries", "judgments"):
            store.ingest(kind, examples / "briefs-ja" / f"{kind}.csv", dataset="briefs")
        store.embed("tfidf", dim=[4, 8], dataset="news")
        store.embed(Embedder("own", in_a_folder_of_its_own, version="1"), dataset="news")
        metric = Metric("spread", spread, version="1")
        store.score(dataset="news", metric=[metric, "pseudo_f"], resamples=100)
        with monkeypatch.context() as patch:
            patch.setattr(vector_board, "_WHOLE_JOB_ARTICLES", 0)  # Blocks are then the jobs.
            store.score(dataset="news", metric=["silhouette", "neighbor_precision"])
        store.score(dataset="briefs", scorer="js1", level="summary", resamples=100)
        assert not store.progress.failures
        return store.boards()

    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=str(tmp_path),
    ) as cluster:
        remote = boards(open_store(tmp_path / "a.duckdb", scheduler=cluster.scheduler_address))
    assert marker.exists()
    (folder,) = [path.read_text() for path in tmp_path.glob("corpus-*")]
    assert "a.duckdb" not in folder
    assert remote == boards(open_store(tmp_path / "b.duckdb"))
