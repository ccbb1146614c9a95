"""Small simulated studies with subjects and clusters, whose true changes are exact."""

import numpy as np
import pandas as pd

FEATURES, CHANGED = 60, 6
SIGNS = np.resize([1, -1], CHANGED)


def simulate(columns, effect=0, seed=0, shared=(), noise=0.5):
    """The first features change by `effect`, a natural log. `shared` are (codes, SD) pairs."""
    random = np.random.default_rng(seed)
    metadata = pd.DataFrame(columns).rename(index="s{:03}".format)
    logs = random.normal(0, 1, FEATURES) + random.normal(0, noise, (len(metadata), FEATURES))
    for codes, sd in shared:
        logs += random.normal(0, sd, (codes.max() + 1, FEATURES))[codes]
    logs[:, :CHANGED] += np.outer(effect, SIGNS)
    shares = np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)
    counts = random.multinomial(30_000, shares)
    return pd.DataFrame(counts, metadata.index).rename(columns="f{:02}".format), metadata


def trial(effect_of, seed=0, visits=2):
    """20 against 20. `effect_of(arm, visit)` gives each sample's change."""
    person, visit = np.divmod(np.arange(40 * visits), visits)
    arm = person % 2
    columns = {
        "group": np.where(arm, "drug", "placebo"),
        "visit": [f"v{number}" for number in visit],
        "week": 2.5 * visit,
        "person": person,
    }
    return simulate(columns, effect_of(arm, visit), seed, [(person, 1)], noise=0.3)
