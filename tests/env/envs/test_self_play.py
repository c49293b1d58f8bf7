import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.env_checker import check_env as sb3_check_env

from crib_env import CribError, Game, aec_env, encode, to_move
from env_kit import CRIBBAGE, GRID, PEGGING, legal_actions

pytestmark = pytest.mark.rules
GAMES = [
    *(
        (CRIBBAGE, {"players": players, "target": 40, "reward": reward})
        for players in (2, 3, 4)
        for reward in ("points", "win", "expected")
    ),
    (CRIBBAGE, {"episode": "deal", "reward": "expected", "skip_forced": True}),
    (PEGGING, {"ranks": "A569K", "observation": "features"}),
]


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("env", "arguments"), GAMES, ids=str)
def test_the_batch_plays_pettingzoos_games(env, arguments, mode):
    envs = gym.make_vec(env, 3, opponent="self", autoreset_mode=mode, **arguments)
    table, rng = aec_env(env=env, **arguments), np.random.default_rng(0)
    observations, infos = envs.reset(seed=4)
    table.reset(seed=4)
    games = 0
    while games < 3:
        mover = infos["to_move"][0]
        assert table.agent_selection == f"player_{mover}"
        seen = table.observe(table.agent_selection)
        assert (observations[0] == seen["observation"]).all()
        assert (infos["action_mask"][0] == seen["action_mask"]).all()
        assert (envs.state()[0] == table.state()).all()
        actions = legal_actions(infos["action_mask"], rng)
        observations, rewards, ended, _, infos = envs.step(actions)
        table.step(actions[0])
        assert infos["rewards"][0].tolist() == list(table.rewards.values())
        assert rewards[0] == infos["rewards"][0, mover]
        assert ended[0] == all(table.terminations.values())
        if ended[0]:
            same_step = mode is AutoresetMode.SAME_STEP
            last, info = (
                (infos["final_obs"], infos["final_info"]) if same_step else (observations, infos)
            )
            assert info["to_move"][0] == mover
            assert (last[0] == table.observe(f"player_{mover}")["observation"]).all()
            assert info["is_success"][0] == table.infos[f"player_{mover}"]["is_success"]
            games += 1
            table.reset()
        if ended[0] and mode is AutoresetMode.NEXT_STEP:
            observations, _, _, _, infos = envs.step(legal_actions(infos["action_mask"], rng))
            assert not infos["rewards"][0].any()
        if ended.any() and mode is AutoresetMode.DISABLED:
            observations, infos = envs.reset(options={"reset_mask": ended})


@pytest.mark.parametrize("players", [2, 3, 4])
def test_each_seat_sees_its_view_of_the_game_and_is_paid_its_margin(players):
    env, game = gym.make(CRIBBAGE, players=players, opponent="self"), Game(players, seed=2)
    (observation, info), rng, paid = env.reset(seed=2), np.random.default_rng(0), 0
    while not game.over:
        assert (info["to_move"], env.view()) == (game.to_move, game.view())
        assert (observation == encode(game.view())).all()
        action = legal_actions(info["action_mask"], rng)
        game.play(to_move(game.view(), action))
        observation, _, _, _, info = env.step(action)
        paid += info["rewards"]
    scores = np.array(game.scores)
    margins = scores - (scores.sum() - scores) / (len(scores) - 1)
    assert paid.tolist() == margins[np.arange(players) % len(scores)].tolist()


@pytest.mark.filterwarnings("ignore:action .* forfeited")
@pytest.mark.parametrize("env", [CRIBBAGE, PEGGING])
@pytest.mark.parametrize("opponent", ["self", "heuristic"])
@pytest.mark.parametrize("arguments", [{}, {"skip_forced": True, "reward": "expected"}], ids=str)
def test_gymnasiums_and_sb3s_checkers_pass(env, opponent, arguments):
    check_env(gym.make(env, opponent=opponent, **arguments))
    sb3_check_env(gym.make(env, opponent=opponent, **arguments))


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("env", "arguments"),
    [
        (CRIBBAGE, {"players": 3, "target": 15, "reward": "expected"}),
        (PEGGING, {"ranks": "5K"}),  # Some of its games hold no choice, and are passed over.
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:action .* forfeited")
def test_the_batch_answers_as_gymnasiums_own_batch_does(env, arguments, mode):
    arguments = arguments | {"opponent": "self", "skip_forced": True}
    ours = gym.make_vec(env, 1, autoreset_mode=mode, **arguments)
    theirs = gym.make_vec(env, 1, "sync", {"autoreset_mode": mode}, **arguments)
    assert data_equivalence(ours.reset(seed=3), theirs.reset(seed=3))
    rng = np.random.default_rng(0)
    for turn in range(300):
        masks = ours.action_masks()
        actions = masks.argmin(axis=1) if turn % 31 == 30 else legal_actions(masks, rng)
        (*results, info), (*expected, their_info) = ours.step(actions), theirs.step(actions)
        assert data_equivalence(results, expected, exact=True)
        assert np.array_equal(info["to_move"], their_info["to_move"])
        # Gymnasium's batch, when it restarts a game at once, gives that reset's zeros here.
        last = their_info.get("final_info", their_info)
        assert np.array_equal(info["rewards"], last["rewards"])
        if mode is AutoresetMode.DISABLED and results[2][0]:
            resets = [envs.reset(options={"reset_mask": results[2]}) for envs in (ours, theirs)]
            assert data_equivalence(*resets)


@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_forfeit_costs_the_movers_side_the_target_whatever_was_paid_before(players):
    env = gym.make(
        CRIBBAGE, players=players, opponent="self", reward="expected", illegal_action="forfeit"
    )
    (_, info), paid = env.reset(seed=0), 0
    for _ in range(players + 1):
        info = env.step(info["action_mask"].argmax())[-1]
        paid += info["rewards"]
    with pytest.warns(UserWarning, match="forfeited"):
        *_, ended, _, last = env.step(0)
    paid += last["rewards"]
    assert ended and not last["is_success"] and last["to_move"] == info["to_move"]
    assert (paid[info["to_move"]], paid.sum()) == pytest.approx((-121, 0))


def test_deals_that_could_pass_unseen_cannot_be_fixed():
    deal = (["5H 5D 5S 5C 2C 9D", "AC 3C 4C 8D QH KS"], "7C")
    with pytest.raises(CribError, match="only the first deal"):
        gym.make(CRIBBAGE, phase="peg", skip_forced=True).reset(options={"deals": [deal] * 2})


@pytest.mark.parametrize(
    ("env", "arguments", "cause"),
    [
        (GRID, {"opponent": "self"}, "solitaire"),
        (CRIBBAGE, {"opponent": "self", "phase": "peg"}, "leave out phase"),
        (CRIBBAGE, {"opponent": "self", "players": 4, "partner": "random"}, "leave out partner"),
        (CRIBBAGE, {"opponent": ["self", "random"]}, "stands alone"),
        (PEGGING, {"phase": "peg"}, "only one phase"),
    ],
)
def test_what_self_play_cannot_mean_is_refused(env, arguments, cause):
    with pytest.raises(CribError, match=cause):
        gym.make_vec(env, 2, **arguments)
