"""A large table is worked on in blocks, with the same numbers and no copies of the whole."""

import tracemalloc

import pytest

from q2_dabench.methods.registry import METHODS
from q2_dabench.runtime import blocks

from ..helpers import assert_same_result, make_study, run
from ..support.data import UNFILTERED


@pytest.mark.parametrize(
    "sizes, design",
    [
        ((60, 60), {}),
        ((40, 40, 40), {"covariates": ["age"]}),
        ((60, 60), {"subject": "person"}),
    ],
)
def test_results_depend_on_neither_what_is_kept_nor_the_threads(monkeypatch, sizes, design):
    study = make_study(sizes, 700, carried=0.06, subjects="paired")
    options = {"methods": list(METHODS), **design, **UNFILTERED}
    kept = run(*study, n_jobs=1, **options)
    assert "failed" not in set(kept.methods["status"])
    monkeypatch.setattr(blocks, "MAX_KEPT_CELLS", 0)
    assert_same_result(kept, run(*study, n_jobs=3, **options))


def test_a_large_table_is_copied_only_a_few_times(monkeypatch):
    table, metadata = make_study((250, 250), 6000, carried=0.02)
    # ALDEx2 keeps its pairs, which at this few samples outweigh the table.
    options = {"methods": [name for name in METHODS if name != "aldex2"], "n_jobs": 1}
    run(*make_study(), **options)
    monkeypatch.setattr(blocks, "MAX_KEPT_CELLS", 0)
    tracemalloc.start()
    try:
        run(table, metadata, **options, **UNFILTERED)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * table.to_numpy(float).nbytes
