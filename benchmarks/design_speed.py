"""Processor time of the default run under each design, over that of plain groups on the same table.

Usage: python -m benchmarks.design_speed [small | wide | long | ecam]. Without a name, all run.
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd

from q2_dabench import consensus_differential_abundance
from tests.support import data

from .timing import cpu_seconds, show

SAMPLES_PER_SUBJECT = 2
SAMPLES_PER_CAGE = 4
SAMPLES_PER_INFANT = 4
SWITCHING_SHARE = 0.3
LOST_SHARE = 0.1
PERIODS = ["first", "second", "third", "fourth"]
# Independence is assumed, since the metadata holds the units of the other designs too.
SETTINGS = {"n_jobs": 1, "assume_independent": True}

MADE_UP_DESIGNS = {
    "plain": {"column": "group"},
    "covariates": {"column": "group", "covariates": ["age", "site"]},
    "numeric": {"column": "age"},
    "whole subjects": {"column": "group", "subject": "subject"},
    "paired": {"column": "visit", "subject": "subject"},
    "some switch": {"column": "exposure", "subject": "subject"},
    "clusters": {"column": "group", "cluster": "cage"},
    "cluster and subject": {"column": "group", "subject": "subject", "cluster": "cage"},
    "trial": {"column": "group", "interaction": "visit", "subject": "participant"},
    "group by month": {"column": "group", "interaction": "month", "subject": "infant"},
    "group by 4 periods": {"column": "group", "interaction": "period", "subject": "infant"},
}
ECAM_DESIGNS = MADE_UP_DESIGNS | {
    "covariates": {"column": "group", "covariates": ["month", "sex"]},
    "numeric": {"column": "month"},
    "trial": {"column": "group", "interaction": "visit", "subject": "subject"},
    "group by month": {"column": "group", "interaction": "month", "subject": "subject"},
    "group by 4 periods": {"column": "group", "interaction": "period", "subject": "subject"},
}


def _with_exposure(metadata):
    """It is the group, except at the later visits of some subjects."""
    subjects = metadata["subject"].unique()
    random = np.random.default_rng(0)
    switching = random.choice(subjects, int(SWITCHING_SHARE * len(subjects)), replace=False)
    has_switched = metadata["subject"].isin(switching) & (metadata["visit"] == "late")
    in_first_group = metadata["group"] == metadata["group"].iloc[0]
    return metadata.assign(exposure=np.where(in_first_group != has_switched, "yes", "no"))


def _made_up(samples, features):
    table, metadata = data.sized_study(samples, features)
    place = metadata.groupby("group").cumcount()

    def units_of(size):
        return metadata["group"] + "-" + (place // size).astype(str)

    # A lost visit leaves the table whole: the sample goes to a participant of its own.
    is_alone = np.random.default_rng(0).random(samples) < LOST_SHARE
    metadata = metadata.assign(
        visit=np.where(place % SAMPLES_PER_SUBJECT, "late", "early"),
        cage=units_of(SAMPLES_PER_CAGE),
        infant=units_of(SAMPLES_PER_INFANT),
        month=1.5 * (place % SAMPLES_PER_INFANT),
        participant=np.where(is_alone, metadata.index, metadata["subject"]),
    )
    return table, _with_exposure(metadata), MADE_UP_DESIGNS


def _ecam():
    """Its children and months are real. The cages are made up, of two children of one group."""
    table, metadata = data.study("data/qza-ecam")
    child = metadata.groupby("group")["subject"].transform(lambda ids: ids.factorize()[0])
    metadata = metadata.assign(
        visit=np.where(metadata["month"] > metadata["month"].median(), "late", "early"),
        cage=metadata["group"] + "-" + (child // 2).astype(str),
    )
    return table, _with_exposure(metadata), ECAM_DESIGNS


STUDIES = {
    "small": partial(_made_up, 48, 150),
    "wide": partial(_made_up, 200, 2000),
    "long": partial(_made_up, 1000, 500),
    "ecam": _ecam,
}


def ratios(name):
    table, metadata, designs = STUDIES[name]()
    metadata["period"] = pd.cut(metadata["month"], len(PERIODS), labels=PERIODS).astype(str)
    run = partial(consensus_differential_abundance, table, metadata, **SETTINGS)
    seconds = {
        design: cpu_seconds(partial(run, **options), repeats=2)
        for design, options in designs.items()
    }
    rows = [
        {"design": design, "seconds": taken, "over plain": taken / seconds["plain"]}
        for design, taken in seconds.items()
    ]
    show(f"{name}: {len(metadata)} samples", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or STUDIES:
        ratios(name)
