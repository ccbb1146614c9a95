"""Figures about the features of one contrast. They take its rows, the most convincing first."""

from itertools import cycle

import numpy as np
import pandas as pd

from ..results import ConsensusResult
from . import plotting as plot
from .plotting import DOWN, GREY, UP, Figure

MAX_ROWS, MAX_POINTS, MAX_PANELS = 30, 3000, 12
MAX_DOTS = 500  # Per panel. More samples hide their boxes, and take seconds to draw.


def feature_names(features: pd.DataFrame) -> list[str]:
    pairs = zip(features["taxon"], features["feature-id"], features["lineage"], strict=True)
    return [
        name if not taxon else taxon if name == lineage else f"{taxon} · {name[:8]}"
        for taxon, name, lineage in pairs
    ]


def _colours(features: pd.DataFrame) -> list[str]:
    direction = np.where(features["log2_fold_change"] > 0, UP, DOWN)
    return np.where(features["significant"], direction, GREY).tolist()


def effect_sizes(features: pd.DataFrame, x_title: str) -> Figure:
    top = features.head(MAX_ROWS).sort_values("log2_fold_change", ascending=False)
    trace = {
        "mode": "markers",
        "x": top["log2_fold_change"],
        "y": list(range(len(top))),
        "error_x": {"array": 1.96 * top["se"], "color": GREY, "width": 0},
        "marker": {"color": _colours(top), "size": 9},
        "text": [plot.text(name) for name in top["feature-id"]],
        "hoverinfo": "x+text",
    }
    y = plot.named_axis([plot.text(name, 36) for name in feature_names(top)])
    return plot.figure([trace], 100 + 18 * len(top), xaxis=plot.axis(x_title), yaxis=y)


def evidence(features: pd.DataFrame, x_title: str) -> Figure:
    shown, scored = features.head(MAX_POINTS), features["score"].notna().any()
    trace = {
        "mode": "markers",
        "x": shown["log2_fold_change"].round(3),
        "y": shown["score"].abs().round(2) if scored else shown["votes"],
        "marker": {"color": _colours(shown), "size": 6, "opacity": 0.75},
        "text": [plot.text(name) for name in feature_names(shown)],
        "hoverinfo": "text",
    }
    y = plot.axis("Panel score (absolute)" if scored else "Votes")
    height = max(100 + 18 * min(len(features), MAX_ROWS), 320)
    return plot.figure([trace], height, xaxis=plot.axis(x_title), yaxis=y)


def method_grid(features: pd.DataFrame, tests: pd.DataFrame) -> Figure | None:
    top = features.head(MAX_ROWS)
    tests = tests[tests["feature-id"].isin(top["feature-id"])]
    if tests.empty:
        return None
    state = np.where(tests["significant"], np.where(tests["effect"] > 0, 3, 0), 1 + tests["tested"])
    grid = tests.assign(state=state).pivot(index="feature-id", columns="method", values="state")
    grid = grid.loc[top["feature-id"], tests["method"].unique()]
    words = np.array(["lower", "not tested", "not called", "higher"])
    colours = [DOWN, "#ffffff", "#dde1e5", UP]
    trace = {
        "type": "heatmap",
        "z": grid.to_numpy(),
        "text": words[grid.to_numpy()].tolist(),
        "hoverinfo": "x+text",
        "colorscale": [
            [(i + edge) / 4, colour] for i, colour in enumerate(colours) for edge in (0, 1)
        ],
        "zmin": -0.5,
        "zmax": 3.5,
        "xgap": 2,
        "ygap": 2,
        "showscale": False,
    }
    return plot.matrix([trace], [plot.text(name, 44) for name in feature_names(top)], list(grid))


def abundances(features: pd.DataFrame, result: ConsensusResult) -> Figure:
    top, levels = features.head(MAX_PANELS), result.run["levels"]
    is_absolute = "absolute" in result.abundances
    amounts = result.abundances["absolute"] if is_absolute else 100 * result.abundances["share"]
    wide = result.abundances.assign(amount=amounts).pivot(
        index="sample-id", columns="feature-id", values="amount"
    )
    wide, values = wide.loc[result.samples["sample-id"]], result.samples["value"].to_numpy()
    reference_first = sorted(levels, key=lambda level: level != result.run["reference"])
    colours = zip(reference_first, cycle(plot.GROUP_COLOURS))
    markers, contents = {level: {"color": colour, "size": 3} for level, colour in colours}, []
    for feature, name in zip(top["feature-id"], feature_names(top), strict=True):
        own = np.array([float(f"{amount:.4g}") for amount in wide[feature]])
        floor = own[own > 0].min(initial=amounts.max()) / 2
        own = np.maximum(own, floor)
        if levels:
            style = {
                "type": "box",
                "boxpoints": "all" if len(own) <= MAX_DOTS else False,
                "pointpos": 0,
                "jitter": 0.6,
                "line": {"width": 1},
            }
            traces = [
                style | {"y": own[values == level], "x0": i, "name": "", "marker": markers[level]}
                for i, level in enumerate(levels)
            ]
        else:
            marker = {"color": DOWN, "size": 4}
            traces = [{"mode": "markers", "x": values.astype(float), "y": own, "marker": marker}]
        contents.append((plot.wrapped(name, 32), traces))
    x = plot.axis(plot.text(result.run["column"]))
    if levels:
        x = plot.named_axis(
            [plot.text(level, 14) for level in levels], range=[-0.6, len(levels) - 0.4]
        )
    title = "Amount" if is_absolute else "% of sample"
    return plot.panels(
        contents, 4, x, plot.axis(title, type="log", dtick=1, exponentformat="power")
    )
