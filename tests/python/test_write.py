"""Writing from NumPy, SciPy and data frames."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import seqblock
from corpus import assert_same

CELLS = np.random.default_rng(1).standard_normal((45, 33))
CELLS[10:30] = 0
CELLS[0, :3] = [np.nan, -np.inf, -0.0]


@pytest.mark.parametrize(
    "array",
    [
        CELLS,
        CELLS.T,
        CELLS[::-2, 1::3],
        CELLS.astype(">f8"),
        CELLS.astype("f4"),
        CELLS > 0,
        np.arange(12).reshape(3, 4),
        CELLS[:0],
        CELLS[:, :0],
    ],
)
def test_an_array_comes_back(array, tmp_path):
    seqblock.write(tmp_path / "X", array, block_size=8, codec="zlib", parts=2)
    assert_same(seqblock.read(tmp_path / "X"), array.astype("f8"))
    assert seqblock.read(tmp_path / "X", sparse=True).shape == seqblock.load(tmp_path / "X").shape == array.shape
    described = json.loads((tmp_path / "X.mtd").read_text())
    assert (described["rows"], described["cols"], described["nnz"]) == (*array.shape, np.count_nonzero(array))


def test_an_array_of_several_bands_and_large_blocks_comes_back(tmp_path):
    array = np.arange(2100 * 1100, dtype="f8").reshape(2100, 1100)
    seqblock.write(tmp_path / "X", array)
    assert_same(seqblock.read(tmp_path / "X"), array)
    assert_same(seqblock.read(tmp_path / "X", rows=[2099, 3, 1999], cols=(990, 1010)), array[[2099, 3, 1999], 990:1010])
    assert_same(seqblock.load(tmp_path / "X")[::-1], array[::-1])
    assert_same(np.concatenate(list(seqblock.batches(tmp_path / "X"))), array)


@pytest.mark.parametrize("form", [scipy.sparse.csr_array, scipy.sparse.csc_matrix, scipy.sparse.coo_array])
def test_a_sparse_array_comes_back(form, tmp_path):
    seqblock.write(tmp_path / "X", form(CELLS), block_size=8)
    assert_same(seqblock.read(tmp_path / "X"), CELLS + 0.0)


def test_repeated_entries_add_up_and_the_input_is_left_alone(tmp_path):
    array = scipy.sparse.csr_array(([1.0, 2.0, 4.0], [2, 0, 2], [0, 0, 3]), shape=(2, 3))
    seqblock.write(tmp_path / "X", array)
    assert seqblock.read(tmp_path / "X").tolist() == [[0, 0, 0], [2, 0, 5]]
    assert array.indices.tolist() == [2, 0, 2]


@pytest.mark.parametrize("vector", [[1, 2], np.array([1.0, 2.0]), pd.Series([1, 2]), pl.Series([1, 2])])
def test_one_dimension_is_a_column(vector, tmp_path):
    seqblock.write(tmp_path / "X", vector)
    assert seqblock.read(tmp_path / "X").tolist() == [[1], [2]]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_data_frame_comes_back(make, tmp_path):
    columns = {
        "name": ["größe", None, "c"],
        "count": [1, -(2**62), 3],
        "price": [0.5, 1e300, -2.0],
        "flag": [True, False, True],
    }
    seqblock.write(tmp_path / "F", make(columns))
    assert seqblock.read_frame(tmp_path / "F").to_pydict() == columns


def test_only_a_named_index_is_kept(tmp_path):
    frame = pd.DataFrame({"a": [1, 2]}, index=[7, 9])
    seqblock.write(tmp_path / "F", frame)
    assert seqblock.read_frame(tmp_path / "F").to_pydict() == {"a": [1, 2]}
    seqblock.write(tmp_path / "F", frame.rename_axis("id"), force=True)
    assert seqblock.read_frame(tmp_path / "F").to_pydict() == {"a": [1, 2], "id": [7, 9]}


@pytest.mark.parametrize(
    ("data", "error", "words"),
    [
        (np.array([[2**53 + 1]]), ValueError, "allow_rounding=True"),
        (np.array([[2**64 - 1]], "u8"), ValueError, "allow_rounding=True"),
        (np.ones((1, 1), complex), TypeError, "real numbers"),
        (np.ones((1, 1, 1)), ValueError, "dimensions"),
        (np.ma.masked_equal([1, 2], 1), ValueError, "mask"),
        (pa.table({"a": [[1]]}), ValueError, '^column "a"'),
    ],
)
def test_what_would_change_is_refused_and_leaves_nothing(data, error, words, tmp_path):
    with pytest.raises(error, match=words):
        seqblock.write(tmp_path / "X", data)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("data", [[[2.0]], pa.table({"a": [2.0]})])
def test_an_output_is_replaced_only_by_force(data, tmp_path):
    seqblock.write(tmp_path / "X", [[1]])
    with pytest.raises(FileExistsError, match="force=True"):
        seqblock.write(tmp_path / "X", data)
    assert seqblock.read(tmp_path / "X").tolist() == [[1]]
    seqblock.write(tmp_path / "X", data, force=True)
    assert seqblock.read_frame(tmp_path / "X")[0].to_pylist() == [2]
