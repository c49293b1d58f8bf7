"""What a model was shown: a live or a saved one makes its own moves, or is refused."""

import contextlib
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecCheckNan,
    VecEnvWrapper,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)

import crib_agents
from cli_kit import crib
from crib_env import CribError
from crib_training import CribPolicy, CurveCallback, make_vec_env, to_agent
from sb3_kit import read_model

SAMPLES = Path(__file__).parents[2] / "samples" / "sb3-v1"
pytestmark = pytest.mark.filterwarnings("ignore:action .* is not legal")


def game(**arguments):
    return gym.make("crib_env:Cribbage-v0", **arguments)


def batch(**arguments):
    return make_vec_env(seed=0, **arguments)


def trained(env, algorithm=PPO):
    short = {"buffer_size": 99} if algorithm is DQN else {"n_steps": 8, "batch_size": 8}
    return algorithm("MlpPolicy", env, policy_kwargs={"net_arch": [4]}, seed=0, **short).learn(8)


@pytest.fixture
def saved(tmp_path):
    def save(model):
        model.save(path := tmp_path / "model.zip")
        return path

    return save


def ways_to_play(model, path):
    """The live model, its file and a loaded copy, each as it is and as an export."""
    loaded = type(model).load(path)
    return [
        *(lambda spec=spec: crib_agents.load(spec) for spec in (model, f"sb3:{path}", loaded)),
        *(lambda each=each: to_agent(each) for each in (model, loaded)),
        lambda: read_model(path),
    ]


def assert_refused(model, path, message):
    for play in ways_to_play(model, path):
        with pytest.raises(CribError, match=message):
            play()


def agents_of(model, path):
    return [play() for play in ways_to_play(model, path)]


class Shifted(gym.ActionWrapper):
    def action(self, action):
        return (action + 1) % self.action_space.n


class ShiftedWithItsOwnSpace(Shifted):
    def __init__(self, env):
        super().__init__(env)
        self.action_space = gym.spaces.Discrete(28)


class LateShift(gym.Wrapper):
    """No short trial would show what it does."""

    steps = 0

    def step(self, action):
        self.steps += 1
        return self.env.step(action if self.steps < 1000 else 0)


class VecShifted(VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_async(self, actions):
        self.venv.step_async((actions + 1) % 28)

    def step_wait(self):
        return self.venv.step_wait()


class Own(gym.Env):
    """It holds the game without being a wrapper, as adapters from PettingZoo do."""

    def __init__(self):
        self.game = game()
        self.observation_space = self.game.observation_space
        self.action_space = self.game.action_space

    def reset(self, **arguments):
        return self.game.reset(**arguments)

    def step(self, action):
        return self.game.step((action + 1) % 28)


def reordered(space=lambda env: None):
    """Its observations look like the game's own, with the worths of two discards swapped."""
    env = game(observation="compact")
    order = np.r_[1, 0, 2 : env.observation_space.shape[0]]
    return gym.wrappers.TransformObservation(env, lambda seen: seen[order], space(env))


CHANGING = [
    ("TransformObservation", reordered),
    ("TransformObservation", lambda: reordered(lambda env: env.observation_space)),
    ("Shifted", lambda: Monitor(Shifted(game()))),
    ("ShiftedWithItsOwnSpace", lambda: ShiftedWithItsOwnSpace(game())),
    ("LateShift", lambda: LateShift(game())),
    ("DelayObservation", lambda: gym.wrappers.DelayObservation(game(), 1)),
    ("RescaleObservation", lambda: gym.wrappers.RescaleObservation(game(), *np.float32([-1, 1]))),
    ("FrameStackObservation", lambda: gym.wrappers.FrameStackObservation(game(), 2)),
    ("StickyAction", lambda: gym.wrappers.StickyAction(game(), 0.01)),
    ("Own", Own),
    ("Own", lambda: VecNormalize(DummyVecEnv([Own]))),
    ("VecShifted", lambda: VecCheckNan(VecShifted(batch()))),
    ("VecFrameStack", lambda: VecFrameStack(batch(), 2)),
]


@pytest.mark.parametrize(("name", "make"), CHANGING)
def test_a_wrapper_that_may_change_the_play_is_refused_by_name(name, make, saved):
    model = trained(make())
    assert_refused(model, saved(model), f"trained under {name},.*from_policy")
    with pytest.raises(CribError, match=name):
        model.learn(8, CurveCallback())


class Shaped(gym.RewardWrapper):
    def step(self, action):
        seen, reward, *rest = self.env.step(action)
        return seen, reward + seen[0], *rest


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.wrappers.NormalizeReward(gym.wrappers.TimeLimit(game(), 7)),
        lambda: gym.wrappers.RecordEpisodeStatistics(gym.wrappers.ClipReward(game(), -1, 1)),
        lambda: ActionMasker(Shaped(game()), lambda env: env.unwrapped.action_masks()),
        lambda: VecMonitor(VecNormalize(DummyVecEnv([game]), norm_obs=False)),
    ],
)
def test_wrappers_that_leave_the_play_alone_need_no_option(make, saved):
    model = trained(make())
    assert {agent.rules.id for agent in agents_of(model, saved(model))} == {"Cribbage-v0"}


