"""Runs the methods on one study, and forms their consensus."""

from typing import Any

import biom
import numpy as np
import pandas as pd

from ..methods.outcome import COLUMNS
from ..methods.runner import MethodRun, Runner
from ..results import ConsensusResult, by_evidence
from ..results.loads import LoadResult
from ..results.record import run_record
from ..runtime.arrays import Array
from ..runtime.blocks import per_row
from ..runtime.progress import progress_bar
from ..runtime.threads import using_threads
from ..study.cohort import Cohort, build_cohort, read_inputs
from ..study.columns import read_variable
from ..study.contrasts import Contrast, contrasts_of
from ..study.design import Design
from ..study.design_checks import build_design
from ..study.options import Options
from ..study.taxonomy import readable_name
from . import diagnostics
from .absolute.comparison import compare_scales
from .absolute.scale import AbsoluteScale, absolute_scale
from .estimator.calibration import permutations_for
from .verdicts import Verdict, decide, explain, overall_test

TOP_FEATURES = 12  # Per contrast, how many keep their per-sample abundances for the report.


def _feature_table(
    cohort: Cohort, design: Design, verdict: Verdict, contrast: Contrast
) -> pd.DataFrame:
    effect = contrast.sign * verdict.effect
    names = {lineage: readable_name(lineage) for lineage in set(cohort.lineages)}
    sides = np.array(["", contrast.level, contrast.reference], dtype=object)
    columns = {
        "feature-id": cohort.features,
        "contrast": contrast.name,
        "compared": contrast.level,
        "reference": contrast.reference,
        "higher_in": sides[np.sign(effect).astype(int)],
        "log2_fold_change": effect,
        "se": verdict.se,
        "votes": verdict.votes,
        "opposite_votes": verdict.opposite_votes,
        "voters": verdict.voters,
        "score": contrast.sign * verdict.score,
        "p": verdict.p,
        "q": verdict.q,
        "significant": verdict.significant,
        "note": explain(verdict, contrast.sign),
        **diagnostics.aurocs(cohort.data, design, contrast.pair),
        "prevalence": cohort.data.present.mean(axis=1),
        "mean_share": per_row(lambda rows: rows.mean(axis=1), cohort.data.shares),
        "taxon": [names[lineage] for lineage in cohort.lineages],
        "lineage": cohort.lineages,
    }
    return pd.DataFrame(columns)


def _test_columns(run: MethodRun, k: int, contrast: Contrast, features: Array) -> dict[str, Any]:
    assert run.outcome
    columns = {name: getattr(run.outcome, name)[k] for name in COLUMNS}
    columns |= {name: values[k] for name, values in run.outcome.extras.items()}
    if contrast.sign < 0:
        signed = {"effect", "script_effect"} | (
            {"statistic"} if run.method.signed_statistic else set()
        )
        columns |= {name: -columns[name] for name in signed & set(columns)}
        if "lower" in columns:
            columns["lower"], columns["upper"] = -columns["upper"], -columns["lower"]
    return {"feature-id": features, "contrast": contrast.name, "method": run.method.name} | columns


def _test_table(runs: list[MethodRun], contrasts: list[Contrast], features: Array) -> pd.DataFrame:
    parts = [
        pd.DataFrame(_test_columns(run, k, contrast, features))
        for k, contrast in enumerate(contrasts)
        for run in runs
        if run.outcome
    ]
    if not parts:
        types = dict.fromkeys(COLUMNS, float) | {"significant": bool, "tested": bool}
        return pd.DataFrame(columns=["feature-id", "contrast", "method", *COLUMNS]).astype(types)
    tests = pd.concat(parts, ignore_index=True)
    return tests.astype({"passed_sensitivity": "boolean"} if "passed_sensitivity" in tests else {})


def _method_table(runs: list[MethodRun], r_versions: dict[str, str], samples: int) -> pd.DataFrame:
    rows = [
        {
            "method": run.method.name,
            "status": run.status,
            "reason": run.reason,
            "engine": "r" if run.method.name in r_versions else "native",
            "version": r_versions.get(run.method.name, f"follows {run.method.original}"),
            "samples": (run.outcome.samples or samples) if run.outcome else 0,
            "features": run.outcome.tested.any(axis=0).sum() if run.outcome else 0,
            "calls": run.outcome.significant.sum() if run.outcome else 0,
            "effect_unit": run.method.effect_unit,
        }
        for run in runs
    ]
    return pd.DataFrame(rows)


