"""Where absolute and relative answers part, and what predicted loads do to the effects."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...methods.ancom_bc import bc as ancom_bc
from ...runtime.arrays import Array
from ...runtime.randomness import stream
from ...stats.pvalues import student_p
from ...study.contrasts import Contrast
from ...study.design import MIN_IN_GROUP
from ...study.errors import InputError
from ..estimator.size_factors import PSEUDOCOUNT, as_reads
from ..verdicts import decide
from .models import AbsoluteTests, satterthwaite_df
from .scale import AbsoluteScale

MIN_TO_CHECK = 10


def _load_change(scale: AbsoluteScale, contrast: Contrast) -> dict[str, Any]:
    samples, design = scale.design.of_pair(contrast.pair)
    draws = scale.imputations.logs[:, samples] / np.log(2)
    effects, errors, df = (own[0] for own in design.estimate(draws))
    within, between = np.mean(errors**2), (1 + 1 / len(draws)) * effects.var(ddof=1)
    se = np.sqrt(within + between)
    p = student_p(
        effects.mean() / se, satterthwaite_df(within, df.mean(), between, scale.imputations.df)
    )
    figures = {"log2_fold_change": contrast.sign * effects.mean(), "se": se, "p": p}
    return {"contrast": contrast.name} | {
        name: float(value) if np.isfinite(value) else None for name, value in figures.items()
    }


def _held_out_effects(scale: AbsoluteScale, contrast: Contrast) -> dict[str, Array]:
    """The study's comparison of true and estimated tables, on the samples that have both loads."""
    in_pair, design = scale.design.of_pair(contrast.pair)
    both = in_pair & np.isfinite(scale.loads.measured + scale.loads.held_out)
    values = design.tested.values[both[in_pair]]
    smallest = len(set(values)) if design.is_numeric else np.bincount(values, minlength=2).min()
    if smallest < MIN_IN_GROUP or both.sum() < MIN_TO_CHECK + design.matrix.shape[1]:
        return {}
    try:
        design = design.take(both[in_pair])
    except InputError:  # Among these samples, a covariate cannot be told from the tested column.
        return {}
    features, data = scale.cohort.data.take(both)
    reads = as_reads(data)
    log_shares = np.log((reads + PSEUDOCOUNT) / reads.sum(axis=0))
    loads = {"measured": scale.loads.measured, "held_out": scale.loads.held_out, "constant": 0}
    columns = {}
    for name, own in loads.items():
        logs, random = (own + scale.kept)[both], stream(scale.options.random_seed, "held out")
        effects = {
            "absolute": AbsoluteTests(data, design).once(logs, random).effect[0],
            "ancom_bc": ancom_bc.test(log_shares + logs, design, scale.options).effect[0]
            / np.log(2),
        }
        for test, effect in effects.items():
            columns[f"{test}_{name}"] = np.full(len(features), np.nan)
            columns[f"{test}_{name}"][features] = contrast.sign * effect
    return columns


def _disagreement(features: pd.DataFrame) -> Array:
    absolute, relative = features["significant"], features["relative_significant"]
    opposed = features["log2_fold_change"] * features["relative_log2_fold_change"] < 0
    cases = {
        "The two scales call it in opposite directions.": absolute & relative & opposed,
        "Called only on the absolute scale.": absolute & ~relative,
        "Called only on the relative scale.": relative & ~absolute,
    }
    return np.select(list(cases.values()), list(cases), "").astype(object)


def compare_scales(
    scale: AbsoluteScale, features: pd.DataFrame, contrasts: list[Contrast]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The features with the relative answer beside the absolute one, and a record of the loads."""
    options = replace(scale.options, rule="calibrated")
    verdicts, parts = decide(scale.cohort.data, scale.design, [], options), []
    for verdict, contrast in zip(verdicts, contrasts, strict=True):
        relative = {
            "relative_log2_fold_change": contrast.sign * verdict.effect,
            "relative_q": verdict.q,
            "relative_significant": verdict.significant,
        }
        parts.append(pd.DataFrame(relative | _held_out_effects(scale, contrast)))
    features = features.join(pd.concat(parts, ignore_index=True))
    measured = np.isfinite(scale.loads.measured)
    record = {
        "basis": scale.imputations.basis,
        "measured": int(measured.sum()),
        "imputed": int(np.sum(~measured)),
        "imputations": 0 if measured.all() else len(scale.imputations.logs),
        "changes": [_load_change(scale, contrast) for contrast in contrasts],
    }
    return features.assign(note=_disagreement(features)), record
