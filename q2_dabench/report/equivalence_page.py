"""The report on how alike simulated tables and their templates are."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..results.simulation import REAL, EquivalenceResult
from ..runtime.arrays import Array
from . import plotting as plot
from .plotting import Figure
from .render import table, write_page

WIDEST = 2  # Margins, where the heatmap's colours end.


def _short(name: str) -> str:
    return name.replace("_varlog2cpm_meanlog2cpm", "").replace("_meanlog2cpm_P0feature", "")


def _heatmap(tests: pd.DataFrame, by: str) -> Figure:
    difference, equivalent = (
        plot.wide(tests, "characteristic", by, name) for name in ("difference", "equivalent")
    )
    colours = plot.diverging(difference.to_numpy(), "Margins") | {"zmin": -WIDEST, "zmax": WIDEST}
    failed, rows, columns = (
        equivalent.eq(False).to_numpy(),
        *np.nonzero(equivalent.notna().to_numpy()),
    )
    labels = [
        ("<b>✗ </b>" if fails else "") + ("" if np.isnan(gap) else f"{round(gap, 1) + 0:.1f}")
        for gap, fails in zip(
            difference.to_numpy()[rows, columns], failed[rows, columns], strict=True
        )
    ]
    cells = {"mode": "text", "x": columns, "y": rows, "text": labels, "hoverinfo": "skip"}
    names = [plot.text(name, 40) for name in difference]
    return plot.matrix([colours, cells], [_short(name) for name in difference.index], names)


def _box(values: Array, place: int, colour: str) -> dict[str, object]:
    """From its five numbers: the differences of all pairs would be too many to embed."""
    values = values[np.isfinite(values)]
    numbers = np.quantile(values, [0, 0.25, 0.5, 0.75, 1]) if len(values) else np.zeros(5)
    parts = zip(["lowerfence", "q1", "median", "q3", "upperfence"], numbers.round(3), strict=True)
    style = {"type": "box", "x": [place], "line": {"color": colour, "width": 1}, "width": 0.6}
    return style | {"name": ""} | {name: [number] for name, number in parts}


def _pair_differences(values: Array) -> Array:
    values = values[:50]
    return (values[:, None] - values)[~np.eye(len(values), dtype=bool)]


def _three_part_boxes(result: EquivalenceResult, source: str) -> Figure:
    scaled, margins = result.scaled, result.margins.set_index("characteristic")["margin"]
    reference = scaled[scaled["source"] == result.run["margins_from"]]
    real, own = (scaled[scaled["source"] == name].set_index("template") for name in (REAL, source))
    contents = []
    for name in scaled.columns.intersection(margins.index):
        within = [_pair_differences(part.to_numpy()) for _, part in own[name].groupby(level=0)]
        parts = [
            _pair_differences(reference[name].to_numpy()),
            own[name].to_numpy() - real.loc[own.index, name].to_numpy(),
            np.concatenate(within),
        ]
        colours = enumerate(zip(parts, [plot.DARK, plot.UP, plot.DOWN], strict=True))
        contents.append((_short(name), [_box(v / margins[name], i, c) for i, (v, c) in colours]))
    x = plot.axis(tickvals=[0, 1, 2], ticktext=["T−T", "S−T", "S−S"], zeroline=False)
    return plot.panels(contents, 6, x, plot.axis("Margins"))


def _components(result: EquivalenceResult, source: str) -> Figure:
    scaled, traces = result.scaled, []
    templates = list(result.templates["template"].unique())
    for kind, symbol, size in [
        ("public", "square-open", 8),
        (source, "circle", 6),
        (REAL, "square", 11),
    ]:
        own = scaled[scaled["source"] == kind]
        colours = [
            plot.GREY if kind == "public" or name not in templates
            else plot.GROUP_COLOURS[templates.index(name) % len(plot.GROUP_COLOURS)]
            for name in own["template"]
        ]  # fmt: skip
        marker = {"symbol": symbol, "size": size, "color": colours, "opacity": 0.75}
        names = [plot.text(name, 30) for name in own["template"]]
        traces.append(
            {"x": own["PC1"], "y": own["PC2"], "text": names, "hoverinfo": "text", "marker": marker}
            | {
                "mode": "markers" if kind == source else "markers+text",
                "textposition": "top center",
            }
        )
    x, y = (
        plot.axis(f"PC{i + 1} ({share:.0%})") for i, share in enumerate(result.run["explained"])
    )
    return plot.figure(traces, 480, xaxis=x, yaxis=y)


def write_equivalence(result: EquivalenceResult, folder: str | Path) -> None:
    tests, templates = result.tests, result.templates
    summary = result.summary.sort_values(["non_equivalent", "mean_difference"], kind="stable")
    several = tests["template"].nunique() > 1
    sources = [
        {
            "name": source,
            "heatmap": _heatmap(tests[tests["source"] == source], "template") if several else None,
            "boxes": _three_part_boxes(result, source),
            "components": _components(result, source),
        }
        for source in summary["source"]
    ]
    counts = {
        plot.text(k): own for k, own in templates.groupby("source", sort=False)["non_equivalent"]
    }
    figures = {
        "tested": "Tests",
        "non_equivalent": "Not equivalent",
        "mean_difference": "Mean distance, in margins",
        "auc": "Classifier AUC",
        "nearest_ratio": "Nearest real sample",
    }
    outliers = {"unusual": "Unusual failures", "excluded": "Outlier"}
    left_out = result.margins[result.margins["reason"] != ""]
    write_page(
        folder,
        "equivalence.html",
        {name: value for name, value in vars(result).items() if name != "run"},
        run=result.run,
        best=summary.iloc[0].to_dict(),
        summary=table(summary, {"source": "Pipeline"} | figures),
        heatmap=None if several else _heatmap(tests, "source"),
        counts=plot.strips(counts, plot.axis("Non-equivalent characteristics per template")),
        sources=sources,
        templates=table(
            templates, {"template": "Template", "source": "Pipeline"} | figures | outliers
        ),
        left_out=table(left_out, {"characteristic": "Characteristic", "reason": "Why"}),
        dropped=table(result.dropped, {"template": "Template", "id": "Sample", "reason": "Why"}),
    )
