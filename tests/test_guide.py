"""The READMEs and the guide, typed as they are written.

A page may leave out whole lines of output, and `…` stands for the rest of a line.
"""

import re
import shlex
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/guide/**/*.md")])


def transcript(page):
    """Each command, with the lines that the page shows under it."""
    blocks = re.findall(r"```console\n(.*?)```", page.read_text(encoding="utf-8"), re.S)
    steps = re.split(r"^\$ ", "".join(blocks), flags=re.M)[1:]
    return [step.splitlines() for step in steps]


def assert_shown_in_order(shown, output):
    printed = iter(" ".join(line.split()) for line in output.splitlines())
    for line in filter(None, shown):
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("…"))
        assert any(re.fullmatch(pattern, other) for other in printed), f"{line}\n\n{output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_commands_print_what_the_page_shows(page, run):
    steps = transcript(page)
    assert len(steps) > 3
    done = None
    for command, *shown in steps:
        program, *arguments = shlex.split(command)
        if command == "echo $?":
            assert shown == [str(done.status)]
        elif program != "pip":
            done = run(*arguments)
            assert done.status == (3 if done.out.startswith("FAIL") else 0), done.err
            assert_shown_in_order(shown, done.err + done.out)
