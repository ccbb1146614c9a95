"""Fits a model of microbial load to the samples that have one, and evaluates it."""

from dataclasses import replace
from typing import Any, NamedTuple

import biom
import numpy as np
import pandas as pd

from ..results.load_tables import frame
from ..results.record import run_record
from ..runtime.arrays import Array
from ..runtime.threads import using_threads
from ..study.errors import InputError, listing
from ..study.options import Options
from . import evaluation
from .inputs import Profiles, read_profiles
from .intervals import Spread
from .measurements import read_measurements
from .model import Domain, LoadModel
from .repeated_sampling import repeated_sampling_notes
from .scores import require_skill
from .settings import MIN_MEASURED, MIN_SUBJECTS, LoadSettings
from .training import Measured
from .views import Composition

NOMINAL_DEPTH = 1e5  # Proportions have no depth, so all samples get this one.


def load_record(settings: LoadSettings, **findings: Any) -> dict[str, Any]:
    return run_record(
        settings.options,
        load_column=settings.load_column,
        estimator=settings.estimator,
        compare=settings.other_estimators,
        **findings,
    )


def too_few(measured: Profiles, subject: str | None) -> str:
    """Why these samples cannot train and test a model. Empty if they can."""
    samples = measured.table.samples
    if len(samples) < MIN_MEASURED:
        return (
            f"Too few samples have both reads and a measured load: {len(samples)} "
            f"({listing(samples) or 'none'}). Fitting and testing a model needs {MIN_MEASURED}."
        )
    if measured.units(subject).max() + 1 < MIN_SUBJECTS:
        return (
            "Too few subjects have a measured load: "
            f"{listing(measured.metadata[subject].unique())}. "
            f"Testing a model on new subjects needs {MIN_SUBJECTS}."
        )
    return ""


def _composition(profiles: Profiles) -> Composition:
    data = Composition.of(profiles.table)
    return (
        data
        if profiles.are_reads
        else replace(data, depths=np.full(len(data.depths), NOMINAL_DEPTH))
    )


def as_measured(profiles: Profiles, loads: Array, options: Options) -> Measured:
    units = profiles.units(options.subject)
    return Measured(_composition(profiles), np.log(loads), units, options.random_seed)


class Trained(NamedTuple):
    model: LoadModel
    measured: Measured
    held_out: Array  # Every sample's log load, by a fold's model that did not see its subject.
    of_measured_unit: Array


def train(profiles: Profiles, loads: Array, settings: LoadSettings, must_predict: bool) -> Trained:
    """`profiles` are not yet collapsed, and `loads` are NaN where they were not measured."""
    options, estimator = settings.options, settings.estimator
    usable = np.isfinite(loads) & (profiles.table.depths > 0)
    empty = profiles.table.samples[profiles.table.depths == 0]
    everyone = profiles.collapsed(options.level).merged_by_name(options.level)
    profiles = everyone.with_samples(usable)
    if reason := too_few(profiles, options.subject):
        raise InputError(f"{reason} Measure more, or reuse a fitted `model`.")
    measured = as_measured(profiles, loads[usable], options)
    features, depths = profiles.table.features, measured.data.depths

    fits = measured.fold_fits(estimator)
    predicted = measured.held_out(fits)
    others = {
        name: measured.held_out(measured.fold_fits(name)) for name in settings.other_estimators
    }
    tables = evaluation.judge(measured, profiles.table.samples, {estimator: predicted} | others)
    if must_predict:
        require_skill(tables["metrics"])
    shap = frame("importance")
    if fits[0].booster is not None:
        shap = evaluation.importance(measured, fits, features, profiles.taxa)

    final = measured.fit(estimator)
    notes = [] if options.subject is not None else repeated_sampling_notes(profiles, measured.data)
    model = LoadModel(
        **tables,
        learning_curve=evaluation.learning_curve(measured, estimator, predicted),
        importance=shap,
        dropped=frame("dropped", ["sample"] * len(empty), empty, ["no reads"] * len(empty)),
        run=load_record(
            settings, subjects=int(measured.units.max() + 1), first_notes=notes, notes=notes
        ),
        features=frame(
            "features", features[final.features], profiles.lineages.iloc[final.features]
        ),
        members=final.members,
        domain=Domain(
            options.level,
            profiles.are_reads,
            float(np.median(depths)),
            float(depths.min()),
            *np.quantile(measured.share_known(fits), [0.5, 0.05]).tolist(),
        ),
        spread=Spread.of(measured.logs - predicted),
    )
    units = everyone.units(options.subject)
    codes = np.full(units.max() + 1, -1)
    codes[units[usable]] = measured.units
    units = codes[units]
    return Trained(
        model, measured, measured.held_out_for(fits, _composition(everyone), units), units >= 0
    )


def run_fit(
    table: biom.Table | pd.DataFrame,
    metadata: pd.DataFrame,
    load_column: str,
    taxonomy: pd.Series | pd.DataFrame | None,
    settings: LoadSettings,
) -> LoadModel:
    options = settings.options
    with using_threads(options.n_jobs):
        profiles = read_profiles(table, metadata, [load_column], taxonomy, options)
        return train(
            profiles, read_measurements(profiles.metadata[load_column]), settings, True
        ).model
