"""Figures about the agreement between methods."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from skbio import DistanceMatrix
from skbio.stats.ordination import pcoa

from . import plotting as plot
from .plotting import Figure


def profile_figure(counts: pd.DataFrame, x_title: str) -> Figure | None:
    """One small bar chart per method, coloured by how many features it chose."""
    totals = counts.sum(axis=1)
    if not totals.any():
        return None
    shares = counts.div(totals.clip(lower=1), axis=0)
    traces = [
        {
            "type": "bar",
            "x": list(counts.columns),
            "y": -0.85 * own / shares.to_numpy().max(),
            "base": row + 0.45,
            "marker": {"color": [totals[method]] * len(own), "coloraxis": "coloraxis"},
            "hovertext": [f"{method}: {share:.0%} chosen by {n}" for n, share in own.items()],
            "hoverinfo": "text",
        }
        for row, (method, own) in enumerate(shares.iterrows())
    ]
    scale = {"colorscale": [[0, "#9ecae1"], [1, "#08306b"]], "showscale": False, "cmin": 0}
    names = [f"{method} ({total})" for method, total in totals.items()]
    edges = [
        plot.line(
            (0, 1), (r + 0.45, r + 0.45), xref="paper", line={"color": plot.GREY, "width": 0.5}
        )
        for r in range(len(names))
    ]
    x, y = plot.axis(x_title, dtick=1), plot.named_axis(names, showgrid=False)
    height = 90 + 28 * len(names)
    return plot.figure(
        traces, height, xaxis=x, yaxis=y, barmode="overlay", coloraxis=scale, shapes=edges
    )


def _ordination(distances: pd.DataFrame) -> Figure | None:
    if len(distances) < 3 or not distances.any(axis=None):
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # About negative eigenvalues, not drawn.
        result = pcoa(DistanceMatrix(np.ascontiguousarray(distances), list(distances.index)))
    points, explained = result.samples.to_numpy()[:, :2], result.proportion_explained.to_numpy()
    # Similar methods crowd together, so the labels are spread out in height and tied by lines.
    gap, heights = np.ptp(points[:, 1]) / 24, points[:, 1].copy()
    order = np.argsort(heights)
    for i, this in enumerate(order):
        near = [
            k for k in order[:i] if abs(points[k, 0] - points[this, 0]) < np.ptp(points[:, 0]) / 4
        ]
        heights[this] = max([heights[this], *(heights[near] + gap)])
    offset = np.ptp(points[:, 0]) / 40
    labels = [
        {
            "text": name,
            "x": x,
            "y": y,
            "ax": x + offset,
            "ay": height,
            "axref": "x",
            "ayref": "y",
            "xanchor": "left",
            "arrowhead": 0,
            "arrowwidth": 0.5,
            "arrowcolor": plot.GREY,
        }
        for name, (x, y), height in zip(distances.index, points, heights, strict=True)
    ]
    trace = {
        "mode": "markers",
        "x": points[:, 0],
        "y": points[:, 1],
        "text": list(distances.index),
        "hoverinfo": "text",
        "marker": {"color": plot.DOWN, "size": 9},
    }
    x, y = (plot.axis(f"PC{k + 1} ({explained[k]:.0%})", zeroline=False) for k in (0, 1))
    x["range"] = [points[:, 0].min() - 2 * offset, points[:, 0].max() + 10 * offset]
    return plot.figure([trace], 520, xaxis=x, yaxis=y, annotations=labels)


def overlap_section(overlap: pd.DataFrame, jaccard: pd.DataFrame) -> dict[str, Any]:
    calls, top = (plot.wide(overlap, "method", "agreeing", name) for name in ("calls", "top"))
    return {
        "profiles": profile_figure(calls, "Methods that call the feature"),
        "top": profile_figure(top, "Methods with it in their top 20"),
        "ordination": _ordination(plot.wide(jaccard, "method", "other", "distance")),
    }
