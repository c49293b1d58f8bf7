"""CurveCallback over several calls of `learn`, and after a checkpoint."""

import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.logger import KVWriter, Logger

import crib_agents
from crib_agents.curves.curve import read_curve
from crib_env import CribError
from crib_training import CurveCallback, make_vec_env


def new_model(seed=0):
    options = {"n_steps": 32, "n_epochs": 1, "policy_kwargs": {"ortho_init": False}}
    return MaskablePPO("MlpPolicy", make_vec_env(n_envs=2), 1e-2, seed=seed, **options)


def curve_in(folder, **others):
    return CurveCallback(
        **{"every": 128, "games": 20, "opponent": "random", "out": folder} | others
    )


def assert_is_whole(folder, callback, steps, best=0):
    assert [point.steps for point in callback.curve] == steps
    assert read_curve(folder / "curve.csv", "win_rate") == callback.curve
    kept = crib_agents.tournament([folder, "random"], games=20, stream="selection")
    assert kept.matches[0].win_rate == max(best, *(point.mean for point in callback.curve))


@pytest.mark.parametrize("reload", [False, True])
@pytest.mark.parametrize("reset", [True, False])
def test_a_second_learn_adds_to_the_curve(tmp_path, reset, reload):
    model = new_model().learn(256, callback := curve_in(tmp_path))
    first = list(callback.curve)
    if reload:
        model.save(tmp_path / "model")
        model = MaskablePPO.load(tmp_path / "model", make_vec_env(n_envs=2))
        callback = curve_in(tmp_path)
    model.learn(128, callback, reset_num_timesteps=reset)
    assert callback.curve[:3] == first
    assert_is_whole(tmp_path, callback, [0, 128, 256, 384])


def test_an_earlier_checkpoint_goes_on_from_its_own_step_and_loses_no_best_agent(tmp_path):
    new_model().learn(384, [first := curve_in(tmp_path), CheckpointCallback(64, tmp_path)])
    model = MaskablePPO.load(tmp_path / "rl_model_128_steps", make_vec_env(n_envs=2))
    model.learn(64, second := curve_in(tmp_path), reset_num_timesteps=False)
    assert_is_whole(tmp_path, second, [0, 128, 192], max(point.mean for point in first.curve))


def test_a_second_resume_keeps_a_best_agent_whose_point_is_gone(tmp_path):
    model = new_model().learn(64, curve_in(tmp_path))
    crib_agents.load("ppo").save(tmp_path / "best.safetensors")
    before = (tmp_path / "best.safetensors").read_bytes()
    model.learn(256, curve_in(tmp_path, every=32), reset_num_timesteps=False)
    assert (tmp_path / "best.safetensors").read_bytes() == before


def test_one_callback_does_not_join_two_models():
    new_model().learn(64, callback := curve_in(None))
    with pytest.raises(CribError, match="another model's curve"):
        new_model(1).learn(64, callback)


def test_another_model_or_measure_overwrites_nothing(tmp_path):
    model = new_model().learn(64, curve_in(mine := tmp_path / "mine"))
    rival = new_model(1).learn(128, curve_in(tmp_path / "other"))
    before = {path: path.read_bytes() for path in mine.iterdir()}
    changes = {"opponent": "greedy"}, {"games": 22}, {"seed": 1}
    for learner, change in [(new_model(), {}), (rival, {}), *((model, each) for each in changes)]:
        with pytest.raises(CribError, match="already holds"):
            learner.learn(64, curve_in(mine, **change))
    assert {path: path.read_bytes() for path in mine.iterdir()} == before
    (mine / "curve.csv").unlink()
    with pytest.raises(CribError, match="already holds"):
        model.learn(64, curve_in(mine))


class Nameless(torch.nn.Module):
    """Hidden layers of a user's own, without the attribute names of SB3's."""

    latent_dim_pi = latent_dim_vf = 395

    def forward(self, features):
        return self.forward_actor(features), features

    def forward_actor(self, features):
        return features

    forward_critic = forward_actor


class Turning(Nameless):
    """It does what its layers show only until it is turned."""

    policy_net, is_turned = torch.nn.Sequential(), False

    def forward_actor(self, features):
        return -features if self.is_turned else features


@pytest.mark.parametrize("hidden", [Nameless, Turning])
def test_a_model_that_no_agent_file_can_hold_is_saved_as_a_model(hidden, tmp_path):
    class Mine(MaskableActorCriticPolicy):
        def _build_mlp_extractor(self):
            self.mlp_extractor = hidden()

    options = {"n_steps": 32, "n_epochs": 1, "policy_kwargs": {"ortho_init": False}}
    model = MaskablePPO(Mine, make_vec_env(n_envs=2), seed=0, **options)
    model.learn(0, callback := curve_in(tmp_path))
    assert (tmp_path / "best.safetensors").exists() == (hidden is Turning)
    model.policy.mlp_extractor.is_turned = True
    model.learn(0, callback)  # This replaces the only point, and so the best agent.
    assert [path.name for path in tmp_path.glob("best.*")] == ["best.zip"]


def test_a_model_that_the_user_saved_in_the_folder_is_kept(tmp_path):
    model = new_model().learn(0, callback := curve_in(tmp_path))
    model.save(tmp_path / "best")
    model.learn(64, callback)
    assert (tmp_path / "best.zip").exists()


class Steps(KVWriter, list):
    def write(self, values, _, step=0):
        self.extend((name, step) for name in values)


def test_sb3_logs_its_own_values_at_the_steps_that_it_would_without_a_curve():
    def logged(callback):
        (model := new_model()).set_logger(Logger(None, [steps := Steps()]))
        model.learn(192, callback).learn(192, callback)
        return steps

    with_curve = logged(curve_in(None, every=100))
    assert [entry for entry in with_curve if "eval/" not in entry[0]] == logged(None)
    assert [step for name, step in with_curve if name == "eval/mean"] == [0, 100, 192, 292, 384]
