"""Simulated audits of made-up scores, whose truth is known."""

import numpy as np
import pytest
from scipy.stats import beta

from tests.testbed.audit_simulation import Known, Plan, simulate

AT_HALF = 9


def recording(site, windows, bird_share, missed_share, seed):
    """Birds come in bouts of 2 s. Those that are missed score as the noise does."""
    rng = np.random.default_rng(seed)
    is_bird = (rng.random(windows // 4) < bird_share).repeat(4)
    is_plain = is_bird & (rng.random(windows // 4) > missed_share).repeat(4)
    scores = np.where(is_plain, rng.beta(4, 1, windows), rng.beta(1, 12, windows))
    return Known(site, 0, scores, is_bird.astype(np.int8))


DENSE = [recording("wood", 4_000, 0.6, 0.05, 0), recording("marsh", 1_000, 0.3, 0.6, 1)]
SPARSE = [recording("wood", 6_000, 0.02, 0.2, 2), recording("wood", 6_000, 0.02, 0.2, 3)]


@pytest.mark.parametrize(
    "plan", [Plan(), Plan((100, 200), grows=True, marked_share=0.5), Plan(audit_share=0.2)]
)
def test_estimates_are_unbiased_and_their_intervals_narrow_and_true(plan):
    outcomes = simulate(DENSE, 0.5, plan, trials=30)
    assert all(outcome.held.min() >= 0.9 for outcome in outcomes.values())
    overall = outcomes[""]
    np.testing.assert_allclose(overall.recall.mean(axis=0), overall.truth, atol=0.03)
    assert (overall.high - overall.low)[:, AT_HALF].mean() < 0.3


@pytest.mark.parametrize("recordings", [DENSE, SPARSE])
def test_the_interval_of_the_birds_inside_clips_holds_too(recordings):
    outcome = simulate(recordings, 0.5, Plan(), trials=30, in_clips=True)[""]
    assert outcome.held.min() >= 0.9
    assert recordings is SPARSE or (outcome.high - outcome.low)[:, AT_HALF].mean() < 0.2


@pytest.mark.parametrize("plan", [Plan(), Plan(audit_share=0.01)])
def test_the_interval_holds_where_no_missed_bird_is_found(plan):
    outcome = simulate(SPARSE, 0.5, plan, trials=30)[""]
    assert (outcome.recall[:, 2] > 0.999).sum() >= 5 and outcome.truth[2] < 0.9
    assert outcome.held.min() >= 0.9


def test_with_equal_weights_the_bound_is_clopper_and_pearsons():
    scores = np.repeat([0.01, 0.99], 5_000)
    outcome = simulate([Known("wood", 0, scores, (scores > 0.5).astype(np.int8))], 0.5, Plan((2_000,)), 1)[""]
    # 1,000 marks on each side, with no bird missed and no false alarm.
    most_missed = beta.ppf(0.975, 1, 1_000)
    assert 1 - outcome.low[0, AT_HALF] == pytest.approx(most_missed, rel=0.15)
    assert outcome.recall[0, AT_HALF] == outcome.high[0, AT_HALF] == pytest.approx(1)


def test_a_recorder_that_kept_no_audit_gives_no_recall():
    outcome = simulate(DENSE, 0.5, Plan(audit_share=0), trials=1)[""]
    assert np.isnan(outcome.recall).all() and (outcome.low == 0).all() and (outcome.high == 1).all()
