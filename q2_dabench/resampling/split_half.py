"""How often calls in one half of a study recur in the other."""

from functools import partial
from typing import Any

import biom
import numpy as np
import pandas as pd

from ..methods.runner import Runner
from ..results import SplitHalfResult
from ..results.record import run_record
from ..runtime.arrays import Array, to_all_features
from ..runtime.randomness import stream
from ..runtime.threads import using_threads
from ..study.design import MIN_IN_GROUP, Design
from ..study.errors import InputError
from ..study.options import Options
from ..study.randomisation import changes_by_cluster
from ..study.randomisation.levels import varies_within
from ..study.study import Study, read_study
from .random_labels import Units, alternate, first_valid, independent_units
from .replicates import Batch, MethodCalls, all_calls, run_replicates

COUNTS = ["calls", "recurring", "contradicted"]


def _units(study: Study) -> Units:
    """Clusters stay whole, unless their own subjects or samples are what is compared."""
    design = study.design
    compares_within = (
        design.clusters is not None
        and all(varies_within(factor.values, design.clusters) for factor in design.factors)
        and not changes_by_cluster(design, study.cohort.data)
    )
    return independent_units(study.cohort.metadata, study.options, not compares_within)


def _kinds_of_unit(design: Design, units: Units) -> Array:
    """What the halves must balance: each unit's group or mix of groups, and its cluster."""
    traits = [np.zeros((len(units), 1), int)]
    for factor in (factor for factor in design.factors if factor.levels):
        has_group = np.zeros((len(units), len(factor.levels)), int)
        has_group[units.of_sample, factor.values] = 1
        for level, count in zip(factor.levels, has_group.sum(axis=0), strict=True):
            if count < 2 * MIN_IN_GROUP:
                raise InputError(
                    f"Group {level!r} has {count} independent {units.name}, and two halves need "
                    f"{2 * MIN_IN_GROUP}. This study is too small to split."
                )
        traits.append(has_group)
    if units.clusters is not None:
        traits.append(units.clusters[:, None])
    return np.unique(np.hstack(traits), axis=0, return_inverse=True)[1].ravel()


def _draw_halves(
    design: Design, units: Units, kinds: Array, random: np.random.Generator
) -> list[tuple[Array, Design]]:
    """The samples and the design of each half."""
    in_first = (alternate(kinds, random) == 0)[units.of_sample]
    try:
        return [(samples, design.take(samples)) for samples in (in_first, ~in_first)]
    except InputError as error:
        raise InputError(
            "Half of this study is too small for its design, though the whole is not. "
            f"In a half: {error}"
        ) from error


def _calls_of_half(study: Study, samples: Array, design: Design) -> list[MethodCalls]:
    features, data = study.cohort.data.take(samples)
    return [
        calls._replace(direction=to_all_features(calls.direction, features, fill=0))
        for calls in all_calls(Runner(data, study.options), design)
    ]


def _agreement(first: MethodCalls, second: MethodCalls) -> dict[str, Any]:
    """Calls are counted in both halves. A method must have run on both."""
    for half in (first, second):
        if half.status != "ok":
            return {"status": half.status, "reason": half.reason} | dict.fromkeys(COUNTS, 0)
    products = first.direction * second.direction
    return {
        "status": "ok",
        "reason": "",
        "calls": np.count_nonzero(first.direction) + np.count_nonzero(second.direction),
        "recurring": 2 * np.sum(products > 0),
        "contradicted": 2 * np.sum(products < 0),
    }


def _one_split(study: Study, units: Units, kinds: Array, number: int) -> list[dict[str, Any]]:
    random = stream(study.options.random_seed, "split half", number)
    halves = first_valid(partial(_draw_halves, study.design, units, kinds, random))
    calls = [_calls_of_half(study, samples, design) for samples, design in halves]
    return [
        {"replicate": number, "method": first.method} | _agreement(first, second)
        for first, second in zip(*calls, strict=True)
    ]


def _summary(replicates: pd.DataFrame) -> pd.DataFrame:
    by_method = replicates.assign(ran=replicates["status"] == "ok").groupby("method", sort=False)
    totals = by_method[[*COUNTS, "ran"]].sum()
    columns = {
        "replicates": totals["ran"],
        "mean_calls": totals["calls"] / (2 * totals["ran"]),
        "share_recurring": totals["recurring"] / totals["calls"],
        "share_contradicted": totals["contradicted"] / totals["calls"],
        "reason": by_method["reason"].max(),
    }
    return pd.DataFrame(columns).reset_index()


def run_split_halves(
    table: biom.Table | pd.DataFrame,
    metadata: pd.DataFrame,
    column: str,
    taxonomy: pd.Series | pd.DataFrame | None,
    replicates: int,
    options: Options,
) -> SplitHalfResult:
    numbers = Batch(replicates).numbers
    with using_threads(options.n_jobs):
        study = read_study(table, metadata, column, taxonomy, options)
        units = _units(study)
        units.require_two_halves(str(column))
        kinds = _kinds_of_unit(study.design, units)
        splits = run_replicates(partial(_one_split, study, units, kinds), numbers, options)
        counts = pd.DataFrame([row for rows in splits for row in rows])
    run = run_record(
        options,
        study.cohort,
        column=column,
        replicates=replicates,
        samples=len(study.cohort.metadata),
        notes=[*study.design_notes, *study.cohort.notes],
    )
    return SplitHalfResult(counts, _summary(counts), study.cohort.dropped, run)
