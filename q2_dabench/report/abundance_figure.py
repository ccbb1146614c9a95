"""The top features of one contrast, sample by sample: a panel each."""

from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..results import ConsensusResult
from ..runtime.arrays import Array
from . import plotting as plot
from .design_wording import has_interaction
from .feature_figures import feature_names
from .plotting import DOWN, Figure, Trace

MAX_PANELS = 12
MAX_DOTS = 500  # Per panel. More samples hide their boxes, and take seconds to draw.
SLOT_WIDTH = 0.8  # What the boxes of one level take of the distance to the next.


class _Factor(NamedTuple):
    name: str
    values: Array  # Per sample, a label or a number.
    levels: list[str]  # Empty for a number.
    reference: str | None

    @property
    def reference_first(self) -> list[str]:
        return sorted(self.levels, key=lambda level: level != self.reference)

    @property
    def colours(self) -> dict[str, str]:
        return dict(zip(self.reference_first, cycle(plot.GROUP_COLOURS)))


class _Layout(NamedTuple):
    draw: Callable[[Array], list[Trace]]  # From one feature's amounts.
    x_axis: dict[str, Any]
    legend_title: str = ""
    caption: str = ""


def _factor(name: str, texts: pd.Series, levels: list[str], reference: str | None) -> _Factor:
    return _Factor(name, texts.to_numpy(object if levels else float), levels, reference)


def _split_at_mean(number: _Factor) -> _Factor:
    mean = number.values.mean()
    lower = f"up to {mean:.3g}"
    higher = f"above {mean:.3g}"
    sides = np.where(number.values > mean, higher, lower)
    return _Factor(number.name, sides, [lower, higher], lower)


def _box(colour: str, samples: int) -> Trace:
    return {
        "type": "box",
        "boxpoints": "all" if samples <= MAX_DOTS else False,
        "pointpos": 0,
        "jitter": 0.6,
        "line": {"width": 1},
        "marker": {"color": colour, "size": 3},
        "name": "",
        "showlegend": False,
    }


def _group_line(level: str, colour: str, x: Array, log_amounts: Array) -> Trace:
    """It stands for its group in the legend, which hides or shows the group in all panels."""
    return {
        "mode": "lines",
        "x": x,
        "y": np.exp(log_amounts),
        "line": {"color": colour, "width": 2},
        "name": plot.text(level, 20),
        "legendgroup": level,
        "hoverinfo": "name",
    }


def _boxes(groups: _Factor, amounts: Array) -> list[Trace]:
    return [
        _box(groups.colours[level], len(amounts))
        | {"y": amounts[groups.values == level], "x0": position}
        for position, level in enumerate(groups.levels)
    ]


def _scatter(number: _Factor, amounts: Array) -> list[Trace]:
    marker = {"color": DOWN, "size": 4}
    return [{"mode": "markers", "x": number.values, "y": amounts, "marker": marker}]


def _boxes_by_level(groups: _Factor, modifier: _Factor, amounts: Array) -> list[Trace]:
    """The groups side by side at each level of the modifier, with lines through their means."""
    positions = pd.Index(modifier.reference_first).get_indexer(modifier.values)
    step = SLOT_WIDTH / len(groups.levels)
    boxes = []
    lines = []
    for place, (level, colour) in enumerate(groups.colours.items()):
        members = groups.values == level
        x = np.round(positions[members] + (place + 0.5) * step - SLOT_WIDTH / 2, 3)
        samples = {"x": x, "y": amounts[members], "width": 0.85 * step, "legendgroup": level}
        boxes.append(_box(colour, len(amounts)) | samples | {"opacity": 0.6})
        means = pd.Series(np.log(amounts[members])).groupby(x).mean()
        lines.append(_group_line(level, colour, means.index.to_numpy(), means.to_numpy()))
    return boxes + lines


def _trends(groups: _Factor, number: _Factor, amounts: Array) -> list[Trace]:
    points = []
    lines = []
    for level, colour in groups.colours.items():
        members = groups.values == level
        x = number.values[members]
        marker = {"color": colour, "size": 3, "opacity": 0.45}
        style = {"mode": "markers", "marker": marker, "legendgroup": level, "showlegend": False}
        points.append(style | {"x": x, "y": amounts[members], "hoverinfo": "x+y"})
        logs = np.log(amounts[members])
        slope = np.polyfit(x - x.mean(), logs, 1)[0] if np.ptp(x) else 0
        ends = np.array([x.min(), x.max()])
        lines.append(_group_line(level, colour, ends, logs.mean() + slope * (ends - x.mean())))
    return points + lines


def _level_axis(levels: list[str], title: str = "") -> dict[str, Any]:
    names = [plot.text(level, 14) for level in levels]
    return plot.named_axis(names, plot.text(title, 30), range=[-0.6, len(levels) - 0.4])


def _interaction_layout(tested: _Factor, modifier: _Factor) -> _Layout:
    if tested.levels and modifier.levels:
        x_axis = _level_axis(modifier.reference_first, modifier.name)
        caption = "Lines join each group's geometric means."
        return _Layout(partial(_boxes_by_level, tested, modifier), x_axis, tested.name, caption)
    caption = "Lines are least-squares fits to the logs as drawn, with nothing adjusted for."
    groups, number = (modifier, tested) if modifier.levels else (tested, modifier)
    if not groups.levels:
        groups = _split_at_mean(groups)
        caption += f" For this figure only, {groups.name} is split at its mean."
    x_axis = plot.axis(plot.text(number.name, 30))
    return _Layout(partial(_trends, groups, number), x_axis, groups.name, caption)


def _layout(result: ConsensusResult) -> _Layout:
    run = result.run
    tested = _factor(run["column"], result.samples["value"], run["levels"], run["reference"])
    if has_interaction(run):
        modifier = _factor(
            run["interaction"],
            result.samples["interaction_value"],
            run["interaction_levels"],
            run["interaction_reference"],
        )
        return _interaction_layout(tested, modifier)
    if tested.levels:
        return _Layout(partial(_boxes, tested), _level_axis(tested.levels))
    return _Layout(partial(_scatter, tested), plot.axis(plot.text(tested.name)))


def _for_log_axis(amounts: pd.Series, largest: float) -> Array:
    """Rounded, to keep the page small. Zeros become half the smallest value."""
    rounded = np.array([float(f"{amount:.4g}") for amount in amounts])
    return np.maximum(rounded, rounded[rounded > 0].min(initial=largest) / 2)


def abundances(features: pd.DataFrame, result: ConsensusResult) -> tuple[Figure, str]:
    """The figure, and what its caption must add. The most convincing features come first."""
    top = features.head(MAX_PANELS)
    stored = result.abundances
    amounts = stored["absolute"] if result.is_absolute else 100 * stored["share"]
    by_sample = stored.assign(amount=amounts).pivot(
        index="sample-id", columns="feature-id", values="amount"
    )
    by_sample = by_sample.loc[result.samples["sample-id"]]
    layout = _layout(result)
    contents = [
        (plot.wrapped(name, 32), layout.draw(_for_log_axis(by_sample[feature], amounts.max())))
        for feature, name in zip(top["feature-id"], feature_names(top), strict=True)
    ]
    y_title = "Amount" if result.is_absolute else "% of sample"
    y_axis = plot.axis(y_title, type="log", dtick=1, exponentformat="power")
    legend = {"title": {"text": plot.text(layout.legend_title, 20)}}
    figure = plot.panels(
        contents, 4, layout.x_axis, y_axis, showlegend=bool(layout.legend_title), legend=legend
    )
    return figure, layout.caption