def test_the_user_may_vouch_for_a_wrapper_but_not_for_a_normaliser(saved):
    model = trained(LateShift(game()))
    model.learn(8, CurveCallback(games=2, ignore_wrappers=True))
    path = saved(model)
    assert to_agent(model, ignore_wrappers=True) and crib_agents.load(
        f"sb3:{path}?ignore_wrappers=1"
    )
    assert crib("export", path, "--ignore-wrappers").status == 0
    assert crib("tournament", f"sb3:{path}?ignore_wrappers=no", "random").refuses("LateShift")
    path = saved(trained(VecNormalize(DummyVecEnv([lambda: LateShift(game())]))))
    with pytest.raises(CribError, match="needs the statistics"):
        read_model(path, ignore_wrappers=True)


@pytest.mark.parametrize("reload", [False, True])
@pytest.mark.parametrize(("first", "last"), [("discard", None), (None, "peg"), ("peg", "discard")])
def test_the_phase_and_rules_are_those_of_the_last_training(first, last, reload, saved):
    model, env = trained(game(phase=first, target=61)), game(phase=last)
    if reload:
        model = PPO.load(saved(model), env)
    else:
        model.set_env(env)
    model.learn(8)
    for agent in agents_of(model, saved(model)):
        assert (getattr(agent, "phase", None), agent.rules.target) == (last, 121)


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_a_wrapper_counts_from_the_first_step_under_it_until_a_step_without(algorithm, saved):
    model = trained(game(), algorithm)
    model.set_env(Shifted(game()))
    assert agents_of(model, saved(model))
    model = algorithm.load(saved(model), Shifted(game())).learn(8)
    assert_refused(model, saved(model), "Shifted")
    model.set_env(game())
    assert_refused(model, saved(model), "Shifted")
    assert agents_of(model.learn(8), saved(model))


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_normalising_is_not_missed_after_the_model_gets_another_environment(
    algorithm, saved, tmp_path
):
    model = trained(env := VecNormalize(batch()), algorithm)
    env.save(statistics := tmp_path / "statistics.pkl")
    model.set_env(batch())
    assert_refused(model, path := saved(model), "under VecNormalize, and needs the statistics")
    assert crib_agents.load(f"sb3:{path}?vec_normalize={statistics}").policy.normaliser


def test_a_model_that_lost_its_record_is_asked_for_its_phase_and_wrappers(saved):
    model = trained(game(phase="discard")).learn(8, reset_num_timesteps=False)
    model.set_env(game())
    assert_refused(model, path := saved(model), "began with phase=discard.*phase=both")
    with pytest.raises(CribError, match=r"say what wrappers.*ignore_wrappers"):
        read_model(path, phase="discard")
    assert read_model(path, phase="both", ignore_wrappers=True).phase is None
    assert to_agent(model, game(phase="discard")).phase == "discard"


def test_an_old_model_is_asked_for_what_may_be_stale_until_it_learns_again(saved):
    path = SAMPLES / "crib-policy-discard.zip"
    assert_refused(model := PPO.load(path), path, "began with phase=discard")
    assert read_model(path, phase="both").phase is None
    assert read_model(path, phase="discard").delegate == "greedy"
    model.set_env(game())
    assert read_model(saved(model.learn(8))).phase is None
    path = SAMPLES / "mlp-policy-normalized.zip"
    assert_refused(MaskablePPO.load(path), path, "say what wrappers.*vec_normalize")
    assert_refused(MaskablePPO.load(path, batch()), path, "say what wrappers")
    with pytest.raises(CribError, match="say what wrappers"):
        read_model(SAMPLES / "mlp-policy.zip", None, SAMPLES / "vec-normalize.pkl")


