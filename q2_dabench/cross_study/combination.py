"""Combines finished consensus results, one per study."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from ..results import CONSENSUS, ConsensusResult, CrossStudyResult
from ..results.record import run_record
from ..runtime.arrays import Array
from ..stats.pooling import pool
from ..stats.pvalues import benjamini_hochberg
from ..study.errors import InputError, listing
from ..study.options import Options
from ..study.taxonomy import taxon_name
from .consistency import consistency_tables


def names_of(results: Sequence[ConsensusResult], names: Sequence[str] | None) -> list[str]:
    own = [result.run.get("study", f"study {i + 1}") for i, result in enumerate(results)]
    chosen = [str(name) for name in names or own]
    if len(chosen) != len(results) or len(set(chosen)) < len(chosen):
        raise InputError(
            f"Give {len(results)} different `names`, one per result, not {listing(chosen)}."
        )
    return chosen


def _cases(results: dict[str, ConsensusResult], cases: Sequence[str] | None) -> list[str]:
    """The group of each study that counts as the case. Only equal labels settle it unasked."""
    for name, result in results.items():
        if len(result.run["levels"]) > 2:
            raise InputError(
                f"Study {name!r} has the groups {listing(result.run['levels'])}. "
                "Keep the two to compare, and run it again."
            )
    if len({bool(result.run["levels"]) for result in results.values()}) > 1:
        raise InputError("Some studies tested groups and others a number. They cannot be pooled.")
    absolute = [name for name, result in results.items() if result.is_absolute]
    if 0 < len(absolute) < len(results):
        raise InputError(
            f"Only {listing(absolute)} tested absolute abundances, which cannot be pooled with "
            "relative ones. Run all studies with loads, or none."
        )
    first_rows = [result.features.iloc[0] for result in results.values()]
    sides = [{row["compared"], row["reference"]} for row in first_rows]
    if not cases and all(side == sides[0] for side in sides):
        return [first_rows[0]["compared"]] * len(results)
    offer = "; ".join(
        f"{name}: {listing(sorted(s))}" for name, s in zip(results, sides, strict=True)
    )
    if not cases or len(cases) != len(sides) or not all(map(set.__contains__, sides, cases)):
        raise InputError(
            "The studies' directions must be aligned. Name the case group of each in `cases`, "
            f"in the order of the results ({offer})."
        )
    return list(cases)


def _matched_features(result: ConsensusResult, case: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A study's features under their shared names and with the case positive; then the others."""
    features, level = (
        result.features.sort_values("mean_share", ascending=False),
        result.run["level"],
    )
    names = features["feature-id"]
    names = names.map(lambda lineage: taxon_name(lineage, level)) if level else names
    keys = names.str.casefold() if level else names
    reasons = np.select(
        [names == "", keys.duplicated()],
        [f"no {level} name", "a more abundant lineage has its name"],
        "",
    )
    sign = 1 if features["compared"].iloc[0] == case else -1
    aligned = features.assign(
        key=keys, name=names, sign=sign, effect=sign * features["log2_fold_change"]
    )
    left_out = pd.DataFrame(
        {"kind": "feature", "id": features["feature-id"], "reason": reasons.astype(object)}
    )
    return aligned[reasons == ""], pd.concat([result.dropped, left_out[reasons != ""]])


def _calls(result: ConsensusResult, matched: pd.DataFrame) -> pd.DataFrame:
    own = matched[["feature-id", "key", "study", "sign", "prevalence"]]
    tests = result.tests.loc[
        result.tests["tested"], ["feature-id", "method", "effect", "significant"]
    ]
    tests = tests.merge(own).assign(effect=lambda rows: rows["sign"] * rows["effect"])
    rows = pd.concat([tests, matched.assign(method=CONSENSUS)], join="inner")
    return rows.assign(**{"feature-id": rows["key"], "direction": np.sign(rows["effect"])})


