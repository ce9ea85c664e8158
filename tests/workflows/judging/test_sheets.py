from contextlib import suppress

import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from evalstore.errors import InputError, UsageError

pytestmark = pytest.mark.slow


def opened(path):
    if path.suffix == ".xlsx":
        sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
        header, *rows = sheet.to_python()
        return pd.DataFrame(rows, columns=header)
    return pd.read_csv(path, dtype=str)


@pytest.fixture
def save(tmp_path):
    def save(sheet):
        sheet.to_csv(path := tmp_path / "filled.csv", index=False, lineterminator="\r\n")
        return path

    return save


def test_a_sheet_of_pairs_comes_back(news, tmp_path, save):
    news.judge(export=(path := tmp_path / "pairs.xlsx"), limit=4)
    with pytest.raises(UsageError, match="may hold ratings"):
        news.judge(export=path)
    sheet = opened(path).assign(value=lambda rows: rows.index % 5)
    with pytest.raises(InputError, match=r"line 2: value 44 is off the scale, 0 to 4"):
        news.ingest("similarities", save(sheet.assign(value=44)))
    with pytest.raises(InputError, match="only some columns were sorted"):
        news.ingest("similarities", save(sheet.assign(b_text=sorted(sheet["b_text"]))))
    news.ingest("similarities", save(sheet), rater="r")
    news.score(metric=["human_ndcg", "human_spearman"])
    sizes = "select distinct metric, n from vector_leaderboard where metric ^@ 'human' and rank > 0"
    assert dict(news.rows(sizes)) == {"human_ndcg": 4, "human_spearman": 40}
    news.judge(export=tmp_path / "more.xlsx", limit=4)
    assert not (tmp_path / "more.xlsx").exists()


def test_a_sheet_of_summaries_is_blind_and_comes_back_sorted(briefs, tmp_path, save):
    briefs.judge(
        export=(path := tmp_path / "sheet.csv"), criteria=["relevance", "tone"], rater="aiko"
    )
    text = path.read_text(encoding="utf-8")
    assert not any(name in text for name in briefs.column("select system from summaries"))
    sheet = opened(path).assign(tone=lambda rows: 3 + rows["summary"].str.len() % 2 / 2)
    seen, by_text = ["source", "summary", "tone"], sheet.sort_values("summary", ignore_index=True)
    with pytest.raises(InputError, match="only some columns were sorted"):
        briefs.ingest("judgments", save(sheet.assign(**by_text[seen])))
    briefs.ingest("judgments", save(by_text[:30].assign(errors=2)))
    briefs.ingest("judgments", save(by_text[30:].assign(rater="ＡＩＫＯ").drop(columns="source")))
    matching = """
        select criterion, count(*) filter (value = 3 + length(text) % 2 / 2)
        from judgments join summaries using (topic, system) where rater = 'aiko' group by all
    """
    assert briefs.rows(matching) == [("tone", 60)]
    briefs.judge(export=tmp_path / "again.csv", criteria="tone", overlap=2, limit=1)
    assert len(opened(tmp_path / "again.csv")) == 60


@pytest.mark.parametrize("overlap", [1, 2])
def test_topics_are_dealt_out_whole_and_evenly(briefs, tmp_path, overlap):
    briefs.judge(
        export=tmp_path / "s.csv",
        criteria="tone",
        deal=["a", "b", "../c"],
        overlap=overlap,
        limit=9,
    )
    rows = pd.concat(map(opened, tmp_path.glob("s_*.csv")))
    assert rows["rater"].value_counts().tolist() == [18 * overlap] * 3
    assert set(rows.groupby("topic")["rater"].nunique()) == {overlap}


def test_a_source_that_is_cut_says_so(store, tmp_path, capsys, save):
    store.ingest(
        "summaries", [{"topic": "t", "system": "s", "text": "A.", "a": "Long. " * 6000}], source="a"
    )
    store.judge(export=(path := tmp_path / "sheet.xlsx"), criteria="ok", scale="pass/fail")
    assert "a text was cut to fit in 1 row" in capsys.readouterr().err
    assert opened(path)["source"].item().endswith("does not fit in a cell]")
    store.ingest("judgments", save(opened(path).assign(ok="pass")), rater="r")
    assert store.rows("select criterion, value from judgments") == [("ok", 1)]


def as_a_spreadsheet_saves(sheet):
    """Whatever reads as a number or a date becomes one."""

    def reformatted(cell):
        with suppress(ValueError, TypeError):
            return f"{float(cell):g}"
        return "2-Jan" if cell == "1-2" else cell

    return sheet.map(reformatted, na_action="ignore")


