"""Fits a model of microbial load to the samples that have one, and evaluates it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import biom
import numpy as np
import pandas as pd

from .. import __version__
from ..results.load_tables import frame
from ..runtime.arrays import Array
from ..runtime.threads import using_threads
from ..study.checks import require_choice
from ..study.errors import InputError, listing
from ..study.options import Options
from . import evaluation
from .inputs import Profiles, read_profiles
from .measurements import read_measurements
from .model import Domain, LoadModel
from .repeated_sampling import repeated_sampling_notes
from .scores import Spread, require_skill
from .settings import DEFAULT_ESTIMATOR, ESTIMATORS, MIN_MEASURED, MIN_SUBJECTS
from .training import Measured
from .views import Composition

NOMINAL_DEPTH = 1e5  # Proportions have no depth, so all samples get this one.


@dataclass(frozen=True)
class LoadSettings:
    load_column: str | None
    estimator: str
    compare: Sequence[str] | None
    options: Options

    def __post_init__(self) -> None:
        require_choice("estimator", self.estimator, ESTIMATORS)
        for name in self.others:
            require_choice("compare", name, ESTIMATORS)

    @property
    def others(self) -> list[str]:
        names = [self.compare] if isinstance(self.compare, str) else self.compare or []
        return [name for name in dict.fromkeys(names) if name != self.estimator]

    def record(self, **more: Any) -> dict[str, Any]:
        own = {"load_column": self.load_column, "estimator": self.estimator, "compare": self.others}
        shared = {name: getattr(self.options, name) for name in ("subject", "level")}
        seed = int(self.options.random_seed)
        return own | shared | {"random_seed": seed, "version": __version__} | more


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
    others = {name: measured.held_out(measured.fold_fits(name)) for name in settings.others}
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
        run=settings.record(subjects=int(measured.units.max() + 1), first_notes=notes, notes=notes),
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


def fit_load_model(
    table: biom.Table | pd.DataFrame,
    metadata: pd.DataFrame,
    load_column: str,
    *,
    subject: str | None = None,
    estimator: str = DEFAULT_ESTIMATOR,
    compare: Sequence[str] | None = None,
    taxonomy: pd.Series | None = None,
    level: str | None = None,
    random_seed: int = 0,
    n_jobs: int | None = None,
) -> LoadModel:
    """Fit a model that `estimate_absolute_abundance` can apply to other tables.

    The arguments are as for that function. To match another study by name, give `taxonomy` and
    `level`. `to_json` and `LoadModel.from_json` store and restore the result. A model with no
    held-out skill raises `InputError`.
    """
    options = Options(subject=subject, level=level, random_seed=random_seed, n_jobs=n_jobs)
    settings = LoadSettings(load_column, estimator, compare, options)
    with using_threads(n_jobs):
        profiles = read_profiles(table, metadata, [load_column], taxonomy, options)
        return train(
            profiles, read_measurements(profiles.metadata[load_column]), settings, True
        ).model
