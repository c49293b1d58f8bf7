import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st

from crib_env import CribError, IllegalMove, encode
from env_kit import (
    CRIBBAGE,
    GRID,
    PATIENCE,
    SQUARES,
    VARIANTS,
    every_table_size,
    every_variant,
    later_steps,
    steps,
)

TENS, NINES = "TC TD TH TS 2C 3C", "9C 9D 9H 9S 2D 3D"


def alike(some_steps, other_steps):
    return data_equivalence([*some_steps], [*other_steps], exact=True)


@every_variant
def test_gymnasiums_and_sb3s_checkers_pass_with_no_warning_of_theirs(env_id, arguments):
    from stable_baselines3.common.env_checker import check_env as sb3_check_env

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", "action .* is not legal")
        for observation in ("raw", "features", "compact"):
            env = gym.make(env_id, observation=observation, **arguments)
            check_env(env, skip_render_check=observation != "raw")
            sb3_check_env(env)


@pytest.mark.rules
@pytest.mark.parametrize(("env_id", "arguments"), VARIANTS[:4] + VARIANTS[5:], ids=str)
def test_the_mask_is_what_step_accepts_and_a_refusal_changes_nothing(env_id, arguments):
    env, untroubled = (gym.make(env_id, illegal_action="raise", **arguments) for _ in range(2))
    troubled = []
    for step in steps(env, seed=0):
        troubled.append(step)
        assert env.action_masks().dtype == bool and step.info["action_mask"].dtype == np.int8
        assert np.array_equal(env.action_masks(), step.info["action_mask"])
        for action in np.flatnonzero(~env.action_masks() & (not step.ended)):
            with pytest.raises(IllegalMove, match=f"action {action} is not legal; the legal"):
                env.step(action)
        for action in np.flatnonzero(env.action_masks()):
            assert "illegal_action" not in pickle.loads(pickle.dumps(env)).step(action)[-1]
    assert alike(troubled, steps(untroubled, seed=0))


@pytest.mark.rules
@given(
    players=st.integers(2, 4),
    episode=st.sampled_from(["game", "deal"]),
    phase=st.sampled_from([None, "discard", "peg"]),
    scores=st.lists(st.integers(0, 57), min_size=3, max_size=3),
    seed=st.integers(0, 1000),
)
@settings(max_examples=150)
def test_rewards_sum_to_the_margin_less_the_starting_one(players, episode, phase, scores, seed):
    scores = scores[: 3 if players == 3 else 2]
    env = gym.make(CRIBBAGE, players=players, target=61, episode=episode, phase=phase)
    first, *game = steps(env, seed, {"scores": scores})
    paid = 0
    for step in game:
        paid += step.reward
        gains = np.subtract(step.view.scores, scores)
        assert paid == gains[0] - gains[1:].mean()
        assert step.ended == ("scores" in step.info) == (step is game[-1])
    assert step.info["scores"] == step.view.scores
    assert step.info["is_success"] is (paid > 0 if episode == "deal" else step.view.scores[0] == 61)
    assert all(phase in (None, step.view.phase) for step in (first, *game[:-1]))


@every_table_size
def test_the_win_reward_comes_at_the_end_alone(players):
    env, results = gym.make(CRIBBAGE, players=players, reward="win", target=15), set()
    for seed in range(30):
        *earlier, last = steps(env, seed)
        assert not any(step.reward for step in earlier)
        results.add((last.reward, last.info["is_success"], last.info["scores"][0] == 15))
    assert results == {(1, True, True), (-1, False, False)}


def test_a_deal_ends_after_its_show_and_never_shows_the_next():
    env = gym.make(CRIBBAGE, episode="deal")
    options = {"dealer": 1, "deals": [([TENS, NINES], "KS")]}
    *_, last = game = [*steps(env, 0, options, [0, 24, 24, 24, 24])]
    # Pegging is 1 to 2, each hand 12, and the crib 2C 3C 2D 3D with KS is 12.
    assert [step.reward for step in game] == [0, 0, 0, 1, -1, -13]
    assert (last.ended, last.info["scores"], last.info["is_success"]) == (True, (13, 26), False)
    assert (last.view.hand, len(last.view.plays), last.view.dealer) == ((), 8, 1)


def test_a_set_up_serves_one_game():
    env, plain = gym.make(CRIBBAGE), gym.make(CRIBBAGE)
    options = {"dealer": 1, "scores": (90, 100), "deals": [([TENS, NINES], "KS")] * 9}
    env.reset(seed=0, options=options)
    plain.reset(seed=0)
    assert (env.view().dealer, env.view().scores) == (1, (90, 100))
    assert alike(steps(env), steps(plain))


