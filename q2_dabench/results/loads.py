"""What the analyses of microbial load return. docs/absolute.md describes the columns."""

from dataclasses import dataclass, fields
from typing import Any

import biom
import pandas as pd

from . import Result


@dataclass(frozen=True)
class Evaluation(Result):
    """How good a load model is on samples that it never saw."""

    metrics: pd.Series
    scores: pd.DataFrame
    held_out: pd.DataFrame
    ordination: pd.DataFrame
    learning_curve: pd.DataFrame
    importance: pd.DataFrame
    dropped: pd.DataFrame
    run: dict[str, Any]


@dataclass(frozen=True)
class LoadResult(Evaluation):
    loads: pd.DataFrame


@dataclass(frozen=True)
class AbsoluteAbundanceResult(LoadResult):
    table: biom.Table


@dataclass(frozen=True)
class RepresentationResult(Result):
    differences: pd.DataFrame
    scores: pd.DataFrame
    predictions: pd.DataFrame
    importance: pd.DataFrame
    dropped: pd.DataFrame
    run: dict[str, Any]


def fields_of(result: Result, kind: type) -> dict[str, Any]:
    """The part of a result that one of its base classes holds."""
    return {field.name: getattr(result, field.name) for field in fields(kind)}
