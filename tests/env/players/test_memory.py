"""An agent that keeps notes on `self` only ever reads those of its own seat and game."""

import threading

import gymnasium as gym
import numpy as np
import pytest

from crib_agents import collect, tournament
from crib_env.players.memory import LARGEST_NOTE, copy_notes


class Notebook:
    def __init__(self):
        self.cards = []


class Noting:
    """Fails if what it noted at its discard is not what the view says."""

    def __init__(self):
        self.thrown, self.notebook, self.lock = None, Notebook(), threading.Lock()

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


KINDS = [Noting, Resetting, ResettingInPlace, Observing]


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


def test_the_users_own_object_plays_every_game_of_a_match():
    class Counting:
        games = 0

        def new_game(self):
            self.games += 1
            return self

        def act(self, view, rng):
            return view.legal_moves[0]

    tournament({"mine": (agent := Counting()), "other": "random"}, games=100)
    assert agent.games == 100


def test_a_copy_shares_tables_and_a_librarys_objects():
    agent = Noting()
    agent.table, agent.hidden, agent.itself = np.zeros(LARGEST_NOTE + 1), np.zeros(8), agent
    twin = copy_notes(agent)
    assert (twin.table is agent.table, twin.lock is agent.lock, twin.itself is twin) == (True,) * 3
    assert twin.hidden is not agent.hidden
    assert twin.notebook.cards is not agent.notebook.cards
