"""What shuffling and power analysis share: one group, random labels, and batches of replicates."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from ..consensus.verdicts import decide
from ..methods.runner import Runner
from ..results import CONSENSUS
from ..runtime.arrays import Array
from ..runtime.progress import progress_bar
from ..runtime.threads import parallel_map
from ..study.cohort import Cohort, Inputs
from ..study.columns import Variable, has_value, read_labels, read_subjects
from ..study.design import MIN_IN_GROUP, Design
from ..study.design_checks import build_design, find_level
from ..study.errors import InputError
from ..study.options import Options, require_whole

MAX_REPLICATES = 100_000
RANDOM_LEVELS = ("A", "B")
Task = TypeVar("Task")
Result = TypeVar("Result")


class Calls(NamedTuple):
    """One method on one replicate. Arrays are contrasts by features; empty if it did not run."""

    method: str
    status: str
    reason: str
    tested: Array
    direction: Array  # Of each call; 0 where there is none.
    p: Array


def one_group(
    inputs: Inputs, column: str, group: str | None, options: Options
) -> tuple[Inputs, str]:
    """The samples of a group, by default the largest, and those with no value, to be reported."""
    labelled = has_value(inputs.metadata[column])
    if not labelled.any():
        raise InputError(f"Column {column!r} has no value for any sample of the table.")
    groups = read_labels(inputs.metadata[column][labelled], options)
    code = (
        np.bincount(groups.values).argmax() if group is None else find_level(groups, group, "group")
    )
    chosen = ~labelled
    chosen[labelled] = groups.values == code
    return inputs.with_samples(chosen), groups.levels[code]


def independent_units(cohort: Cohort, options: Options) -> Array:
    """Each sample's subject or, without subjects, its own number."""
    if options.subject is None:
        return np.arange(len(cohort.metadata))
    return read_subjects(cohort.metadata[options.subject], options)


def require_two_halves(units: Array, group: str, options: Options) -> None:
    if units.max() + 1 < 2 * MIN_IN_GROUP:
        what = "samples" if options.subject is None else "subjects"
        raise InputError(
            f"Group {group!r} has {units.max() + 1} usable {what}, and two halves need "
            f"{2 * MIN_IN_GROUP}. Choose another `group`, or a column with larger groups."
        )


def random_halves(units: Array, column: str, random: np.random.Generator) -> Variable:
    return Variable(
        column, random.permutation(np.arange(units.max() + 1) % 2)[units], RANDOM_LEVELS
    )


def random_design(draw: Callable[[], Variable], rows: pd.DataFrame, options: Options) -> Design:
    """Draws again when the labels happen to be collinear with a covariate."""
    for _ in range(50):
        try:
            return build_design(draw(), rows, options)[0]
        except InputError as error:
            last = error
    raise last


def all_calls(runner: Runner, design: Design) -> Iterator[Calls]:
    runs, nothing = runner.run(design), np.zeros((0, len(runner.data.counts)))
    for run in runs:
        if run.outcome:
            direction = np.where(run.outcome.effect < 0, -1, 1) * run.outcome.significant
            yield Calls(run.method.name, "ok", "", run.outcome.tested, direction, run.outcome.p)
        else:
            yield Calls(run.method.name, run.status, run.reason, nothing, nothing, nothing)
    verdicts = decide(runner.data, design, runs, runner.options)
    direction = np.array([np.sign(v.effect) * v.significant for v in verdicts])
    tested = np.array([np.isfinite(v.q) | (v.voters > 0) for v in verdicts])
    yield Calls(CONSENSUS, "ok", "", tested, direction, np.array([v.p for v in verdicts]))


def batch_of(replicates: int, batch: int, batches: int) -> range:
    """The replicate numbers, from 1, of one of several batches."""
    require_whole("replicates", replicates, 1, MAX_REPLICATES)
    require_whole("batches", batches, 1, replicates)
    require_whole("batch", batch, 1, batches)
    return range(1 + (batch - 1) * replicates // batches, 1 + batch * replicates // batches)


def run_replicates(
    function: Callable[[Task], Result], tasks: list[Task], options: Options, large: bool = False
) -> Iterator[Result]:
    """The first runs alone, to fill the caches. R runs on the calling thread only.

    So do the replicates of a `large` table, or each thread would hold its own working memory.
    """
    step = 1 if large or options.engine == "r" else 32
    with progress_bar(len(tasks), "replicate") as bar:
        for some in [tasks[:1], *(tasks[i : i + step] for i in range(1, len(tasks), step))]:
            yield from parallel_map(function, some)
            bar.update(len(some))


def joined(frames: list[pd.DataFrame], runs: list[dict]) -> pd.DataFrame:
    """The batches' rows in order of replicate. They must come from one run, and make all of it."""
    if any(run != runs[0] for run in runs):
        raise InputError("The batches come from runs with different inputs or settings.")
    numbers = sorted(number for frame in frames for number in frame["replicate"].unique())
    if numbers != list(range(1, runs[0]["replicates"] + 1)):
        raise InputError(
            f"The batches must hold each of the {runs[0]['replicates']} replicates once."
        )
    return pd.concat(frames).sort_values("replicate", kind="stable", ignore_index=True)
