"""ANCOM-II's table of all pairs, a band of rows at a time, so that memory stays bounded."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ...runtime.arrays import Array
from ...runtime.blocks import per_row
from ...runtime.threads import over_rows

MAX_PAIRS_HELD = 2**25  # Up to 5,792 features are one band. Pairs across bands are tested twice.


def bands(features: int) -> Iterator[slice]:
    step = max(MAX_PAIRS_HELD // max(features, 1), 1)
    return (slice(start, min(start + step, features)) for start in range(0, features, step))


def fill_band(
    band: slice,
    tables: list[Array],
    test: Callable[[Array, Array], Sequence[Array]],
    wanted: Array | None = None,
) -> None:
    """Write `test(tops, bottoms)` into tables of the band's features by all features.

    A pair within the band is tested once, if either of its rows wants it.
    """
    size, features = tables[0].shape
    columns = np.arange(features)

    def block(rows: slice) -> None:
        # Left of the diagonal, the band is filled by mirroring.
        pending = (columns < band.start) | (columns > columns[band][rows, None])
        if wanted is not None:
            either = wanted[rows].copy()
            either[:, band] |= wanted[:, band][:, rows].T
            pending &= either
        places, bottoms = np.nonzero(pending)
        if not len(places):
            return
        tops = places + rows.start + band.start
        inside = (bottoms >= band.start) & (bottoms < band.stop)
        for table, values in zip(tables, test(tops, bottoms), strict=True):
            table[tops - band.start, bottoms] = values
            table[bottoms[inside] - band.start, tops[inside]] = values[inside]

    over_rows(block, size, features)


def rejections(p: Array, alpha: float) -> Array:
    """W: per row, how many p-values Benjamini and Hochberg's rule rejects."""

    def count(rows: Array) -> Array:
        m = rows.shape[1]
        m_over_rank = m / np.arange(1, m + 1)
        w = np.zeros(len(rows))
        for feature, row in enumerate(rows):
            small = np.sort(row[row < alpha])
            passing = np.flatnonzero(small * m_over_rank[: len(small)] < alpha)
            w[feature] = passing[-1] + 1 if len(passing) else 0
        return w

    return per_row(count, p)
