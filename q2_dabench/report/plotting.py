"""What all figures share. A figure is the plain dictionary that plotly.js takes."""

import html
import textwrap
from collections.abc import Mapping
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from ..results import CONSENSUS
from ..runtime.arrays import Array

Figure = dict[str, Any]
Trace = dict[str, Any]

UP = "#d55e00"
DOWN = "#0072b2"
GREY = "#b4bac1"
DARK = "#1f2933"
DOTTED = {"color": DARK, "width": 1, "dash": "dot"}
GROUP_COLOURS = [DOWN, UP, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", DARK, "#8c6d31"]


def text(value: object, width: int = 200) -> str:
    """Plotly reads a little HTML in every label, so the user's text is escaped."""
    value = str(value)
    return html.escape(value if len(value) <= width else value[: width - 1] + "…", quote=False)


def wrapped(value: str, width: int) -> str:
    return "<br>".join(
        text(line) for line in textwrap.wrap(value, width, max_lines=2, placeholder="…")
    )


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    base = {"automargin": True, "gridcolor": "#eceff2", "zerolinecolor": GREY}
    return base | {"title": {"text": title, "standoff": 8}} | settings


def named_axis(names: list[str], title: str = "", **settings: Any) -> dict[str, Any]:
    """Positions 0, 1, ... from the top. Plotly would merge equal names, and parse numeric ones."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": names, "zeroline": False}
    return axis(title) | ticks | {"range": [len(names) - 0.5, -0.5]} | settings


def line(x: tuple[float, float], y: tuple[float, float], **settings: Any) -> dict[str, Any]:
    ends = {"x0": x[0], "x1": x[1], "y0": y[0], "y1": y[1]}
    return {"type": "line", "line": DOTTED} | ends | settings


def figure(traces: list[Trace], height: int, **layout: Any) -> Figure:
    base = {
        "height": height,
        "margin": {"t": 30, "r": 20, "b": 45, "l": 55},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": DARK},
        "hovermode": "closest",
        "showlegend": False,
    }
    return {"data": traces, "layout": base | layout}


def _panel_title(title: str, suffix: str) -> dict[str, Any]:
    place = {"xref": f"x{suffix} domain", "yref": f"y{suffix} domain", "x": 0.5, "y": 1}
    return {"text": title, "showarrow": False, "font": {"size": 11}, "yanchor": "bottom"} | place


def panels(
    contents: list[tuple[str, list[Trace]]],
    columns: int,
    x: dict[str, Any],
    y: dict[str, Any],
    **layout: Any,
) -> Figure:
    """A grid of small plots, from each one's title and traces.

    Axis titles stand at the edges. A legend lists the first panel's traces, on behalf of all.
    """
    untitled = {"title": {"text": ""}}
    traces = []
    titles = []
    for index, (title, panel_traces) in enumerate(contents):
        suffix = str(index + 1) if index else ""  # Plotly's axes are x, x2, x3, ...
        placement: Trace = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
        if index:
            placement["showlegend"] = False
        traces += [trace | placement for trace in panel_traces]
        titles.append(_panel_title(title, suffix))
        is_at_bottom = index >= len(contents) - columns
        is_at_left = index % columns == 0
        layout[f"xaxis{suffix}"] = x if is_at_bottom else x | untitled
        layout[f"yaxis{suffix}"] = y if is_at_left else y | untitled
    rows = ceil(len(contents) / columns)
    grid = {"rows": rows, "columns": columns, "pattern": "independent", "xgap": 0.25, "ygap": 0.4}
    margin = {"t": 45, "r": 20, "b": 50, "l": 60}
    return figure(traces, 70 + 190 * rows, grid=grid, annotations=titles, margin=margin, **layout)


def wide(frame: pd.DataFrame, rows: str, columns: str, values: str) -> pd.DataFrame:
    """A pivot that keeps the order of first appearance."""
    pivoted = frame.pivot(index=rows, columns=columns, values=values)
    return pivoted.loc[frame[rows].unique(), frame[columns].unique()]


def strips(values: Mapping[str, pd.Series], x: dict[str, Any]) -> Figure:
    """One row of points and a box per method. The consensus stands out."""
    style = {"type": "box", "orientation": "h", "boxpoints": "all", "pointpos": 0, "jitter": 0.7}
    traces = [
        style
        | {
            "x": points,
            "y0": row,
            "name": name,
            "line": {"width": 1},
            "marker": {"size": 3, "color": UP if name == CONSENSUS else DOWN},
        }
        for row, (name, points) in enumerate(values.items())
    ]
    return figure(traces, 90 + 26 * len(values), xaxis=x, yaxis=named_axis(list(values)))


def diverging(values: Array, title: str) -> dict[str, Any]:
    colours = {"colorscale": [[0, DOWN], [0.5, "#eef0f2"], [1, UP]], "zmid": 0}
    bar = {"title": {"text": title, "side": "right"}, "thickness": 12}
    return {
        "type": "heatmap",
        "z": values,
        "xgap": 2,
        "ygap": 2,
        "hoverinfo": "z",
        "colorbar": bar,
    } | colours


def cell_labels(values: pd.DataFrame) -> dict[str, Any]:
    rows, columns = np.nonzero(values.notna().to_numpy())
    labels = [f"{value:g}" for value in values.to_numpy()[rows, columns]]
    return {"mode": "text", "x": columns, "y": rows, "text": labels, "hoverinfo": "skip"}


def matrix(traces: list[Trace], rows: list[str], columns: list[str]) -> Figure:
    """Traces on a grid of named rows and columns."""
    plain: dict[str, Any] = {"showgrid": False, "ticks": ""}
    x = named_axis(columns, range=[-0.5, len(columns) - 0.5], side="top", tickangle=-40, **plain)
    margin = {"t": 100, "r": 60, "b": 10}
    return figure(
        traces, 150 + 20 * len(rows), xaxis=x, yaxis=named_axis(rows, **plain), margin=margin
    )


def shares_by_method(percent: pd.DataFrame) -> Figure:
    """Data sets by methods: the percentage called, coloured by its standing in the data set."""
    standardised = percent.sub(percent.mean(axis=1), axis=0).div(percent.std(axis=1), axis=0)
    traces = [diverging(standardised.to_numpy(), "z in data set"), cell_labels(percent.round(1))]
    return matrix(traces, [text(name, 30) for name in percent.index], list(percent))
