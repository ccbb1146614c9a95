"""The sentences of the consensus report."""

from typing import Any

import pandas as pd

from ..methods.registry import METHODS
from ..results import ConsensusResult


def _joined(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _rule(result: ConsensusResult) -> str:
    run = result.run
    rate = f"{100 * run['alpha']:g}%"
    if result.is_absolute and run["rule"] == "calibrated":
        return f"the tests that keep scale, at a false discovery rate of {rate}"
    return {
        "calibrated": f"the calibrated consensus, at a false discovery rate of {rate}",
        "majority": "a majority of the methods that could test them",
        "unanimous": "the unanimous vote of the methods that could test them",
    }[run["rule"]]


def answer(features: pd.DataFrame, result: ConsensusResult) -> str:
    """One contrast's result in a sentence."""
    run = result.run
    called, contrast = features[features["significant"]], features["contrast"].iloc[0]
    subject = f"({contrast})" if run["levels"] else f"with {contrast}"
    subject = f"in absolute abundance {subject}" if result.is_absolute else subject
    if called.empty:
        return f"None of {len(features):,} features differs {subject} by {_rule(result)}."
    where = "in" if run["levels"] else "at"
    sides = [
        f"{count:,} {'is' if count == 1 else 'are'} higher {where} {side}"
        for side, count in called["higher_in"].value_counts().items()
    ]
    verb = "differs" if len(called) == 1 else "differ"
    how_many = f"{len(called):,} of {len(features):,} features"
    return f"{how_many} {verb} {subject} by {_rule(result)}: {_joined(sides)}."


def _cited(name: str) -> str:
    key = METHODS[name].citation
    return f"{name} ({key[:-4].title()} {key[-4:]})"


def _design(run: dict[str, Any]) -> str:
    parts = [f"Features were tested for association with {run['column']}"]
    if run["levels"]:
        parts.append(f"with {run['reference']} as the reference")
    if run["covariates"]:
        parts.append(f"adjusting for {_joined([str(name) for name in run['covariates']])}")
    if run["subject"]:
        parts.append(f"accounting for repeated samples per {run['subject']}")
    return ", ".join(parts) + "."


def _absolute_tests(result: ConsensusResult) -> list[Any]:
    run = result.run
    loads = run["loads"]
    imputed = {
        "measured": "",
        "imputed": "from a regression of the measured log loads on the tested column, the "
        "covariates and any predictions from composition",
        "assumed": "around their predictions, with a shared error per group",
    }[loads["basis"]]
    return [
        f"Proportions were scaled by microbial load, which was measured in {loads['measured']:,} "
        "samples.",
        imputed
        and f"The other {loads['imputed']:,} loads were imputed {loads['imputations']} times, "
        f"{imputed}, and estimates were pooled by Rubin's rules.",
        "Reads were thinned to match reads per unit of load between groups. Linear models were "
        "fitted to log amounts, their ranks, and a two-part response of presence and amount.",
        f"Features were called by {_rule(result)}.",
        run["rule"] == "calibrated"
        and "The three p-values were combined by the Cauchy rule, and adjusted by Benjamini and "
        "Hochberg's method.",
    ]


def _relative_tests(result: ConsensusResult) -> list[Any]:
    run, ran = result.run, result.methods[result.methods["status"] == "ok"]
    in_r = ran[ran["engine"] == "r"]
    return [
        len(ran) and f"The methods were {_joined([_cited(name) for name in ran['method']])}.",
        f"{_joined(list(in_r['method']))} ran in R ({_joined(list(in_r['version'].unique()))}); "
        "any others were q2-dabench's reimplementations."
        if len(in_r)
        else "All were q2-dabench's reimplementations of the original tools.",
        run["are_reads"]
        and f"Methods on rarefied counts used {run['rarefaction_depth']:,} reads per sample.",
        f"Features were called by {_rule(result)}.",
        run["rule"] == "calibrated"
        and "Its q-values come from the strongest of five statistics on depth-matched counts, "
        f"relative to a reference set of features and compared with {run['permutations']:,} "
        "permutations of the labels.",
    ]


def methods_paragraph(result: ConsensusResult) -> str:
    run = result.run
    following = "" if result.is_absolute else ", following Nearing et al. (2022)"
    sentences = [
        f"Differential abundance was analysed with q2-dabench {run['version']} (random seed "
        f"{run['random_seed']}){following}.",
        run["level"] and f"Features were collapsed to the {run['level']} level.",
        f"Features present in at least {100 * run['min_prevalence']:g}% of samples"
        + (f" and samples with at least {run['min_depth']:,.0f} reads" * run["are_reads"])
        + f" were kept, leaving {result.features['feature-id'].nunique():,} features and "
        f"{len(result.samples):,} samples.",
        _design(run),
        *(_absolute_tests(result) if result.is_absolute else _relative_tests(result)),
        len(run["levels"]) > 2 and "Each contrast was corrected for multiple testing on its own.",
    ]
    return " ".join(str(sentence) for sentence in sentences if sentence)
