"""Claims about single data sets. Each rule says true or false, or raises `Unknown`."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ..runtime.arrays import Array
from ..stats.bimodality import weighted_bimodality
from .evidence import OTHERS, DataSet, Hits, Unknown, ks_distance

LIMMA = ("limma-voom-tmm", "limma-voom-tmmwsp")
# The bounds in Kohnert and Kreutz's hypotheses.
BIMODAL = 1.1  # P10: the bimodality index.
MIN_BACKERS = 10  # P5 and P13: other methods that share a call.
MIN_ON_EACH_SIDE = 2  # P7: methods with more backing, and with less.
FEW_CALLS = 10  # S12: a method with no more than these is not judged.

ROUNDING = 1e-12
UNIT_BAR_VARIANCE = 1 / 12  # That of a uniform law of width 1.


def _known(values: Iterable[float]) -> list[float]:
    if not (found := list(values)):
        raise Unknown
    return found


def _joint_limma(calls: Hits) -> Array:
    """The other methods' calls, among the features that both variants call."""
    joint = calls.of(LIMMA[0]) & calls.of(LIMMA[1])
    if not joint.any() or calls.hits.shape[1] - len(LIMMA) < 2:  # Two others, to compare.
        raise Unknown
    return calls.hits.loc[joint].drop(columns=list(LIMMA)).to_numpy()


def limma_stands_apart(calls: Hits) -> bool:
    share_backing = _joint_limma(calls).mean(axis=1)
    return np.mean(share_backing < 0.5) > 0.5


def limma_is_closest_to(calls: Hits, method: str) -> bool:
    """Only the one largest overlap exceeds the second largest."""
    second_largest = np.sort(_joint_limma(calls).sum(axis=0))[-2]
    return np.sum(calls.of(method) & calls.of(LIMMA[0]) & calls.of(LIMMA[1])) > second_largest


def _distance(calls: Hits, first: str, second: str) -> float:
    return float(ks_distance(calls.shape(first), calls.shape(second)))


def _excess_distance(calls: Hits, pair: tuple[str, str]) -> float:
    others = [two for two in combinations(calls.shapes, 2) if set(two) != set(pair)]
    usual = np.mean(_known(_distance(calls, *two) for two in others))
    return float(_distance(calls, *pair) - usual)


def profiles_differ(calls: Hits, first: str, second: str) -> bool:
    return _excess_distance(calls, (first, second)) > ROUNDING


def profiles_agree(calls: Hits, first: str, second: str) -> bool:
    return _excess_distance(calls, (first, second)) < -ROUNDING


def is_mostly_backed(calls: Hits, method: str) -> bool:
    return bool(np.mean(calls.backing(method) >= MIN_BACKERS) > 0.5)


def is_most_alone(calls: Hits, method: str) -> bool:
    others = calls.mean_backing.index.drop(method, errors="ignore")
    alone = _known(np.mean(calls.backing(other) == 0) for other in others)
    return np.mean(calls.backing(method) == 0) > max(alone)


def is_intermediate(calls: Hits, method: str) -> bool:
    backing = calls.backing(method).mean()
    higher = np.sum(calls.mean_backing > backing)
    lower = np.sum(calls.mean_backing < backing)
    return min(higher, lower) >= MIN_ON_EACH_SIDE


def is_bimodal(calls: Hits, method: str) -> bool:
    """Each bar is taken to be a unit wide, or any two neighbours would count as two modes."""
    bars = np.diff(calls.shape(method), prepend=0)
    return weighted_bimodality(np.arange(OTHERS + 1.0), bars, UNIT_BAR_VARIANCE) > BIMODAL


def leads(calls: Hits, *methods: str) -> bool:
    """Whether one of the methods calls more than every method that is not among them."""
    most = max(calls.of(method).sum() for method in methods)
    return most > max(_known(calls.counts.drop(list(methods))))


def trails(calls: Hits, *methods: str) -> bool:
    return min(calls.of(method).sum() for method in methods) == calls.counts.min()


def call_over(calls: Hits, share: float, *methods: str) -> bool:
    return min(calls.share(method) for method in methods) > share


def _rises_with_filter(data: DataSet, measure: Callable[[Hits], Any]) -> bool:
    return measure(data.filtered) > measure(data.unfiltered)


def gains_backing(data: DataSet, method: str) -> bool:
    return _rises_with_filter(data, lambda calls: np.mean(calls.backing(method) > OTHERS / 2))


def gains_unanimity(data: DataSet) -> bool:
    return _rises_with_filter(data, lambda c: np.sum(c.agreeing >= OTHERS - 1) / c.features)


def nears_an_extreme(data: DataSet, method: str) -> bool:
    """The extreme methods are those with the second least and the second most backing."""

    def nearness(calls: Hits) -> float:
        others = [other for other in calls.shapes if other != method]
        ranked = calls.mean_backing[others].sort_values().index
        if len(ranked) < 4:  # The two extremes would not differ.
            raise Unknown
        return -min(_distance(calls, method, extreme) for extreme in ranked[[1, -2]])

    return _rises_with_filter(data, nearness)


def loses_calls(data: DataSet, excepted: str) -> bool:
    filtered = data.filtered.counts
    unfiltered = data.unfiltered.counts
    judged = filtered.index[filtered > FEW_CALLS].intersection(unfiltered.index)
    judged = judged.difference([excepted])
    return min(_known(unfiltered[judged] - filtered[judged])) >= 0


def keeps_its_shape(
    data: DataSet, collection: Sequence[DataSet], filtering: str, against: str
) -> bool:
    """Whether filtering moves the profiles less than a change of "method", or "template", does."""
    shapes = data.calls(filtering).shapes
    strangers = [d.calls(filtering).shapes for d in collection if d.template != data.template]
    in_both = data.filtered.shapes.keys() & data.unfiltered.shapes.keys()
    by_filter = []
    by_change = []
    for method in sorted(in_both - set(LIMMA)):
        if against == "method":
            others = [shape for name, shape in shapes.items() if name not in (method, *LIMMA)]
        else:
            others = [stranger[method] for stranger in strangers if method in stranger]
        if others:
            moved = ks_distance(data.filtered.shape(method), data.unfiltered.shape(method))
            by_filter.append(float(moved))
            by_change.append(ks_distance(shapes[method], np.array(others)).mean())
    return sum(_known(by_filter)) < sum(by_change)
