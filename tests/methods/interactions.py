"""Studies in which the effect of one column depends on another."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..helpers import run
from ..support.data import UNFILTERED

FEATURES = 100
INTERACTING = [f"f{i:03}" for i in range(4)]
MAIN_EFFECTS_ONLY = [f"f{i:03}" for i in range(4, 12)]
STRENGTH = 2.5  # In natural logarithms, from one end of a column to the other.


class Case(NamedTuple):
    column: str
    interaction: str
    visits: int = 2
    covariates: tuple = ()
    subject: str | None = None
    cluster: str | None = None
    interaction_reference: str | None = None


CASES = {
    "2 by 2": Case("arm", "visit"),
    "2 by 3": Case("arm", "visit", 3, covariates=("age",), interaction_reference="v1"),
    "3 by 2": Case("visit", "arm", 3),
    "group by number": Case("arm", "month", 3),
    "number by group": Case("month", "arm", 3, covariates=("age",)),
    "number by number": Case("dose", "month", 3),
    "trial": Case("arm", "visit", subject="person"),
    "trial of 3 visits": Case("arm", "visit", 3, covariates=("age",), subject="person"),
    "trial by month": Case("arm", "month", 3, subject="person"),
}
TRIAL_IN_CAGES = Case("arm", "visit", 3, subject="person", cluster="cage")


def _from_0_to_1(cells):
    values = cells.to_numpy() if cells.dtype == float else pd.factorize(cells, sort=True)[0]
    return (values - values.min()) / np.ptp(values)


@cache
def study(case, people=40):
    """A tenth of the visits are lost. Samples are independent unless the case has subjects."""
    random = np.random.default_rng(3)
    person, visit = np.divmod(np.arange(people * case.visits), case.visits)
    attended = random.random(len(person)) > 0.1
    person, visit = person[attended], visit[attended]
    n = len(person)
    cage = person // 4
    metadata = pd.DataFrame(
        {
            "arm": np.where(cage % 2, "treated", "control"),
            "visit": [f"v{k}" for k in visit],
            "month": 3.0 * visit + random.uniform(0, 1, n).round(2),
            "dose": random.uniform(0, 50, n).round(1),
            "age": random.uniform(20, 70, people).round(1)[person],
            "person": [f"p{k:02}" for k in person],
            "cage": [f"c{k:02}" for k in cage],
        },
        index=pd.Index([f"s{i:03}" for i in range(n)], name="sample-id"),
    )
    logs = random.normal(0, 1.5, (FEATURES, 1))
    logs[:12] = -1  # Seen in most samples, and too rare to move the others' shares.
    logs = logs + random.normal(0, 0.5, (FEATURES, n))
    for level, codes in ((case.subject, person), (case.cluster, cage)):
        if level:
            logs += random.normal(0, 0.5, (FEATURES, codes.max() + 1))[:, codes]
    first, second = (_from_0_to_1(metadata[name]) for name in (case.column, case.interaction))
    logs[:4] += STRENGTH * first * second * (2 if case.column == "dose" else 1)
    logs[4:8] += STRENGTH * first
    logs[8:12] += STRENGTH * second
    depths = random.lognormal(np.log(10_000), 0.3, n).astype(int)
    counts = random.multinomial(depths, (np.exp(logs) / np.exp(logs).sum(axis=0)).T)
    return pd.DataFrame(counts, metadata.index, [f"f{i:03}" for i in range(FEATURES)]), metadata


def analyse(case, methods, metadata=None, **changes):
    table, generated = study(case)
    options = case._asdict() | UNFILTERED | {"rule": "majority", "assume_independent": True}
    del options["visits"]
    metadata = generated if metadata is None else metadata
    return run(table, metadata, methods=list(methods), **options | changes)
