"""The report on power and realised false discovery rate."""

from itertools import cycle
from pathlib import Path

import pandas as pd

from ..results import CONSENSUS, PowerResult
from ..stats.pvalues import Z_95
from . import plotting as plot
from .plotting import Figure, Trace
from .render import dropped_tables, table, write_page


def _lines(of_method: pd.DataFrame, rate: str) -> list[Trace]:
    """One per fold change."""
    return [
        {
            "mode": "lines+markers",
            "x": rows["samples"],
            "y": rows[rate],
            "error_y": {"array": Z_95 * rows[f"{rate}_se"], "width": 0, "thickness": 1},
            "name": f"{fold:g}-fold",
            "legendgroup": str(fold),
            "line": {"color": colour},
        }
        for (fold, rows), colour in zip(of_method.groupby("fold_change"), cycle(plot.GROUP_COLOURS))
    ]


def _curves(summary: pd.DataFrame, rate: str, title: str, unit: str, bound: float | None) -> Figure:
    """One panel per method."""
    sizes = sorted(summary["samples"].unique())
    limits: list[Trace] = []
    if bound:
        ends = {"x": [0.9 * sizes[0], 1.05 * sizes[-1]], "y": [bound, bound]}
        style = {"mode": "lines", "line": plot.DOTTED, "showlegend": False, "hoverinfo": "skip"}
        limits.append(ends | style)
    contents = [
        (str(method), _lines(rows, rate) + limits)
        for method, rows in summary.groupby("method", sort=False)
    ]
    x = plot.axis(unit.capitalize(), tickvals=sizes)
    y = plot.axis(title, range=[-0.03, 1.03])
    return plot.panels(contents, 5, x, y, showlegend=True)


def write_power(result: PowerResult, folder: str | Path) -> None:
    run = result.run
    summary = result.summary.sort_values(
        "method", key=lambda name: name != CONSENSUS, kind="stable"
    )
    ran = summary[summary["replicates"] > 0]
    headings = {
        "method": "Method",
        "fold_change": "Fold change",
        "samples": run["unit"].capitalize(),
        "power": "Power",
        "power_se": "SE",
        "fdr": "FDR",
        "fdr_se": "SE",
        "replicates": "Replicates",
        "reason": "Why not run",
    }
    write_page(
        folder,
        "power.html",
        {name: getattr(result, name) for name in ("summary", "replicates", "dropped")},
        run=run,
        best=ran[ran["method"] == CONSENSUS].iloc[-1].to_dict(),
        table=table(summary, headings),
        power=_curves(ran, "power", "Power", run["unit"], None),
        fdr=_curves(ran, "fdr", "Realised FDR", run["unit"], run["alpha"]),
        dropped=dropped_tables(result.dropped),
    )
