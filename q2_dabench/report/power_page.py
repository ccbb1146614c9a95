"""The report on power and realised false discovery rate."""

from pathlib import Path

import pandas as pd

from ..results import CONSENSUS, PowerResult
from . import plotting as plot
from .plotting import Figure
from .render import dropped_tables, table, write_page


def _curves(summary: pd.DataFrame, rate: str, title: str, unit: str, bound: float | None) -> Figure:
    """One panel per method, and one line per fold change."""
    sizes = sorted(summary["samples"].unique())
    contents: list[tuple[str, list[Figure]]] = []
    for method, own in summary.groupby("method", sort=False):
        traces = [
            {
                "mode": "lines+markers",
                "x": cell["samples"],
                "y": cell[rate],
                "error_y": {"array": 1.96 * cell[f"{rate}_se"], "width": 0, "thickness": 1},
                "name": f"{fold:g}-fold",
                "legendgroup": str(fold),
                "showlegend": not contents,
                "line": {"color": plot.GROUP_COLOURS[i % len(plot.GROUP_COLOURS)]},
            }
            for i, (fold, cell) in enumerate(own.groupby("fold_change"))
        ]
        if bound:
            dotted = {"color": plot.DARK, "width": 1, "dash": "dot"}
            limit = {"mode": "lines", "x": [0.9 * sizes[0], 1.05 * sizes[-1]], "y": [bound, bound]}
            traces.append(limit | {"line": dotted, "showlegend": False, "hoverinfo": "skip"})
        contents.append((str(method), traces))
    x, y = plot.axis(unit.capitalize(), tickvals=sizes), plot.axis(title, range=[-0.03, 1.03])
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
