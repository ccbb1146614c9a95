"""Power and realised false discovery rate, from known changes in the user's own samples."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import product
from typing import Any

import biom
import numpy as np
import pandas as pd
from scipy import sparse

from ..consensus import diagnostics
from ..methods.runner import Runner
from ..results import PowerResult
from ..results.record import run_record
from ..runtime.arrays import Array
from ..runtime.randomness import stream
from ..runtime.threads import using_threads
from ..simulation.implant import Scenario, implant
from ..study.cohort import Cohort, Inputs, build_cohort, read_inputs
from ..study.columns import Variable
from ..study.design import MIN_IN_GROUP
from ..study.errors import InputError, listing
from ..study.options import Options, require_whole
from ..study.table import Table
from . import replicates as replication

COLUMNS = ["replicate", "fold_change", "samples", "method", "status", "reason"]
COUNTS = ["implanted", "found", "calls", "false_calls"]


def _checked_sizes(sizes: Sequence[int] | None, available: int, group: str, unit: str) -> list[int]:
    if sizes is None or not len(sizes):
        return sorted({size for size in (20, 50) if size < available} | {min(available, 100)})
    for size in sizes:
        require_whole("sample_sizes", size, 2 * MIN_IN_GROUP)
    if too_many := [size for size in sizes if size > available]:
        raise InputError(
            f"`sample_sizes` asks for {listing(too_many)}, but group {group!r} has {available} "
            f"usable {unit}. Repeating them would overstate the power. Ask for no more than that."
        )
    return sorted(set(sizes))


def _one_replicate(
    pool: Cohort,
    units: Array,
    column: str,
    size: int,
    scenario: Scenario,
    options: Options,
    random: np.random.Generator,
) -> list[tuple]:
    """Draw a study, implant changes, then filter and test it as a real run would."""
    chosen = np.isin(units, random.choice(units.max() + 1, size, replace=False))
    rows, drawn = pool.metadata[chosen], np.unique(units[chosen], return_inverse=True)[1]
    design = replication.random_design(
        lambda: replication.random_halves(drawn, column, random), rows, options
    )
    counts, truth = implant(pool.data.counts[:, chosen], design.in_second_group, scenario, random)
    table = Table(sparse.csr_matrix(counts), pool.features, rows.index.to_numpy())
    cohort = build_cohort(Inputs(table, rows, None), [], options)
    kept = rows.index.isin(cohort.metadata.index)
    labels = Variable(column, design.tested.values[kept], design.tested.levels)
    if np.bincount(labels.values, minlength=2).min() < MIN_IN_GROUP:
        raise InputError(
            f"With {size} samples, the depth filter left a group with under three. "
            "Use larger `sample_sizes`, a smaller `depth_ratio` or a lower `min_depth`."
        )

    # Power is over the implanted changes, those that the filters lost included.
    wanted = np.abs(truth) == 1 if scenario.fold_change != 1 else truth != 0
    analysed = pd.Index(pool.features).isin(cohort.features)
    results = []
    for calls in replication.all_calls(Runner(cohort.data, options), design.take(kept)):
        right = calls.direction * truth[analysed] > 0
        total, found = np.count_nonzero(calls.direction), np.sum(right & wanted[analysed])
        results.append((*calls[:3], wanted.sum(), found, total, total - right.sum()))
    return results


def _summary(replicates: pd.DataFrame) -> pd.DataFrame:
    counts = replicates[COUNTS].where(replicates["status"] == "ok")
    rates = replicates.assign(
        power=counts["found"] / counts["implanted"],
        fdr=counts["false_calls"] / counts["calls"].clip(lower=1),
        true_calls=counts["calls"] - counts["false_calls"],
    )
    summary = rates.groupby(["method", "fold_change", "samples"], sort=False).agg(
        power=("power", "mean"),
        power_se=("power", "sem"),
        fdr=("fdr", "mean"),
        fdr_se=("fdr", "sem"),
        true_calls=("true_calls", "mean"),
        replicates=("fdr", "count"),
        reason=("reason", "max"),
    )
    return summary.reset_index()


def estimate_power(
    table: biom.Table | pd.DataFrame,
    metadata: pd.DataFrame,
    column: str,
    *,
    group: str | None = None,
    fold_changes: Sequence[float] = (2, 4, 8),
    sample_sizes: Sequence[int] | None = None,
    replicates: int = 20,
    share_changed: float = 0.1,
    one_way: bool = False,
    depth_ratio: float = 1.0,
    bloom: bool = False,
    batch: int = 1,
    batches: int = 1,
    taxonomy: pd.Series | None = None,
    **options: Any,
) -> PowerResult:
    """Implant known changes into random halves of one `group`, and see what each method finds.

    `sample_sizes` count both halves together: subjects if `subject` is given, else samples.
    `depth_ratio` makes one half that many times shallower. `bloom` makes the three most abundant
    taxa grow tenfold in it. A fold change of 1 implants nothing else. The rest is as for
    `shuffle_fdr`.
    """
    settings = replace(Options(**options), reference=None)
    numbers = replication.batch_of(replicates, batch, batches)
    folds = sorted({float(fold) for fold in fold_changes})
    if not folds or not all(1 <= factor < np.inf for factor in (*folds, depth_ratio)):
        raise InputError("`fold_changes` and `depth_ratio` must be numbers of 1 or more.")
    if not 0 < share_changed <= 1:
        raise InputError(f"`share_changed` is {share_changed!r}. It must be above 0 and at most 1.")
    stress = Scenario(1, share_changed, one_way, depth_ratio, bloom)
    with using_threads(settings.n_jobs):
        inputs = read_inputs(table, metadata, [column], taxonomy, settings)
        inputs, group = replication.one_group(inputs, column, group, settings)
        pool = build_cohort(inputs, [column], settings)
        if not pool.data.are_reads:
            raise InputError(
                "Changes are implanted by thinning reads, so the table must hold counts."
            )
        units = replication.independent_units(pool, settings)
        replication.require_two_halves(units, group, settings)
        unit = "samples" if settings.subject is None else "subjects"
        sizes = _checked_sizes(sample_sizes, units.max() + 1, group, unit)
        collapsed = replace(settings, level=None)

        def one(task: tuple[int, float, int]) -> list[tuple]:
            number, fold, size = task
            # Fold changes share their draws, which makes the curves smoother.
            random = stream(settings.random_seed, "power", number, size)
            scenario = replace(stress, fold_change=fold)
            results = _one_replicate(pool, units, column, size, scenario, collapsed, random)
            return [(*task, *result) for result in results]

        tasks = list(product(numbers, folds, sizes))
        rows = [row for some in replication.run_replicates(one, tasks, settings) for row in some]

    frame = pd.DataFrame(rows, columns=COLUMNS + COUNTS)
    stresses = {name: value for name, value in asdict(stress).items() if name != "fold_change"}
    notes = diagnostics.subject_note(pool, column, settings) + list(pool.notes)
    run = run_record(
        pool, settings, column=column, group=group, replicates=replicates, unit=unit,
        fold_changes=folds, sample_sizes=sizes, notes=notes, **stresses,
    )  # fmt: skip
    return PowerResult(frame, _summary(frame), pool.dropped, run)


def merge_power(batches: list[PowerResult]) -> PowerResult:
    frame = replication.joined([b.replicates for b in batches], [b.run for b in batches])
    return replace(batches[0], replicates=frame, summary=_summary(frame))
