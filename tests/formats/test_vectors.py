import gzip

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from evalstore.errors import UsageError

IDS = ["007", "記事", "c"]
MATRIX = np.array([[0.5, -1], [2, 0.25], [0, 0]], dtype=np.float32)
EXPECTED = list(zip(IDS, MATRIX.tolist(), strict=True))


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_arrays_and_npy_files(load, save, tmp_path, dtype, order):
    array = MATRIX.astype(dtype, order=order)
    np.save(tmp_path / "v.npy", array)
    lines = save("\ufeff" + "\r\n".join(IDS) + "\r\n\r\n", "ids.txt")
    table = save("title,id\n" + "".join(f"t,{id}\n" for id in IDS))
    for source in (array, array.tolist(), tmp_path / "v.npy"):
        for ids in (IDS, np.array(IDS), pd.Series(IDS), lines, table):
            assert load("vectors", source, ids=ids).values("article_id", "vector") == EXPECTED


def test_a_vector_column_in_every_form(load, tmp_path):
    frame = pd.DataFrame({"id": IDS, "vector": list(MATRIX)})
    frame.to_parquet(tmp_path / "v.parquet")
    frame.to_json(tmp_path / "v.jsonl", orient="records", lines=True)
    frame.to_csv(tmp_path / "spaces.csv")
    frame.assign(vector=MATRIX.tolist()).to_csv(tmp_path / "commas.csv")
    fixed = pa.FixedSizeListArray.from_arrays(MATRIX.ravel(), 2)
    for source in (frame, pa.table({"article_id": IDS, "vector": fixed}), *tmp_path.iterdir()):
        assert load("vectors", source).values("article_id", "vector") == EXPECTED, source


def test_ids_may_be_categories_as_polars_gives_them(load):
    ids = pa.DictionaryArray.from_arrays([1, 0], pa.array(["a", "b"], pa.string_view()))
    table = pa.table({"id": ids, "vector": [[1], [2]], "body": ids})
    assert load("vectors", table).values("article_id", "vector") == [("b", [1]), ("a", [2])]
    assert load("articles", table).values("id") == ["b", "a"]


def test_an_array_larger_than_a_block_keeps_ids_and_rows_together(load):
    array = np.arange(40, dtype=np.float32).repeat(60_000).reshape(40, -1)
    rows = load("vectors", array, ids=range(40)).rows
    assert [(row["article_id"], row["vector"][-1]) for row in rows] == [
        (str(n), n) for n in range(40)
    ]


def test_numbered_columns_are_the_dimensions_in_their_own_order(load, save):
    loaded = load("vectors", save("d10,id,year,d2,top5,d1\n10,a,2024,2,9,1\n"))
    assert loaded.values("vector") == [[1, 2, 10]]
    assert loaded.said('ignored 2 columns: "year", "top5"')


@pytest.mark.parametrize(
    ("vector", "cause"),
    [
        ([1.0], "has 1 dimensions, and earlier ones have 2"),
        ([1.0, float("nan")], "holds NaN"),
        ([1.0, None], "empty value"),
        ([1.0, 1e60], "too large for 32 bits"),
        ([], "is not a list of numbers"),
        (None, "is not a list of numbers"),
    ],
)
def test_a_bad_vector_is_refused_by_id(refusal, vector, cause):
    rows = [{"id": "a", "vector": [1.0, 2.0]}, {"id": "b", "vector": vector}]
    for source in (rows, pa.Table.from_pylist(rows)):
        message = refusal("vectors", source)
        assert 'row 2: the vector of "b"' in message
        assert cause in message


def test_files_of_one_set_share_a_dimension(refusal, save):
    paths = save("id,d0,d1\na,1,2\n"), save("id,d0,d1,d2\nb,1,2,3\n", "more.csv")
    assert 'more.csv, line 2: the vector of "b" has 3 dimensions' in refusal("vectors", *paths)


def test_ids_must_match_the_rows(load, refusal, save):
    assert "3 rows, but --ids gives 2 ids" in refusal("vectors", MATRIX, ids=["a", "b"])
    assert "line 2: id is empty" in refusal("vectors", MATRIX, ids=save("a\n\nc\n", "ids.txt"))
    assert "differ in length" in refusal("vectors", [[1], [1, 2]], ids=["a", "b"])
    ragged = save("id\na\nb,x\nc\nd\n")
    assert "line 3: the row has 2 fields" in refusal("vectors", MATRIX, ids=ragged)
    for ids in (None, set(IDS)):
        with pytest.raises(UsageError, match="ids"):
            load("vectors", MATRIX, ids=ids)


def test_an_npy_file_is_never_unpickled_or_read_in_part(refusal, tmp_path):
    path = tmp_path / "v.npy"
    np.save(path, MATRIX.astype(object))
    assert ".npy file of numbers" in refusal("vectors", path, ids=IDS)
    np.save(path, MATRIX)
    path.write_bytes(path.read_bytes()[:-4])
    assert "not a whole .npy file" in refusal("vectors", path, ids=IDS)


def test_an_npy_file_may_be_gzipped(load, save, tmp_path):
    np.save(tmp_path / "v.npy", MATRIX)
    packed = save(gzip.compress((tmp_path / "v.npy").read_bytes()), "v.npy.gz")
    assert load("vectors", packed, ids=IDS).rows == load("vectors", MATRIX, ids=IDS).rows


def test_a_table_without_vectors_asks_for_the_column(refusal):
    assert "--column vector=NAME" in refusal("vectors", [{"id": "a", "embedding": [1, 2]}])
