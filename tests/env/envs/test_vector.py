import copy
import pickle
import threading

import gymnasium as gym
import numpy as np
import psutil
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import NormalizeObservation, RecordEpisodeStatistics

import crib_agents
from crib_env import CribError, IllegalMove
from env_kit import CRIBBAGE, GRID, PATIENCE, SQUARES, legal_actions
from program_kit import FIRST_MOVE, answering, heard, noting


def run(envs, n, seed=0):
    """The results of `n` random steps."""
    rng = np.random.default_rng(seed)
    return [envs.step(legal_actions(envs.unwrapped.action_masks(), rng)) for _ in range(n)]


def started(env_id=CRIBBAGE, n=4, **arguments):
    envs = gym.make_vec(env_id, n, **arguments)
    envs.reset(seed=0)
    return envs


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.filterwarnings("ignore:action .* forfeited")
def test_each_autoreset_mode_answers_as_gymnasiums_own_batch_does(mode):
    arguments = {"target": 20, "opponent": "random"}
    ours = gym.make_vec(CRIBBAGE, 1, autoreset_mode=mode, **arguments)
    theirs = gym.make_vec(CRIBBAGE, 1, "sync", {"autoreset_mode": mode}, **arguments)
    assert ours.metadata["autoreset_mode"] is mode
    assert data_equivalence(ours.reset(seed=3), theirs.reset(seed=3))
    rng, games = np.random.default_rng(0), 0
    for turn in range(150):
        masks = ours.action_masks()
        actions = masks.argmin(axis=1) if turn % 31 == 30 else legal_actions(masks, rng)
        (*results, info), (*expected, expected_info) = ours.step(actions), theirs.step(actions)
        assert data_equivalence(results, expected, exact=True)
        assert listed(info) == listed(expected_info)
        games += results[2][0]
        if mode is AutoresetMode.DISABLED and results[2][0]:
            resets = [envs.reset(options={"reset_mask": results[2]}) for envs in (ours, theirs)]
            assert data_equivalence(*resets)
    assert games > 10


def listed(info):
    """The values that are present for the first game, as plain lists."""
    return {
        name: listed(values) if isinstance(values, dict) else np.asarray(values[0]).tolist()
        for name, values in info.items()
        if name[0] != "_" and info[f"_{name}"][0]
    }


def test_a_row_plays_the_same_games_whatever_the_batchs_size_and_the_other_rows_do():
    small, large = started(n=2, target=15), started(n=5, target=15)
    rng = np.random.default_rng(0)
    for _ in range(60):
        actions = legal_actions(large.action_masks(), rng)
        for few, many in zip(small.step(actions[:2])[:3], large.step(actions), strict=False):
            assert np.array_equal(few, many[:2])


def test_the_action_for_a_finished_row_is_not_looked_at():
    envs = started(PATIENCE, illegal_action="raise")
    assert run(envs, 6)[-1][2].all()
    _, rewards, ended, _, info = envs.step(np.array([-5, 99, 0, 1]))
    assert not rewards.any() and not ended.any() and info["action_mask"].all()


def test_without_autoreset_only_the_chosen_rows_start_again_and_the_others_keep_their_masks():
    envs = started(SQUARES, autoreset_mode="disabled")
    before, *_ = run(envs, 3)[-1]
    chosen = np.array([False, True, False, False])
    after, info = envs.reset(options={"reset_mask": chosen})
    assert np.array_equal((before != after).any(axis=1), chosen)
    assert info["action_mask"].sum(axis=1).tolist() == [13, 16, 13, 13]
    run(envs, 13)
    with pytest.raises(gym.error.ResetNeeded, match=r"game 0 is over.*reset_mask"):
        run(envs, 1)
    with pytest.raises(CribError, match=r"bool array of shape \(4,\)"):
        envs.reset(options={"reset_mask": [1]})


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_one_rows_forfeit_ends_that_row_alone(mode):
    envs = started(autoreset_mode=mode, illegal_action="forfeit")
    with pytest.warns(UserWarning, match="action 20 is not legal in game 2"):
        _, rewards, ended, _, info = envs.step([0, 0, 20, 0])
    last = info.get("final_info", info)
    assert ended.tolist() == last["illegal_action"].tolist() == [False, False, True, False]
    assert np.array_equal(last["_scores"], ended) and rewards[2] == -121