def test_each_game_starts_from_one_of_the_start_scores_unless_it_is_set_up():
    env, starts = gym.make(CRIBBAGE, start_scores=[(0, 0), (90, 85), (7, 120)]), set()
    for seed in range(30):
        env.reset(seed=seed)
        starts.add(env.view().scores)
    assert starts == {(0, 0), (90, 85), (7, 120)}
    env.reset(options={"scores": (1, 2)})
    assert env.view().scores == (1, 2)


def test_a_game_that_ends_before_the_learners_first_decision_is_skipped():
    envs = gym.make_vec(CRIBBAGE, 300, phase="peg", target=2)
    _, info = envs.reset(seed=0)
    assert info["action_mask"].any(axis=1).all()
    assert not any(view.starter.rank == 11 for view in envs.call("view"))
    with pytest.raises(CribError, match="always ends before the learner's first move"):
        gym.make(CRIBBAGE, phase="peg", target=2).reset(options={"deals": [([TENS, NINES], "JS")]})


@pytest.mark.parametrize(
    ("env_id", "arguments", "worst"),
    [
        (CRIBBAGE, {}, -121),
        (CRIBBAGE, {"players": 3, "target": 61}, -61),
        (CRIBBAGE, {"players": 4, "episode": "deal"}, -121),
        (CRIBBAGE, {"reward": "win"}, -1),
        (GRID, {}, 0),
        (SQUARES, {}, 0),
    ],
)
def test_a_forfeit_pays_the_worst_return_warns_once_and_leaves_no_trace(env_id, arguments, worst):
    env, fresh = (gym.make(env_id, illegal_action="forfeit", **arguments) for _ in range(2))
    with pytest.warns(UserWarning, match='illegal_action="substitute"') as caught:
        for seed in (0, 1):
            length = len([*steps(fresh, seed)]) - 2
            game = [step for _, step in zip(range(length), steps(env, seed), strict=False)]
            (last,) = later_steps(env, actions=[env.action_masks().argmin()])
            assert sum(step.reward for step in game) + last.reward == worst
            assert last.ended and last.info["illegal_action"] and not last.info["is_success"]
            assert last.info.get("score", 0) == 0 and not last.view.legal_moves
            assert np.array_equal(encode(last.view), last.observation)
    assert len(caught) == 1
    assert alike(steps(env), steps(fresh))
    assert alike(steps(env, seed=2), steps(fresh, seed=2))


@pytest.mark.rules
def test_a_substitute_is_a_seeded_legal_move_and_any_may_come():
    env = gym.make(GRID, illegal_action="substitute")
    game = [*steps(env, 0, actions=[24] * 50)]
    assert game[-1].ended and all(step.info["illegal_action"] for step in game[1:])
    assert alike(game, steps(env, 0, actions=[24] * 50))
    firsts = {[*steps(env, seed, actions=[24])][1].view.actions[0] for seed in range(50)}
    assert firsts == {17, 23, 25, 31, 49, 50}


@pytest.mark.parametrize("action", [-1, 28, 10**30, 1.0, "1", None, True, [1], np.array([1, 2])])
@pytest.mark.parametrize("illegal_action", ["forfeit", "substitute"])
def test_what_is_no_action_at_all_is_refused_and_the_game_goes_on(action, illegal_action):
    env = gym.make(CRIBBAGE, illegal_action=illegal_action)
    env.reset(seed=0)
    view = env.view()
    with pytest.raises(CribError, match="an action must be an integer from 0 to 27"):
        env.step(action)
    assert env.view() == view


def test_an_action_may_be_any_kind_of_integer():
    env = gym.make(SQUARES)
    odd = [np.uint8(0), np.int32(1), np.array(2)]
    assert alike([*steps(env, 0, actions=odd)], steps(env, 0, actions=range(3)))


def test_a_step_before_the_reset_or_after_the_end_is_refused():
    env = gym.make(PATIENCE, render_mode="ansi")
    for call in (lambda: env.step(0), env.action_masks, env.view, env.render, env.state):
        with pytest.raises(gym.error.ResetNeeded, match=r"call reset\(\)"):
            call()
    *_, last = steps(env, seed=0)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    assert env.view() == last.view


