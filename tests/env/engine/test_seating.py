"""Who plays which seat of an environment, and how the driver asks them."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from crib_env import CribError
from crib_env.players.specs import load
from env_kit import CRIBBAGE, SQUARES, every_table_size, later_steps, steps


class Witness:
    """Plays as `greedy`, or lays its last card that fits, and keeps the views that it is shown."""

    def __init__(self, last=False):
        self.last, self.views = last, []

    def act(self, view, rng):
        self.views.append(view)
        return view.legal_moves[-1] if self.last else load("greedy").act(view, rng)

    def __deepcopy__(self, memo):
        return self

    @property
    def asked(self):
        return {(view.seat, view.phase.value) for view in self.views}


def both_phases(*seats):
    return {(seat, phase) for seat in seats for phase in ("discard", "peg")}


@every_table_size
def test_an_agent_asked_through_act_plays_the_game_of_its_compiled_twin(players):
    witness = Witness()
    games = [
        [*steps(gym.make(CRIBBAGE, players=players, opponent=o), 0)] for o in (witness, "greedy")
    ]
    assert data_equivalence(*games, exact=True)
    assert witness.asked == both_phases(*range(1, players))


def test_an_agent_lays_the_very_card_that_it_names():
    deal = ["2C 3C 4C 5C 6C 7C", "KC KD KH KS AC AD"], "9S"
    env = gym.make(CRIBBAGE, opponent=Witness(last=True))
    *_, last = steps(env, 0, {"dealer": 0, "deals": [deal]}, actions=[0])
    assert str(last.view.pile) == "(KD,)"


def test_the_partner_and_the_delegate_play_their_own_parts():
    opponent, partner, delegate = Witness(), Witness(), Witness()
    env = gym.make(
        CRIBBAGE, players=4, opponent=opponent, partner=partner, phase="peg", delegate=delegate
    )
    *_, _ = steps(env, seed=0)
    assert (opponent.asked, partner.asked) == (both_phases(1, 3), both_phases(2))
    assert delegate.asked == {(0, "discard")}


def test_one_opponent_of_a_list_is_drawn_for_each_whole_game():
    pool = Witness(), Witness()
    env, met = gym.make(CRIBBAGE, opponent=pool, target=20), []
    for seed in [*range(12)] * 2:
        *_, _ = steps(env, seed)
        (drawn,) = (witness for witness in pool if witness.views)
        drawn.views.clear()
        met.append(pool.index(drawn))
    assert set(met) == {0, 1} and met[:12] == met[12:]


def test_set_opponent_acts_from_the_next_game_and_a_bad_one_not_at_all():
    old, new = Witness(), Witness()
    env = gym.make(CRIBBAGE, opponent=old, target=30)
    env.reset(seed=0)
    env.set_opponent(new)
    with pytest.raises(CribError, match="unknown agent 'nobody'"):
        env.set_opponent(["random", "nobody"])
    *_, _ = later_steps(env)
    assert old.views and not new.views
    old.views.clear()
    *_, _ = steps(env)
    assert new.views and not old.views
    with pytest.raises(CribError, match="has no opponent"):
        gym.make(SQUARES).set_opponent("greedy")


def test_an_agent_with_memory_is_made_anew_for_each_seat_of_each_game():
    players = []

    class Club:
        def new_game(self):
            players.append(Witness())
            return players[-1]

    env = gym.make(CRIBBAGE, players=3, opponent=Club(), target=30)
    for seed in (0, None, 0):
        *_, _ = steps(env, seed)
    assert sorted(seat for player in players for seat in {v.seat for v in player.views}) == [
        *[1] * 3,
        *[2] * 3,
    ]


def test_an_agents_generator_follows_the_seed_and_changes_no_deal():
    class Gambler:
        def act(self, view, rng):
            return view.legal_moves[rng.integers(len(view.legal_moves))]

    env, usual = gym.make(CRIBBAGE, opponent=Gambler()), gym.make(CRIBBAGE)
    assert data_equivalence([*steps(env, 0)], [*steps(env, 0)], exact=True)
    dealt = [[s.view.hand for s in steps(e, 0) if len(s.view.hand) == 6][:5] for e in (env, usual)]
    assert dealt[0] == dealt[1]


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda view, rng: view.hand, "is not a legal move"),
        (lambda view, rng: np.array(3), "unknown card"),
        (lambda view, rng: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_an_opponents_fault_is_named_and_a_reset_recovers(act, cause):
    env = gym.make(CRIBBAGE, opponent=type("Faulty", (), {"act": staticmethod(act)})())
    env.reset(options={"dealer": 1})
    with pytest.raises(CribError, match=f"seat 1 failed: .*{cause}"):
        env.step(0)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    env.set_opponent("heuristic")
    assert data_equivalence([*steps(env, 0)], [*steps(gym.make(CRIBBAGE), 0)], exact=True)


@pytest.mark.parametrize("opponent", ["expert", "nash", "ppo"])
def test_one_environment_plays_the_games_of_a_batch_of_one(opponent):
    """The first asks its opponent through its fast path, and leaves it out of forced moves."""
    env, batch = gym.make(CRIBBAGE, opponent=opponent), gym.make_vec(CRIBBAGE, 1, opponent=opponent)
    for seed in range(40):
        (seen, info), (expected, _), ended = env.reset(seed=seed), batch.reset(seed=seed), False
        while not ended:
            assert (seen == expected[0]).all()
            action = int(info["action_mask"].argmax())
            (seen, _, ended, _, info), (expected, *_) = env.step(action), batch.step([action])
