"""Fitted learners as plain arrays, so that a stored model needs no library's own format."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..runtime.arrays import Array
from .views import view

LEAF = -1


def joined_trees(trees: Iterable[Sequence[Array]], scale: float = 1) -> dict[str, Array]:
    """From each tree's feature, threshold, left, right and value. `x <= threshold` goes left."""
    parts, roots = [], [0]
    for feature, threshold, left, right, value in trees:
        inner = left != LEAF
        children = [np.where(inner, child + roots[-1], LEAF) for child in (left, right)]
        parts.append((feature * inner, threshold * inner, *children, value * ~inner * scale))
        roots.append(roots[-1] + len(left))
    columns = map(np.concatenate, zip(*parts, strict=True))
    names = ("feature", "threshold", "left", "right", "value")
    return dict(zip(names, columns, strict=True)) | {"roots": np.array(roots[:-1])}


def _trees(
    x: Array,
    feature: Array,
    threshold: Array,
    left: Array,
    right: Array,
    value: Array,
    roots: Array,
) -> Array:
    nodes = np.tile(roots, len(x))
    moving = np.flatnonzero(left[nodes] != LEAF)
    while len(moving):
        at = nodes[moving]
        goes_left = x[moving // len(roots), feature[at]] <= threshold[at]
        nodes[moving] = np.where(goes_left, left[at], right[at])
        if (nodes[moving] <= at).any():
            raise ValueError("a tree's branches lead back to its root")
        moving = moving[left[nodes[moving]] != LEAF]
    return value[nodes].reshape(len(x), len(roots)).sum(axis=1)


def _layers(x: Array, **layers: Array) -> Array:
    """A network with ReLU between its layers. A linear model has one."""
    for k in range(len(layers) // 2):
        x = (np.maximum(x, 0) if k else x) @ layers[f"weights{k}"] + layers[f"bias{k}"]
    return x[:, 0]


def gaussian_kernel(x: Array, points: Array, width: Array | float) -> Array:
    squares = np.square(x).sum(axis=1)[:, None] + np.square(points).sum(axis=1) - 2 * x @ points.T
    return np.exp(-np.maximum(squares, 0) / width)


def _kernel(x: Array, points: Array, weights: Array, width: Array) -> Array:
    return gaussian_kernel(x, points, width) @ weights


_KINDS: dict[str, Any] = {"trees": _trees, "layers": _layers, "kernel": _kernel}


@dataclass(frozen=True)
class Member:
    name: str
    view: str
    weight: float
    kind: str
    offset: float
    arrays: dict[str, Array]

    def predict(self, shares: Array, depths: Array) -> Array:
        return self.offset + _KINDS[self.kind](view(self.view, shares, depths), **self.arrays)


def predict(members: Sequence[Member], shares: Array, depths: Array) -> Array:
    """Log loads."""
    return np.sum([member.weight * member.predict(shares, depths) for member in members], axis=0)
