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
# The originals' recorded outputs have eight digits, and LinDA's mode is sought to 1.5e-8.
CLOSED_FORM_GAP = 1e-6
# Two searches for one optimum stop at different points. The widest gap seen here is 3e-3.
SEARCH_GAP = 1e-3
SEARCH_GAP_OF_ALL = 1e-2
LOGISTIC_MIXED_GAP = 0.03  # lme4's search of that model stops early. The widest gap seen is 0.021.
# Monte Carlo error scatters single estimates, but leaves the line through them at a slope of 1.
RANDOM_SLOPE_GAP = 0.05
RANDOM_CORRELATION = 0.9


def relative_gaps(ours, theirs):
    """Over the original's size, or its median size if that is more, since effects can be 0."""
    size = np.maximum(theirs.abs(), theirs.abs().median())
    return (ours - theirs).abs() / size


def _assert_close(method, name, ours, theirs, by_lme4):
    assert not ours.isna().any(), f"{name} is missing"
    gaps = relative_gaps(ours, theirs)
    if method in ("aldex2", "lefse"):
        assert abs(ours @ theirs / (theirs @ theirs) - 1) <= RANDOM_SLOPE_GAP, name
        assert ours.corr(theirs) >= RANDOM_CORRELATION, name
    elif method in (*EXACT, "ancom-ii") and not by_lme4:
        assert gaps.max() <= CLOSED_FORM_GAP, name
    elif method == "maaslin3" and by_lme4:
        assert np.mean(gaps <= SEARCH_GAP) >= 0.95, name
        assert gaps.max() <= LOGISTIC_MIXED_GAP, name
    else:
        assert np.mean(gaps <= SEARCH_GAP) >= 0.99, name
        assert gaps.max() <= SEARCH_GAP_OF_ALL, name


def assert_estimates_agree(method, ours, theirs, by_lme4=False):
    """Effects, standard errors and statistics, wherever the original gives them."""
    if method == "ancom-ii":  # W has a limit of its own.
        ours = ours.assign(effect=ours["script_effect"])
        theirs = theirs[["effect"]]
    if method == "corncob":  # It has no estimate where a group lacks the feature.
        theirs = theirs[ours["tested"]]
    assert theirs["effect"].notna().any()
    for name in theirs.columns.intersection(["effect", "se", "statistic"]):
        given = theirs[name].dropna()
        if len(given):
            _assert_close(method, name, ours.loc[given.index, name], given, by_lme4)
    if "se" in ours and ours["se"].notna().any():
        rows = ours[ours["tested"]]
        np.testing.assert_allclose(rows["effect"] / rows["se"], rows["statistic"], rtol=1e-9)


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
