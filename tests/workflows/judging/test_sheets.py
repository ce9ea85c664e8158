import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from evalstore.errors import InputError, UsageError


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
    assert "1 rows hold a text that was cut" in capsys.readouterr().err
    assert opened(path)["source"].item().endswith("does not fit in a cell]")
    store.ingest("judgments", save(opened(path).assign(ok="pass")), rater="r")
    assert store.rows("select criterion, value from judgments") == [("ok", 1)]
