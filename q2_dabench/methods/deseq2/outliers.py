"""DESeq2's count outliers, by Cook's distance."""

import numpy as np

from ...runtime.arrays import Array
from ...stats.negative_binomial import CountModel

MIN_TO_FLAG, MIN_TO_REPLACE = 3, 7


def trimmed_mean(values: Array, share: float) -> Array:
    cut = int(values.shape[1] * share)
    return np.sort(values, axis=1)[:, cut : values.shape[1] - cut].mean(axis=1)


def replicates(model: CountModel) -> Array:
    """Per sample, how many samples share its row of the design."""
    cell = model.cells.cell
    return np.bincount(cell)[cell]


def _trimmed_variance(values: Array, share: float, consistency: float) -> Array:
    centre = trimmed_mean(values, share)
    return consistency * trimmed_mean(np.square(values - centre[:, None]), share)


def _robust_dispersions(normalised: Array, model: CountModel) -> Array:
    variances = []
    cell = model.cells.cell
    for code in np.unique(cell[replicates(model) >= MIN_TO_FLAG]):
        values = normalised.compress(cell == code, axis=1)
        n = values.shape[1]
        trim = (1 / 3, 2.04) if n <= 3 else (1 / 4, 1.86) if n <= 23 else (1 / 8, 1.51)
        variances.append(_trimmed_variance(values, *trim))
    mean = normalised.mean(axis=1)
    return np.maximum((np.max(variances, axis=0) - mean) / mean**2, 0.04)


def cooks_distances(counts: Array, means: Array, leverages: Array, model: CountModel) -> Array:
    dispersions = _robust_dispersions(counts / model.sizes, model)[:, None]
    pearson = np.square(counts - means) / (means + dispersions * np.square(means))
    return pearson * leverages / (np.square(1 - leverages) * model.x.shape[1])
