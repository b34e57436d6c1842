"""Takes the raw figures of one input. Keys end in their unit: `_s` for seconds, `_bytes` for bytes."""

import json
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

import inputs
from programs import compiled, cost, java, output, warm_cost

Figures = dict[str, float]

STARTUP_RUNS = 300
THREAD_RUNS = 21


def load(binary: Path, source: Path) -> Figures:
    """The default `profile`, which every comparison needs."""
    # This run fills the page cache afresh, for all the peers. Pages that have lain there for long may
    # have been split into small ones, which take three times as long to map.
    report = json.loads(output(binary, "profile", source, "--json", "--cold"))
    seconds, peak_bytes = cost(binary, "profile", source, "--json")
    figures: Figures = {key: report[key] for key in ("threads", "records", "file_bytes")}
    figures |= {"seqblock_s": seconds, "load_peak_bytes": peak_bytes}
    figures["mean_record_bytes"] = report["phases"]["deserialize"]["bytes"] / report["records"]
    if report["chunks"]:
        figures |= {"chunk_bytes": report["chunks"]["bytes"], "blocks": report["records"]}
    return figures


def java_peers(binary: Path, name: str, source: Path) -> Figures:
    if name == "records.seq":
        return {"java_s": java("records", source)["seconds"]}
    if name in inputs.REAL:
        return {"h2o_bytes": java("load", source)["chunk_bytes"]}
    if name not in inputs.MATRICES:
        return {}
    loaded, read = java("load", source), java("read", source)
    return {"java_s": loaded["seconds"], "h2o_bytes": loaded["chunk_bytes"], "systemds_s": read["seconds"]}


def floor(binary: Path, name: str, source: Path) -> Figures:
    if name not in inputs.UNCOMPRESSED:
        return {}
    return {"floor_s": warm_cost(compiled("floor"), *inputs.parts(source)).seconds}


def threads(binary: Path, name: str, source: Path) -> Figures:
    if name not in ("mixed", "mixed-zlib"):
        return {}
    with tempfile.TemporaryDirectory() as folder:
        single, codec = Path(folder) / name, name.partition("-")[2] or "none"
        output(binary, "convert", source, single, "--to", "binary", "--codec", codec, "--no-crc")
        output(binary, "profile", single, "--cold")
        # The machine's pace drifts within seconds, so the two take turns, and their medians are compared.
        command = (binary, "profile", single, "--json", "--threads")
        pairs = [[cost(*command, count, runs=1).seconds for count in (1, 2)] for _ in range(THREAD_RUNS)]
    one, two = (statistics.median(times) for times in zip(*pairs, strict=True))
    return {"one_thread_s": one, "two_threads_s": two}


def streaming(binary: Path, name: str, source: Path) -> Figures:
    if name in inputs.REAL:
        return {}
    # The graph has 10^12 cells, too many to print.
    window = ("--cols", ":100") if name == "graph" else ()
    return {
        "deserialize_peak_bytes": cost(binary, "profile", source, "--until", "deserialize").peak_bytes,
        "cat_peak_bytes": cost(binary, "cat", source, *window, runs=1).peak_bytes,
    }


def scaling(binary: Path, name: str, source: Path) -> Figures:
    if name not in ("mixed", "tall"):
        return {}
    with tempfile.TemporaryDirectory() as folder:
        tenth = inputs.write_first_tenth(source, Path(folder))
        return {"tenth_s": warm_cost(binary, "profile", tenth, "--json").seconds}


def startup(binary: Path) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        small = inputs.write_small(Path(folder))
        return {
            "info_s": warm_cost(binary, "info", small, runs=STARTUP_RUNS).seconds,
            "bin_cat_s": warm_cost("/bin/cat", small, runs=STARTUP_RUNS).seconds,
        }


OPTIONAL: dict[str, Callable[[Path, str, Path], Figures]] = {
    "floor": floor,
    "threads": threads,
    "scaling": scaling,
    "streaming": streaming,
    "java": java_peers,
}


def measure(binary: Path, name: str, skipped: list[str]) -> Figures:
    if name == inputs.SMALL:
        return startup(binary)
    source = inputs.locate(name)
    figures = load(binary, source)
    for topic, take in OPTIONAL.items():
        if topic not in skipped:
            figures |= take(binary, name, source)
    return figures
