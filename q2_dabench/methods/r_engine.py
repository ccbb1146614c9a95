"""The original R packages, through rpy2. R gets arrays and fixed names, never the user's text."""

from dataclasses import replace
from functools import cache
from importlib import resources
from typing import Any

import numpy as np

from ..runtime.arrays import Array
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.errors import InputError
from ..study.options import Options
from .outcome import Outcome, from_p
from .registry import METHODS, Method

# By module: the packages that it needs, the one that names its version first.
PACKAGES = {
    "deseq2": ["DESeq2"],
    "edger": ["edgeR"],
    "voom": ["limma", "edgeR", "statmod"],
    "metagenomeseq": ["metagenomeSeq"],
    "t_test": ["stats"],
    "wilcoxon": ["stats"],
}
OUTSIDE_BIOCONDUCTOR = {"rpy2": "rpy2", "R": "r-base", "statmod": "r-statmod"}  # Names in conda.


@cache
def _originals() -> Any:
    from rpy2 import robjects

    environment = robjects.r("new.env()")
    source = resources.files(__package__).joinpath("originals.R").read_text(encoding="utf-8")
    robjects.r["eval"](robjects.r["parse"](text=source), envir=environment)
    return environment


def versions(names: list[str]) -> dict[str, str]:
    """Each method's package and version. Stops if any is missing."""
    needed = {name: PACKAGES[METHODS[name].module] for name in names}
    packages = sorted({package for group in needed.values() for package in group})
    try:
        installed = {package: _originals()["installed_version"](package)[0] for package in packages}
        missing = [package for package in packages if not installed[package]]
    except (ImportError, OSError, RuntimeError, ValueError):
        missing = ["rpy2", "R", *(package for package in packages if package != "stats")]
    if missing:
        conda = " ".join(
            OUTSIDE_BIOCONDUCTOR.get(name, f"bioconductor-{name.lower()}") for name in missing
        )
        raise InputError(
            f"engine='r' needs {', '.join(missing)}. Install with `conda install {conda}`, "
            "or use engine='native', which needs no R."
        )
    return {name: f"{group[0]} {installed[group[0]]}" for name, group in needed.items()}


def _to_r(value: Array | str | bool) -> Any:
    from rpy2 import rinterface, robjects

    if not isinstance(value, np.ndarray):
        return value
    by_column = np.asarray(value, dtype=float).flatten(order="F").data
    vector = rinterface.FloatSexpVector.from_memoryview(by_column)
    return robjects.r["matrix"](vector, nrow=len(value)) if value.ndim == 2 else vector


def _from_r(values: Any, features: int) -> Array:
    """Contrasts by features."""
    from rpy2 import robjects

    by_feature = np.array(list(robjects.r["as.double"](values))).reshape(features, -1)
    by_feature[np.isnan(by_feature)] = np.nan  # R's NA is a signalling NaN.
    return by_feature.T


def _input_of(method: Method, data: Abundances) -> Array:
    if method.name == "wilcoxon-clr":
        return np.asarray(data.clr)
    return data.rarefied.counts if method.name.endswith("-rare") else data.counts


def test(method: Method, data: Abundances, design: Design, options: Options) -> Outcome:
    from rpy2 import robjects

    values = _input_of(method, data)
    in_pairs = design.blocks is not None and method.blocks == "differences"
    study: dict[str, Array | str | bool] = {
        "name": method.name,
        "values": design.differences(values) if in_pairs else values,
        "groups": design.tested.values,
        "plain": design.is_plain,
        "pairs": np.array(design.pairs),
        "x": design.matrix,
        "contrasts": design.contrasts(design.matrix),
    }
    if method.blocks == "fixed":
        study["blocked"] = design.blocked_matrix
    if design.blocks is not None:
        study["subjects"] = design.blocks
    arguments = robjects.r["list"](**{name: _to_r(value) for name, value in study.items()})
    result = _originals()["run"](method.module, arguments)
    columns = {name: _from_r(column, len(values)) for name, column in result.items()}
    effect = columns.pop("effect")
    statistic = columns.pop("statistic", None)
    p = columns.pop("p")
    outcome = from_p(effect, statistic, p, options.alpha, **columns)
    return replace(outcome, samples=design.paired_samples if in_pairs else None)
