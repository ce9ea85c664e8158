"""The package as users install it, away from the checkout.

Dependencies are borrowed from this environment, so only evalstore and an old DuckDB are installed.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
READ_VIEWS = """
import duckdb, json
store = duckdb.connect("demo.duckdb", read_only=True, config={"autoload_known_extensions": False})
views = store.sql("select view_name from duckdb_views() where not internal").fetchall()
views.append(("neighbors((select min(id) from articles where dataset = 'news-ja'))",))
rows = {name: sorted(map(repr, store.sql(f"from {name}").fetchall())) for name, in views}
print(json.dumps([duckdb.__version__, rows]))
"""


def output(*command, folder, path=()):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, path))}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr
    return done.stdout + done.stderr


def uv(*arguments, folder):
    return output(sys.executable, "-m", "uv", *arguments, "--python", sys.executable, folder=folder)


@pytest.fixture
def source(tmp_path):
    """A repository of the files that a user would clone."""
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        pytest.skip("This is no git checkout")
    folder = tmp_path / "source"
    for name in output("git", "ls-files", "-co", "--exclude-standard", folder=ROOT).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ("-c", "user.name=test", "-c", "user.email=test@localhost")
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
        output("git", *command, folder=folder)
    return folder


def run_demo(requirement, folder, *options):
    uv("pip", "install", "--no-deps", "--target", "installed", requirement, folder=folder)
    # -S leaves out the editable install, which would lead back to the checkout.
    path = [folder / "installed", sysconfig.get_path("purelib")]
    return output(
        sys.executable, "-S", "-m", "evalstore", "demo", *options, folder=folder, path=path
    )


def test_a_wheel_runs_the_demo_and_old_and_new_duckdb_read_its_views(source, tmp_path):
    uv("build", "--wheel", "--out-dir", tmp_path, folder=source)
    printed = run_demo(next(tmp_path.glob("*.whl")), tmp_path)
    for heading in (
        "briefs-en · Which metric",
        "briefs-en · Which summariser",
        "news-ja · Which way to search",
        "FAIL: prod@v2 is worse than prod@v1",
        "under 1 on rule:no-refusal",
        "Item ferry",
    ):
        assert heading in printed
    assert len([line for line in printed.splitlines() if not line.endswith("so far")]) <= 40
    assert "model-written" in printed
    assert "model-labelled" in printed

    uv("pip", "install", "--target", "old", "duckdb==1.4.*", folder=tmp_path)
    (old_version, old), (new_version, new) = (
        json.loads(output(sys.executable, "-c", READ_VIEWS, folder=tmp_path, path=path))
        for path in (["old"], [])
    )
    assert (old_version[:3], new_version[0]) == ("1.4", "2")
    assert len(new["vector_results"]) == 4
    assert sum(not rows for rows in new.values()) <= len(new) / 4
    assert old == new


def test_a_git_url_runs_the_demo(source, tmp_path):
    printed = run_demo(f"git+{source.as_uri()}", tmp_path, "--dataset", "briefs-ja", "--jobs", "1")
    assert "briefs-ja · Which summariser?" in printed


def test_the_lowest_versions_that_are_allowed(source, tmp_path):
    """Dependencies at their bounds, under the tests that lean on them most."""
    python = tmp_path / "lowest" / "bin" / "python"
    uv("venv", python.parents[1], folder=source)
    install = [sys.executable, "-m", "uv", "pip", "install", "--python", python]
    output(*install, "--resolution", "lowest-direct", "--editable", ".[dask]", folder=source)
    output(*install, "pytest", "hypothesis", "polars", "markdown-it-py", folder=source)
    listed = output(*install[:4], "freeze", "--python", python, folder=source)
    assert {"duckdb==2.0.1", "python-calamine==0.12.0"} <= set(listed.split())
    tests = "formats text inputs/test_wide_tables.py store vectors/embedders"
    tests += " vectors/metrics/test_measure.py"
    tests += " cli/test_commands.py::test_from_files_to_a_verdict"
    output(python, "-m", "pytest", "-m", "not slow", *tests.split(), folder=source / "tests")
