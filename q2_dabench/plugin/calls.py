"""From an action's arguments to a call of the package's function."""

from collections.abc import Callable
from typing import Any

import biom
import numpy as np
import pandas as pd
import qiime2
from q2_types.feature_table import BIOMV210Format

from .signatures import VIEWS


def _metadata_frame(metadata: qiime2.Metadata) -> pd.DataFrame:
    """A text column made only of numbers was declared categorical by `#q2:types`."""
    frame = metadata.to_dataframe()
    for name in frame.select_dtypes(exclude="number"):
        if np.isfinite(pd.to_numeric(frame[name].dropna(), errors="coerce")).all():
            frame[name] = frame[name].astype("category")
    return frame


def analyse(function: Callable[..., Any], **arguments: Any) -> Any:
    given = {name: value for name, value in arguments.items() if value is not None}
    if "metadata" in given:
        given["metadata"] = _metadata_frame(given["metadata"])
    return function(**given)


def with_report(ctx: Any, results: Any, visualizer: str) -> tuple[Any, Any]:
    return results, ctx.get_action("dabench", visualizer)(results)[0]


def _view(artifact: Any, kind: type) -> Any:
    view = artifact.view(kind)
    if kind is biom.Table:  # q2-types drops the ID, which marks a table of absolute abundances.
        with artifact.view(BIOMV210Format).open() as file:
            view.table_id = file.attrs["id"]
    return view


def viewed(arguments: dict[str, Any], views: dict[str, type] = VIEWS) -> dict[str, Any]:
    """A pipeline gets artifacts, or lists of them, where a method gets views."""

    def view(value: Any, kind: type) -> Any:
        return (
            [_view(one, kind) for one in value] if isinstance(value, list) else _view(value, kind)
        )

    given = [name for name in views if arguments.get(name) is not None]
    return arguments | {name: view(arguments[name], views[name]) for name in given}


def in_one_piece(
    ctx: Any,
    function: Callable[..., Any],
    semantic_type: str,
    arguments: dict,
    views: dict[str, type] = VIEWS,
) -> Any:
    return ctx.make_artifact(semantic_type, analyse(function, **viewed(arguments, views)))
