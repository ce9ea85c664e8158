import re
from pathlib import Path

import pytest
import typer.main

from evalstore.cli import app
from evalstore.store import schema

ROOT = Path(__file__).parents[1]
PATHS = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
PAGES = {path: path.read_text(encoding="utf-8") for path in PATHS}
COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_is_documented(name):
    assert f"\n## {name}\n" in PAGES[ROOT / "docs/commands.md"]
    mentioned = set(re.findall(r"(?<![\w-])--?[a-z-]+", "\n".join(PAGES.values())))
    for option in COMMANDS[name].params:
        flags = {flag for flag in option.opts + option.secondary_opts if flag.startswith("-")}
        assert not flags or flags & mentioned, flags


def test_every_view_is_documented():
    page = PAGES[ROOT / "docs/views.md"]
    assert [
        d.name for d in schema.definitions() if not d.internal and f"`{d.name}" not in page
    ] == []


def test_the_example_queries_give_rows(news, briefs):
    queries = re.findall(r"```sql\n(.*?)```", PAGES[ROOT / "docs/views.md"], re.S)
    assert queries
    news.score(metric="title_match")
    assert [query for query in queries if not news.rows(query) + briefs.rows(query)] == []


def test_every_link_leads_somewhere():
    for page, text in PAGES.items():
        for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), (page, file)
            if heading:
                headings = re.findall(r"^#+ (.*)", PAGES[target].lower(), re.M)
                assert heading in [title.replace(" ", "-") for title in headings], (page, heading)
