"""An agent that keeps notes on `self` only ever reads those of its own seat and game."""

import threading
from collections import Counter
from typing import ClassVar

import gymnasium as gym
import numpy as np
import pytest

from crib_agents import analyse, collect, exploit, rollouts, tournament, watch
from crib_env import CribError, Game


class Notebook:
    def __init__(self):
        self.cards = []


class Noting:
    """Fails if what it noted at its discard is not what the view says."""

    def __init__(self):
        self.thrown, self.notebook = None, Notebook()

    def act(self, view, rng):
        move = view.legal_moves[rng.integers(len(view.legal_moves))]
        if view.phase == "discard":
            self.thrown = move
            self.notebook.cards[:] = move
        else:
            assert set(self.thrown) == set(self.notebook.cards) == set(view.discarded)
        return move


class Resetting(Noting):
    def new_game(self):
        self.thrown = None
        return self


class ResettingInPlace(Noting):
    def new_game(self):
        self.thrown = None


class Observing(Noting):
    starter = None

    def observe(self, event):
        if event.kind == "starter":
            self.starter = event.cards[0]

    def act(self, view, rng):
        assert view.phase == "discard" or self.starter == view.starter
        return super().act(view, rng)


class Dispatching(Noting):
    """Reaches its notes through bound methods."""

    def __init__(self):
        super().__init__()
        self.by_phase = {"discard": super().act, "peg": super().act}

    def act(self, view, rng):
        return self.by_phase[view.phase](view, rng)


class InALargeArray:
    def __init__(self):
        self.notes = np.zeros(10_000, int)

    def act(self, view, rng):
        if view.phase == "discard":
            self.notes[0] = view.legal_moves[0][0].index
        else:
            assert self.notes[0] == view.discarded[0].index
        return view.legal_moves[0]


KINDS = [Noting, Resetting, ResettingInPlace, Observing, Dispatching, InALargeArray]


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("kind", KINDS)
def test_in_a_tournament_against_itself(kind, players):
    agent = kind()
    arguments = {"players": players, "target": 31}
    assert tournament({"a": agent, "b": agent}, games=102, env_args=arguments).complete


@pytest.mark.parametrize("kind", KINDS)
def test_as_the_opponent_of_batches_and_in_collect(kind):
    agent = kind()
    batches = [gym.make_vec("Cribbage-v0", 8, opponent=agent, players=3) for _ in range(2)]
    masks = [batch.reset(seed=seed)[1]["action_mask"] for seed, batch in enumerate(batches)]
    for _ in range(60):
        masks = [b.step(m.argmax(1))[4]["action_mask"] for b, m in zip(batches, masks, strict=True)]
    assert collect(agent, games=20, opponent=agent, target=31).episode_ends.sum() == 20


@pytest.mark.parametrize("kind", KINDS)
def test_as_partner_delegate_and_opponent_at_once(kind):
    agent = kind()
    env = gym.make("Cribbage-v0", players=4, opponent=[agent, agent], partner=agent, target=31)
    for seed in range(5):
        info, ended = env.reset(seed=seed)[1], False
        while not ended:
            _, _, ended, _, info = env.step(info["action_mask"].argmax())
    assert watch(agent, agent, seed=0, values=False, players=4).record.scores


class Hoarding:
    """Keeps every hand that it is dealt, and fails if another seat's hand is among them.

    The class's own attributes, which copies share, tell the tests what happened.
    """

    copies: ClassVar[list] = []

    def __init__(self):
        self.hands = []

    def __deepcopy__(self, memo):
        twin = type(self)()
        twin.hands = list(self.hands)
        self.copies.append(twin)
        return twin

    def act(self, view, rng):
        if view.phase == "discard":
            self.hands.append(view.hand)
        return view.legal_moves[0]


@pytest.fixture
def hoarding():
    Hoarding.copies = []
    return Hoarding()


def hands_of_the_first_deal(seed, blocks):
    games = [Game(seed=seed, stream="tournament", row=row) for row in range(blocks)]
    return [{game.view(0).hand, game.view(1).hand} for game in games]


def test_no_copy_sees_a_deal_twice_in_a_block_or_across_pairings(hoarding):
    tournament({"a": hoarding, "b": hoarding, "c": "random", "d": "greedy"}, games=40)
    assert hoarding.hands == []
    for both in hands_of_the_first_deal(0, 20):
        seen = [sum(hand in both for hand in copy.hands) for copy in Hoarding.copies]
        assert max(seen) == 1
        assert sum(seen) == 2 * 3 * 2  # Two agents, three pairings each, two seatings.