@pytest.mark.parametrize(
    ("env_id", "arguments", "cause"),
    [
        (CRIBBAGE, {"oponent": "greedy"}, "did you mean 'opponent'"),
        (CRIBBAGE, {"opponent": "gredy"}, "did you mean 'greedy'"),
        (CRIBBAGE, {"opponent": []}, "list of opponents is empty"),
        (CRIBBAGE, {"opponent": None}, "not an agent"),
        (CRIBBAGE, {"players": 1}, "players must be an integer from 2 to 4, not 1"),
        (CRIBBAGE, {"observation": "pixels"}, "the choices are raw, features"),
        (CRIBBAGE, {"illegal_action": "skip"}, "the choices are substitute, forfeit, raise"),
        (CRIBBAGE, {"episode": "hand"}, "the choices are game, deal"),
        (CRIBBAGE, {"reward": 1}, "the choices are points, win"),
        (CRIBBAGE, {"reward": "win", "episode": "deal"}, 'needs episode="game"'),
        (CRIBBAGE, {"partner": "greedy"}, "partner needs players=4"),
        (CRIBBAGE, {"phase": "show"}, "the choices are discard, peg"),
        (CRIBBAGE, {"delegate": "greedy"}, "needs phase="),
        (CRIBBAGE, {"start_scores": []}, "start_scores is empty"),
        (CRIBBAGE, {"start_scores": (90, 85)}, "2 numbers, one a side"),
        (CRIBBAGE, {"start_scores": np.array(5)}, "must be a list"),
        (CRIBBAGE, {"render_mode": "3d"}, "the choices are ansi, human, rgb_array"),
        (GRID, {"rounds": 3}, "from 1 to 2, not 3"),
        (GRID, {"go_points": "no"}, "True or False"),
        (GRID, {"opponent": "greedy"}, "unknown CribbageGrid-v0 argument 'opponent'"),
        (PATIENCE, {"carry_starter": 1}, "True or False"),
        (SQUARES, {"target": 0}, "from 1 to 1,000"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*render_mode='3d'")
def test_a_bad_argument_is_refused_with_the_choices(env_id, arguments, cause):
    for make in (gym.make, gym.make_vec):
        with pytest.raises(CribError, match=cause):
            make(env_id, **arguments)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"seed": -1}, "seed.* must be an integer"),
        ({"seed": "7"}, "seed.* must be an integer"),
        ({"options": {"deck": "AC"}}, "the choices are dealer, scores, deals"),
        ({"options": {"dealer": 2}, "seed": 5}, "dealer must be"),
        ({"options": "dealer"}, "options must be a dict"),
        ({"options": 0}, "options must be a dict"),
    ],
)
def test_a_bad_reset_leaves_the_game_and_its_stream_as_they_were(arguments, cause):
    for make in (gym.make, gym.make_vec):
        env, untroubled = make(CRIBBAGE), make(CRIBBAGE)
        env.reset(seed=0)
        untroubled.reset(seed=0)
        with pytest.raises(CribError, match=cause):
            env.reset(**arguments)
        assert env.view() == untroubled.view()
        assert np.array_equal(env.reset()[0], untroubled.reset()[0])


@every_variant
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_in_mid_game_finishes_alike(env_id, arguments, duplicate):
    env = gym.make(env_id, **arguments, **({"opponent": "random"} if env_id == CRIBBAGE else {}))
    for _ in zip(range(4), steps(env, seed=0), strict=False):
        pass
    twin = duplicate(env)
    assert alike(later_steps(twin), later_steps(env))
    assert alike(steps(twin), steps(env))


def test_the_state_for_critics_shows_every_card():
    env = gym.make(CRIBBAGE)
    env.reset(options={"dealer": 1, "deals": [([TENS, NINES], "KS")]})
    held = [np.flatnonzero(cards).tolist() for cards in env.state().reshape(4, 52)]
    assert held == [[4, 8, 36, 37, 38, 39], [5, 9, 32, 33, 34, 35], [], [51]]


def test_human_mode_prints_at_every_step_what_ansi_mode_returns(capsys):
    ansi = gym.make(SQUARES, render_mode="ansi")
    texts = [ansi.render() for _ in steps(ansi, seed=0)]
    *_, _ = steps(gym.make(SQUARES, render_mode="human"), seed=0)
    assert capsys.readouterr().out == "".join(f"{text}\n\n" for text in texts)


def test_by_default_an_illegal_action_is_replaced_with_one_warning():
    env, steps_taken, ended = gym.make("Cribbage-v0"), 0, False
    env.reset(seed=0)
    env.action_space.seed(0)
    with pytest.warns(UserWarning, match="CribPolicy or MaskablePPO") as caught:
        while not ended:
            _, _, ended, _, info = env.step(env.action_space.sample())
            steps_taken += 1
    assert (len(caught), max(info["scores"])) == (1, 121) and steps_taken > 20
