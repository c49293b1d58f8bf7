import numpy as np

from crib_env import decode
from crib_env.engine.episodes import Episodes
from crib_training.learners.ppo.win_reward import WIN_IN_POINTS, WinShaping
from crib_training.learners.start_scores import typical_scores
from env_kit import legal_actions


def play(episodes, seed=0):
    """Each row's rewards in one random episode, as [step, row]."""
    rng, paid = np.random.default_rng(seed), []
    episodes.reset(seed)
    while len(rows := np.flatnonzero(~episodes.ended)):
        paid.append(episodes.step(legal_actions(episodes.masks, rng), rows)[1])
    return np.array(paid)


def test_win_credit_ignores_points_that_cannot_matter():
    def spread(scores):
        episodes = WinShaping("Cribbage-v0", 300, episode="deal", start_scores=[scores])
        return np.abs(play(episodes).sum(axis=0))

    assert spread((120, 5)).max() < 0.01
    assert spread((117, 117)).max() > WIN_IN_POINTS / 2


def test_typical_scores_cover_the_board():
    episodes = Episodes("Cribbage-v0", 500, target=61, start_scores=typical_scores(61))
    scores = decode(episodes.reset(0))["scores"][:, 0]
    assert scores.min() < 0.05
    assert 0.95 < scores.max() < 1
