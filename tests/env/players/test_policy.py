import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import chisquare

from crib_env import CribError, Game, decode, to_action
from crib_env.players import Baseline
from crib_env.players.policies.functions import from_policy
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


@pytest.mark.parametrize(
    "options",
    [{"sample": True}, {"output": "probabilities"}, {"output": "probabilities", "sample": True}],
)
def test_probabilities_are_the_policys_over_the_legal_actions(options):
    odds = np.arange(28.0) + 1
    row = odds if "output" in options else np.log(odds)
    agent = from_policy(lambda _, masks: np.tile(row, (len(masks), 1)), **options)
    view = Game(seed=0).view()
    assert list(agent.probabilities(view)) == list(view.legal_moves)
    assert list(agent.probabilities(view).values()) == pytest.approx(odds[:15] / 120)


@pytest.mark.parametrize("output", ["scores", "probabilities"])
def test_a_policy_that_does_not_sample_is_sure_of_its_best_move(output):
    agent = from_policy(lambda _, masks: masks * np.arange(28), sample=False, output=output)
    view = Game(seed=0).view()
    assert list(agent.probabilities(view).values()) == [0] * 14 + [1]
    assert agent.act(view) == view.legal_moves[14]


def test_a_move_with_no_chance_is_never_drawn():
    agent = from_policy(lambda _, masks: masks * (np.arange(28) % 7 == 3), output="probabilities")
    view, rng = Game(seed=0).view(), np.random.default_rng(0)
    assert {to_action(view, agent.act(view, rng)) for _ in range(60)} == {3, 10}


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (lambda _, masks: masks * -0.5, 'negative chance; logits need output="scores"'),
        (lambda _, masks: ~masks, "sum to 0 over the legal actions"),
        (lambda _, masks: masks * np.nan, "NaN"),
        (lambda _, masks: masks + np.inf, "infinite"),
        (lambda _, masks: masks[0], "a chance for each action"),
    ],
)
def test_bad_chances_are_refused(policy, cause):
    with pytest.raises(CribError, match=cause):
        from_policy(policy, output="probabilities").act(Game().view(), None)


def test_an_unknown_output_is_refused():
    with pytest.raises(CribError, match="the choices are scores, probabilities"):
        from_policy(like_greedy, output="logits")


def test_baselines_give_the_chances_of_what_they_play():
    game = Game(seed=3)
    for _ in range(30):
        view = game.view()
        move = Baseline("heuristic").act(view)
        assert Baseline("heuristic").probabilities(view) == {m: m == move for m in view.legal_moves}
        actions = {to_action(view, move) for move in view.legal_moves}
        chances = filter(None, Baseline("random").probabilities(view).values())
        assert list(chances) == [1 / len(actions)] * len(actions)
        game.play(move)


def test_a_seed_in_place_of_a_generator_is_refused():
    with pytest.raises(CribError, match="default_rng"):
        from_policy(lambda observations, masks: masks).act(Game(seed=0).view(), 7)