def test_a_reset_with_an_earlier_seed_makes_new_copies_and_no_other_reset_does(hoarding):
    env = gym.make("Cribbage-v0", opponent=hoarding, target=31)
    for seed, copies in [(0, 1), (None, 1), (1, 1), (0, 2), (2, 2)]:
        info, ended = env.reset(seed=seed)[1], False
        while not ended:
            _, _, ended, _, info = env.step(info["action_mask"].argmax())
        assert len(Hoarding.copies) == copies
    assert Hoarding.copies[0].hands[0] == Hoarding.copies[1].hands[0]


def test_a_vector_environment_has_one_copy_for_each_game_in_play(hoarding):
    envs = gym.make_vec("Cribbage-v0", 5, opponent=hoarding, target=31)
    info = envs.reset(seed=0)[1]
    for _ in range(100):
        info = envs.step(info["action_mask"].argmax(1))[4]
    assert len(Hoarding.copies) == 5


def test_a_delegate_and_an_opponent_have_their_own_copies(hoarding):
    env = gym.make("Cribbage-v0", opponent=hoarding, phase="peg", delegate=hoarding)
    env.reset(seed=0)
    assert [len(copy.hands) for copy in Hoarding.copies] == [1, 1]


def test_a_tournament_and_collect_make_few_copies_however_many_the_games(hoarding):
    tournament([hoarding, "random"], games=100)
    assert len(Hoarding.copies) == 2
    collect(hoarding, games=100)
    assert len(Hoarding.copies) == 2 + 8


def test_an_analysis_needs_one_copy(hoarding):
    analyse(hoarding, deals=6, exploit=False)
    assert [len(copy.hands) for copy in Hoarding.copies] == [6]
    assert hoarding.hands == []


def test_each_rollout_has_new_copies_since_all_are_of_one_deal(hoarding):
    rollouts(Game(seed=0).view(), np.random.default_rng(0), n=40, policy=hoarding)
    assert Counter(len(copy.hands) for copy in Hoarding.copies) == {0: 600, 1: 600}


class Locked(Noting):
    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()


class Huge(Noting):
    def __sizeof__(self):
        return 1 << 38


WAYS_TO_SEAT = {
    "tournament": lambda agent: tournament([agent, "random"], games=2, on_error="forfeit"),
    "collect": lambda agent: collect(agent, games=2),
    "vector": lambda agent: gym.make_vec("Cribbage-v0", 8, opponent=agent).reset(seed=0),
    "watch": lambda agent: watch(agent, agent, seed=0),
    "analyse": lambda agent: analyse(agent, deals=2),
    "exploit": lambda agent: exploit(agent, games=2),
}


@pytest.mark.parametrize("way", WAYS_TO_SEAT)
def test_an_agent_that_cannot_be_copied_is_refused_with_both_ways_out(way):
    with pytest.raises(CribError, match=r"copy of 'Locked'.*lock.*new_game.*__deepcopy__"):
        WAYS_TO_SEAT[way](Locked())


def test_copies_that_would_not_fit_are_refused_after_the_first():
    with pytest.raises(CribError, match=r"'Huge' for each of \d seats.*GB.*new_game.*__deepcopy__"):
        WAYS_TO_SEAT["vector"](Huge())


def test_either_way_out_seats_an_agent_that_cannot_be_copied():
    class Making(Locked):
        def new_game(self):
            return Noting()

    class Sharing(Locked):
        def __deepcopy__(self, memo):
            return Noting()

    assert tournament([Making(), Sharing()], games=10).complete


def test_new_game_is_called_once_for_each_game():
    calls = []

    class Counting(Noting):
        def new_game(self):
            calls.append(self)

    tournament([Counting(), "random"], games=100)
    assert len(calls) == 100


def test_a_new_game_that_gives_two_seats_one_object_is_refused():
    class Wrapping:
        def __init__(self):
            self.inner = Resetting()

        def new_game(self):
            return self.inner.new_game()

    with pytest.raises(CribError, match="same 'Resetting' for two seats"):
        WAYS_TO_SEAT["vector"](Wrapping())
