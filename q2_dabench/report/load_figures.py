"""Figures about predicted loads, and about the tests that use them."""

from typing import Any

import numpy as np
import pandas as pd

from . import plotting as plot
from .feature_figures import MAX_POINTS, feature_names
from .plotting import DARK, DOWN, GREY, UP, Figure

MAX_BARS = 20
LEGEND = {"showlegend": True, "legend": {"orientation": "h", "y": 1.12}}


def _points(x: Any, y: Any, names: Any, colour: str, name: str = "") -> dict[str, Any]:
    return {
        "mode": "markers",
        "x": x,
        "y": y,
        "name": name,
        "text": [plot.text(own) for own in names],
        "hoverinfo": "text",
        "marker": {"color": colour, "size": 6, "opacity": 0.7},
    }


def _diagonal(values: pd.DataFrame) -> dict[str, Any]:
    ends = [values.min().min(), values.max().max()]
    style = {"line": {"color": DARK, "width": 1, "dash": "dot"}, "showlegend": False}
    return {"mode": "lines", "x": ends, "y": ends, "hoverinfo": "skip"} | style


def _load_axis(title: str, loads: pd.Series) -> dict[str, Any]:
    ticks = "D2" if loads.max() < 300 * loads.min() else 1
    return plot.axis(title, type="log", tickformat=".0e", dtick=ticks)


def predicted_by_measured(held_out: pd.DataFrame) -> Figure:
    inside = held_out["load"].between(held_out["lower"], held_out["upper"])
    groups = [(inside, DOWN, "inside its interval"), (~inside, UP, "outside")]
    traces = [
        _points(*(held_out.loc[own, name] for name in ("load", "predicted", "sample-id")), *style)
        for own, *style in groups
    ]
    x, y = (_load_axis(title, held_out["load"]) for title in ("Measured load", "Predicted load"))
    traces.append(_diagonal(held_out[["load", "predicted"]]))
    return plot.figure(traces, 400, xaxis=x, yaxis=y, **LEGEND)


def learning_curve(curve: pd.DataFrame) -> Figure | None:
    if len(curve) < 2:
        return None
    trace = {"x": curve["training_samples"], "y": curve["r2_log"], "line": {"color": DOWN}}
    x, y = (plot.axis(title, rangemode="tozero") for title in ("Training samples", "Held-out R²"))
    return plot.figure([trace | {"mode": "lines+markers"}], 400, xaxis=x, yaxis=y)


def procrustes(axes: pd.DataFrame) -> Figure:
    links = {
        name: np.column_stack(
            [axes[f"true_{pc}"], axes[f"estimated_{pc}"], np.full(len(axes), np.nan)]
        ).ravel()
        for name, pc in (("x", "pc1"), ("y", "pc2"))
    }
    style = {"line": {"color": "#dde1e5", "width": 1}, "showlegend": False, "hoverinfo": "skip"}
    traces = [links | style | {"mode": "lines"}] + [
        _points(axes[f"{side}_pc1"], axes[f"{side}_pc2"], axes["sample-id"], colour, side)
        for side, colour in (("true", DOWN), ("estimated", UP))
    ]
    return plot.figure(traces, 440, xaxis=plot.axis("PC1"), yaxis=plot.axis("PC2"), **LEGEND)


def bars(rows: pd.DataFrame, values: str, title: str, colours: Any = DOWN) -> Figure | None:
    """The first rows of a table of features."""
    top = rows.head(MAX_BARS)
    if top.empty:
        return None
    trace = {"type": "bar", "orientation": "h", "x": top[values], "y": list(range(len(top)))}
    lineages = top["feature-id"].where(top["feature-id"].str.contains(";|__"), "")
    names = [plot.text(name, 36) for name in feature_names(top.assign(lineage=lineages))]
    traces = [trace | {"marker": {"color": colours}, "hoverinfo": "x"}]
    return plot.figure(traces, 440, xaxis=plot.axis(title), yaxis=plot.named_axis(names))


def shap(importance: pd.DataFrame) -> Figure | None:
    colours = np.where(importance["trend"].head(MAX_BARS) > 0, UP, DOWN).tolist()
    return bars(importance, "mean_abs_shap", "Mean absolute SHAP value (ln load)", colours)


def two_scales(features: pd.DataFrame) -> Figure:
    shown = features.head(MAX_POINTS)
    columns, differs = ["relative_log2_fold_change", "log2_fold_change"], shown["note"] != ""
    groups = [(shown[~differs], GREY, "same verdict"), (shown[differs], UP, "verdicts differ")]
    traces = [
        _points(own[columns[0]], own[columns[1]], feature_names(own), *style)
        for own, *style in groups
    ]
    x, y = (plot.axis(f"{scale} log2 fold change") for scale in ("Relative", "Absolute"))
    return plot.figure([*traces, _diagonal(shown[columns])], 400, xaxis=x, yaxis=y, **LEGEND)


def held_out_effects(features: pd.DataFrame, test: str) -> Figure:
    shown = features.head(MAX_POINTS)
    true, names = shown[f"{test}_measured"], feature_names(shown)
    traces = [
        _points(true, shown[f"{test}_constant"], names, GREY, "one load for all"),
        _points(true, shown[f"{test}_held_out"], names, DOWN, "held-out predicted loads"),
        _diagonal(true.to_frame()),
    ]
    x, y = (plot.axis(f"log2 fold change, {which} table") for which in ("true", "estimated"))
    return plot.figure(traces, 380, xaxis=x, yaxis=y, **LEGEND)


def differences(rows: pd.DataFrame, title: str) -> Figure:
    ends = {
        "array": rows["upper"] - rows["difference"],
        "arrayminus": rows["difference"] - rows["lower"],
    }
    trace = {
        "mode": "markers",
        "x": rows["difference"],
        "y": list(range(len(rows))),
        "error_x": ends | {"color": DARK, "width": 0},
        "marker": {"color": np.where(rows["significant"], UP, GREY).tolist(), "size": 10},
        "hoverinfo": "x",
    }
    x, y = plot.axis(title, rangemode="tozero"), plot.named_axis(list(rows["model"]))
    return plot.figure([trace], 100 + 36 * len(rows), xaxis=x, yaxis=y)
