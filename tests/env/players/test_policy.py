import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import chisquare

from crib_env import CribError, Game, decode, to_action
from crib_env.players.policy import from_policy
from env_kit import CRIBBAGE, GRID, legal_actions


def like_greedy(observations, masks):
    parts = decode(observations)
    return np.hstack([parts["mean_hand"], parts["points"] + np.arange(13) / 1000])


def test_a_policy_is_asked_in_batches_and_plays_what_its_scores_say():
    sizes = []

    def policy(observations, masks):
        sizes.append(len(observations))
        assert (masks.sum(axis=1) > 1).all()
        return like_greedy(observations, masks)

    opponents = from_policy(policy, observation="features"), "greedy"
    ours, twin = (gym.make_vec(CRIBBAGE, 64, opponent=opponent) for opponent in opponents)
    rng = np.random.default_rng(0)
    assert np.array_equal(ours.reset(seed=0)[0], twin.reset(seed=0)[0])
    for _ in range(60):
        actions = legal_actions(ours.action_masks(), rng)
        assert np.array_equal(ours.step(actions)[0], twin.step(actions)[0])
    assert np.mean(sizes) > 10


@pytest.mark.parametrize("sample", [False, True])
@pytest.mark.parametrize(("legal", "illegal"), [(0, 9), (-np.inf, 0), (np.inf, np.nan)])
def test_a_policy_plays_a_legal_move_whatever_it_scores_the_others(sample, legal, illegal):
    agent = from_policy(lambda _, masks: np.where(masks, legal, illegal), GRID, sample=sample)
    env = gym.make(GRID)
    env.reset(seed=0)
    assert agent.act(env.view(), np.random.default_rng(0)) in env.view().legal_moves


def test_sampling_follows_the_softmax():
    odds = np.arange(1, 29)
    agent = from_policy(lambda _, masks: np.log(odds) * masks, sample=True)
    view, rng = Game(seed=0).view(), np.random.default_rng(0)
    counts = np.bincount([to_action(view, agent.act(view, rng)) for _ in range(1200)])
    assert chisquare(counts, odds[:15] * 10).pvalue > 1e-3


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (lambda _, masks: masks.argmax(axis=1), r"a score for each action, shape \(1, 28\)"),
        (lambda _, masks: "best", "an array of scores, not 'best'"),
        (lambda _, masks: masks * np.nan, "NaN"),
        ("greedy", "takes a function"),
    ],
)
def test_a_bad_policy_is_refused(policy, cause):
    with pytest.raises(CribError, match=cause):
        from_policy(policy).act(Game().view(), None)


def test_a_policy_refuses_a_view_of_another_table():
    with pytest.raises(CribError, match="made for 2 players, not 3"):
        from_policy(like_greedy).act(Game(3).view(), None)
