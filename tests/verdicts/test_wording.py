"""The same verdict in the terminal, the report and both languages."""

import ast
import html
import re
import tomllib
from pathlib import Path
from string import Formatter

import evalstore

PACKAGE = Path(evalstore.__file__).parent


def test_score_ends_with_the_reports_sentences(run, briefs, tmp_path):
    printed = run("score", "--scorer", "js1", "--level", "summary", "--db", briefs.path).out
    page = html.unescape(briefs.report(tmp_path / "report.html").read_text())
    choices = briefs.choices()
    assert choices[0].entrant == "abstractive"
    for sentence in [s for choice in choices for s in (choice.answer, *choice.reasons)]:
        assert sentence in printed
        assert sentence in page
    assert printed.endswith(f"{choices[-1].command}\n")
    assert str(briefs.path) not in page


def test_every_sentence_has_its_japanese_with_the_same_blanks():
    japanese = tomllib.loads((PACKAGE / "wording/ja.toml").read_text(encoding="utf-8"))
    sources = [*PACKAGE.glob("wording/*.py"), *PACKAGE.glob("web/report/**/*.*[ly]")]
    sources += [
        PACKAGE / f"{name}.py"
        for name in ("workflows/demo", "workflows/findings", "vectors/audit/checks")
    ]
    texts = [path.read_text(encoding="utf-8") for path in sources]
    said = {words for text in texts for words in re.findall(r'say\(\s*"([^"]+)"', text)}
    constants = {
        node.value
        for text in texts
        if text.startswith('"""')
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }
    said |= {words for words in constants if re.fullmatch(r"[^\n]*\{\w+\}[^\n]*\.", words)}
    assert said <= japanese.keys() <= said | constants
    for pair in japanese.items():
        one, other = ({name for _, name, *_ in Formatter().parse(s) if name} for s in pair)
        assert one == other


def test_a_share_never_risks_over_100_points(store, scored, table):
    scored(table(a=[1, 0, 1], b=[0, 1, 0]))
    choice = store.choices()[0]
    assert choice.at_risk >= 1
    assert "up to 100 points behind" in " ".join(choice.reasons)