@pytest.mark.parametrize(
    ("actions", "error", "cause"),
    [
        ([0, 0, 20, 0], IllegalMove, "action 20 is not legal in game 2"),
        ([0, 0, 28, 0], CribError, "from 0 to 27, not 28"),
        ([0, -1, 0, 0], CribError, "not -1"),
        (np.full(4, 2**63, np.uint64), CribError, "from 0 to 27"),
        ([0, 0, 0], CribError, "4 integers"),
        ([0.0] * 4, CribError, "4 integers"),
        ([[0], 0, 0, 0], CribError, "4 integers"),
        (None, CribError, "4 integers"),
    ],
)
def test_a_bad_batch_of_actions_moves_no_game(actions, error, cause):
    envs = started(illegal_action="raise")
    with pytest.raises(error, match=cause):
        envs.step(actions)
    assert data_equivalence(run(envs, 3), run(started(), 3))


def test_the_callers_actions_are_left_alone():
    actions = np.full(4, 24)
    info = started(GRID, illegal_action="substitute").step(actions)[-1]
    assert (actions == 24).all() and info["illegal_action"].all()


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_gymnasiums_wrappers_count_the_episodes(mode):
    envs = RecordEpisodeStatistics(gym.make_vec(PATIENCE, 3, autoreset_mode=mode))
    envs = NormalizeObservation(envs) if mode == "next_step" else envs
    envs.reset(seed=0)
    info = run(envs, 6)[-1][-1]
    assert info["episode"]["r"].tolist() == info.get("final_info", info)["score"].tolist()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_in_mid_pegging_goes_on_alike(duplicate):
    envs = started(opponent=["random", "greedy"], target=31)
    run(envs, 3)
    assert data_equivalence(run(duplicate(envs), 40), run(envs, 40), exact=True)


def test_call_answers_for_each_game():
    envs = started(n=2, render_mode="ansi")
    assert envs.call("view") == (envs.view(0), envs.view(1))
    assert np.array_equal(envs.call("action_masks"), envs.action_masks())
    assert len(set(envs.call("render"))) == 2
    assert envs.call("set_opponent", "greedy") == (None, None)
    with pytest.raises(CribError, match="unknown method 'play'"):
        envs.call("play")


def test_a_bad_size_mode_or_order_is_refused():
    with pytest.raises(CribError, match="number of environments must be an integer from 1"):
        gym.make_vec(CRIBBAGE, 0)
    with pytest.raises(CribError, match="unknown autoreset_mode"):
        gym.make_vec(CRIBBAGE, 1, autoreset_mode="never")
    with pytest.raises(gym.error.ResetNeeded):
        gym.make_vec(CRIBBAGE, 1).step([0])


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_observations_go_into_one_array_without_copy_or_into_the_callers(mode):
    kept, reused, given = (
        started(target=15, autoreset_mode=mode, copy=copy) for copy in (True, False, True)
    )
    rng, rollout = np.random.default_rng(0), np.full((30, 4, 395), np.nan, np.float32)
    expected, arrays = [], []
    for out in rollout:
        actions = legal_actions(kept.action_masks(), rng)
        expected.append(kept.step(actions))
        results = reused.step(actions)
        assert data_equivalence(results, expected[-1], exact=True)
        arrays.append(results[0])
        results[0].fill(7)  # What the caller does to it is forgotten.
        assert given.step(actions, out=out)[0] is out
    assert all(array is arrays[0] for array in arrays)
    assert np.array_equal(rollout, [results[0] for results in expected])


