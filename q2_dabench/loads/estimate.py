"""Absolute abundances: each sample's shares times its load, measured or predicted."""

from dataclasses import replace
from typing import Any

import biom
import numpy as np
import pandas as pd
from scipy import sparse

from ..results.load_tables import frame, no_evaluation
from ..results.loads import AbsoluteAbundanceResult, Evaluation, fields_of
from ..runtime.arrays import Array
from ..runtime.threads import using_threads
from ..study.errors import InputError, listing
from ..study.table import ABSOLUTE_TABLE_ID, Table
from .fit import load_record, too_few, train
from .inputs import Profiles, read_profiles
from .intervals import Spread
from .matching import match
from .measurements import EXTRAPOLATED, MEASURED, PREDICTED, WITHHELD, read_measurements
from .model import LoadModel
from .predictors import predict
from .reuse import checked_on_new_loads
from .scores import lack_of_skill
from .settings import DEFAULT_ESTIMATOR, MIN_MEASURED, LoadSettings
from .training import Measured
from .views import Composition

_CAUTIONS = {
    EXTRAPOLATED: "These samples have most of their reads outside the model's features. Their "
    "loads are rough guesses, marked `extrapolated`, with intervals twice as wide in log load",
    WITHHELD: "These samples are too unlike the training samples to be given a load, and are not "
    "in the absolute table",
}


def _apply(model: LoadModel, profiles: Profiles, level: str | None) -> tuple[pd.DataFrame, str]:
    """Per sample: its log load, its share in the model's features, and any reason for doubt."""
    domain, depths = model.domain, profiles.table.depths
    shares, way = match(model, Composition.of(profiles.table), profiles.lineages, level)
    known, both_reads = shares.sum(axis=1), domain.are_reads and profiles.are_reads
    too_shallow = both_reads & (depths < min(np.median(depths) / 10, domain.least_depth))
    outside = [f"only {share:.0%} of its reads are in the model's features" for share in known]
    doubts = np.select(
        [depths == 0, known < domain.least_known / 5, too_shallow],
        ["no reads", np.array(outside), "too few reads to predict its load"],
        "",
    )
    depths = depths if both_reads else np.full(len(depths), domain.typical_depth)
    columns = {"log": predict(model.members, shares, depths), "known": known, "doubt": doubts}
    return pd.DataFrame(columns, index=profiles.table.samples), way


def _spread_within_subjects(measured: Measured, estimator: str) -> Spread | None:
    """Another sample of a measured subject is easier to predict than a new subject."""
    repeated = np.bincount(measured.units)[measured.units] > 1
    if repeated.sum() < MIN_MEASURED:
        return None
    by_sample = replace(measured, units=np.arange(len(measured.units)))
    errors = measured.logs - by_sample.held_out(by_sample.fold_fits(estimator))
    return Spread.of(errors[repeated])


def _load_table(
    loads: Array, estimates: Array, applied: pd.DataFrame, unsure: Array | bool = False
) -> pd.DataFrame:
    """`estimates` are each sample's predicted load, its interval, and its held-out prediction."""
    is_measured, withheld = np.isfinite(loads), (applied["doubt"] != "").to_numpy()
    estimates = np.where(withheld[:, None], np.nan, estimates)
    values = np.where(is_measured[:, None], loads[:, None], estimates[:, :3])
    table = pd.DataFrame(values, applied.index.rename("sample-id"), ["load", "lower", "upper"])
    sources = np.select(
        [is_measured, withheld, unsure], [MEASURED, WITHHELD, EXTRAPOLATED], PREDICTED
    )
    return table.assign(
        source=sources.astype(object), held_out=estimates[:, 3], share_known=applied["known"]
    )


def _scaled(table: Table, loads: Array) -> biom.Table:
    kept = np.isfinite(loads) & (table.depths > 0)
    table = table.with_samples(kept)
    values = table.values @ sparse.diags(loads[kept] / table.depths)
    return biom.Table(values, list(table.features), list(table.samples), table_id=ABSOLUTE_TABLE_ID)


