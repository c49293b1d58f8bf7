"""The compact observation, and working features out from a raw one."""

from itertools import combinations

import gymnasium as gym
import numpy as np
import pytest

import crib_agents
import crib_env
from crib_env.games import make_rules

GAMES = [
    ("Cribbage-v0", {}),
    ("Cribbage-v0", {"players": 3, "target": 61}),
    ("Cribbage-v0", {"players": 4, "target": 500}),
    ("CribbagePegging-v0", {}),
    ("CribbagePegging-v0", {"ranks": "A5K"}),
    ("CribbageGrid-v0", {}),
    ("CribbageGrid-v0", {"go_points": False, "rounds": 1}),
    ("CribbageSolitaire-v0", {}),
    ("CribbageSolitaire-v0", {"carry_starter": False}),
    ("CribbageSquares-v0", {}),
]
every_game = pytest.mark.parametrize(("env", "arguments"), GAMES, ids=str)


def played(env, arguments, steps=120):
    """The same positions in each kind of observation, with their masks."""
    found = {}
    for kind in ("raw", "features", "lookahead", "compact"):
        batch = gym.make_vec(env, 16, observation=kind, **arguments)
        rng, (seen, info), rows = np.random.default_rng(0), batch.reset(seed=1), []
        for _ in range(steps):
            rows.append((seen, masks := info["action_mask"] == 1))
            seen, *_, info = batch.step((rng.random(masks.shape) * masks).argmax(axis=1))
        found[kind], found["masks"] = map(np.concatenate, zip(*rows, strict=True))
    return found


@pytest.mark.rules
@every_game
def test_a_raw_observation_gives_the_features_and_the_legal_actions(env, arguments):
    rules, seen = make_rules(env, **arguments), played(env, arguments)
    live = seen["masks"].any(axis=1)
    for kind in ("raw", "features"):
        features, compact = rules.observations.expand(seen[kind])
        np.testing.assert_allclose(features[live], seen["lookahead"][live], atol=1e-6)
        np.testing.assert_allclose(compact[live], seen["compact"][live], atol=1e-6)
    worth = crib_env.decode(seen["compact"], env, **arguments)["worth"]
    assert np.array_equal(worth > 0, seen["masks"])
    assert (worth[live].max(axis=1) == 1).all()
    assert all(0 <= seen[kind].min() <= seen[kind].max() <= 1 for kind in ("lookahead", "compact"))


@pytest.mark.rules
@every_game
def test_changed_observations_are_told_from_real_ones(env, arguments):
    rules, rng = make_rules(env, **arguments), np.random.default_rng(0)
    seen = played(env, arguments, 20)
    for kind in ("raw", "features", "compact"):
        assert rules.observations.expand(seen[kind]) is not None
        for changed in (0.9 * seen[kind], seen[kind] - 0.1, seen[kind] * np.nan):
            assert rules.observations.expand(changed) is None
    for row in seen["raw"]:  # No entries, however wrong, may crash the kernels.
        for share in np.geomspace(0.002, 0.2, 20):
            rules.observations.expand(np.where(rng.random(len(row)) < share, 1 - row, row)[None])


def test_the_worth_of_a_discard_is_the_heuristics():
    best = crib_agents.from_policy(lambda seen, masks: seen[:, :28], observation="compact")
    heuristic = crib_agents.load("heuristic")
    for seed in range(100):
        view = crib_env.Game(seed=seed).view()
        assert best.act(view) == heuristic.act(view)


@pytest.mark.parametrize(
    ("easy", "game", "more"),
    [
        ("CribbageEasy-v0", "Cribbage-v0", {"episode": "deal"}),
        ("CribbageGridEasy-v0", "CribbageGrid-v0", {}),
    ],
)
def test_an_easy_id_is_its_game_with_other_defaults(easy, game, more):
    spelt = gym.make(game, observation="compact", reward="expected", skip_forced=True, **more)
    histories = []
    for env in (gym.make(easy), spelt):
        history, ended = [env.reset(seed=2)[0].tolist()], False
        while not ended:
            seen, reward, ended, *_ = env.step(env.action_masks().argmax())
            history += [seen.tolist(), reward]
        histories.append(history)
    assert histories[0] == histories[1]
    assert crib_agents.tournament(["greedy", "random"], easy, 20).settings["env"] == game


def test_the_lookahead_is_that_of_every_hand_that_the_other_may_hold():
    ranks, hand = "A59K", ["5", "9", "9", "K"]
    game = crib_env.Game(env="CribbagePegging-v0", ranks=ranks, dealer=1, hands=[hand, "A A 5 K"])
    seen = crib_env.encode(game.view(), "lookahead")
    parts = crib_env.decode(seen, "CribbagePegging-v0")
    unseen = list(4 * ranks)
    for card in hand:
        unseen.remove(card)
    # A led 5 gives two points to any 5 or king, and a 9 to any 9.
    for lead, scoring in (("5", "5K"), ("9", "9")):
        replies = [2 * bool(set(held) & set(scoring)) for held in combinations(unseen, 4)]
        assert 16 * parts["best_reply"][int(lead) - 1] == pytest.approx(np.mean(replies), abs=1e-5)
    # A 9 in reply is answered by the third 9, for six.
    assert 16 * parts["own_answer"][8] > 6 * np.mean(replies) / 2
