import copy
import pickle
from functools import partial

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, render_test, seed_test

from crib_env import CribError, IllegalMove, aec_env, encode
from env_kit import every_table_size, legal_actions


def play_out(env, seed=0):
    """Each agent's return as `last` reports it, and its last info."""
    rng, returns, infos = np.random.default_rng(seed), dict.fromkeys(env.agents, 0), {}
    for agent in env.agent_iter():
        seen, reward, ended, _, infos[agent] = env.last()
        returns[agent] += reward
        env.step(None if ended else legal_actions(seen["action_mask"], rng))
    return [*returns.values()], [infos[agent] for agent in returns]


def started(seed=0, **arguments):
    env = aec_env(**arguments)
    env.reset(seed=seed)
    return env


@every_table_size
# It exempts its own card games from these two warnings by name.
@pytest.mark.filterwarnings("ignore:Observation is not a NumPy array")
@pytest.mark.filterwarnings("ignore:Observation space for each agent probably")
@pytest.mark.filterwarnings("error")
def test_pettingzoos_own_tests_pass(players):
    api_test(aec_env(players=players), num_cycles=200)
    seed_test(partial(aec_env, players=players), num_cycles=50)
    render_test(partial(aec_env, players=players))


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="this PettingZoo has no registry")
def test_it_is_in_pettingzoos_registry():
    import crib_env.envs.aec  # noqa: F401

    assert pettingzoo.make("aec", "Cribbage-v0", players=3).possible_agents[-1] == "player_2"


@every_table_size
@pytest.mark.parametrize("reward", ["points", "win"])
def test_each_seats_rewards_sum_to_its_own_result(players, reward):
    for seed in range(5):
        returns, infos = play_out(started(seed, players=players, reward=reward, target=61))
        for seat, (total, info) in enumerate(zip(returns, infos, strict=True)):
            others = list(info["scores"])
            own = others.pop(seat % len(others))
            assert info["is_success"] == (own == 61)
            assert total == {"points": own - np.mean(others), "win": 1 if own == 61 else -1}[reward]


@pytest.mark.rules
@every_table_size
def test_every_seat_observes_its_own_view_and_off_turn_no_mask(players):
    env, rng = started(players=players, observation="features", target=31), np.random.default_rng(0)
    while not env.terminations["player_0"]:
        for agent in env.agents:
            seen = env.observe(agent)
            assert np.array_equal(seen["observation"], encode(env.view(agent), "features"))
            assert seen["action_mask"].any() == (agent == env.agent_selection)
        env.step(legal_actions(env.last()[0]["action_mask"], rng))


@every_table_size
def test_an_observation_is_the_same_from_any_seat_that_is_dealt_the_same_game(players):
    hands = [[rank + suit for rank in "A4589Q"[: 6 if players == 2 else 5]] for suit in "CDHS"]
    hands, scores = hands[:players], [10, 20, 30][: 3 if players == 3 else 2]
    env, turned, rng = aec_env(players=players), aec_env(players=players), np.random.default_rng(0)
    env.reset(options={"dealer": 0, "scores": scores, "deals": [(hands, "KS")]})
    deals = [(hands[-1:] + hands[:-1], "KS")]
    turned.reset(options={"dealer": 1, "scores": np.roll(scores, 1), "deals": deals})
    for _ in range(5 * players):
        assert np.array_equal(env.last()[0]["observation"], turned.last()[0]["observation"])
        action = legal_actions(env.last()[0]["action_mask"], rng)
        env.step(action)
        turned.step(action)


@pytest.mark.parametrize(
    ("players", "returns"), [(2, [121, -121]), (3, [60.5, -121, 60.5]), (4, [121, -121] * 2)]
)
def test_a_forfeit_costs_the_movers_side_and_leaves_no_trace(players, returns):
    env = aec_env(players=players)
    env.reset(seed=0, options={"dealer": 0})
    with pytest.warns(UserWarning, match="forfeited"):
        env.step(27)
    totals, infos = play_out(env)
    assert totals == returns
    assert [info["is_success"] for info in infos] == [total > 0 for total in returns]
    assert [seat for seat, info in enumerate(infos) if info.get("illegal_action")] == [1]
    env.reset(seed=1)
    assert play_out(env) == play_out(started(1, players=players))


def test_bad_input_is_refused_and_the_game_goes_on():
    env = started(illegal_action="raise")
    with pytest.raises(IllegalMove):
        env.step(27)
    for call, cause in [
        (lambda: env.step(None), "an action must be an integer"),
        (lambda: env.observe("player_2"), "the choices are player_0, player_1"),
        (lambda: env.reset(options=["dealer"]), "options must be a dict"),
        (lambda: env.reset(seed=-1), "seed must be"),
        (lambda: aec_env(players=5), "from 2 to 4, not 5"),
        (lambda: aec_env(opponent="greedy"), "leave out opponent"),
        (lambda: aec_env().step(0), r"call reset\(\)"),
    ]:
        with pytest.raises(CribError, match=cause):
            call()
    assert play_out(env) == play_out(started())
    with pytest.raises(CribError, match=r"call reset\(\)"):
        env.step(0)


def test_a_copy_made_in_mid_pegging_finishes_alike():
    env = started()
    for _ in range(4):
        env.step(env.last()[0]["action_mask"].argmax())
    assert (
        play_out(copy.deepcopy(env)) == play_out(pickle.loads(pickle.dumps(env))) == play_out(env)
    )


def test_a_truncation_by_a_wrapper_ends_the_game():
    env = started()
    env.truncations = dict.fromkeys(env.agents, True)
    for _ in env.agent_iter(5):
        env.step(None)
    assert not env.agents
