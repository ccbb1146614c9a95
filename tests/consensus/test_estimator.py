import numpy as np
import pytest
from scipy import sparse, stats

from q2_dabench.consensus.estimator import calibration
from q2_dabench.consensus.estimator.effects import estimate_effects
from q2_dabench.consensus.estimator.size_factors import Baseline
from q2_dabench.study.columns import Variable
from q2_dabench.study.design import Design
from q2_dabench.study.randomisation import Randomisation


def test_with_drift_the_effect_and_its_error_are_those_of_the_subjects_own_changes():
    random = np.random.default_rng(0)
    subject, visit = np.divmod(np.arange(48), 6)
    after = (visit >= 3).astype(int)
    logs = random.normal(12, 3, 8)[subject] + after * random.normal(1, 2, 8)[subject]
    counts = np.round(2 ** random.normal(logs, 0.3))
    baseline = Baseline(sparse.csr_matrix(counts), np.ones(48))
    design = Design(Variable("period", after, ("before", "after")), subjects=subject)
    estimates = estimate_effects(baseline, design, Randomisation(design))
    changes = np.diff(np.log2(counts + 0.5).reshape(8, 2, 3).mean(axis=2))[:, 0]
    assert estimates.effect.item() == pytest.approx(changes.mean())
    assert estimates.se.item() == pytest.approx(stats.sem(changes), rel=1e-4)


def test_no_q_is_below_the_share_of_labellings_whose_list_looks_as_good(monkeypatch):
    """The real labelling has 64 scores of 4. Three of the others have fewer, but higher ones."""
    scores = np.zeros((100, 64))
    for labelling, (features, score) in enumerate([(64, 4), (16, 5), (4, 6), (1, 7)]):
        scores[labelling, :features] = score
    thresholds = np.linspace(calibration.MAX_SCORE, 0, calibration.BINS)
    reached = np.sum(scores[..., None] >= thresholds, axis=1)
    monkeypatch.setattr(calibration, "_count_scores", lambda *_: (scores[0], reached))
    randomisation = Randomisation(Design(Variable("group", np.arange(40) % 2, ("a", "b"))))
    found = calibration.calibrate(None, randomisation, None, 99, np.random.default_rng(0))
    np.testing.assert_allclose(found.p, (64 + 16 + 4 + 1) / scores.size)
    np.testing.assert_allclose(found.q, 4 / 100)