def test_an_array_that_cannot_take_the_observations_is_refused_before_any_move():
    envs, good = started(), np.zeros((4, 395), np.float32)
    frozen = np.broadcast_to(good, good.shape)
    for out in (good[:3], good.astype(float), np.asfortranarray(good), frozen, good.tolist()):
        with pytest.raises(CribError, match=r"float32 array of shape \(4, 395\)"):
            envs.step([0] * 4, out=out)
    assert data_equivalence(run(envs, 3), run(started(), 3))


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
@pytest.mark.parametrize("opponent", ["self", "random"])
def test_every_array_returned_is_the_callers_to_keep_and_to_change(mode, opponent):
    def arrays(value):
        if isinstance(value, np.ndarray) and value.dtype != object:
            return [value]
        parts = value.values() if isinstance(value, dict) else () if value is None else value
        return [array for part in parts for array in arrays(part)]

    envs, twin = (started(target=9, opponent=opponent, autoreset_mode=mode) for _ in "ab")
    rng, earlier = np.random.default_rng(0), []
    for _ in range(20):
        actions = legal_actions(twin.action_masks(), rng)
        results = envs.step(actions)
        assert data_equivalence(results, twin.step(actions), exact=True)
        for array in arrays(results):
            array.fill(1)
        earlier += arrays(results)
    envs.step(legal_actions(twin.action_masks(), rng))
    assert all((array == 1).all() for array in earlier)


def test_opponents_come_in_any_ordered_collection():
    expected = run(started(opponent=["random", "greedy"]), 3)
    for opponents in (np.array(["random", "greedy"]), iter(["random", "greedy"])):
        envs = started()
        envs.set_opponent(opponents)
        envs.reset(seed=0)
        assert data_equivalence(run(envs, 3), expected)
    with pytest.raises(CribError, match="give a list"):
        started(opponent={"random", "greedy"})


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize(
    "arguments",
    [{"max_episode_steps": 7}, {"uniform_info": True, "target": 9}, {"render_mode": "ansi_list"}],
    ids=str,
)
def test_the_batch_takes_gym_makes_own_arguments_as_gymnasiums_batch_does(arguments, mode):
    ours = gym.make_vec("Cribbage-v0", 1, autoreset_mode=mode, **arguments)
    theirs = gym.make_vec("Cribbage-v0", 1, "sync", {"autoreset_mode": mode}, **arguments)
    results = [envs.reset(seed=3) for envs in (ours, theirs)]
    for _ in range(20):
        actions = results[0][-1]["action_mask"].argmax(axis=1)
        results = [envs.step(actions) for envs in (ours, theirs)]
        assert all(map(np.array_equal, results[0][:4], results[1][:4]))
        assert results[0][4].keys() == results[1][4].keys()
    if "render_mode" in arguments:
        assert ours.render() == theirs.render()


def test_a_batch_prints_in_human_mode_and_only_warns_with_no_mode(capsys):
    gym.make_vec("Cribbage-v0", 2, render_mode="human").reset(seed=0)
    assert capsys.readouterr().out.count("Cribbage to 121") == 2
    (env := gym.make("Cribbage-v0")).reset(seed=0)
    with pytest.warns(UserWarning, match="pass render_mode"):
        assert env.render() is None


def test_close_ends_the_batchs_threads_and_its_opponents_process(tmp_path):
    before = threading.active_count()
    envs = gym.make_vec("Cribbage-v0", 1024, num_threads=3)
    envs.reset(seed=0)
    assert threading.active_count() > before
    envs.close()
    assert threading.active_count() == before
    env = gym.make("Cribbage-v0", opponent=answering(noting(log := tmp_path / "log"), FIRST_MOVE))
    env.reset(seed=0, options={"dealer": 0})
    env.close()
    (pid,) = heard(log)
    assert not psutil.pid_exists(pid)


@pytest.mark.posix
def test_what_would_not_fit_in_memory_is_refused_with_its_size():
    import resource

    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**31, limits[1]))
    try:
        with pytest.raises(CribError, match=r"1,048,576 games needs about \d.\d GB"):
            gym.make_vec("Cribbage-v0", 1 << 20)
        with pytest.raises(CribError, match=r"needs about \d+.\d GB.*give a folder as out"):
            crib_agents.collect("greedy", games=10**6)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def test_uniform_final_infos_are_flagged_only_for_the_rows_that_ended():
    envs = started(target=15, autoreset_mode="same_step", uniform_info=True)
    endings = [(ended, info["final_info"]) for _, _, ended, _, info in run(envs, 30) if ended.any()]
    assert any(not ended.all() for ended, _ in endings)
    assert all(np.array_equal(last["_scores"], ended) for ended, last in endings)
