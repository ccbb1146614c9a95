"""False positives under random labels (Nearing et al. 2022, Fig. 4)."""

from dataclasses import replace
from typing import Any

import biom
import numpy as np
import pandas as pd
from scipy import special

from ..consensus import diagnostics
from ..methods.runner import Runner
from ..results import ShuffleResult
from ..results.record import run_record
from ..runtime.arrays import Array
from ..runtime.blocks import is_large
from ..runtime.randomness import stream
from ..runtime.threads import using_threads
from ..study.cohort import build_cohort, read_inputs
from ..study.columns import Variable, read_variable
from ..study.design import Design
from ..study.design_checks import build_design
from ..study.errors import InputError
from ..study.options import Options, require_choice
from ..study.permutations import shuffle_within
from . import replicates as replication

P_LEVELS = np.array([1e-4, 3e-4, 0.001, 0.003, 0.01, 0.03, 0.05, 0.1, 0.2, 0.5, 1])


def _shuffled_labels(design: Design, random: np.random.Generator) -> Variable:
    """Labels move within a subject that has several, and between whole subjects that have one."""
    values = design.tested.values
    if design.subjects is None:
        return replace(design.tested, values=random.permutation(values))
    within = values[shuffle_within(design.subjects, 1, random)[0]]
    own = values[np.unique(design.subjects, return_index=True)[1]]
    own[~design.varies_within_subject] = random.permutation(own[~design.varies_within_subject])
    crossed = design.varies_within_subject[design.subjects]
    return replace(design.tested, values=np.where(crossed, within, own[design.subjects]))


def exact_interval(hits: Array, trials: Array) -> tuple[Array, Array]:
    """Clopper and Pearson's 95% interval."""
    lower = np.where(hits == 0, 0, special.betaincinv(hits, trials - hits + 1, 0.025))
    return lower, np.where(hits == trials, 1, special.betaincinv(hits + 1, trials - hits, 0.975))


def _verdict(row: Any, bound: float) -> str:
    if not row.replicates:
        return f"Did not run. {row.reason}"
    if row.lower > bound:
        return "Calls too much on random labels: do not trust its list alone on this data set."
    if row.upper > 4 * bound:
        return "Undecided: too few replicates."
    return "No excess of false calls on this data set."


def _summary(replicates: pd.DataFrame, run: dict[str, Any]) -> pd.DataFrame:
    calls = replicates["calls"].where(replicates["status"] == "ok")
    rows = replicates.assign(percent=100 * calls / replicates["tested"], hit=calls > 0, ran=calls)
    summary = rows.groupby("method", sort=False).agg(
        replicates=("ran", "count"),
        mean_calls=("ran", "mean"),
        mean_percent_called=("percent", "mean"),
        hits=("hit", "sum"),
        reason=("reason", "max"),
    )
    hits, trials = summary.pop("hits").to_numpy(), summary["replicates"].to_numpy()
    rates = np.where(
        trials > 0, [hits / np.maximum(trials, 1), *exact_interval(hits, trials)], np.nan
    )
    summary[["share_with_calls", "lower", "upper"]] = rates.T
    bound = run["expected_share_with_calls"]
    summary["verdict"] = [_verdict(row, bound) for row in summary.itertuples()]
    return summary.drop(columns="reason").reset_index()


