"""Tables that are worked on a block of rows at a time, so that no step copies a whole one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from .arrays import Array
from .threads import over_rows, parallel_map, row_blocks

# 32 MiB of doubles. A run has some twenty derived tables, so larger ones are worked out anew.
MAX_KEPT_CELLS = 2**22
BLOCKS_PER_ROUND = 64  # Enough to keep the threads busy, and few enough to hold their sums.


@dataclass(frozen=True)
class Derived:
    """A table whose rows are computed when they are read."""

    read: Callable[[Any], Array]
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | Array) -> Array:
        return self.read(rows)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        first_rows = row_blocks(*self.shape)[0]
        first = self[first_rows]  # It tells the type and width of the rest.
        whole = np.empty((len(self), *first.shape[1:]), dtype or first.dtype)

        def fill(rows: slice) -> None:
            whole[rows] = first if rows == first_rows else self[rows]

        over_rows(fill, *self.shape)
        return whole


Rows: TypeAlias = Array | Derived


def derive(function: Callable[..., Array], *tables: Rows) -> Derived:
    """`function` of the same rows of each table. The first sets the size of the blocks."""
    return Derived(lambda rows: function(*(table[rows] for table in tables)), tables[0].shape)


def chosen_rows(table: Rows, chosen: Array) -> Derived:
    """The rows where `chosen` is true."""
    numbers = np.flatnonzero(chosen)
    return Derived(lambda rows: table[numbers[rows]], (len(numbers), table.shape[1]))


def is_large(table: Rows) -> bool:
    return table.shape[0] * table.shape[1] > MAX_KEPT_CELLS


def cache_if_small(table: Rows) -> Rows:
    """Compute a table once, if it is small. Either way its rows have the same values."""
    return table if is_large(table) else np.asarray(table)


def per_row(function: Callable[..., Any], *tables: Rows) -> Any:
    """As `derive`, but computed now. `function` returns an array, or a tuple of them."""
    parts = over_rows(derive(function, *tables).read, *tables[0].shape)
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], tuple):
        return tuple(map(np.concatenate, zip(*parts, strict=True)))
    return np.concatenate(parts)


def total(function: Callable[..., Any], *tables: Rows) -> Any:
    """The sum of `function` over the blocks, in their order."""
    read = derive(function, *tables).read
    blocks = row_blocks(*tables[0].shape)
    result: Any = 0
    for start in range(0, len(blocks), BLOCKS_PER_ROUND):
        result = sum(parallel_map(read, blocks[start : start + BLOCKS_PER_ROUND]), result)
    return result


def column_means(table: Rows) -> Array:
    return total(lambda rows: rows.sum(axis=0), table) / len(table)


def to_sparse(table: Array) -> sparse.csr_matrix:
    """Several times quicker than SciPy's own conversion."""
    height, width = table.shape
    positions = np.flatnonzero(table != 0)
    rows, columns = np.divmod(positions, width)
    row_starts = positions.searchsorted(np.arange(height + 1) * width)
    return sparse.csr_matrix((table[rows, columns], columns, row_starts), table.shape)


def from_sparse(table: sparse.csr_matrix) -> Rows:
    """Dense: as a whole if it is small, or else as its rows are read."""
    rows = Derived(lambda chosen: table[chosen].toarray(), table.shape)
    return rows if is_large(rows) else table.toarray()
