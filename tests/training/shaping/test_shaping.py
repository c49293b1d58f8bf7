import numpy as np
import pytest

from crib_env import decode, score_hand
from crib_env.cards import DECK, from_bits
from crib_env.engine.episodes import Episodes
from crib_training.shaping.deals import WIN_IN_POINTS, DealShaping, typical_scores
from crib_training.shaping.lines import LineShaping
from crib_training.shaping.wrappers import SkipForced
from env_kit import GRID, SQUARES, legal_actions


def play(episodes, seed=0):
    """Each row's rewards in one random episode, as [step, row]."""
    rng, paid = np.random.default_rng(seed), []
    episodes.reset(seed)
    while len(rows := np.flatnonzero(~episodes.ended)):
        paid.append(episodes.step(legal_actions(episodes.masks, rng), rows)[1])
    return np.array(paid)


@pytest.mark.parametrize("env", [GRID, SQUARES])
def test_line_credit_pays_early_and_still_sums_to_the_score(env):
    episodes = SkipForced(LineShaping(Episodes(env, 50)))
    paid = play(episodes)
    assert paid.sum(axis=0) == pytest.approx(episodes.batch.games["score"])
    assert (paid[:10] % 1 != 0).any()


def test_no_forced_move_is_left_to_the_learner():
    episodes = SkipForced(Episodes("Cribbage-v0", 200, episode="deal"))
    rng, returns = np.random.default_rng(0), 0
    episodes.reset(0)
    while len(rows := np.flatnonzero(~episodes.ended)):
        observations, rewards, _ = episodes.step(legal_actions(episodes.masks, rng), rows)
        returns += rewards
        assert (episodes.masks.sum(axis=1) != 1).all()
        assert (observations[rows] == episodes.observe()[rows]).all()
    assert (returns == episodes.returns[:, 0]).all()


def test_a_deal_pays_the_pegging_and_the_discards_shortfall_over_the_starters():
    episodes = DealShaping(Episodes("Cribbage-v0", 6, episode="deal"))
    for game, paid in zip(episodes.batch.games, play(episodes).sum(axis=0), strict=True):
        hand, thrown = from_bits(game["kept"][0] | game["thrown"][0]), from_bits(game["thrown"][0])
        others = from_bits(game["thrown"][1])
        starters = [c for c in DECK if c not in (*hand, *others, *from_bits(game["kept"][1]))]
        sign = 1 if game["dealer"] == 0 else -1
        means = {
            (a, b): np.mean(
                [
                    score_hand(set(hand) - {a, b}, starter).total
                    + sign * score_hand((a, b, *others), starter, crib=True).total
                    for starter in starters
                ]
            )
            for a in hand
            for b in hand
            if a < b
        }
        own, other = game["tally"][:2, :, :2].sum(axis=(1, 2))
        assert paid == pytest.approx(means[thrown] - max(means.values()) + own - other)


def test_win_credit_ignores_points_that_cannot_matter():
    def spread(scores):
        episodes = Episodes("Cribbage-v0", 300, episode="deal", start_scores=[scores])
        return np.abs(play(DealShaping(episodes, to_win=True)).sum(axis=0))

    assert spread((120, 5)).max() < 0.01
    assert spread((117, 117)).max() > WIN_IN_POINTS / 2


def test_typical_scores_cover_the_board():
    episodes = Episodes("Cribbage-v0", 500, target=61, start_scores=typical_scores(61))
    scores = decode(episodes.reset(0))["scores"][:, 0]
    assert scores.min() < 0.05
    assert 0.95 < scores.max() < 1
