"""Which rows or columns a caller means."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Index: TypeAlias = int | slice | Sequence[int] | NDArray[np.integer] | NDArray[np.bool_] | None


@dataclass(frozen=True)
class Selection:
    """The span that must be read, and unless all of it is wanted, the places within it that are."""

    start: int
    stop: int | None
    picks: NDArray[np.intp] | None = None

    @property
    def span(self) -> tuple[int, int | None]:
        return self.start, self.stop

    @property
    def within(self) -> NDArray[np.intp] | slice:
        """An index into what was read."""
        return slice(None) if self.picks is None else self.picks

    def count(self, spanned: int) -> int:
        return spanned if self.picks is None else len(self.picks)


def select(index: Index, length: Callable[[], int], noun: str) -> Selection:
    """Follows NumPy's rules, but that a tuple is a start and a stop. Finding the length may cost a read."""
    if index is None:
        return Selection(0, None)
    if isinstance(index, tuple):
        if len(index) != 2:
            raise TypeError(f"a tuple of {noun} is (start, stop); give several {noun} as a list")
        index = slice(*index)
    size = length()
    if isinstance(index, slice):
        index = range(size)[index]
    if isinstance(index, range) and index.step == 1 and 0 <= index.start and index.stop <= size:
        return Selection(min(index.start, size), min(max(index.start, index.stop), size))
    places = np.atleast_1d(np.asarray(index))
    if places.ndim != 1 or isinstance(index, bool) or (places.size and places.dtype.kind not in "iub"):
        raise TypeError(f"{noun} must be an integer, a slice, or a list of integers or booleans")
    if places.dtype.kind == "b":
        if len(places) != size:
            raise IndexError(f"a mask of {len(places)} does not fit {size} {noun}")
        places = np.flatnonzero(places)
    if not places.size:
        return Selection(0, 0)
    if outside := [end for end in (int(places.min()), int(places.max())) if not -size <= end < size]:
        raise IndexError(f"{outside[0]} is not among the {size} {noun}")
    picks = places.astype(np.intp) % size
    return Selection(int(picks.min()), int(picks.max()) + 1, picks - picks.min())