def _pooled_table(effects: pd.DataFrame, sides: tuple[str, str], alpha: float) -> pd.DataFrame:
    def wide(name: str) -> Array:
        return effects.pivot(index="feature-id", columns="study", values=name).to_numpy(float)

    y, se, called = wide("log2_fold_change"), wide("se"), wide("significant") == 1
    pooled, studies = pool(y, se), np.sum(se > 0, axis=1)
    without = [pool(np.delete(y, k, 1), np.delete(se, k, 1)) for k in range(y.shape[1])]
    q, margin = benjamini_hochberg(pooled.p), special.ndtri(0.975) * pooled.se
    columns = {
        "feature-id": np.unique(effects["feature-id"]),
        "studies": studies,
        "significant_in": called.sum(axis=1),
        "higher_in": np.array(["", *sides], object)[
            np.sign(np.nan_to_num(pooled.effect)).astype(int)
        ],
        "log2_fold_change": pooled.effect,
        "se": pooled.se,
        "lower": pooled.effect - margin,
        "upper": pooled.effect + margin,
        "p": pooled.p,
        "q": q,
        "q_hartung_knapp": benjamini_hochberg(pooled.p_hartung_knapp),
        "tau2": pooled.tau2,
        "i2": pooled.i2,
        "significant": q < alpha,
        "opposite_in": np.sum(y * pooled.effect[:, None] < 0, axis=1),
        "sign_conflict": np.any(called & (y > 0), axis=1) & np.any(called & (y < 0), axis=1),
        "leave_one_out_lowest": np.fmin.reduce([rest.effect for rest in without]),
        "leave_one_out_highest": np.fmax.reduce([rest.effect for rest in without]),
        "leave_one_out_q": np.max([benjamini_hochberg(rest.p) for rest in without], axis=0),
    }
    return pd.DataFrame(columns)


def combine(
    results: Sequence[ConsensusResult],
    names: Sequence[str] | None,
    cases: Sequence[str] | None,
    options: Options,
) -> CrossStudyResult:
    alpha, random_seed = options.alpha, options.random_seed
    studies = dict(zip(names_of(results, names), results, strict=True))
    if len(studies) < 2:
        raise InputError(
            f"There is only the study {listing(studies)}. Combining needs two or more."
        )
    if len(levels := {result.run["level"] for result in results}) > 1:
        raise InputError(
            f"The results have different levels: {listing(levels)}. Use one `level` for all."
        )
    chosen, matched, calls, dropped = _cases(studies, cases), [], [], []
    for (name, result), case in zip(studies.items(), chosen, strict=True):
        kept, left_out = _matched_features(result, case)
        matched.append(kept.assign(study=name))
        calls.append(_calls(result, matched[-1]))
        dropped.append(left_out.assign(study=name))
    rows = pd.concat(matched, ignore_index=True)
    rows["shared"] = rows.duplicated("key", keep=False)
    for name, result in studies.items():
        if not rows["shared"][rows["study"] == name].any():
            raise InputError(
                f"Study {name!r} shares no taxon with the others. It has "
                f"{listing(result.features['feature-id'], 3)}. Give each table's taxonomy, so that "
                "features are matched by name."
            )

    rows = rows.assign(
        **{
            "feature-id": rows.groupby("key")["name"].transform("min"),
            "log2_fold_change": rows["effect"],
        }
    )
    effects = rows[["feature-id", "study", "log2_fold_change", "se", "q", "significant"]]
    effects = effects.sort_values(["feature-id", "study"], ignore_index=True)
    controls = [
        ({*result.features.iloc[0][["compared", "reference"]]} - {case}).pop()
        for result, case in zip(results, chosen, strict=True)
    ]
    sides = (" / ".join(dict.fromkeys(chosen)), " / ".join(dict.fromkeys(controls)))
    with np.errstate(all="ignore"):
        features = _pooled_table(effects, sides, alpha)
    summary, overlap = consistency_tables(pd.concat(calls), random_seed)
    overview = rows.groupby("study", sort=False).agg(
        features=("key", "size"), matched=("shared", "sum"), calls=("significant", "sum")
    )
    overview = overview.reset_index().assign(
        compared=chosen, reference=controls, samples=[len(result.samples) for result in results]
    )
    notes = [f"{name}: {note}" for name, result in studies.items() for note in result.run["notes"]]
    notes += [
        f"{name}: {row.method} failed. {row.reason}"
        for name, result in studies.items()
        for row in result.methods.query("status == 'failed'").itertuples()
    ]
    run = run_record(
        options, level=levels.pop(), compared=sides[0], reference=sides[1], notes=notes
    )
    return CrossStudyResult(
        features, effects, summary, overlap, overview, pd.concat(dropped, ignore_index=True), run
    )
