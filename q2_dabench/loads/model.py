"""A fitted load model with its evaluation, and its form as JSON."""

import json
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from ..results.load_tables import MODEL_COLUMNS, frame, metric_series
from ..results.loads import Evaluation
from ..study.errors import InputError
from .intervals import Spread
from .predictors import Member, predict

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Domain:
    """What the model was trained on."""

    level: str | None
    are_reads: bool
    typical_depth: float
    least_depth: float
    # Of the share of a held-out sample's reads that lies in the model's features:
    median_known: float
    low_known: float  # Its 5th percentile.

    @property
    def least_known(self) -> float:
        """Half, but less in communities so diverse that training samples often fall below it."""
        return min(0.5, 2 / 3 * self.median_known)


def _cells(column: pd.Series) -> list[Any]:
    return column.astype(object).where(column.notna(), None).tolist()


@dataclass(frozen=True)
class LoadModel(Evaluation):
    features: pd.DataFrame
    members: tuple[Member, ...]
    domain: Domain
    spread: Spread

    def to_json(self) -> str:
        """Numbers and text only: reading it runs no code, and needs no particular library."""
        tables = {
            name: {column: _cells(cells) for column, cells in getattr(self, name).items()}
            for name in MODEL_COLUMNS
        }
        members = [
            vars(member) | {"arrays": {name: own.tolist() for name, own in member.arrays.items()}}
            for member in self.members
        ]
        stored = {
            "format_version": FORMAT_VERSION,
            "run": self.run,
            "metrics": dict(zip(self.metrics.index, _cells(self.metrics), strict=True)),
            "domain": vars(self.domain),
            "spread": self.spread._asdict(),
            "members": members,
        }
        return json.dumps(stored | tables, allow_nan=False)

    @classmethod
    def from_json(cls, text: str) -> "LoadModel":
        try:
            stored = json.loads(text)
            if stored["format_version"] != FORMAT_VERSION:
                raise ValueError(
                    f"its format version {stored['format_version']} is newer than this release: "
                    "upgrade q2-dabench"
                )
            model = cls(
                **{field.name: _read(field.name, stored[field.name]) for field in fields(cls)}
            )
            trial = np.eye(len(model.features))
            if not np.isfinite(predict(model.members, trial, np.ones(len(trial)))).all():
                raise ValueError("its predictions are not numbers")
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise InputError(
                f"This is not a load model that can be read ({type(error).__name__}: {error}). "
                "Make one with `fit_load_model`."
            ) from error
        return model


def _read(name: str, stored: Any) -> Any:
    if name in MODEL_COLUMNS:
        return frame(name, *(stored[column] for column in MODEL_COLUMNS[name]))
    if name == "metrics":
        return metric_series(stored)
    if name == "members":
        if not stored:
            raise ValueError("it has no learner")
        return tuple(
            Member(**own | {"arrays": {key: np.array(a) for key, a in own["arrays"].items()}})
            for own in stored
        )
    return {"domain": Domain, "spread": Spread, "run": dict}[name](**stored)
