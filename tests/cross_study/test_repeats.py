import numpy as np
import pytest

from q2_dabench import InputError, combine_studies, consensus_differential_abundance

from ..helpers import make_study


def result(table, metadata, **options):
    options = {"methods": ["maaslin2"], "n_jobs": 1} | options
    return consensus_differential_abundance(table, metadata, "group", **options)


def test_the_same_samples_twice():
    table, metadata = make_study()
    first = result(table, metadata)
    reruns = [
        first,
        result(table, metadata, random_seed=1, methods=["linda"], min_prevalence=0.5),
        result(table.rename("new-{}".format), metadata.rename("new-{}".format)),
        result(table[2:], metadata, covariates=["age"]),
    ]
    for again in reruns:
        with pytest.raises(InputError, match="'Oslo' and 'Lima' come from the same samples"):
            combine_studies([first, again], names=["Oslo", "Lima"])


def test_studies_that_share_only_sample_ids_and_depths():
    results = []
    for seed in (1, 2):
        table, metadata = make_study(seed=seed)
        shares = table.div(table.sum(axis=1), axis=0)
        table[:] = np.random.default_rng(seed).multinomial(5000 + np.arange(30), shares)
        results.append(result(table, metadata, min_prevalence=0))
    assert len(combine_studies(results).studies) == 2