IDS = ("007", "1e3", "1-2", "1.50")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_spreadsheet_leaves_the_ids_alone_and_two_scales_come_back(store, tmp_path, save, suffix):
    rows = [{"topic": id_, "system": "s", "text": f"On {id_}.", "ok": "pass"} for id_ in IDS]
    store.ingest("summaries", [*rows[1:], rows[0] | {"ok": None}], judgment="ok")
    store.judge(export=(path := tmp_path / f"s.{suffix}"), criteria=["ok", "id_tone"], rater="01")
    sheet = as_a_spreadsheet_saves(opened(path)).assign(id_tone=[1, 2, 3, 4])
    asked = sheet["topic"] == "id:007"
    with pytest.raises(InputError, match=r"ok is pass or fail, and 0\.5 is neither"):
        store.ingest("judgments", save(sheet.assign(ok=sheet["ok"].mask(asked, "0.5"))))
    store.ingest("judgments", save(sheet.assign(ok=sheet["ok"].mask(asked, "0"))))
    given = "select criterion, list(topic order by topic) from judgments where rater = '01'"
    assert dict(store.rows(f"{given} group by 1")) == {"ok": ["007"], "id_tone": sorted(IDS)}


def test_a_share_is_refused_for_pass_or_fail_however_it_comes(store):
    rows = [{"topic": t, "system": "s", "text": "A.", "ok": ok} for t, ok in enumerate([1, 0.5])]
    with pytest.raises(InputError, match="pass or fail"):
        store.ingest("summaries", rows, judgment="ok", scale="pass/fail")
    store.ingest("summaries", rows[:1], judgment="ok", scale="pass/fail")
    with pytest.raises(InputError, match="pass or fail"):
        store.ingest("summaries", rows, judgment="ok")
    store.ingest("summaries", rows, judgment="ok", scale="ok=0-1")
    with pytest.raises(InputError, match=r"has ratings such as 0\.5"):
        store.ingest("criteria", [{"criterion": "ok", "low": 0, "high": 1, "pass_fail": True}])


def test_a_sheet_of_preferences_is_blind_and_brings_its_share_of_the_ties(store, tmp_path, save):
    rows = [
        {"topic": f"{t:03}", "system": system, "text": f"{word if t < 20 else 'Same'} on {t}."}
        for t in range(30)
        for system, word in (("first-prompt", "Good"), ("second-prompt", "Poor"))
    ]
    store.ingest("summaries", rows, language="en")
    store.judge("preferences", export=(path := tmp_path / "choices.xlsx"), rater="r")
    sheet = as_a_spreadsheet_saves(opened(path))
    assert "-prompt" not in sheet.to_csv()
    assert len({*sheet["a"], *sheet["b"]}) == 60
    asked = sheet.index[sheet["winner"] != "tie"]
    assert len(asked) == 20
    good = sheet["summary_a"].str.startswith("Good").map({True: "A is better", False: "ｂ"})
    with pytest.raises(InputError, match="every winner is empty"):
        store.ingest("preferences", save(sheet))

    counts = "select winner, rater, count(*) from preferences group by all order by all"
    for filled, ties in ((10, 5), (20, 10)):
        sheet.loc[asked[:filled], "winner"] = good[asked[:filled]]
        store.ingest("preferences", save(sheet))
        assert store.rows(counts) == [("first-prompt", "r", filled), (None, None, ties)]
    firsts = dict(store.rows("select topic, shown_first from preferences where rater = 'r'"))
    shown = [firsts[topic.removeprefix("id:")] for topic in sheet["topic"][asked]]
    assert [name == "first-prompt" for name in shown] == list(good[asked] == "A is better")
    assert len(set(shown)) == 2
    with pytest.raises(InputError, match="only some columns were sorted"):
        store.ingest("preferences", save(sheet.assign(summary_b=sorted(sheet["summary_b"]))))


def test_a_query_that_others_cover_counts_from_a_sheet_and_an_export(news, open_store, tmp_path):
    news.judge(export=(path := tmp_path / "pairs.csv"), vector_set="given")
    sheet = opened(path).assign(value=lambda rows: 1 + rows.index % 4)
    assert sheet["a"].nunique() < 36
    news.ingest("similarities", sheet, rater="r")
    copy = open_store(tmp_path / "copy.duckdb")
    for file, kind, name in news.export("inputs", tmp_path / "out").to_numpy():
        copy.ingest(kind, file, name=name if isinstance(name, str) else None)
    for store in (news, copy):
        store.score(metric="human_ndcg")
        assert (
            store.value("select n from vector_leaderboard where metric = 'human_ndcg' and rank > 0")
            == 36
        )
