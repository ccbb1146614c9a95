"""The report on false positives under random labels."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..results import CONSENSUS, ShuffleResult
from . import plotting as plot
from .plotting import DOWN, UP, Figure, Trace
from .render import dropped_tables, table, write_page

MAX_POINTS = 500  # Replicates drawn per method. The figures in the table use all.


def _distributions(replicates: pd.DataFrame) -> Figure:
    percent = (100 * replicates["calls"] / replicates["tested"]).round(3)
    by_method = dict(list(percent.groupby(replicates["method"], sort=False)))
    return plot.strips(by_method, plot.axis("% of features called", rangemode="tozero"))


def _any_call(summary: pd.DataFrame, bound: float) -> Figure:
    share = 100 * summary["share_with_calls"]
    bars = {"array": 100 * summary["upper"] - share, "arrayminus": share - 100 * summary["lower"]}
    trace = {
        "mode": "markers",
        "x": share,
        "y": list(range(len(summary))),
        "error_x": bars | {"color": plot.GREY, "width": 0},
        "marker": {"size": 9, "color": np.where(summary["lower"] > bound, UP, DOWN).tolist()},
        "hoverinfo": "x",
    }
    return plot.figure(
        [trace],
        90 + 26 * len(summary),
        xaxis=plot.axis("% of replicates with any call", range=[-2, 102]),
        yaxis=plot.named_axis(list(summary["method"])),
        shapes=[plot.line((100 * bound, 100 * bound), (0, 1), yref="paper")],
    )


def _calibration_curve(p_values: pd.DataFrame) -> Trace:
    """Of one method. The counts are cumulative, so the largest is that of all its p-values."""
    return {
        "mode": "lines+markers",
        "x": p_values["level"],
        "y": p_values["count"] / p_values["count"].max(),
        "line": {"color": DOWN},
        "marker": {"size": 4},
    }


def _p_value_calibration(p_values: pd.DataFrame) -> Figure | None:
    ends = [p_values["level"].min(), 1]
    diagonal = {"mode": "lines", "x": ends, "y": ends, "line": {"color": plot.GREY, "width": 1}}
    contents = [
        (str(method), [diagonal, _calibration_curve(rows)])
        for method, rows in p_values.groupby("method", sort=False)
        if rows["count"].any()
    ]
    scale = {"type": "log", "range": [-4.2, 0.1], "dtick": 2, "exponentformat": "power"}
    x = plot.axis("Threshold", **scale)
    y = plot.axis("Share of p below", **scale)
    return plot.panels(contents, 5, x, y) if contents else None


def _against_depth(replicates: pd.DataFrame, splits: pd.DataFrame) -> Figure:
    style = {"mode": "markers", "marker": {"color": DOWN, "size": 4}, "hoverinfo": "x+y"}
    contents = [
        (str(method), [style | {"x": rows["depth_ratio"].round(3), "y": rows["calls"]}])
        for method, rows in replicates.merge(splits).groupby("method", sort=False)
    ]
    y = plot.axis("False calls", rangemode="nonnegative")
    return plot.panels(contents, 5, plot.axis("Depth ratio"), y)


def write_shuffle(result: ShuffleResult, folder: str | Path) -> None:
    run = result.run
    ran = result.summary[result.summary["replicates"] > 0]
    drawn = result.replicates.query(f"status == 'ok' and replicate <= {MAX_POINTS}")
    bound = run["expected_share_with_calls"]
    headings = {
        "method": "Method",
        "replicates": "Replicates",
        "mean_percent_called": "Mean % called",
        "share_with_calls": "Share with any call",
        "lower": "95% from",
        "upper": "to",
        "verdict": "Verdict",
    }
    methods = ran[ran["method"] != CONSENSUS]
    names = ("summary", "replicates", "splits", "p_values", "dropped")
    write_page(
        folder,
        "shuffle.html",
        {name: getattr(result, name) for name in names},
        run=run,
        methods=len(methods),
        too_many=list(methods.loc[methods["lower"] > bound, "method"]),
        consensus=ran.set_index("method").loc[CONSENSUS].to_dict(),
        table=table(result.summary, headings, 25),
        distributions=_distributions(drawn),
        any_call=_any_call(ran, bound),
        calibration=_p_value_calibration(result.p_values),
        depth=_against_depth(drawn, result.splits),
        dropped=dropped_tables(result.dropped),
    )
