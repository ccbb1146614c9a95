"""Whether absolute abundances predict a host variable better than relative ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import biom
import numpy as np
import pandas as pd

from ..loads.fit import too_few
from ..loads.folds import FOLDS
from ..loads.inputs import Profiles, read_profiles
from ..loads.measurements import read_loads
from ..loads.repeated_sampling import repeated_sampling_notes
from ..loads.settings import (
    MAX_BOOTSTRAP_DRAWS,
    PHENOTYPE_MODELS,
    REPRESENTATIONS,
)
from ..loads.views import ADDED_SHARE, Composition
from ..results.load_tables import frame
from ..results.loads import LoadResult, RepresentationResult
from ..results.record import run_record
from ..runtime.arrays import Array
from ..runtime.threads import parallel_map, using_threads
from ..study.checks import require_choice, require_whole
from ..study.columns import Variable, has_value, read_variable
from ..study.errors import InputError, listing
from ..study.options import Options
from . import models as phenotype_models
from . import tables
from .models import INNER_FOLDS, Task
from .scores import Scorer


@dataclass(frozen=True)
class _CrossValidation:
    data: Composition
    loads: Array
    task: Task
    min_prevalence: float

    def _fold(self, model: str, representation: str, held: Array) -> tuple[Array, pd.Series]:
        features = self.data.take(~held).common_features(self.min_prevalence)
        # The study's log(1 + x), in a unit that leaves the load as the only difference.
        scale = self.loads / np.median(self.loads[~held]) if representation == "absolute" else 1
        x = np.log1p(self.data.dense(features).T * scale / ADDED_SHARE).T
        training = self.task.take(~held)
        fitted = phenotype_models.fit(model, x[~held], training)
        chosen = phenotype_models.most_related(x[~held], training)
        losses = phenotype_models.permutation_importance(
            fitted, x[held], self.task.take(held), chosen
        )
        outputs = phenotype_models.outputs(fitted, x[held], self.task.classes)
        return outputs, pd.Series(losses, features[chosen]).dropna()

    def run(self, model: str, representation: str) -> tuple[Scorer, pd.Series]:
        folds, outputs = self.task.folds(FOLDS), np.empty(self.task.targets.shape)
        parts = parallel_map(lambda k: self._fold(model, representation, folds == k), range(FOLDS))
        for k, (own, _) in enumerate(parts):
            outputs[folds == k] = own
        losses = pd.concat([own for _, own in parts]).groupby(level=0).sum() / FOLDS
        return Scorer(self.task.targets, outputs), losses.sort_values(
            ascending=False, kind="stable"
        )

    def baseline(self) -> Scorer:
        """The training folds' mean, or their largest group."""
        folds, targets = self.task.folds(FOLDS), self.task.targets
        means = np.array([targets[folds != k].mean(axis=0) for k in range(FOLDS)])[folds]
        return Scorer(
            targets, np.eye(len(means.T))[means.argmax(axis=1)] if self.task.classes else means
        )


def _task(variable: Variable, profiles: Profiles, options: Options) -> Task:
    if not np.ptp(variable.values):
        raise InputError(f"Column {variable.name!r} has one value, so there is nothing to predict.")
    task = Task(
        variable.values, len(variable.levels), profiles.units(options.subject), options.random_seed
    )
    units = np.array([len(set(task.units[task.y == code])) for code in range(task.classes)])
    for training in (task.take(task.folds(FOLDS) != k) for k in range(FOLDS) if task.classes):
        for k in range(INNER_FOLDS):
            units *= training.targets[training.folds(INNER_FOLDS) != k].any(axis=0)
    if len(small := np.array(variable.levels)[units < FOLDS]):
        raise InputError(
            f"Column {variable.name!r} has groups too small for every fold to hold them: "
            f"{listing(small)}. Each needs {FOLDS} {'subjects' if options.subject else 'samples'} "
            "or more. Merge them with others, or empty their cells."
        )
    return task


def _models(models: Sequence[str] | None, task: Task) -> list[str]:
    offered = PHENOTYPE_MODELS if task.classes else PHENOTYPE_MODELS[:-1]
    chosen = [models] if isinstance(models, str) else models or offered
    for name in chosen:
        require_choice("models", name, offered)
    return [name for name in offered if name in chosen]


def _loads_of(profiles: Profiles, loads: Any, load_column: str | None) -> tuple[Array, Array]:
    """Each sample's load, and which are predictions."""
    if (loads is None) == (load_column is None):
        raise InputError("Give either `loads` or the metadata's `load_column`.")
    given = read_loads(
        profiles.metadata[load_column] if loads is None else loads, profiles.table.samples
    )
    predicted = np.isnan(given.measured)
    return np.exp(np.where(predicted, given.predicted, given.measured)), predicted


def run_comparison(
    table: biom.Table | pd.DataFrame,
    metadata: pd.DataFrame,
    column: str,
    taxonomy: pd.Series | pd.DataFrame | None,
    loads: LoadResult | pd.DataFrame | pd.Series | None,
    load_column: str | None,
    models: Sequence[str] | None,
    bootstrap: int,
    options: Options,
) -> RepresentationResult:
    require_whole("bootstrap", bootstrap, 100, MAX_BOOTSTRAP_DRAWS)
    with using_threads(options.n_jobs):
        named = [column] if load_column is None else [column, load_column]
        profiles = read_profiles(table, metadata, named, taxonomy, options).collapsed(options.level)
        values, predicted = _loads_of(profiles, loads, load_column)
        faults = [
            ~has_value(profiles.metadata[column]),
            profiles.table.depths == 0,
            np.isnan(values),
        ]
        reasons = np.select(faults, [f"no value in {column}", "no reads", "no load"], "")
        kept, samples = reasons == "", profiles.table.samples
        dropped = frame(
            "dropped", ["sample"] * np.sum(~kept), samples[~kept], reasons[~kept].tolist()
        )
        profiles = profiles.with_samples(kept)
        if reason := too_few(profiles, options.subject):
            raise InputError(f"{reason} Only samples with a value in {column!r} count.")
        variable, data = (
            read_variable(profiles.metadata[column], options),
            Composition.of(profiles.table),
        )
        task = _task(variable, profiles, options)
        validation = _CrossValidation(data, values[kept], task, options.min_prevalence)
        runs = {
            key: validation.run(*key) for key in product(_models(models, task), REPRESENTATIONS)
        }
        scorers = {key: scorer for key, (scorer, _) in runs.items()}
        scores = tables.scores(scorers, validation.baseline())
        differences = tables.differences(scorers, scores, task, bootstrap, options.alpha)
        notes = [] if options.subject is not None else repeated_sampling_notes(profiles, data)
    if count := int(predicted[kept].sum()):
        notes.append(
            f"{count} of the {kept.sum()} loads were predicted from the table, and so hold nothing "
            "that the relative abundances do not. That pulls the two representations together."
        )
    run = run_record(
        options,
        column=column,
        levels=variable.levels,
        bootstrap=bootstrap,
        samples=kept.sum(),
        notes=notes,
    )
    return RepresentationResult(
        differences,
        scores,
        tables.predictions(scorers, variable, samples[kept], task),
        tables.importance({key: losses for key, (_, losses) in runs.items()}, profiles),
        dropped,
        run,
    )
