"""The commands of docs/ci.md, as GitHub would run them, for eight weeks."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from collections import Counter
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name == "nt", reason="It needs bash")]

PAGE = (Path(__file__).parents[2] / "docs/ci.md").read_text(encoding="utf-8")
SCRIPT = textwrap.dedent(re.search(r"run: \|\n(.*?)\n      - uses", PAGE, re.S)[1])
GATE = SCRIPT[SCRIPT.index("evalstore gate") :]


class Model:
    """Writes summaries that say their own grade, and reads it as the judge."""

    def __init__(self):
        self.answered, self.calls_left = Counter(), None

    def __call__(self, path, request):
        if self.calls_left is not None:
            self.calls_left -= 1
            if self.calls_left < 0:
                return 402, {"error": {"message": "The account has run out of credit."}}
        asked = request["messages"][-1]["content"]
        key = request["model"], asked
        self.answered[key] += 1
        if request["model"] == "writer":
            luck = hashlib.sha256(repr((key, self.answered[key])).encode()).digest()[0]
            worth = (5 if luck < 200 else 4) - ("Invent" in asked)
            content = f"Story {luck} of the day is worth {worth}."
        else:
            content = json.dumps(
                {"explanation": "It says so.", "score": int(asked.split("worth ")[1][0])}
            )
        choice = {"message": {"content": content}, "finish_reason": "stop"}
        return 200, {"choices": [choice], "usage": {"prompt_tokens": 900, "completion_tokens": 9}}


class Repository:
    def __init__(self, folder):
        self.folder, self.cache = folder / "repository", folder / "cache.duckdb"
        (self.folder / "eval").mkdir(parents=True)
        self.git("init", "-q")
        self.write("model.txt", "writer\n")
        self.write("rules.csv", "rule,check,value\nno-refusal,lacks,I cannot\n")
        self.main = self.commit(60, "Summarise: {source}")

    def git(self, *words):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *who, *words], cwd=self.folder, text=True).strip()

    def write(self, name, text):
        (self.folder / "eval" / name).write_text(text)

    def commit(self, articles, prompt):
        rows = (f"a{n},This is the story of day number {n}.\n" for n in range(articles))
        self.write("articles.csv", "id,body\n" + "".join(rows))
        self.write("prompt.txt", prompt)
        self.git("add", "eval")
        self.git("commit", "-qm", "A week's work")
        return self.git("rev-parse", "HEAD")

    def job(self, script, commit):
        """Its exit status and its summary. Only the store's one file is kept between jobs."""
        self.git("clean", "-qfdx")
        store, summary = self.folder / "evalstore.duckdb", self.folder / "summary.md"
        if self.cache.exists():
            shutil.copy(self.cache, store)
        summary.touch()
        env = os.environ | {
            "BASE": self.main,
            "GITHUB_SHA": commit,
            "RUNNER_TEMP": str(self.folder),
        }
        env["GITHUB_STEP_SUMMARY"] = str(summary)
        env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]])
        env.pop("EVALSTORE_DB", None)
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
        status = subprocess.run(command, cwd=self.folder, env=env, check=False).returncode
        shutil.copy(store, self.cache)
        return status, summary.read_text(encoding="utf-8")


def test_only_the_crashed_week_and_the_worse_prompt_do_not_pass(tmp_path, endpoint, open_store):
    model = endpoint.answer = Model()
    repository = Repository(tmp_path)
    prompts = ["Summarise: {source}"] * 2 + ["Sum up: {source}"] + ["In short: {source}"] * 2
    prompts += ["Invent details: {source}"] + ["In short: {source}"] * 2
    statuses, summaries = [], []
    for week, prompt in enumerate(prompts, 1):
        articles = 60 + 4 * week
        commit = repository.commit(articles, prompt)
        # The base commit gets its new articles, and then this one stops after 40%.
        model.calls_left = 3 * 4 + int(0.4 * 3 * articles) if week == 4 else None
        status, summary = repository.job(SCRIPT, commit)
        statuses.append(status)
        summaries.append(summary)
        if week == 4:
            assert repository.job("evalstore score\n" + GATE, commit)[0] != 0
        if status == 0:
            repository.main = commit

    assert statuses == [0, 0, 0, 1, 0, 3, 0, 0]
    assert summaries[0].startswith("**PASS**")
    assert summaries[5].startswith("**FAIL**")
    assert "It says so." in summaries[5]
    # A topic's three samples are three requests with the same words.
    most = {"writer": 3, "gpt-4o-2024-11-20": 1}
    assert [key for key, count in model.answered.items() if count > most[key[0]]] == []
    assert (
        open_store(repository.cache).value("select count(*) from replies") == model.answered.total()
    )
