"""The fixed panel: five views of a feature, one per family of methods, and its score."""

from collections.abc import Callable

import numpy as np

from ...runtime.arrays import Array
from ...stats.logs import log_of_positives, log_with_zeros
from ...stats.ranks import midranks
from ...study.randomisation import Randomisation, Responses

PSEUDOCOUNT = 0.5


def shifted_logs(normalised: Array) -> Array:
    return log_with_zeros(normalised, PSEUDOCOUNT, np.log2)


def logs_where_present(normalised: Array) -> Array:
    """Centred, and 0 where absent. The strongest view of denoised data, with its many zeros."""
    present = normalised > 0
    logs = log_of_positives(normalised)
    mean = logs.sum(axis=1) / np.maximum(np.count_nonzero(present, axis=1), 1)
    return np.where(present, logs - mean[:, None], 0)


def _at_unit_length(split: list[Array]) -> list[Array]:
    squares = np.sum([np.einsum("fu,fu->f", part, part) for part in split], axis=0)
    scale = 1 / np.sqrt(np.where(squares > 1e-18, squares, np.inf))
    return [part * scale[:, None] for part in split]


def mean_view(view: Callable[[Array], Array], *draws: Array) -> Array:
    """Over several thinnings of the same normalised counts."""
    if len(draws) == 1:
        return view(draws[0])
    return np.mean([view(normalised) for normalised in draws], axis=0)


def panel_responses(draws: list[Array], randomisation: Randomisation) -> Responses:
    """With a first axis for the views. The first view sets the direction."""

    def split(view: Callable[[Array], Array]) -> list[Array]:
        return randomisation.split(mean_view(view, *draws))

    where_present = split(logs_where_present)
    presence = split(np.sign)
    two_part = list(map(np.add, _at_unit_length(where_present), _at_unit_length(presence)))
    logs = split(shifted_logs)
    if randomisation.design.modifier is None:
        views = [logs, split(np.sqrt), split(midranks), where_present, two_part]
    else:  # An interaction is a matter of the log scale.
        views = [logs, two_part]
    values, skewness = zip(*map(randomisation.responses, views), strict=True)
    return Responses(np.array(values, np.float32), np.array(skewness))


def _without_skew(z: Array, skewness: Array) -> Array:
    """The normal deviate with the tail that a gamma variable of that skewness has beyond z.

    This is Wilson and Hilferty's (1931) cube root. It is only ever used to lower a score.
    """
    along = np.maximum(skewness * np.sign(z), 1e-6)
    size = np.abs(z)
    normal = 6 / along * (np.cbrt(1 + along * size / 2) - 1) + along / 6
    return np.where(along > 1e-6, np.sign(z) * np.minimum(normal, size), z)


def panel_scores(responses: Responses, labellings: Array) -> Array:
    """Features by labellings: the strongest z of the views. The first labelling is the real one.

    With one tested column it is signed. With several it is the length of their z-scores.
    """
    views, features, _, units = responses.values.shape
    columns = labellings.shape[1]
    values = np.broadcast_to(responses.values, (views, features, columns, units))
    skewness = np.broadcast_to(responses.skewness, (views, features, columns))

    def z_scores(column: int) -> Array:
        products = values[:, :, column].reshape(-1, units) @ labellings[:, column].T
        z = products.reshape(views, features, -1)
        if skewness.any():
            z[..., 0] = _without_skew(z[..., 0], skewness[..., column])
        return z

    if columns > 1:
        squares = sum(np.square(z_scores(column)) for column in range(columns))
        return np.sqrt(np.max(squares, axis=0))
    z = z_scores(0)
    return np.where(z[0] >= 0, z.max(axis=0), z.min(axis=0))
