"""Order statistics by a quickselect whose loops have no branches.

NumPy's `partition` is quicker where it has vector code for the processor. Where it has none, it
takes four times as long as this, which adds half to the time of ALDEx2 on a small study.
"""

import numpy as np

from ..runtime.arrays import Array
from ..runtime.compiled import kernel


@kernel
def _select_rows(values: Array, rank: int, out: Array) -> None:
    for row in range(len(values)):
        candidates = values[row]
        k = rank
        while True:
            n = len(candidates)
            a, b, c = candidates[0], candidates[n // 2], candidates[n - 1]
            pivot = max(min(a, b), min(max(a, b), c))  # The median of the three.
            below = above = 0
            for i in range(n):
                below += candidates[i] < pivot
                above += candidates[i] > pivot
            if below <= k < n - above:
                out[row] = pivot
                break
            keep_lower = k < below
            if not keep_lower:
                k -= n - above
            kept = np.uint64(0)
            for i in range(n):
                value = candidates[i]
                candidates[kept] = value
                kept += np.uint64(value < pivot if keep_lower else value > pivot)
            candidates = candidates[:kept]


def order_statistic(values: Array, rank: int) -> Array:
    """Per row without NaN, the value that sorting would put at `rank`, from 0."""
    out = np.empty(len(values))
    _select_rows(np.array(values, order="C"), rank, out)
    return out