def _overall_table(
    cohort: Cohort, design: Design, options: Options, scale: AbsoluteScale | None
) -> pd.DataFrame:
    features, (score, p, q) = cohort.features[:0], np.empty((3, 0))
    if len(design.tested.levels) > 2 and scale:
        features, (score, p, q) = cohort.features, scale.overall_test()
    elif len(design.tested.levels) > 2:
        test = overall_test(cohort.data, design, options)
        features, score, p, q = cohort.features, test.score, test.p, test.q
    columns = {"score": score, "p": p, "q": q, "significant": q < options.alpha}
    return pd.DataFrame({"feature-id": features} | columns)


def _top_abundances(
    cohort: Cohort, features: pd.DataFrame, scale: AbsoluteScale | None
) -> pd.DataFrame:
    top = by_evidence(features).groupby("contrast").head(TOP_FEATURES)["feature-id"]
    rows, samples = np.flatnonzero(pd.Index(cohort.features).isin(top)), cohort.metadata.index
    columns = {
        "feature-id": np.repeat(cohort.features[rows], len(samples)),
        "sample-id": np.tile(samples, len(rows)),
        "share": cohort.data.shares[rows].ravel(),
    }
    if scale:
        columns["absolute"] = (cohort.data.shares[rows] * scale.analysed_loads).ravel()
    return pd.DataFrame(columns)


def consensus_differential_abundance(
    table: biom.Table | pd.DataFrame,
    metadata: pd.DataFrame,
    column: str,
    *,
    taxonomy: pd.Series | None = None,
    loads: LoadResult | pd.DataFrame | pd.Series | None = None,
    load_column: str | None = None,
    **options: Any,
) -> ConsensusResult:
    """Find the features that differ with `column`.

    `table` is a `biom.Table`, or a DataFrame with samples in rows. `metadata` is indexed by sample
    ID. `options` are `reference`, `covariates`, `subject`, `methods`, `rule`, `engine` and the
    other fields of `Options`. Bad input raises `InputError`, a `ValueError`.

    With `loads` (from `estimate_absolute_abundance`, or a Series of measurements), or with the
    metadata's `load_column`, the test is on the absolute scale. Unmeasured loads are imputed.
    """
    settings = Options(**options)
    with using_threads(settings.n_jobs):
        named = [column] if load_column is None else [column, load_column]
        inputs = read_inputs(table, metadata, named, taxonomy, settings)
        cohort = build_cohort(inputs, [column], settings)
        tested, data = read_variable(cohort.metadata[column], settings), cohort.data
        design, reference = build_design(tested, cohort.metadata, settings, cohort.samples_dropped)
        contrasts = contrasts_of(design, reference)
        scale = absolute_scale(inputs, cohort, design, settings, loads, load_column)
        notes = diagnostics.subject_note(cohort, column, settings)
        if scale:
            runs, verdicts, r_versions = scale.runs, scale.verdicts(), {}
            notes += scale.notes()
        else:
            runner = Runner(data, settings)
            with progress_bar(len(runner.methods), "method") as bar:
                runs = runner.run(design, bar.update)
            verdicts, r_versions = decide(data, design, runs, settings), runner.r_versions
            notes += [*cohort.notes, *diagnostics.depth_note(data, design)]
            for verdict, contrast in zip(verdicts, contrasts, strict=True):
                notes += diagnostics.calibration_notes(verdict, contrast.name, settings)
        features = pd.concat(
            [_feature_table(cohort, design, *own) for own in zip(verdicts, contrasts, strict=True)],
            ignore_index=True,
        )
        of_loads = {}
        if scale:
            features, of_loads["loads"] = compare_scales(scale, features, contrasts)
        values = np.array(tested.levels, object)[tested.values] if tested.levels else tested.values
        samples = {
            "sample-id": cohort.metadata.index,
            "value": map(str, values),
            "depth": data.depths,
        }
        record = run_record(
            cohort,
            settings,
            column=column,
            levels=tested.levels,
            reference=tested.levels[reference] if tested.levels else None,
            paired=design.is_paired,
            permutations=permutations_for(settings.alpha),
            r2=diagnostics.aitchison_r2(data, design),
            sparsity=1 - data.present.mean(),
            richness=data.present.sum(axis=0).mean(),
            rare_share=cohort.rare_share,
            notes=list(dict.fromkeys(notes)),
            **of_loads,
        )
        return ConsensusResult(
            features=features,
            tests=_test_table(runs, contrasts, cohort.features),
            methods=_method_table(runs, r_versions, len(values)),
            overall=_overall_table(cohort, design, settings, scale),
            samples=pd.DataFrame(samples),
            abundances=_top_abundances(cohort, features, scale),
            dropped=cohort.dropped,
            run=record,
        )
