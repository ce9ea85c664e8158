"""What goes wrong only on Windows or macOS, with each cause set up on this system."""

import mimetypes
import os
import pickle
import socket
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import gensim
import pytest

from evalstore.errors import UsageError
from evalstore.jobs.workers import Workers
from evalstore.store.workspace import Workspace
from evalstore.web.judge.access import Access
from evalstore.web.judge.app import create_app


def test_gensim_is_given_only_ascii_paths(open_store, tmp_path, news_inputs, monkeypatch):
    given, train, start = [], gensim.models.Word2Vec.train, Path.cwd()

    def spy(model, *, corpus_file, **options):
        given.append(corpus_file)
        return train(model, corpus_file=corpus_file, **options)

    monkeypatch.setattr(gensim.models.Word2Vec, "train", spy)
    (tmp_path / "山田").mkdir()
    store = open_store(tmp_path / "山田" / "store.duckdb")
    store.ingest("articles", news_inputs.articles)
    assert store.embed("word2vec", dim=2, epochs=1)["status"].tolist() == ["done"]
    assert [path.isascii() for path in given] == [True]
    assert Path.cwd() == start


def test_output_is_utf_8_whatever_the_code_page(start, briefs):
    arguments = ("-m", "evalstore", "sql", "select '·θ😀' as x", "--db", briefs.path)
    process = start(*arguments, env=os.environ | {"PYTHONIOENCODING": "cp932"}, encoding="utf-8")
    assert "·θ😀" in process.communicate()[0]


def test_an_edited_file_gets_a_new_digest_where_ctime_is_its_creation(tmp_path, monkeypatch):
    def stat(path, **options):
        real = os.stat(path, **options)  # noqa: PTH116
        names = ("st_mode", "st_size", "st_mtime_ns")
        return SimpleNamespace(st_ctime_ns=0, **{name: getattr(real, name) for name in names})

    monkeypatch.setattr(Path, "stat", stat)
    model, workspace, found = tmp_path / "model.vec", Workspace(tmp_path / "store.duckdb"), set()
    for moment, text in enumerate(("one", "two")):
        model.write_text(text)
        os.utime(model, (moment, moment))
        found.add(workspace.digest(model))
    assert len(found) == 2


def test_scripts_keep_their_type_whatever_the_system_calls_them(monkeypatch):
    monkeypatch.setattr(mimetypes, "guess_type", lambda *_, **__: ("text/plain", None))
    client = create_app(None, Access.to("127.0.0.1", None)).test_client()
    for path, kind in (
        ("/", "html"),
        ("/static/page.js", "javascript"),
        ("/static/page.css", "css"),
    ):
        with client.get(path) as response:
            assert response.mimetype == f"text/{kind}"


def test_a_second_server_cannot_share_a_port(briefs, monkeypatch):
    """On Windows, SO_REUSEADDR means what SO_REUSEPORT does here."""
    monkeypatch.setattr(socket, "SO_REUSEADDR", socket.SO_REUSEPORT)
    windows = SimpleNamespace(name="nt")
    monkeypatch.setattr(socket, "os", windows)
    monkeypatch.setattr("waitress.server.BaseWSGIServer.run", lambda server: None)
    with (
        socket.create_server(("127.0.0.1", 0), reuse_port=True) as first,
        pytest.raises(UsageError, match="Cannot listen"),
    ):
        briefs.judge(port=first.getsockname()[1])


def test_no_path_is_sent_to_a_cluster(tmp_path):
    from evalstore.jobs.cluster import Cluster

    sent, cluster = [], Cluster.__new__(Cluster)

    def submit(function, *arguments, pure):
        found = function(*(a.result() if hasattr(a, "result") else a for a in arguments))
        return SimpleNamespace(result=lambda: found)

    cluster._client = SimpleNamespace(
        submit=submit, scatter=lambda data, hash: sent.extend(data) or data
    )
    (tmp_path / "in").write_text("text")
    cluster.run(Path.rename, tmp_path / "in", tmp_path / "out")
    assert (tmp_path / "out").read_text() == "text"
    assert pickle.loads(sent[-1]) == (Path.rename, 2, {})


def test_workers_hold_apples_blas_to_one_thread():
    workers = Workers(2, None)
    ((_, done),) = workers.completed([(None, partial(os.getenv, "VECLIB_MAXIMUM_THREADS"))])
    workers.close()
    assert done.result() == "1"