def test_a_model_with_only_the_first_mark_is_asked_for_its_rules_and_one_without_for_its_game(
    saved,
):
    model = PPO("MlpPolicy", make_vec_env("CribbagePegging-v0", ranks="456"))
    assert read_model(saved(model)).rules.ranks == "456"
    model.env = None
    del model.observation_space.crib_env_training, model.action_space.crib_env_training
    assert crib("export", saved(model)).refuses("began with ranks=456")
    assert read_model(saved(model), ranks="45").rules.ranks == "45"
    del model.observation_space.crib_env
    assert crib("export", saved(model)).refuses("does not say what it was trained on")
    assert read_model(saved(model), "CribbagePegging-v0", ranks="456").rules.ranks == "456"


def test_the_stored_sample_of_a_record_is_read():
    path = SAMPLES.with_name("sb3-record-v1.zip")
    assert_refused(PPO.load(path), path, "trained under StickyAction")
    agent = read_model(path, ignore_wrappers=True)
    assert (agent.phase, agent.delegate, agent.rules.target) == ("peg", "greedy", 61)


@pytest.mark.slow
def test_other_processes_hide_nothing(saved):
    def worker(make):
        return stack.enter_context(contextlib.closing(SubprocVecEnv([make])))

    def delayed():  # The worker cannot import this file, so the function uses only the libraries.
        env = gym.make("crib_env:Cribbage-v0")
        return gym.wrappers.TransformObservation(env, np.copy, env.observation_space)

    with contextlib.ExitStack() as stack:
        plain = worker(lambda: gym.make("crib_env:Cribbage-v0"))
        model = trained(game(phase="peg"))
        model.set_env(plain)
        agents = agents_of(model.learn(8), saved(model))
        assert {getattr(agent, "phase", None) for agent in agents} == {None}
        for name, env in [
            ("TransformObservation", worker(delayed)),
            ("VecShifted", VecShifted(plain)),
        ]:
            assert_refused(model := trained(env), saved(model), name)
        with pytest.raises(CribError, match="needs the statistics"):
            read_model(saved(trained(VecNormalize(plain))))


EXTRACTOR = """
from stable_baselines3.common.torch_layers import FlattenExtractor

class Mine(FlattenExtractor):
    pass
"""


def test_a_saved_model_finds_its_extractor_in_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "my_extractor.py").write_text(EXTRACTOR)
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        layout = {"features_extractor_class": __import__("my_extractor").Mine}
        PPO("MlpPolicy", game(), policy_kwargs=layout).save(tmp_path / "model")
    del sys.modules["my_extractor"]
    assert crib("tournament", f"sb3:{tmp_path / 'model.zip'}", "random").refuses("my_extractor")
    monkeypatch.chdir(tmp_path)
    assert crib("tournament", "sb3:model.zip", "random", "--games", "4").status == 0


@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO, DQN])
def test_a_stock_algorithm_is_refused_every_seat_and_told_what_works(algorithm):
    with pytest.raises(CribError, match="set_opponent"):
        trained(game(opponent="self"), algorithm)
    with pytest.raises(CribError, match="set_opponent"):
        batch(opponent="self")
    assert trained(LateShift(game(opponent="self")), algorithm).num_timesteps == 8


@pytest.mark.parametrize("make", [game, batch])
def test_a_model_that_is_its_own_opponent_plays_by_its_latest_weights(make):
    def replies(env):
        env.seed(0)
        env.reset()
        return [
            env.step(env.env_method("action_masks")[0].argmax(keepdims=True))[0] for _ in range(30)
        ]

    model = PPO(CribPolicy, make(), n_steps=128, seed=0)
    (env := model.get_env()).env_method("set_opponent", model)
    before = replies(env)
    after = replies(model.learn(128).get_env())
    assert not np.array_equal(before, after)
    assert np.array_equal(after, replies(DummyVecEnv([lambda: game(opponent=model)])))


@pytest.mark.parametrize("change", [lambda p: p.detach().neg_(), lambda p: p.data.neg_()])
def test_a_seated_model_follows_any_change_of_its_weights(change):
    model = PPO(CribPolicy, game(), seed=0)
    agent = crib_agents.load(model)
    before = crib_agents.collect(agent, games=2).actions
    change(model.policy.heads[0].rest[-1].weight)
    after, expected = (crib_agents.collect(a, games=2).actions for a in (agent, to_agent(model)))
    assert np.array_equal(after, expected) and not np.array_equal(after, before)
