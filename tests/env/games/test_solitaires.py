"""The solitaires against plain scorers, and a few games told card by card."""

import gymnasium as gym
import numpy as np
import pytest

from crib_env import CribError
from crib_env.cards import spell
from env_kit import GRID, PATIENCE, SQUARES, legal_actions, steps
from plain_players import names
from referees import PACK, grid_line_points, grid_turns, lines_of, patience_turns, squares_turns

pytestmark = pytest.mark.rules

PLAIN = {GRID: grid_turns, PATIENCE: patience_turns, SQUARES: squares_turns}
OPTIONS = [
    *((GRID, {"rounds": n, "go_points": gos}, 500) for n in (1, 2) for gos in (True, False)),
    *(
        (PATIENCE, {"carry_starter": carry, "last_hand": last}, 500)
        for carry in (True, False)
        for last in (True, False)
    ),
    (SQUARES, {}, 2000),
]


def random_games(env_id, n, **arguments):
    """Last views, masks and rewards by game and turn, and the last infos."""
    envs, rng = gym.make_vec(env_id, n, **arguments), np.random.default_rng(0)
    envs.reset(seed=0)
    # A first game, of which nothing may stay behind in the records.
    while not envs.step(legal_actions(envs.action_masks(), rng))[2].any():
        pass
    _, info = envs.reset()
    masks, rewards = [], []
    while info["action_mask"].any():
        masks.append(info["action_mask"])
        _, reward, _, _, info = envs.step(legal_actions(masks[-1], rng))
        rewards.append(reward)
    return envs.call("view"), np.stack(masks, axis=1), np.stack(rewards, axis=1), info


@pytest.mark.parametrize(("env_id", "options", "n"), OPTIONS, ids=str)
def test_every_mask_and_reward_is_the_plain_scorers(env_id, options, n):
    views, masks, rewards, info = random_games(env_id, n, illegal_action="raise", **options)
    for view, game_masks, game_rewards in zip(views, masks, rewards, strict=True):
        legal, points = zip(*PLAIN[env_id](names(view.deck), view.actions, **options), strict=True)
        assert [mask.nonzero()[0].tolist() for mask in game_masks] == list(legal)
        assert game_rewards.tolist() == list(points)
    parts = [values for name, values in info.items() if name.endswith("_points") and name[0] != "_"]
    assert info["score"].tolist() == sum(parts).tolist() == rewards.sum(axis=1).tolist()
    assert np.array_equal(info["is_success"], info["score"] >= (80 if env_id == PATIENCE else 61))


def test_a_grid_always_fills_each_packet_feeds_both_piles_and_the_cut_can_end_anywhere():
    views, _, _, info = random_games(GRID, 500)
    cut_cells = set()
    for view, across in zip(views, info["row_points"], strict=True):
        packets = np.sort(np.reshape(view.actions, (10, 5)))
        assert (packets[:, 2] < 49).all() and (packets[:, 3:] == (49, 50)).all()
        for tableau in view.tableaus:
            cut = str(tableau.cut)
            cells = {(3, 3): cut} | {place: str(card) for place, card in tableau.cells}
            lines = lines_of(cells)
            assert [len(line) for line in lines] == [4] * 8
            assert list(tableau.line_points) == [grid_line_points(line, cut) for line in lines]
            cut_cells.add(min(cells))
        assert across == sum(sum(tableau.line_points[:4]) for tableau in view.tableaus)
    assert len(cut_cells) == 16


def play(env_id, top, actions, **arguments):
    """The steps of a game whose deck begins with these cards."""
    deck = top.split() + [card for card in PACK if card not in top]
    return [*steps(gym.make(env_id, **arguments), 0, {"deck": deck}, actions)]


def test_in_the_patience_the_fourth_and_fifth_cards_join_the_crib_and_the_ninth_is_the_starter():
    first, second = play(PATIENCE, "5H 5D 2C 7H 8H 5S JC 9D 5C", [3])  # Throw 2C and 9D.
    assert spell(first.view.hand) == "2C 5D 5H 5S 9D JC"
    (show,) = second.view.shows
    assert (spell(show.crib), show.hand_points, show.crib_points) == ("2C 7H 8H 9D", 29, 7)
    assert second.reward == 36
    assert "5C" in names(second.view.hand)


def test_in_squares_a_jack_as_starter_scores_two_once():
    evens = " ".join(rank + suit for rank in "2468" for suit in "CDHS")
    last = play(SQUARES, f"{evens} JH", range(16))[-1]
    # Each row is four of a kind, and each column a flush, in hearts with the starter.
    assert last.view.line_points == (12, 12, 12, 12, 4, 4, 5, 4)
    assert (last.reward, last.info["heels_points"], last.info["is_success"]) == (67, 2, True)


@pytest.mark.parametrize(("go_points", "pegged"), [(True, [0, 0, 0, 1, 3]), (False, [0] * 4 + [2])])
def test_in_the_grid_the_cuts_row_has_four_cards_and_a_pile_starts_again_past_31(go_points, pegged):
    packets = [
        "2H 8H JH KC AC",
        "2C 4C 6C 9D AD",
        "8C 2D 4D KD AH",
        "6D 8D 2S 7S AS",
        "4S 6S 9S 7H 3C",
    ]
    cells = [25, 26, 27, *(7 * row + column for row in (4, 5, 6) for column in (3, 4, 5, 6))]
    actions = [action for n in range(5) for action in (*cells[3 * n :][:3], 49, 50)]
    _, *game = play(GRID, "4H " + " ".join(packets), actions, rounds=1, go_points=go_points)
    assert [step.reward for step in game[3::5]] == pegged
    assert game[-2].view.tableaus[0].cut is None
    assert game[-1].view.tableaus[0].line_points[0] == 5  # 4H 2H 8H JH: a flush of 4, and nobs.


@pytest.mark.parametrize("env_id", PLAIN)
@pytest.mark.parametrize(
    ("deck", "cause"),
    [
        (PACK[:-1], "52 cards, not 51; it lacks KS"),
        ([*PACK[:-1], "AC"], "AC is given twice"),
        ([*PACK[:-1], "ZZ"], "unknown card 'ZZ'"),
    ],
)
def test_a_bad_deck_is_refused_and_the_game_goes_on(env_id, deck, cause):
    env = gym.make(env_id)
    env.reset(seed=0)
    view = env.view()
    with pytest.raises(CribError, match=cause):
        env.reset(options={"deck": deck})
    assert env.view() == view


@pytest.mark.parametrize("env_id", PLAIN)
def test_a_fixed_deck_serves_one_game(env_id):
    fixed, plain = gym.make(env_id), gym.make(env_id)
    assert not np.array_equal(
        fixed.reset(seed=0, options={"deck": PACK})[0], plain.reset(seed=0)[0]
    )
    assert np.array_equal(fixed.reset()[0], plain.reset()[0])
