"""Whether simulated tables are equivalent to their templates, characteristic by characteristic."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from ... import __version__
from ...results.simulation import KEYS, REAL, CharacteristicsResult, EquivalenceResult
from ...runtime.arrays import Array
from ...study.errors import InputError, listing
from ...study.options import Options
from ..sources import as_list
from .margins import PUBLIC, choose_margins, on_scale

DISTANCE = "PCA_distance"


def two_one_sided_tests(differences: Array, margins: Array) -> Array:
    """Per column, the p-value against a mean outside the margins. Constant columns give 0 or 1."""
    n, slack = len(differences), margins - np.abs(differences.mean(axis=0))
    error = np.maximum(differences.std(axis=0, ddof=1) / np.sqrt(n), 1e-300)
    return np.where(slack == 0, 1, special.stdtr(n - 1, -np.clip(slack / error, -1e100, 1e100)))


def _with_components(
    scaled: pd.DataFrame, reference: pd.Series
) -> tuple[pd.DataFrame, list[float]]:
    """Principal components of the `reference` templates, and their shares of the variance."""
    standard = ((scaled - scaled[reference].mean()) / scaled[reference].std()).fillna(0)
    _, lengths, axes = np.linalg.svd(standard[reference], full_matrices=False)
    axes = axes[:2] * np.sign(axes[:2].sum(axis=1, keepdims=True) + 1e-12)
    scores = pd.DataFrame(standard.to_numpy() @ axes.T, scaled.index, ["PC1", "PC2"])
    return scaled.join(scores), (lengths[:2] ** 2 / np.sum(lengths**2)).tolist()


def _tests(scaled: pd.DataFrame, margins: pd.Series, alpha: float) -> pd.DataFrame:
    real = scaled[scaled["source"] == REAL].set_index("template")
    parts, columns = [], [*margins.index[:-1], "PC1", "PC2"]
    for (template, source), own in scaled[scaled["replicate"] > 0].groupby(KEYS[:2], sort=False):
        if len(own) < 2:
            raise InputError(
                f"{source!r} has one replicate of {template!r}. A t-test needs two; 10 is usual."
            )
        target = real.loc[template, columns].astype(float)
        gaps = (own[columns] - target).to_numpy()
        gaps = np.column_stack([gaps[:, :-2], np.hypot(*gaps[:, -2:].T)])
        p = two_one_sided_tests(gaps, margins.to_numpy())
        defined = np.append(target.notna()[:-2], True)
        found = {
            "characteristic": margins.index,
            "difference": gaps.mean(axis=0) / margins.to_numpy(),
            "se": gaps.std(axis=0, ddof=1) / np.sqrt(len(own)) / margins.to_numpy(),
            "p": p,
            "equivalent": p < alpha,  # Not so where a replicate lacks what its template has.
        }
        parts.append(pd.DataFrame({"template": template, "source": source} | found)[defined])
    return pd.concat(parts, ignore_index=True)


def _template_table(tests: pd.DataFrame) -> pd.DataFrame:
    """Failures per template. Outliers are judged without what fails for most templates."""
    failed = ~tests["equivalent"]
    usual = failed.groupby([tests["source"], tests["characteristic"]]).transform("mean") > 0.5
    flags = {"tested": 1, "non_equivalent": failed, "unusual": failed & ~usual}
    counts = tests[KEYS[:2]].assign(**flags).groupby(KEYS[:2], sort=False).sum().astype("int64")
    counts["mean_difference"] = (
        tests["difference"].abs().groupby([tests[k] for k in KEYS[:2]]).mean()
    )
    by_source = counts.groupby("source")["unusual"]
    low, high = (by_source.transform("quantile", share) for share in (0.25, 0.75))
    return counts.assign(excluded=counts["unusual"] > high + 1.5 * (high - low)).reset_index()


def _summary(templates: pd.DataFrame) -> pd.DataFrame:
    totals = {name: (name, "sum") for name in ("tested", "non_equivalent")}
    totals["outliers"] = ("excluded", "sum")
    means = {name: (name, "mean") for name in ("mean_difference", "auc", "nearest_ratio")}
    grouped = templates.groupby("source", sort=False)
    return grouped.agg(templates=("template", "size"), **totals, **means).reset_index()


def _merged(parts: Sequence[CharacteristicsResult]) -> tuple[pd.DataFrame, ...]:
    """Parts that share a template's name must share the template."""
    values, samples, dropped = (
        pd.concat([getattr(part, name) for part in parts]).drop_duplicates(ignore_index=True)
        for name in ("values", "samples", "dropped")
    )
    if len(clashes := values.loc[values.duplicated(KEYS), "template"].unique()):
        raise InputError(
            f"Different tables are all called {listing(clashes)}. Give each template a `name` of "
            "its own, and all its simulations in one call."
        )
    if not values["replicate"].any():
        raise InputError("There is no simulated table to test. Give `simulations` too.")
    return values, samples, dropped


def run_equivalence_tests(
    characteristics: CharacteristicsResult | Sequence[CharacteristicsResult], options: Options
) -> EquivalenceResult:
    alpha = options.alpha
    parts = as_list(characteristics)
    if not parts:
        raise InputError("`characteristics` is empty. Give one result per template.")
    values, samples, dropped = _merged(parts)
    margins, public = choose_margins(values)
    origin = PUBLIC if len(public) else REAL
    if (margins["reason"] == "").sum() < 2:
        raise InputError(
            "The templates are all alike, so they set no margins. Give different ones."
        )
    every = pd.concat([values, public], ignore_index=True) if len(public) else values
    reference = every["source"] == origin
    with np.errstate(all="ignore"):
        scaled, explained = _with_components(on_scale(every, margins), reference)
        spread = np.sqrt(scaled.loc[reference, ["PC1", "PC2"]].var().mean())
        margins.loc[len(margins)] = DISTANCE, False, spread, ""
        scaled = every[KEYS].join(scaled)
        compared = margins[margins["reason"] == ""].set_index("characteristic")["margin"]
        tests = _tests(scaled, compared, alpha)
    templates = _template_table(tests).merge(samples, "left", KEYS[:2])
    run = {
        "alpha": float(alpha),
        "margins_from": origin,
        "reference_templates": int(reference.sum()),
    }
    run |= {"explained": explained, "version": __version__}
    run["credits"] = public["credit"].tolist()
    run["notes"] = list(dict.fromkeys(note for part in parts for note in part.run["notes"]))
    return EquivalenceResult(
        tests,
        _summary(templates),
        templates,
        margins.astype({"log2": bool}),
        scaled,
        values,
        dropped,
        run,
    )
