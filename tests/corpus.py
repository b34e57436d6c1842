"""The test data, and the values that Hadoop and SystemDS put in it."""

import io
import json
import zlib
from pathlib import Path

import numpy as np
import scipy.io

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT / "testdata"
MANIFEST = {entry["path"]: entry for entry in json.loads((DATA / "manifest.json").read_text())}
MATRICES = [path for path, entry in MANIFEST.items() if entry["kind"] == "matrix"]
HUGE = [path for path in MATRICES if MANIFEST[path].get("expected", "").endswith(".mtx")]
SMALL = [path for path in MATRICES if path not in HUGE]
SEQUENCES = [path for path, entry in MANIFEST.items() if entry["kind"] == "seq"]
FRAMES = sorted(f"frame/{path.stem}" for path in DATA.glob("frame/*.json"))


def expected(path):
    file = DATA / MANIFEST[path]["expected"]
    return scipy.io.mmread(file, spmatrix=False) if path in HUGE else np.load(file)


def assert_is_matrix(array, path):
    """Bit for bit."""
    saved = io.BytesIO()
    np.save(saved, array)
    entry = MANIFEST[path]
    checksum = entry.get("expected_crc32") or zlib.crc32((DATA / entry["expected"]).read_bytes())
    assert zlib.crc32(saved.getvalue()) == checksum, path


def assert_same(found, wanted):
    assert (np.shape(found), found.dtype) == (np.shape(wanted), wanted.dtype)
    assert found.tobytes() == wanted.tobytes()
