"""The table that `load` gives."""

import json

import numpy as np
import pytest
import seqblock
from corpus import DATA, assert_same, expected
from scipy.sparse.linalg import LinearOperator, lsqr, svds

WHOLE = expected("matrix/dense")
TABLE = seqblock.load(DATA / "matrix/dense")


@pytest.mark.parametrize(
    "key",
    [
        3,
        -1,
        np.int64(2),
        np.s_[2, 5],
        np.s_[:, 7],
        np.s_[..., -2],
        np.s_[5:30:4, ::-1],
        [30, 1, 30],
        np.s_[4, [9, 2]],
        WHOLE[:, 0] > 0,
        np.s_[9:2],
    ],
    ids=str,
)
def test_indexing_follows_numpy(key):
    assert_same(TABLE[key], WHOLE[key])


@pytest.mark.parametrize("key", [37, np.s_[0, -42], np.s_[0, 0, 0], np.s_[[0], [0]]], ids=str)
def test_a_wrong_index_is_refused(key):
    with pytest.raises(IndexError):
        TABLE[key]


def test_products_equal_numpys():
    random = np.random.default_rng(1)
    right, left = random.standard_normal((41, 3)), random.standard_normal((2, 37))
    for vector in (right, right[:, 0], right[:, :1], np.arange(41), right[:, 0] + 2j * right[:, 1]):
        np.testing.assert_allclose(TABLE @ vector, WHOLE @ vector, rtol=1e-9)
    np.testing.assert_allclose(left @ TABLE, left @ WHOLE, rtol=1e-9)
    np.testing.assert_allclose(TABLE.T @ left[0], WHOLE.T @ left[0], rtol=1e-9)
    with pytest.raises(ValueError):
        TABLE @ np.ones(40)


def test_scipy_solves_with_it():
    assert isinstance(TABLE, LinearOperator) and isinstance(TABLE, seqblock.Table)
    target = WHOLE @ np.ones(41)
    np.testing.assert_allclose(
        lsqr(TABLE, target, atol=1e-13, btol=1e-13, iter_lim=999)[0], np.linalg.pinv(WHOLE) @ target, atol=1e-6
    )
    np.testing.assert_allclose(np.sort(svds(TABLE, 2)[1])[::-1], np.linalg.svd(WHOLE)[1][:2])


def test_it_describes_itself():
    table = seqblock.load(DATA / "digits")
    assert (table.shape, table.nnz, len(table)) == ((1797, 65), 60355, 1797)
    assert table.summary["bytes"] <= table.nbytes < 1797 * 65
    assert table.summary["count"] == sum(kind["count"] for kind in table.summary["types"].values())
    assert json.loads(json.dumps(table.profile))["phases"]["deserialize"]["bytes"] > 8 * 1797 * 65
    assert "total" in str(table.summary) and "deserialize" in str(table.profile)
    assert "1,797 x 65" in repr(table)
    page = table._repr_html_()
    assert "<tr><th>0</th><td>0</td><td>0</td><td>5</td><td>13</td><td>…</td>" in page and "<th>1796</th>" in page
    assert seqblock.load(DATA / "digits", encodings="h2o").nbytes > table.nbytes
    assert_same(np.asarray(TABLE), WHOLE)
