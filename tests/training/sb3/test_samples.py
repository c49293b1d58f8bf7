"""Models that crib-env 0.4.0 saved. moves.json has the moves that each made there, from seed 0."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO

import crib_agents
from sb3_kit import read_model

SAMPLES = Path(__file__).parents[2] / "samples" / "sb3-v1"
MOVES = json.loads((SAMPLES / "moves.json").read_text())
STATISTICS = SAMPLES / "vec-normalize.pkl"
GAMES = {
    "crib-policy-grid": {"id": "CribbageGrid-v0"},
    "crib-policy-easy": {"id": "CribbageEasy-v0"},
    "crib-policy-discard": {"id": "Cribbage-v0", "phase": "discard", "delegate": "greedy"},
}


def assert_makes_its_moves(name, choose):
    env = gym.make(**GAMES.get(name, {"id": "Cribbage-v0"})).unwrapped
    observation, _ = env.reset(seed=0)
    for stored in map(int, MOVES[name].split()):
        move = int(choose(env, observation))
        # In the compact observation, actions of equal worth look alike, and rounding picks one.
        assert move == stored or ("easy" in name and observation[move] == observation[stored])
        observation, _, ended, _, _ = env.step(stored)
        if ended:
            observation, _ = env.reset()


def moves_of(agent):
    return lambda env, _: agent.choose(agent.rules, env.episodes.batch.games, np.arange(1))[0]


@pytest.mark.parametrize("name", [name for name in MOVES if "normalized" not in name])
def test_a_model_loads_and_predicts_its_moves(name):
    algorithm = {"crib-q-policy": DQN, "mlp-policy": MaskablePPO}.get(name, PPO)
    model = algorithm.load(SAMPLES / name)

    def predict(env, observation):
        masks = {"action_masks": env.action_masks()} if algorithm is MaskablePPO else {}
        return model.predict(observation, deterministic=True, **masks)[0]

    assert_makes_its_moves(name, predict)


@pytest.mark.parametrize(("name", "algorithm"), [("crib-policy", PPO), ("crib-q-policy", DQN)])
def test_a_model_goes_on_learning(name, algorithm):
    model = algorithm.load(SAMPLES / name, gym.make("Cribbage-v0", illegal_action="substitute"))
    assert model.learn(128, reset_num_timesteps=False).num_timesteps == 384


@pytest.mark.parametrize("name", MOVES)
def test_a_model_makes_its_moves_as_a_spec_and_as_an_export(name):
    path, statistics = SAMPLES / f"{name}.zip", STATISTICS if "normalized" in name else None
    phase = {"phase": "discard"} if "discard" in name else {}
    query = f"?vec_normalize={statistics}" if statistics else "?phase=discard" if phase else ""
    assert_makes_its_moves(name, moves_of(crib_agents.load(f"sb3:{path}{query}")))
    assert_makes_its_moves(name, moves_of(read_model(path, None, statistics, **phase)))
