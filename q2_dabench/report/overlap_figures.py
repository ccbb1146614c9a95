"""Figures about the agreement between methods."""

from typing import Any

import numpy as np
import pandas as pd

from ..runtime.arrays import Array
from ..stats.ordination import principal_coordinates
from . import plotting as plot
from .plotting import Figure

# Of a method's row, which is 1 high, on an axis that points down.
TALLEST_BAR = 0.85
BAR_BASE = 0.45
# As shares of the ordination's height or width.
LABEL_HEIGHT = 1 / 24
LABEL_WIDTH = 1 / 4
LABEL_OFFSET = 1 / 40


def _profile_bars(
    method: str, row: int, shares: pd.Series, largest: float, total: int
) -> dict[str, Any]:
    return {
        "type": "bar",
        "x": list(shares.index),
        "y": -TALLEST_BAR * shares / largest,
        "base": row + BAR_BASE,
        "marker": {"color": [total] * len(shares), "coloraxis": "coloraxis"},
        "hovertext": [f"{method}: {share:.0%} chosen by {n}" for n, share in shares.items()],
        "hoverinfo": "text",
    }


def profile_figure(counts: pd.DataFrame, x_title: str) -> Figure | None:
    """One small bar chart per method, coloured by how many features it chose."""
    totals = counts.sum(axis=1)
    if not totals.any():
        return None
    shares = counts.div(totals.clip(lower=1), axis=0)
    largest = shares.to_numpy().max()
    traces = [
        _profile_bars(method, row, shares.loc[method], largest, totals[method])
        for row, method in enumerate(shares.index)
    ]
    thin_grey = {"color": plot.GREY, "width": 0.5}
    base_lines = [
        plot.line((0, 1), (base, base), xref="paper", line=thin_grey)
        for base in (trace["base"] for trace in traces)
    ]
    names = [f"{method} ({total})" for method, total in totals.items()]
    return plot.figure(
        traces,
        90 + 28 * len(names),
        xaxis=plot.axis(x_title, dtick=1),
        yaxis=plot.named_axis(names, showgrid=False),
        barmode="overlay",
        coloraxis={"colorscale": [[0, "#9ecae1"], [1, "#08306b"]], "showscale": False, "cmin": 0},
        shapes=base_lines,
    )


def _label_heights(x: Array, y: Array) -> Array:
    """Similar methods crowd together, so each label moves up until it clears those below it."""
    heights = y.copy()
    upwards = np.argsort(y)
    for placed, point in enumerate(upwards):
        below = upwards[:placed]
        in_the_way = below[np.abs(x[below] - x[point]) < LABEL_WIDTH * np.ptp(x)]
        heights[point] = np.max(heights[in_the_way] + LABEL_HEIGHT * np.ptp(y), initial=y[point])
    return heights


def _label(name: str, x: float, y: float, label_x: float, label_y: float) -> dict[str, Any]:
    """Tied to its point by a line."""
    return {
        "text": name,
        "x": x,
        "y": y,
        "ax": label_x,
        "ay": label_y,
        "axref": "x",
        "ayref": "y",
        "xanchor": "left",
        "arrowhead": 0,
        "arrowwidth": 0.5,
        "arrowcolor": plot.GREY,
    }


def _ordination(distances: pd.DataFrame) -> Figure | None:
    if len(distances) < 3 or not distances.any(axis=None):
        return None
    ordination = principal_coordinates(distances.to_numpy(float), axes=len(distances))
    explained = ordination.eigenvalues / ordination.eigenvalues.sum()
    x = ordination.points[:, 0]
    y = ordination.points[:, 1]
    offset = LABEL_OFFSET * np.ptp(x)
    labels = list(map(_label, distances.index, x, y, x + offset, _label_heights(x, y)))
    trace = {
        "mode": "markers",
        "x": x,
        "y": y,
        "text": list(distances.index),
        "hoverinfo": "text",
        "marker": {"color": plot.DOWN, "size": 9},
    }
    with_room_for_labels = [x.min() - 2 * offset, x.max() + LABEL_WIDTH * np.ptp(x)]
    x_axis = plot.axis(f"PC1 ({explained[0]:.0%})", zeroline=False, range=with_room_for_labels)
    y_axis = plot.axis(f"PC2 ({explained[1]:.0%})", zeroline=False)
    return plot.figure([trace], 520, xaxis=x_axis, yaxis=y_axis, annotations=labels)


def overlap_section(overlap: pd.DataFrame, jaccard: pd.DataFrame) -> dict[str, Any]:
    calls = plot.wide(overlap, "method", "agreeing", "calls")
    top = plot.wide(overlap, "method", "agreeing", "top")
    return {
        "profiles": profile_figure(calls, "Methods that call the feature"),
        "top": profile_figure(top, "Methods with it in their top 20"),
        "ordination": _ordination(plot.wide(jaccard, "method", "other", "distance")),
    }
