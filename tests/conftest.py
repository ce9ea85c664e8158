import json
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

import evalstore
from evalstore import Store, cli, registry

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Hypothesis also draws on the constants of loaded modules, which differ with the order of tests.
providers._get_local_constants = lambda: providers._local_constants

EXAMPLES = Path(evalstore.__file__).parent / "examples"
BOARDS = ("vector_leaderboard", "scorer_leaderboard", "system_leaderboard", "summary_scores")


class Scratch(Store):
    """A store in one process, with shortcuts for tests."""

    # A few of each kind, because every scorer costs a moment.
    SCORERS = ("js1", "rouge1_f", "model_judge", "learned:relevance")

    def __init__(self, path, **options):
        super().__init__(path, **{"jobs": 1, "wait": 20} | options)
        self.path = Path(path)

    def rows(self, query, *parameters):
        return [tuple(row.values()) for row in self._database.query(query, parameters).to_pylist()]

    def column(self, query, *parameters):
        return [row[0] for row in self.rows(query, *parameters)]

    def value(self, query, *parameters):
        (value,) = self.column(query, *parameters)
        return value

    def edit(self, sql):
        """Change the file behind evalstore's back."""
        with duckdb.connect(self.path) as connection:
            connection.execute(sql)

    def boards(self):
        return {name: self.rows(f"from {name}") for name in BOARDS}

    def ranked(self, view, column, condition="true"):
        return set(self.column(f"select {column} from {view} where rank > 0 and {condition}"))

    def rescore(self):
        """`score`, on only the few scorers if there are summaries."""
        with_summaries = self.value("select count(*) from summaries")
        options = {"scorer": list(self.SCORERS), "level": "summary"} if with_summaries else {}
        return self.score(resamples=100, **options)


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("EVALSTORE_TEST_DATA")
    if not folder:
        pytest.skip("EVALSTORE_TEST_DATA does not name the folder of public data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def examples():
    return EXAMPLES


@pytest.fixture(scope="session")
def open_store():
    return Scratch


@pytest.fixture
def store(tmp_path):
    """One that does not exist yet."""
    return Scratch(tmp_path / "new.duckdb")


@pytest.fixture(autouse=True)
def _no_plugins_left_over(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})


@pytest.fixture(scope="session")
def news_inputs():
    """120 dated articles in 3 overlapping categories, vectors for them, and 40 rated pairs."""
    words, numbers = random.Random(0), np.random.default_rng(0)
    ids, labels = [f"n{n:03}" for n in range(120)], np.arange(120) % 3

    def text(label, length):
        return " ".join(f"w{label * 10 + words.randrange(30)}x" for _ in range(length))

    articles = {
        "id": ids,
        "title": [text(label, 5) for label in labels],
        "body": [text(label, 12) for label in labels],
        "category": [f"c{label}" for label in labels],
        "published_at": [datetime(2024, 1, 1) + timedelta(days=n) for n in range(120)],
    }
    pairs = [(n, n + 40 + n % 3) for n in range(40)]
    return SimpleNamespace(
        ids=ids,
        articles=pd.DataFrame(articles),
        vectors=numbers.normal(np.eye(3, 8)[labels], 0.5),
        similarities=[
            {"a": ids[a], "b": ids[b], "value": 3 * (a % 3 == b % 3) + a % 2} for a, b in pairs
        ],
    )


@pytest.fixture(scope="session")
def news_file(tmp_path_factory, news_inputs):
    store = Scratch(tmp_path_factory.mktemp("news") / "news.duckdb")
    store.ingest("articles", news_inputs.articles)
    store.ingest("vectors", news_inputs.vectors, ids=news_inputs.ids, name="given")
    store.ingest("similarities", news_inputs.similarities)
    store.embed("tfidf", dim=8, name="tfidf")
    store.rescore()
    return store.path


@pytest.fixture(scope="session")
def briefs_file(tmp_path_factory):
    store = Scratch(tmp_path_factory.mktemp("briefs") / "briefs.duckdb")
    for kind in ("articles", "summaries", "references", "judgments", "scores"):
        store.ingest(kind, EXAMPLES / "briefs-en" / f"{kind}.csv")
    store.rescore()
    return store.path


@pytest.fixture
def news(news_file, tmp_path):
    """`news_inputs`, scored under the vector sets `given` and `tfidf`."""
    return Scratch(shutil.copy(news_file, tmp_path))


@pytest.fixture
def briefs(briefs_file, tmp_path):
    """The English example, scored."""
    return Scratch(shutil.copy(briefs_file, tmp_path))


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Run a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EVALSTORE_DB", raising=False)
    monkeypatch.setattr(cli.signals, "listen", lambda: None)

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["evalstore", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            cli.main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=exit_.value.code or 0, out=out, err=err)

    return run


@pytest.fixture
def start():
    """Start Python in a process of its own, which ends with the test."""
    started = []

    def start(*arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, *map(str, arguments)]
        started.append(subprocess.Popen(command, text=True, **pipes | options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def until():
    """Wait for something to be true, and give it. The limit is there only to end a failing test."""

    def until(found):
        deadline = time.monotonic() + 60
        while not (value := found()):
            assert time.monotonic() < deadline, "It did not happen within a minute"
            time.sleep(0.02)
        return value

    return until


@pytest.fixture
def hold(start, until):
    """Open a store in another process once it is free, as a notebook would. Killing that process
    releases it."""

    def hold(path):
        code = (
            "import duckdb, sys; c = duckdb.connect(sys.argv[1], read_only=True); print(); input()"
        )
        return until(
            lambda: (process := start("-u", "-c", code, path)).stdout.readline() and process
        )

    return hold


class Endpoint(ThreadingHTTPServer):
    """An OpenAI-compatible server on loopback. `answer(path, request)` gives status and body."""

    daemon_threads, request_queue_size = True, 128

    def __init__(self):
        self.requests, self.answer = [], None
        server = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                server.requests.append(request | {"key": self.headers["Authorization"]})
                status, body = server.answer(self.path, request)
                with suppress(OSError):
                    self.send_response(status)
                    self.send_header("Content-Type", "application/json")
                    self.send_header("Content-Length", len(data := json.dumps(body).encode()))
                    self.send_header("Retry-After-Ms", "1")
                    self.end_headers()
                    self.wfile.write(data)

            def log_message(self, *arguments):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def handle_error(self, request, address):
        """A client that is killed resets its connections."""


@pytest.fixture
def endpoint(monkeypatch):
    with Endpoint() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
