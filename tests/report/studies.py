import numpy as np
import pandas as pd

RISING = [f"f{number:02}" for number in range(3)]
FALLING = [f"f{number:02}" for number in range(3, 5)]


def trial(seed=0, cages=24, features=50):
    """Two mice a cage, and three visits. Only in treated cages do RISING and FALLING change."""
    random = np.random.default_rng(seed)
    mouse, visit = np.divmod(np.arange(cages * 2 * 3), 3)
    cage = mouse // 2
    treated = cage % 2
    metadata = pd.DataFrame(
        {
            "arm": np.array(["control", "treated"])[treated],
            "visit": [f"v{number}" for number in visit],
            "mouse": [f"m{number:02}" for number in mouse],
            "cage": [f"c{number:02}" for number in cage],
            "day": 7.5 * visit,
            "dose": (2 * treated + random.uniform(0, 1, cages * 2)[mouse]).round(2),
        },
        index=pd.Index([f"s{number:03}" for number in range(len(mouse))], name="sample-id"),
    )
    logs = random.normal(0, 0.7, (len(mouse), features)) + random.normal(0, 0.7, features)
    for units in (mouse, cage):
        logs += random.normal(0, 0.5, (units.max() + 1, features))[units]
    logs[:, :5] += np.outer(treated * visit, [1, 1, 1, -1, -1]) * np.log(3)
    shares = np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)
    names = [f"f{number:02}" for number in range(features)]
    return pd.DataFrame(random.multinomial(8000, shares), metadata.index, names), metadata
