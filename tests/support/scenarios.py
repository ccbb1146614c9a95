"""Named studies with known changes, on real tables: each asks one question of a design."""

import numpy as np
import pandas as pd

from q2_dabench import consensus_differential_abundance
from q2_dabench.simulation.implant import implant

from . import data
from .designs import ONLY_Q, Drawn, draw_samples, pool


def changed(table, second, scenario, random):
    """The table with a scenario implanted in the `second` group, and each feature's truth."""
    counts, truth = implant(table.to_numpy(float).T, np.asarray(second), scenario, random)
    return pd.DataFrame(counts.T, table.index, table.columns), pd.Series(truth, table.columns)


def trial_of_two_arms(name, fold, random):
    """20 against 20, before and after, with a tenth of the samples lost.

    A fifth of the features differ fourfold at baseline, and a fifth change fourfold with time.
    A tenth change `fold` times more in one arm: their signs are returned.
    """
    subjects = min(40, len(pool(name)[1]))
    drawn = draw_samples(name, np.full(subjects, 2), 0, random)
    came = random.random(len(drawn.metadata)) >= 0.1
    metadata = drawn.metadata[came]
    treated = metadata["subject"] % 2
    labels = {"x": "g" + treated.astype(str), "w": "w" + metadata["visit"].astype(str)}
    options = {"subject": "subject", "interaction": "w"}
    drawn = Drawn(drawn.counts[came], metadata[["subject"]].assign(**labels), options)
    drawn.change_some(treated, 0.2, 4, random)
    drawn.change_some(metadata["visit"], 0.2, 4, random)
    return drawn, drawn.change_some(treated * metadata["visit"], 0.1 * (fold > 1), fold, random)


def growing_study(name, seed):
    """True calls with 15 subjects who switch group, and as more of each kind join them."""
    random = np.random.default_rng(seed)
    subjects = min(len(pool(name)[1]), 75)
    whole = draw_samples(name, np.full(subjects, 4), 0, random)
    subject = whole.metadata["subject"].to_numpy()
    visit = whole.metadata["visit"].to_numpy()
    signs = np.where(random.random(whole.counts.shape[1]) < 0.1, 1, 0)
    signs *= random.choice([-1, 1], len(signs))
    is_core = subject < 15
    switching = (visit >= 2) ^ (subject % 2 == 1)
    kinds = {
        "switch": (switching, visit >= 0),
        "stay in either group": (subject % 2 == 1, visit >= 0),
        "stay in one group": (subject < 0, visit >= 0),
        "have one sample": (subject % 2 == 1, visit == 0),
    }

    def true_calls(kind, last_subject):
        labels, has_sample = kinds[kind]
        exposed = np.where(is_core, switching, labels)
        metadata = whole.metadata[["subject"]].assign(x=exposed)
        drawn = Drawn(whole.counts, metadata, {"subject": "subject"})
        drawn.change(np.outer(exposed, signs) * np.log(6), np.random.default_rng(seed))
        chosen = is_core | (has_sample & (subject < last_subject))
        drawn = Drawn(drawn.counts[chosen], metadata[chosen], drawn.options)
        return np.sum(drawn.called_directions(drawn.run().features) * signs > 0)

    row = {"15 alone": true_calls("switch", 15)}
    for kind in kinds:
        for last_subject in (16, 20, subjects):
            row[f"and {last_subject - 15} who {kind}"] = true_calls(kind, last_subject)
    return row


def antibiotics_within_people(seed):
    """HMP2, with `antibiotics` shuffled within people, and ten common species lowered 16-fold."""
    random = np.random.default_rng(seed)
    table, metadata = data.study("data/ibd-hmp2")
    shuffled = metadata.groupby("subject")["antibiotics"].transform(random.permutation)
    common = table.columns[(table > 0).mean() > 0.5]
    lowered = random.choice(common, 10, replace=False)
    table.loc[shuffled == "Yes", lowered] /= 16
    design = pd.DataFrame({"antibiotics": shuffled, "subject": metadata["subject"]})
    features = consensus_differential_abundance(
        table, design, "antibiotics", subject="subject", **ONLY_Q
    ).features
    called = features[features["significant"]]
    found = np.sum(called["feature-id"].isin(lowered) & (called["higher_in"] == "No"))
    return {"found": found, "other calls": len(called) - found}
