"""How often calls in one half of a study recur in the other."""

from typing import Any

import biom
import numpy as np
import pandas as pd

from ..consensus import diagnostics
from ..methods.runner import Runner
from ..results import SplitHalfResult
from ..results.record import run_record
from ..runtime.arrays import Array
from ..runtime.randomness import stream
from ..runtime.threads import using_threads
from ..study.cohort import build_cohort, read_inputs
from ..study.columns import read_variable
from ..study.design import MIN_IN_GROUP, Design
from ..study.design_checks import build_design
from ..study.errors import InputError
from ..study.options import Options
from . import replicates as replication

COUNTS = ["calls", "recurring", "contradicted"]


def _unit_groups(design: Design, units: Array) -> Array:
    """What the halves must balance: each unit's group, or its mix of groups."""
    if design.is_numeric:
        return np.zeros(units.max() + 1, int)
    has = np.zeros((units.max() + 1, len(design.tested.levels)), bool)
    has[units, design.tested.values] = True
    for level, count in zip(design.tested.levels, has.sum(axis=0), strict=True):
        if count < 2 * MIN_IN_GROUP:
            raise InputError(
                f"Group {level!r} has {count} independent samples or subjects, and two halves need "
                f"{2 * MIN_IN_GROUP}. This study is too small to split."
            )
    return np.unique(has, axis=0, return_inverse=True)[1].ravel()


def _first_half(groups: Array, random: np.random.Generator) -> Array:
    order = np.lexsort([random.random(len(groups)), groups])
    return np.argsort(order) % 2 == 0


def _summary(replicates: pd.DataFrame) -> pd.DataFrame:
    by_method = replicates.groupby("method", sort=False)
    totals, ran = by_method[COUNTS].sum(), by_method["status"].agg(lambda s: (s == "ok").sum())
    columns = {
        "replicates": ran,
        "mean_calls": totals["calls"] / (2 * ran),
        "share_recurring": totals["recurring"] / totals["calls"],
        "share_contradicted": totals["contradicted"] / totals["calls"],
        "reason": by_method["reason"].max(),
    }
    return pd.DataFrame(columns).reset_index()


def split_half_replicability(
    table: biom.Table | pd.DataFrame,
    metadata: pd.DataFrame,
    column: str,
    *,
    replicates: int = 20,
    taxonomy: pd.Series | None = None,
    **options: Any,
) -> SplitHalfResult:
    """Split the study into random halves, with groups balanced and subjects whole, and test both.

    A call recurs if the other half makes it in the same direction, and is contradicted if it makes
    it in the opposite one. The rest is as for `consensus_differential_abundance`.
    """
    settings, numbers = Options(**options), replication.batch_of(replicates, 1, 1)
    with using_threads(settings.n_jobs):
        cohort = build_cohort(
            read_inputs(table, metadata, [column], taxonomy, settings), [column], settings
        )
        tested = read_variable(cohort.metadata[column], settings)
        design = build_design(tested, cohort.metadata, settings, cohort.samples_dropped)[0]
        units = replication.independent_units(cohort, settings)
        replication.require_two_halves(units, str(column), settings)
        groups = _unit_groups(design, units)

        def directions(samples: Array) -> list[replication.Calls]:
            features, data = cohort.data.take(samples)
            half = []
            for calls in replication.all_calls(Runner(data, settings), design.take(samples)):
                wide = np.zeros((len(design.pairs), len(features)))
                wide[: len(calls.direction), features] = calls.direction
                half.append(calls._replace(direction=wide))
            return half

        def one(number: int) -> list[tuple]:
            first = _first_half(groups, stream(settings.random_seed, "split half", number))[units]
            rows = []
            for a, b in zip(directions(first), directions(~first), strict=True):
                both, worse = a.direction * b.direction, b if a.status == "ok" else a
                calls = np.count_nonzero([a.direction, b.direction]) * (worse.status == "ok")
                rows.append((number, *worse[:3], calls, 2 * np.sum(both > 0), 2 * np.sum(both < 0)))
            return rows

        rows = [
            row for some in replication.run_replicates(one, list(numbers), settings) for row in some
        ]
    frame = pd.DataFrame(rows, columns=["replicate", "method", "status", "reason", *COUNTS])
    notes = diagnostics.subject_note(cohort, column, settings) + list(cohort.notes)
    run = run_record(
        cohort, settings, column=column, replicates=replicates, samples=len(units), notes=notes
    )
    return SplitHalfResult(frame, _summary(frame), cohort.dropped, run)
