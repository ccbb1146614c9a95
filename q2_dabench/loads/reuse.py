"""What can be checked when a load model meets a new table."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..runtime.arrays import Array
from ..study.errors import InputError, listing
from .evaluation import judge
from .fit import as_measured, too_few
from .inputs import Profiles
from .intervals import Spread
from .model import LoadModel
from .scores import require_skill
from .settings import LoadSettings

FARTHEST_MARGINS = 2  # A median error of more interval margins than this is no bad luck.
NOTICEABLY_LESS = 0.02
UNTESTED = (
    "The model was fitted earlier, and the accuracy shown here is that in its own study. "
    "With another population, laboratory or pipeline, the errors can be much larger, and all loads "
    "can be off by one factor. Measure 20 or more of these samples to test it."
)
TESTED = (
    "The model was fitted earlier. The accuracy and intervals here come from this table's measured "
    "loads, which it never saw. The learning curve and the SHAP values are those of its own study."
)


def _require_overlap(model: LoadModel, profiles: Profiles, applied: pd.DataFrame) -> None:
    if (applied["doubt"] != "").all():
        raise InputError(
            "No sample has enough of its reads in the model's features: the most is "
            f"{applied['known'].max():.0%}. The model has "
            f"{listing(model.features['feature-id'], 3)}, "
            f"and the table {listing(profiles.table.features, 3)}. To match by name, fit the model "
            "with `taxonomy` and `level`, and give this table's `taxonomy` here."
        )


def _require_same_scale(errors: pd.Series, spread: Spread) -> None:
    if len(errors) and abs(errors.median()) > FARTHEST_MARGINS * spread.margin:
        raise InputError(
            f"The measured loads of {listing(errors.index)} are typically "
            f"{np.exp(errors.median()):.3g} times the model's predictions, so the two cannot stand "
            "in one table. Give the loads in the model's unit, or fit a model to them."
        )


def checked_on_new_loads(
    model: LoadModel,
    profiles: Profiles,
    loads: Array,
    applied: pd.DataFrame,
    settings: LoadSettings,
) -> LoadModel:
    """The model with its scores on this table, if enough loads are measured, or else as it was."""
    require_skill(model.metrics)
    _require_overlap(model, profiles, applied)
    trained = model.held_out.set_index("sample-id")["load"].reindex(applied.index)
    comparable = np.isfinite(loads) & (applied["doubt"] == "").to_numpy()
    errors = np.log(loads) - applied["log"]
    _require_same_scale(errors[comparable], model.spread)

    new = comparable & ~np.isclose(trained, loads, atol=0)
    tested, notes = profiles.with_samples(new), [UNTESTED]
    if not too_few(tested, settings.options.subject):
        measured = as_measured(tested, loads[new], settings.options)
        predictions = {model.run["estimator"]: applied["log"].to_numpy()[new]}
        tables = judge(measured, tested.table.samples, predictions)
        if np.isnan(loads).any():
            require_skill(tables["metrics"])
        run: dict[str, Any] = model.run | {
            "subject": settings.options.subject,
            "first_notes": [],
            "notes": [],
        }
        run["subjects"] = int(measured.units.max() + 1)
        model = replace(model, **tables, run=run, spread=Spread.of(errors[new].to_numpy()))
        notes = [TESTED]
    elif applied["known"].median() < model.domain.low_known - NOTICEABLY_LESS:
        model = replace(model, spread=model.spread.widened())
        notes.append(
            f"The median sample has {applied['known'].median():.0%} of its reads in the model's "
            f"features, against {model.domain.median_known:.0%} in training. This is another kind "
            "of table, so the intervals were widened to allow for a shared twofold error."
        )
    if model.domain.are_reads and not profiles.are_reads:
        notes.append(
            "The model was fitted to read counts, and this table holds proportions. Every sample "
            f"was given the training samples' median depth, {model.domain.typical_depth:,.0f}."
        )
    return replace(
        model,
        run=model.run | {"notes": [*model.run["notes"], *notes], "untested": UNTESTED in notes},
    )
