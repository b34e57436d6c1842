#!/usr/bin/env python3
"""Races `seqblock.read` against `numpy.load`, and against the `systemds` package if that is installed.

    benches/to_numpy.py MATRIX

MATRIX is a dense matrix with a .mtd, such as the race's `dense`. The exit status is 1 if a target is missed.
"""

import argparse
import importlib.util
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import seqblock

RUNS = 11
MOST_TIME_RATIO = 1.5
MOST_EXTRA_BYTES = 128e6

# The child's own figure, since the peak that `wait4` reports starts from its parent's.
PEAK = """
import pathlib, sys, seqblock
array = seqblock.read(sys.argv[1])
print(int(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024)
"""
SYSTEMDS = """
import sys, time
from systemds.context import SystemDSContext
with SystemDSContext() as context:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        context.read(sys.argv[1]).compute()
        times.append(time.perf_counter() - start)
print(min(times))
"""


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    result = job()
    elapsed = time.perf_counter() - start
    del result
    return elapsed


def figure_from(code: str, matrix: Path) -> float:
    command = ["timeout", "600", sys.executable, "-c", code, str(matrix)]
    return float(subprocess.check_output(command, env=os.environ | {"JAVA_TOOL_OPTIONS": "-Xmx6g"}).split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("matrix", type=Path)
    matrix = parser.parse_args().matrix.resolve()
    with tempfile.TemporaryDirectory() as folder:
        saved, array = Path(folder) / "matrix.npy", seqblock.read(matrix)
        np.save(saved, array)
        os.sync()
        pairs = [(seconds(lambda: seqblock.read(matrix)), seconds(lambda: np.load(saved))) for _ in range(RUNS)]
    ours, numpys = (statistics.median(times) for times in zip(*pairs, strict=True))
    extra = figure_from(PEAK, matrix) - array.nbytes
    print(f"seqblock.read {ours:.3f} s, numpy.load {numpys:.3f} s: {ours / numpys:.2f} times as long")
    print(f"peak memory of the whole interpreter: the array plus {extra / 1e6:.0f} MB")
    if importlib.util.find_spec("systemds"):
        theirs = figure_from(SYSTEMDS, matrix)
        print(f"systemds {theirs:.2f} s in a running JVM: {theirs / ours:.0f} times as long as seqblock.read")
    sys.exit(ours > MOST_TIME_RATIO * numpys or extra > MOST_EXTRA_BYTES)


if __name__ == "__main__":
    main()