def _without_model(
    profiles: Profiles, loads: Array, settings: LoadSettings, reason: str
) -> tuple[dict[str, Any], pd.DataFrame, pd.Series]:
    doubts = np.where(profiles.table.depths > 0, "", "no reads")
    applied = pd.DataFrame({"known": np.nan, "doubt": doubts}, index=profiles.table.samples)
    note = f"Every load was measured, and no model was tried. {reason}"
    run = load_record(
        settings, subjects=0, first_notes=[], notes=[note], reused=False, matched_by=None
    )
    table = _load_table(loads, np.full((len(loads), 4), np.nan), applied)
    return no_evaluation() | {"run": run}, table, applied["doubt"]


def _with_model(
    profiles: Profiles, loads: Array, settings: LoadSettings, model: LoadModel | None
) -> tuple[dict[str, Any], pd.DataFrame, pd.Series]:
    wanted, reused = np.isnan(loads) & (profiles.table.depths > 0), model is not None
    if model is None:
        trained = train(profiles, loads, settings, must_predict=bool(wanted.any()))
        model = trained.model
    applied, way = _apply(model, profiles, settings.options.level)
    logs, earlier = (
        applied["log"].to_numpy(),
        model.held_out.set_index("sample-id").reindex(applied.index),
    )
    if reused:
        model = checked_on_new_loads(model, profiles, loads, applied, settings)
    estimates = model.spread.loads(logs)
    # For a load that it was trained on, only the model's cross-validation has a blind prediction.
    held_out = model.spread.loads(logs if reused else trained.held_out)[:, 0]
    held_out = np.where(np.isclose(earlier["load"], loads, atol=0), earlier["predicted"], held_out)
    if not reused and (familiar := wanted & trained.of_measured_unit).any():
        spread = _spread_within_subjects(trained.measured, settings.estimator) or model.spread
        estimates[familiar] = spread.loads(logs[familiar])
    unsure = (applied["known"] < model.domain.least_known).to_numpy()
    estimates[unsure] = Spread(model.spread.variance, 2 * model.spread.margin).loads(logs[unsure])

    table = _load_table(loads, np.column_stack([estimates, held_out]), applied, unsure)
    notes = list(model.run["notes"])
    if reason := lack_of_skill(model.metrics):
        notes.append(f"Every load was measured. A model would have been refused: {reason}.")
    for source, meaning in _CAUTIONS.items():
        if len(samples := table.index[wanted & (table["source"] == source)]):
            notes.append(f"{meaning} ({len(samples)}): {listing(samples)}.")
    run = model.run | {"notes": notes, "reused": reused, "matched_by": way}
    doubts = applied["doubt"].where(np.isnan(loads) | (profiles.table.depths == 0), "")
    return fields_of(model, Evaluation) | {"run": run}, table, doubts


def run_estimation(
    table: biom.Table | pd.DataFrame,
    metadata: pd.DataFrame | None,
    taxonomy: pd.Series | pd.DataFrame | None,
    model: LoadModel | None,
    settings: LoadSettings,
) -> AbsoluteAbundanceResult:
    options = settings.options
    load_column = settings.load_column
    if model is None and load_column is None:
        raise InputError("Give `metadata` and its `load_column`, or a fitted `model`.")
    if model is not None and (
        settings.other_estimators
        or settings.estimator not in (DEFAULT_ESTIMATOR, model.run["estimator"])
    ):
        raise InputError(
            "A fitted `model` is not trained again. Leave out `estimator` and `compare`."
        )
    with using_threads(options.n_jobs):
        columns = [] if load_column is None else [load_column]
        profiles = read_profiles(table, metadata, columns, taxonomy, options)
        collapsed, has_reads = profiles.collapsed(options.level).table, profiles.table.depths > 0
        loads = np.full(len(has_reads), np.nan)
        if load_column is not None:
            loads = read_measurements(profiles.metadata[load_column])
        reason = ""
        if model is None and np.isfinite(loads[has_reads]).all():
            reason = too_few(profiles.with_samples(has_reads), options.subject)
        evaluation, rows, doubts = (
            _without_model(profiles, loads, settings, reason)
            if reason
            else _with_model(profiles, loads, settings, model)
        )
        doubts = doubts[doubts != ""]
        evaluation["dropped"] = frame("dropped", ["sample"] * len(doubts), doubts.index, doubts)
        scaled = _scaled(collapsed, rows["load"].to_numpy())
    return AbsoluteAbundanceResult(**evaluation, loads=rows, table=scaled)
