"""Cuts a dataset into Hadoop's splits, which any executor can open."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .. import _native
from .._input import Paths, names_of, open_quietly

DEFAULT_SPLIT_SIZE = 128 << 20


def for_executors(path: Paths) -> list[str]:
    """Executors have working folders of their own. Spark users write a local path as a `file:` URL."""
    names = (re.sub(r"^file:(//)?(?=/)", "", name) for name in names_of(path))
    return [name if "://" in name else os.path.abspath(name) for name in names]


def checked(options: Mapping[str, object]) -> dict[str, object]:
    """Spark gives each task one core."""
    if misplaced := options.keys() & {"split", "skip_damaged", "like"}:
        raise ValueError(f"{min(misplaced)} does not work on Spark; `seqblock salvage` repairs a damaged input")
    mtd = options.get("mtd")
    placed = {"mtd": for_executors(mtd)[0]} if isinstance(mtd, str | bytes | os.PathLike) else {}
    return {"threads": 1, **options, **placed}


@dataclass(frozen=True)
class Split:
    file: str
    options: Mapping[str, object]
    shape: str | None

    def open(self, encodings: str = "all", single_precision: bool = False) -> _native.Dataset:
        return open_quietly(
            self.file, self.options, shape=self.shape, encodings=encodings, single_precision=single_precision
        )


def cut(dataset: _native.Dataset, info: Mapping[str, Any], options: Mapping[str, object], size: int) -> list[Split]:
    """A split's own blocks do not show a matrix's shape, so that is settled here."""
    shape = None
    if dataset.kind == "matrix":
        figures = {key: info[key] for key in ("rows", "cols", "block_rows", "block_cols")}
        # Where `info` has no shape, asking for it raises the cause.
        shape = dataset.shape() if info["rows"] is None else json.dumps(figures | {"inferred": info["shape_inferred"]})
    shared = {**options, "mtd": info["mtd"]}
    return [Split(file, shared | {"split": (start, size)}, shape) for file, start in dataset.splits(size)]
