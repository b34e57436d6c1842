"""NumPy, SciPy and pyarrow write files, and the command named by SEQBLOCK imports them."""

import json
import os
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse

VALUES = np.random.default_rng(1).integers(-90, 90, (7, 7)) * (np.arange(49).reshape(7, 7) % 3 > 0) / 4


def convert(*words, status=0):
    command = [os.environ["SEQBLOCK"], "convert", *map(str, words)]
    done = subprocess.run(command, capture_output=True, timeout=60, check=False)
    assert done.returncode in np.atleast_1d(status), done.stderr
    return done


def assert_imports(path, expected, *flags):
    convert(path, path.parent / "X", "--to", "binary", "--block-size", 3, *flags)
    convert(path.parent / "X", path.parent / "back.npy")
    found, expected = np.load(path.parent / "back.npy"), np.asarray(expected, dtype="<f8")
    assert (found.shape, found.tobytes()) == (expected.shape, expected.tobytes())


def refusal(path):
    return convert(path, path.parent / "refused", "--to", "binary", status=1).stderr.decode()


def write_table(table, path):
    if path.suffix == ".parquet":
        return pq.write_table(table, path, row_group_size=2)
    new = pa.ipc.new_file if path.suffix == ".arrow" else pa.ipc.new_stream
    with new(path, table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
        writer.write_table(table, 2)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", ">i2", "<u4", ">i8", ">f2", "<f4", ">f4", "<f8", ">f8"])
@pytest.mark.parametrize(("order", "version"), [("C", 1), ("F", 2), ("C", 3)])
def test_npy(tmp_path, dtype, order, version):
    array = (abs(VALUES) if "u" in dtype else VALUES)[:5].astype(dtype, order=order)
    with open(tmp_path / "a.npy", "wb") as file:
        np.lib.format.write_array(file, array, (version, 0))
    assert_imports(tmp_path / "a.npy", array)


def test_every_finite_half(tmp_path):
    halves = np.arange(1 << 16, dtype="u2").view("f2")
    np.save(tmp_path / "a.npy", halves[~np.isnan(halves)])
    assert_imports(tmp_path / "a.npy", halves[~np.isnan(halves), None])


def test_wide_integers_round_only_when_allowed(tmp_path):
    array = np.array([[2**53 + 1, 2**64 - 1]], dtype="u8")
    np.save(tmp_path / "a.npy", array)
    assert "--allow-rounding" in refusal(tmp_path / "a.npy")
    assert_imports(tmp_path / "a.npy", array, "--allow-rounding")


@pytest.mark.skipif(np.finfo(np.longdouble).nmant != 63, reason="needs x86's long double")
def test_long_doubles(tmp_path):
    array = np.array([[0.1, -0.0, 5e-324, 1e-310, 1.7e308, -np.inf]], dtype=np.longdouble) / 3
    # NumPy leaves stray bytes in the padding, under which a zero can pass for another processor's number.
    array.view(np.uint8).reshape(-1, 16)[:, 10:] = 0
    np.save(tmp_path / "a.npy", array)
    assert "--allow-rounding" in refusal(tmp_path / "a.npy")
    assert_imports(tmp_path / "a.npy", array, "--allow-rounding")


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_npz(tmp_path, layout):
    scipy.sparse.save_npz(tmp_path / "a.npz", scipy.sparse.coo_array(VALUES[:5]).asformat(layout))
    assert_imports(tmp_path / "a.npz", VALUES[:5])


@pytest.mark.parametrize("array", [VALUES[:5], VALUES + VALUES.T, VALUES - VALUES.T, VALUES.astype(int)])
@pytest.mark.parametrize("layout", [np.array, scipy.sparse.coo_array])
def test_matrix_market(tmp_path, array, layout):
    scipy.io.mmwrite(tmp_path / "a.mtx", layout(array))
    assert_imports(tmp_path / "a.mtx", array)


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_savetxt(tmp_path, separator):
    np.savetxt(tmp_path / "a.csv", VALUES / 7, delimiter=separator, header=separator.join("abcdefg"))
    assert_imports(tmp_path / "a.csv", VALUES / 7)


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.ipc"])
def test_tables(tmp_path, name):
    table = pa.table({"a": [1, None, 3], "b": pa.array([0.5, 2, None], "float32"), "c": [True, False, True]})
    write_table(table, tmp_path / name)
    assert_imports(tmp_path / name, [[1, 0.5, 1], [np.nan, 2, 0], [3, np.nan, 1]])
    table = table.append_column("d", pa.array(["é", None, "x"]).dictionary_encode())
    write_table(table, tmp_path / name)
    lines = convert(tmp_path / name, "-", "--to", "jsonl").stdout.splitlines()
    assert [json.loads(line) for line in lines] == table.to_pylist()


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.npz"])
def test_damage_never_crashes(tmp_path, name):
    path = tmp_path / name
    if name == "a.npz":
        scipy.sparse.save_npz(path, scipy.sparse.csr_array(VALUES))
    else:
        write_table(pa.table({"a": [1, None, 3]}), path)
    sound = path.read_bytes()
    for at in range(0, len(sound), 7):
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 0x7F]) + sound[at + 1 :])
        convert(path, tmp_path / "X", "--to", "binary", "--force", status=(0, 1))


@pytest.mark.parametrize("line", ["--to npy --codec zstd", "--to binary --mode block", "--to binary --separator ;"])
def test_flags_that_cannot_apply(tmp_path, line):
    np.save(tmp_path / "a.npy", VALUES)
    convert(tmp_path / "a.npy", tmp_path / "X", *line.split(), status=2)
