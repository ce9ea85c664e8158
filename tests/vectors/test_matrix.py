import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import normalize

from evalstore.vectors.matrix import FileMatrix, unit_length

ROWS = st.one_of(st.slices(20), st.lists(st.integers(0, 19)).map(lambda rows: np.array(rows, int)))


@given(written=ROWS, read=ROWS)
def test_a_file_matrix_reads_and_writes_as_an_array_does(tmp_path_factory, written, read):
    on_disk = FileMatrix.create(tmp_path_factory.mktemp("matrix") / "vectors", (20, 3))
    expected = np.zeros((20, 3), "f")
    values = np.random.default_rng(0).normal(size=expected[written].shape)
    on_disk[written] = expected[written] = values
    assert np.array_equal(on_disk[read], expected[read])


@pytest.mark.parametrize("row", [-1, 4])
def test_rows_outside_the_matrix_are_refused(tmp_path, row):
    on_disk = FileMatrix.create(tmp_path / "vectors", (4, 3))
    with pytest.raises(IndexError):
        on_disk[np.array([row])] = 1


def test_a_short_file_is_an_error(tmp_path):
    FileMatrix.create(tmp_path / "vectors", (4, 3))
    with pytest.raises(OSError, match="too short"):
        FileMatrix(tmp_path / "vectors", (5, 3))[:]


@pytest.mark.parametrize(
    ("dtype", "scale"), [("f", 1), ("f", 1e36), ("f", 1e-36), ("d", 1e300), ("i", 1)]
)
def test_unit_length_at_any_scale(dtype, scale):
    rows = np.array([[3.0, -4, 0], [0, 0, 0], [1, 2, 2]])
    given = (rows * scale).astype(dtype)
    before = given.copy()
    assert unit_length(given) == pytest.approx(normalize(rows), rel=1e-6)
    assert np.array_equal(given, before)
