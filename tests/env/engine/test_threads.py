import multiprocessing
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from crib_env import CribError
from crib_env.engine.threads import Threads
from env_kit import CRIBBAGE, GRID, legal_actions

ROWS = 1000  # Enough for three threads, and no multiple of the rows that one takes.


def started(env=CRIBBAGE, **arguments):
    envs = gym.make_vec(env, ROWS, **arguments)
    envs.reset(seed=0)
    return envs


def steps(envs, n):
    rng = np.random.default_rng(0)
    for _ in range(n):
        *results, infos = envs.step(legal_actions(envs.action_masks(), rng))
        infos.pop("final_obs", None)  # Slow to compare, and made after the threads are done.
        yield *results, infos


@pytest.mark.parametrize(
    ("env", "arguments"),
    [
        (CRIBBAGE, {"target": 20, "illegal_action": "substitute"}),
        (CRIBBAGE, {"target": 20, "opponent": ["random", "ppo"], "phase": "peg"}),
        (CRIBBAGE, {"opponent": "self", "episode": "deal", "autoreset_mode": "same_step"}),
        (GRID, {"rounds": 1}),
    ],
    ids=str,
)
def test_games_are_the_same_on_any_number_of_threads(env, arguments):
    runs = (steps(started(env, num_threads=n, **arguments), 28) for n in (1, 2, 7))
    for one, *several in zip(*runs, strict=True):
        assert all(data_equivalence(one, other, exact=True) for other in several)


def meeting(threads):
    """A function at which a helper's call, and the caller's first, wait until all have come."""
    everyone = threading.Barrier(threads, timeout=30)

    def meet(leave, part):
        if leave or part == 0:
            everyone.wait()
        return 10**part

    return meet


def test_each_part_is_called_by_the_caller_and_by_the_same_helper_every_time():
    threads, meet, helpers = Threads(3), meeting(3), set()

    def note(leave, part):
        if leave:
            helpers.add((part, threading.get_ident()))
        return meet(leave, part)

    assert [threads.call(note, [(0,), (1,), (2,)]) for _ in range(20)] == [221] * 20
    assert sorted(part for part, _ in helpers) == [1, 2]


def test_a_helpers_error_reaches_the_caller():
    meet = meeting(2)
    with pytest.raises(ZeroDivisionError):
        Threads(2).call(lambda leave, part: meet(leave, part) // (leave == 0), [(0,), (1,)])


@pytest.mark.parametrize("is_closed", [True, False])
def test_helpers_end_with_their_batch(is_closed):
    before, threads = set(threading.enumerate()), Threads(3)
    threads.call(lambda leave: 0, [()] * 3)
    helpers = set(threading.enumerate()) - before
    if is_closed:
        threads.close()
    else:
        del threads
    for helper in helpers:
        helper.join(30)
    assert len(helpers) == 2 and not any(helper.is_alive() for helper in helpers)


def last_observations(envs):
    return list(steps(envs, 5))[-1][0]


def play_in_child(envs, results):
    results.put((Threads(2).call(meeting(2), [(0,), (1,)]), last_observations(envs)))


@pytest.mark.posix
@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_forked_process_goes_on_with_threads_of_its_own():
    envs, fork = started(num_threads=2), multiprocessing.get_context("fork")
    child = fork.Process(target=play_in_child, args=(envs, results := fork.Queue()))
    child.start()
    turns, observations = results.get(timeout=60)
    child.join()
    assert turns == 21 and np.array_equal(observations, last_observations(envs))


def test_copies_may_be_stepped_from_several_threads_at_once():
    envs = started(num_threads=2)
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(last_observations, [pickle.loads(pickle.dumps(envs)) for _ in "abc"]))
    assert np.array_equal(found, [last_observations(envs)] * 3)


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2", None, 10_000])
def test_a_bad_number_of_threads_is_refused(threads):
    with pytest.raises(CribError, match="num_threads must be an integer from 1"):
        gym.make_vec(CRIBBAGE, 2, num_threads=threads)