def shuffle_fdr(
    table: biom.Table | pd.DataFrame,
    metadata: pd.DataFrame,
    column: str,
    *,
    group: str | None = None,
    shuffle: str = "group",
    replicates: int = 100,
    batch: int = 1,
    batches: int = 1,
    taxonomy: pd.Series | None = None,
    **options: Any,
) -> ShuffleResult:
    """Run every method on random labels, where every call is false.

    With `shuffle="group"`, one `group` of `column` (by default the largest) is split into random
    halves. With `shuffle="labels"`, the real labels are permuted over all samples. `batch` of
    `batches` runs a share of the replicates, for `merge_shuffles`. The rest is as for
    `consensus_differential_abundance`.
    """
    settings, numbers = Options(**options), replication.batch_of(replicates, batch, batches)
    require_choice("shuffle", shuffle, ("group", "labels"))
    if shuffle == "labels" and group is not None:
        raise InputError("`group` picks one group, but shuffle='labels' uses all. Give only one.")
    with using_threads(settings.n_jobs):
        inputs, real = read_inputs(table, metadata, [column], taxonomy, settings), None
        if shuffle == "group":
            inputs, group = replication.one_group(inputs, column, group, settings)
            settings = replace(settings, reference=None)  # Random halves have none.
        cohort = build_cohort(inputs, [column], settings)
        units, runner = (
            replication.independent_units(cohort, settings),
            Runner(cohort.data, settings),
        )
        if group is None:
            tested = read_variable(cohort.metadata[column], settings)
            real = build_design(tested, cohort.metadata, settings, cohort.samples_dropped)[0]
        else:
            replication.require_two_halves(units, group, settings)

        def one(number: int) -> tuple[list[tuple], tuple, Array]:
            random = stream(settings.random_seed, "shuffle", number)

            def draw() -> Variable:
                if real:
                    return _shuffled_labels(real, random)
                return replication.random_halves(units, column, random)

            design = replication.random_design(draw, cohort.metadata, settings)
            calls = list(replication.all_calls(runner, design))
            rows = [
                (
                    number,
                    c.method,
                    np.count_nonzero(c.tested),
                    np.count_nonzero(c.direction),
                    *c[1:3],
                )
                for c in calls
            ]
            at_most = [np.sum(c.p[c.tested > 0][:, None] <= P_LEVELS, axis=0) for c in calls]
            shift = design.estimate(np.log2(cohort.data.depths)[None]).effect * design.tested_sd
            labels = " ".join(map(str, design.tested.values.tolist()))
            return rows, (number, 2 ** np.abs(shift).max(), labels), np.array(at_most)

        rows, splits, at_most = [], [], np.zeros((len(runner.methods) + 1, len(P_LEVELS)), int)
        done = replication.run_replicates(
            one, list(numbers), settings, is_large(cohort.data.counts)
        )
        for some_rows, split, counts in done:
            rows += some_rows
            splits.append(split)
            at_most += counts

    frame = pd.DataFrame(
        rows, columns=["replicate", "method", "tested", "calls", "status", "reason"]
    )
    methods = np.repeat(frame["method"].unique(), len(P_LEVELS))
    run = run_record(
        cohort,
        settings,
        column=column,
        group=group,
        shuffle=shuffle,
        replicates=replicates,
        samples=list(cohort.metadata.index),
        features=len(cohort.features),
        levels=real.tested.levels if real else replication.RANDOM_LEVELS,
        # A method that controls its FDR makes a call in alpha of its lists, one list per contrast.
        expected_share_with_calls=min(settings.alpha * (len(real.pairs) if real else 1), 1),
        notes=diagnostics.subject_note(cohort, column, settings) + list(cohort.notes),
    )
    p_values = {
        "method": methods,
        "level": np.resize(P_LEVELS, len(methods)),
        "count": at_most.ravel(),
    }
    return ShuffleResult(
        replicates=frame,
        summary=_summary(frame, run),
        splits=pd.DataFrame(splits, columns=["replicate", "depth_ratio", "labels"]),
        p_values=pd.DataFrame(p_values),
        dropped=cohort.dropped,
        run=run,
    )


def merge_shuffles(batches: list[ShuffleResult]) -> ShuffleResult:
    runs, first = [batch.run for batch in batches], batches[0]
    replicates = replication.joined([batch.replicates for batch in batches], runs)
    return replace(
        first,
        replicates=replicates,
        summary=_summary(replicates, first.run),
        splits=replication.joined([batch.splits for batch in batches], runs),
        p_values=first.p_values.assign(count=sum(batch.p_values["count"] for batch in batches)),
    )
