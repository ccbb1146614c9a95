"""Claims about single data sets. Each rule says true or false, or raises `Unknown`."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ..runtime.arrays import Array
from ..stats.bimodality import weighted_bimodality
from .evidence import OTHERS, Calls, DataSet, Unknown, distance

LIMMA = ("limma-voom-tmm", "limma-voom-tmmwsp")
BIMODAL = 1.1


def _known(values: Iterable[float]) -> list[float]:
    if not (found := list(values)):
        raise Unknown
    return found


def _joint_limma(calls: Calls) -> Array:
    """The other methods' calls, among the features that both variants call."""
    joint = calls.of(LIMMA[0]) & calls.of(LIMMA[1])
    if not joint.any() or calls.hits.shape[1] < 4:
        raise Unknown
    return calls.hits.loc[joint].drop(columns=list(LIMMA)).to_numpy()


def limma_stands_apart(calls: Calls) -> bool:
    return np.mean(_joint_limma(calls).mean(axis=1) < 0.5) > 0.5


def limma_is_closest_to(calls: Calls, method: str) -> bool:
    shared = np.sort(_joint_limma(calls).sum(axis=0))
    return np.sum(calls.of(method) & calls.of(LIMMA[0]) & calls.of(LIMMA[1])) > shared[-2]


def _excess_distance(calls: Calls, pair: tuple[str, str]) -> float:
    others = [two for two in combinations(calls.shapes, 2) if set(two) != set(pair)]
    usual = np.mean(_known(float(distance(*map(calls.shape, two))) for two in others))
    return float(distance(*map(calls.shape, pair)) - usual)


def profiles_differ(calls: Calls, first: str, second: str) -> bool:
    return _excess_distance(calls, (first, second)) > 1e-12


def profiles_agree(calls: Calls, first: str, second: str) -> bool:
    return _excess_distance(calls, (first, second)) < -1e-12


def is_mostly_backed(calls: Calls, method: str) -> bool:
    return bool(np.mean(calls.backing(method) >= 10) > 0.5)


def is_most_alone(calls: Calls, method: str) -> bool:
    others = calls.mean_backing.index.drop(method, errors="ignore")
    alone = _known(np.mean(calls.backing(other) == 0) for other in others)
    return np.mean(calls.backing(method) == 0) > max(alone)


def is_intermediate(calls: Calls, method: str) -> bool:
    own, means = calls.backing(method).mean(), calls.mean_backing
    return min(np.sum(means > own), np.sum(means < own)) >= 2


def is_bimodal(calls: Calls, method: str) -> bool:
    """Each bar is taken to be a unit wide, or any two neighbours would count as two modes."""
    bars = np.diff(calls.shape(method), prepend=0)
    return weighted_bimodality(np.arange(OTHERS + 1.0), bars, 1 / 12) > BIMODAL


def leads(calls: Calls, *methods: str) -> bool:
    """Whether one of the methods calls more than every method that is not among them."""
    own = max(calls.of(method).sum() for method in methods)
    return own > max(_known(calls.counts.drop(list(methods))))


def trails(calls: Calls, *methods: str) -> bool:
    return min(calls.of(method).sum() for method in methods) == calls.counts.min()


def call_over(calls: Calls, share: float, *methods: str) -> bool:
    return min(calls.share(method) for method in methods) > share


def _rises_with_filter(data: DataSet, measure: Callable[[Calls], Any]) -> bool:
    return measure(data.filtered) > measure(data.unfiltered)


def gains_backing(data: DataSet, method: str) -> bool:
    return _rises_with_filter(data, lambda calls: np.mean(calls.backing(method) > OTHERS / 2))


def gains_unanimity(data: DataSet) -> bool:
    return _rises_with_filter(data, lambda c: np.sum(c.agreeing >= OTHERS - 1) / c.features)


def nears_an_extreme(data: DataSet, method: str) -> bool:
    def nearness(calls: Calls) -> float:
        ranked = calls.mean_backing[[m for m in calls.shapes if m != method]].sort_values().index
        if len(ranked) < 4:
            raise Unknown
        return -min(float(distance(calls.shape(method), calls.shape(m))) for m in ranked[[1, -2]])

    return _rises_with_filter(data, nearness)


def loses_calls(data: DataSet, excepted: str) -> bool:
    filtered, unfiltered = data.filtered.counts, data.unfiltered.counts
    judged = filtered.index[filtered > 10].intersection(unfiltered.index).difference([excepted])
    return min(_known(unfiltered[judged] - filtered[judged])) >= 0


def keeps_its_shape(data: DataSet, every: Sequence[DataSet], side: str, of_methods: bool) -> bool:
    """Whether filtering moves the profiles less than a change of method, or of template, does."""
    own, moved, usual = getattr(data, side).shapes, [], []
    strangers = [getattr(other, side).shapes for other in every if other.template != data.template]
    for method in sorted(data.filtered.shapes.keys() & data.unfiltered.shapes.keys() - {*LIMMA}):
        if of_methods:
            others = [shape for name, shape in own.items() if name not in (method, *LIMMA)]
        else:
            others = [shapes[method] for shapes in strangers if method in shapes]
        if others:
            moved.append(
                float(distance(data.filtered.shape(method), data.unfiltered.shape(method)))
            )
            usual.append(distance(own[method], np.array(others)).mean())
    return sum(_known(moved)) < sum(usual)
