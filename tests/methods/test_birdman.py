import numpy as np
import pytest
from scipy import stats

from ..helpers import make_study, method_rows, run
from ..support.data import UNFILTERED


def sample_posterior(counts, offsets, group, random, chains=200, steps=700):
    """Random-walk Metropolis on BIRDMAn's model. Returns draws of the group's coefficient."""

    def log_posterior(theta):
        mean, size = offsets * np.exp(theta[:, :1] + theta[:, 1:2] * group), np.exp(-theta[:, 2:])
        likelihood = stats.nbinom.logpmf(counts, size, size / (size + mean)).sum(axis=1)
        return likelihood - np.square(theta / [5, 5, 0.5]).sum(axis=1) / 2

    theta = random.normal([np.log(counts.sum() / offsets.sum()), 0, 0], 0.5, (chains, 3))
    density, draws = log_posterior(theta), []
    for step in range(steps):
        if step < steps // 2:
            shape = np.linalg.cholesky(np.cov(theta.T))
        trial = theta + random.standard_normal(theta.shape) @ shape.T
        new = log_posterior(trial)
        accepted = np.log(random.random(chains)) < new - density
        theta[accepted], density[accepted] = trial[accepted], new[accepted]
        draws.append(theta[:, 1].copy())
    return np.ravel(draws[steps // 2 :])


@pytest.mark.parametrize("feature", ["f000", "f020", "f039", "sparse", "absent", "single"])
def test_matches_mcmc_on_the_same_model(feature):
    table, metadata = make_study(features=40)
    group = (metadata["group"] == "b").to_numpy()
    table["sparse"] = np.where(np.arange(30) % 7 == 0, 3, 0)
    table["absent"] = np.where(group, np.arange(30) % 4 * 5, 0)
    table["single"] = np.where(np.arange(30) == 2, 1, 0)  # Needs the damped skew correction.
    ours = method_rows(run(table, metadata, methods=["birdman"], **UNFILTERED), "birdman").loc[
        feature
    ]
    offsets = table.sum(axis=1).to_numpy() / table.shape[1]
    draws = sample_posterior(table[feature].to_numpy(), offsets, group, np.random.default_rng(0))
    assert abs(ours["effect"] - draws.mean()) < 0.15 * draws.std()
    assert ours["se"] == pytest.approx(draws.std(), rel=0.2)
    low, high = np.quantile(draws, [0.025, 0.975])
    assert ours["significant"] == (low > 0 or high < 0)
    assert ours["lower"] < ours["effect"] < ours["upper"]
