import numpy as np
import pytest
from scipy.special import expit, logit

import crib_agents
from crib_agents.expert.calibration import Outcomes, fit, play_from
from crib_agents.expert.race import needs_after
from crib_agents.expert.tables import LARGEST_NEED
from crib_agents.expert.values import calibrated


@pytest.mark.parametrize("needs", [(2, 1), (2, 3), (1, 1), (9, 6)])
def test_near_the_finish_each_role_is_told_the_rate_that_it_wins(needs):
    tables = crib_agents.load("expert").tables
    told, _, won = play_from(tables, needs, (2000, 0, 300, 2000), 7, "analysis")
    assert told[0].mean(axis=1).sum() == pytest.approx(1, abs=0.02)
    assert told[0].mean(axis=1) == pytest.approx(won.mean(axis=1), abs=0.035)
    assert np.nanmean(told[2:] - won, axis=(0, 2)) == pytest.approx([0, 0], abs=0.035)
    assert tables.wins.before_deal[needs] == pytest.approx(won[0].mean(), abs=0.035)


def test_a_fit_finds_a_known_error_and_leaves_far_scores_alone():
    rng = np.random.default_rng(0)
    told = np.tile(rng.uniform(0.05, 0.95, 20_000), (4, 2, 1))
    won = rng.random((2, 20_000)) < expit(logit(told[0]) - 0.5)
    shifts, stretches = fit(Outcomes(told, np.full((4, 2, 2, 20_000), 3), won))
    assert shifts[:, :, 3, 3] == pytest.approx(np.full((4, 2), -0.5), abs=0.06)
    assert np.abs(stretches[:, :, 3, 3]).max() < 0.08
    assert not shifts[:, :, -1, -1].any()


def test_the_shipped_calibration_keeps_the_order_of_moves_and_certainties():
    shifts, stretches = crib_agents.load("expert").tables.calibration
    chances = calibrated(np.linspace(0, 1, 21), shifts[..., None], stretches[..., None])
    assert (np.diff(chances) > 0).all()
    assert (chances[..., 0] == 0).all()
    assert (chances[..., -1] == 1).all()


def test_a_race_goes_by_the_order_of_points_and_not_their_totals():
    course = 0b1_000011 << 10 | 2 << 5 | 4  # The dealer pegs two, and then the pone four.
    assert needs_after(course, 1, 2) == (LARGEST_NEED, 0)
    assert needs_after(course, 4, 3) == (0, LARGEST_NEED)
    assert needs_after(course, 5, 3) == (1, 1)
