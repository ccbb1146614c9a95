"""A fitted load model with its evaluation, and its form as JSON."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..results.load_tables import MODEL_COLUMNS, metric_series, typed_table
from ..results.loads import Evaluation
from ..study.errors import InputError
from .intervals import Uncertainty
from .predictors import Member, predict

FORMAT_VERSION = 1
# A sample is extrapolated if under half of its reads are in the model's features. In communities
# so diverse that the median training sample has under three quarters, the limit falls with it.
MIN_KNOWN = 0.5
MIN_KNOWN_OF_MEDIAN = 2 / 3


@dataclass(frozen=True)
class Domain:
    """What the model was trained on. The fields' names are those of the stored JSON."""

    level: str | None
    are_reads: bool
    typical_depth: float
    least_depth: float
    # Of the share of a held-out sample's reads that lies in the model's features:
    median_known: float
    low_known: float  # Its 5th percentile.

    @property
    def least_known(self) -> float:
        """The share of a sample's reads that the model must know, for a prediction to be usual."""
        return min(MIN_KNOWN, MIN_KNOWN_OF_MEDIAN * self.median_known)


@dataclass(frozen=True)
class LoadModel(Evaluation):
    """A model of microbial load from `fit_load_model`, for `estimate_absolute_abundance`.

    It holds the training samples' IDs, loads and, for the ensemble, proportions. Share it only
    where you may share those.

    Attributes
    ----------
    metrics : pandas.Series
        The held-out scores in its own study, such as `r2_log`, `spearman` and `coverage`.
    features : pandas.DataFrame
        The `feature-id` and `lineage` of each feature that it uses.
    scores, held_out, ordination, learning_curve, importance, dropped : pandas.DataFrame
        Its evaluation: see `q2_dabench.results.loads.Evaluation`.
    run : dict
        The options that it was fitted with, and the `notes` that a reader must know.
    members : tuple of Member
        The fitted learners, as plain arrays. Their weighted sum is the log load.
    domain : Domain
        The kind of table that it was trained on, by which unlike samples are told.
    uncertainty : Uncertainty
        The size of its held-out errors, which gives a prediction its interval.
    """

    features: pd.DataFrame
    members: tuple[Member, ...]
    domain: Domain
    uncertainty: Uncertainty

    def to_json(self) -> str:
        """Store the model as text.

        Returns
        -------
        str
            JSON of numbers and text only. Reading it runs no code, and it does not depend on the
            version of XGBoost or scikit-learn.
        """
        stored = {
            "format_version": FORMAT_VERSION,
            "run": self.run,
            "metrics": dict(zip(self.metrics.index, _with_nulls(self.metrics), strict=True)),
            "domain": asdict(self.domain),
            "spread": asdict(self.uncertainty),
            "members": [_stored_member(member) for member in self.members],
        }
        for name in MODEL_COLUMNS:
            table = getattr(self, name)
            stored[name] = {column: _with_nulls(table[column]) for column in table}
        return json.dumps(stored, allow_nan=False)

    @classmethod
    def from_json(cls, text: str) -> "LoadModel":
        """Restore a stored model.

        Parameters
        ----------
        text : str
            What `to_json` returned, in this release or an earlier one.

        Returns
        -------
        LoadModel
            It predicts the same loads as the model that was stored.

        Raises
        ------
        InputError
            If the text is no load model, is damaged, or has the format of a later release.
        """
        try:
            model = _read_model(json.loads(text))
            _require_predictions(model)
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise InputError(
                f"This is not a load model that can be read ({type(error).__name__}: {error}). "
                "Make one with `fit_load_model`."
            ) from error
        return model


def _with_nulls(values: pd.Series) -> list[Any]:
    """JSON has no NaN."""
    return values.astype(object).where(values.notna(), None).tolist()


def _stored_member(member: Member) -> dict[str, Any]:
    arrays = {name: array.tolist() for name, array in member.arrays.items()}
    return vars(member) | {"arrays": arrays}


def _read_member(stored: dict[str, Any]) -> Member:
    arrays = {name: np.array(values) for name, values in stored["arrays"].items()}
    return replace(Member(**stored), arrays=arrays)


def _read_model(stored: dict[str, Any]) -> LoadModel:
    version = stored["format_version"]
    if version > FORMAT_VERSION:
        raise ValueError(
            f"its format version {version} is newer than this release: upgrade q2-dabench"
        )
    return LoadModel(
        **{name: typed_table(name, stored[name]) for name in MODEL_COLUMNS},
        metrics=metric_series(stored["metrics"]),
        run=dict(**stored["run"]),
        members=tuple(map(_read_member, stored["members"])),
        domain=Domain(**stored["domain"]),
        uncertainty=Uncertainty(**stored["spread"]),
    )


def _require_predictions(model: LoadModel) -> None:
    """Damaged arrays show when they are used: here on one made-up sample per feature."""
    if not model.members:
        raise ValueError("it has no learner")
    shares = np.eye(len(model.features))
    if not np.isfinite(predict(model.members, shares, np.ones(len(shares)))).all():
        raise ValueError("its predictions are not numbers")
