"""Stable-Baselines3's own learners need no wrapper."""

import gymnasium as gym
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO

from env_kit import CRIBBAGE


def test_maskable_ppo_finds_the_masks():
    env = gym.make(CRIBBAGE, illegal_action="raise")
    model = MaskablePPO("MlpPolicy", env, n_steps=128, n_epochs=1, seed=0).learn(128)
    assert model.ep_success_buffer


def test_learners_that_know_no_masks_play_whole_games_with_substitutes():
    for learner, settings in ((PPO, {"n_steps": 128, "n_epochs": 1}), (DQN, {"buffer_size": 128})):
        env = gym.make(CRIBBAGE, illegal_action="substitute")
        model = learner("MlpPolicy", env, seed=0, **settings).learn(128)
        assert min(episode["l"] for episode in model.ep_info_buffer) > 20
