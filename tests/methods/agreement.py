"""When a method counts as agreeing with its original."""

import numpy as np

from ..helpers import p_distance

EXACT = [
    "t-test-rare",
    "wilcoxon-clr",
    "wilcoxon-rare",
    "maaslin2",
    "maaslin2-rare",
    "limma-voom-tmm",
    "linda",
    "lefse",
]


def assert_agrees(method, ours, theirs, by_lme4=False):
    """Both have effect, statistic, p, q and significant, with the same rows."""
    distance = p_distance(ours["p"], theirs["p"])
    free = np.zeros(len(ours), bool)  # Where chance decides the call.
    if method == "aldex2":
        assert np.median(np.abs(ours["p"] - theirs["p"])) <= 0.035
        free = theirs["q"].between(0.02, 0.12)
    elif method == "ancom-ii":
        assert list(ours["statistic"].isna()) == list(theirs["statistic"].isna())
        gaps = (ours["statistic"] - theirs["statistic"]).abs().dropna()
        assert np.mean(gaps <= max(3, 0.02 * len(gaps))) >= 0.98
    elif method == "lefse":
        assert distance[theirs["p"].notna()].max() <= 1e-4
        clear = theirs["statistic"] > 2.3
        assert np.mean((ours["statistic"] - theirs["statistic"])[clear].abs() <= 0.3) >= 0.9
        free = theirs["significant"] & ~clear
    elif method in EXACT and by_lme4:  # Its search can stop early near a variance of 0.
        assert np.mean(distance <= 1e-4) >= 0.98 and distance.max() <= 0.02
    elif method in EXACT:
        assert distance.max() <= 1e-4
    else:  # lme4 takes a logistic model's errors from noisy finite differences.
        assert np.mean(distance <= 0.02) >= (0.98 if by_lme4 else 0.99)
    differing = (ours["significant"] != theirs["significant"]) & ~free
    assert differing.sum() <= max(1, 0.02 * theirs["significant"].sum())
    # ANCOM's script plots a difference whose sign can be wrong. `script_effect` reproduces it.
    effect = ours["script_effect" if method == "ancom-ii" else "effect"]
    assert not np.any((effect * theirs["effect"] < 0) & ours["significant"] & theirs["significant"])
