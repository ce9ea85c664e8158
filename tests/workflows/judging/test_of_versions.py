import pandas as pd
import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def versions(store):
    """Three versions with three samples each. The first sample of the latest has failed on t0."""
    rows = [
        {"topic": f"t{t}", "version": v, "sample": s, "article": f"The story of day {t}."}
        | {"text": "" if (t, v, s) == (0, 3, 1) else f"Version {v} and sample {s} of day {t}."}
        for v in (1, 2, 3)
        for t in range(6)
        for s in (1, 2, 3)
    ]
    store.ingest("summaries", rows, system="prod", source="article", language="en")
    return store


def test_the_page_asks_one_sample_of_the_latest_and_the_previous(versions, judge):
    server = judge(versions, "summaries", criteria=["good"])
    assert len(server.finish(lambda item: 1 + int(item.subjects[0].body[8]))) == 12
    versions.score(scorer="length")
    rated = "select version, sample, count(*) from judgments group by all order by all"
    assert versions.rows(rated) == [("2", 1, 6), ("3", 1, 5), ("3", 2, 1)]
    row = versions.compare("prod", "prod@previous").iloc[0]
    assert [row["a"], row["b"]] == pytest.approx([4 - 1 / 6, 3])


def test_choices_are_between_the_named_versions(versions, judge):
    server = judge(versions, "preferences", systems=["prod", "prod@1"])
    assert len(server.finish(2)) == 6
    versions.score(scorer="length")
    assert versions.rows("select distinct a, b from preferences where topic != 't0'") == [
        ("prod@1#1", "prod@3#1")
    ]
    assert versions.compare("prod", "prod@1")["n"].item() == 6


def test_a_sheet_names_no_version_and_comes_back(versions, tmp_path):
    versions.judge(export=(path := tmp_path / "sheet.csv"), criteria="good", rater="r")
    assert "prod" not in path.read_text(encoding="utf-8")
    versions.ingest("judgments", pd.read_csv(path, dtype=str).assign(good=4))
    assert versions.rows("select version, count(*) from judgments group by all order by 1") == [
        ("2", 6),
        ("3", 6),
    ]
