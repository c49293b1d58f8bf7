import copy
import pickle
from dataclasses import fields, is_dataclass, replace

import gymnasium as gym
import numpy as np
import pytest

import crib_agents
from crib_agents import from_policy
from crib_env import CribError, Event, Game, Phase
from crib_env.core.rng import FIRST_SEAT, derive
from crib_env.engine import GameBatch
from crib_env.game_records import read_records
from crib_env.games import make_rules
from env_kit import (
    CRIBBAGE,
    PEGGING,
    every_table_size,
    every_variant,
    legal_actions,
    positions,
    steps,
)


class Listener:
    """Makes the first legal move, and notes all that it is given."""

    def __init__(self):
        self.events, self.asked = [], []

    def observe(self, event):
        self.events.append(event)

    def act(self, view, rng):
        self.asked.append((view, len(self.events)))
        return view.legal_moves[0]


class Club:
    def __init__(self):
        self.players = []

    def new_game(self):
        self.players.append(Listener())
        return self.players[-1]


@every_variant
def test_in_a_tournament_each_player_is_shown_its_whole_game_and_nothing_ahead(
    env_id, arguments, tmp_path
):
    club = Club()
    agents = {"club": club, "bot": "random"}
    crib_agents.tournament(
        agents, env=env_id, env_args=arguments, games=6, out=tmp_path, record=True
    )
    expected = []
    for record in read_records(tmp_path / "games.jsonl"):
        for seat in (seat for seat, name in enumerate(record.agents) if name == "club"):
            asked = [(g.view(), len(g.events)) for g in record.steps() if g.to_move == seat]
            expected.append((list(record.replay().events), asked))
    shown = [(player.events, player.asked) for player in club.players]
    assert len(shown) == len(expected) >= 6
    assert all(game in shown for game in expected)


@pytest.mark.parametrize(
    "arguments",
    [
        {"opponent": "club"},
        {"opponent": "club", "players": 3, "skip_forced": True},
        {"opponent": "random", "partner": "club", "players": 4, "skip_forced": True},
        {"opponent": "greedy", "phase": "peg", "delegate": "club", "players": 4},
        {"opponent": "club", "episode": "deal"},
    ],
    ids=str,
)
def test_in_an_environment_the_events_add_up_and_change_no_game(arguments):
    def make(agent):
        seated = {key: agent if value == "club" else value for key, value in arguments.items()}
        return gym.make(CRIBBAGE, **seated)

    club = Club()
    env, unobserved = make(club), make(Listener())
    for seed in range(3):
        club.players.clear()
        played = [*steps(env, seed)]
        assert [step.view for step in played] == [step.view for step in steps(unobserved, seed)]
        events, scores = club.players[0].events, played[-1].info["scores"]
        assert len(club.players) == (2 if arguments.get("players") == 3 else 1)
        assert all(player.events == events for player in club.players)
        assert events[0].kind == "deal"
        assert events[-1].kind == ("crib" if "episode" in arguments else "win")
        for side, score in enumerate(scores):
            points = sum(event.points for event in events if event.seat % len(scores) == side)
            assert min(points, 121) == score


def test_a_batch_keeps_its_games_apart_through_resets_and_a_change_of_opponent():
    club, rng = Club(), np.random.default_rng(0)
    envs = gym.make_vec(PEGGING, 5, opponent="greedy")
    _, infos = envs.reset(seed=0)
    for step in range(60):
        if step in (2, 30):
            envs.set_opponent(club if step == 2 else "random")
        *_, infos = envs.step(legal_actions(infos["action_mask"], rng))
    assert len(club.players) > 15
    for player in club.players:
        kinds = [event.kind for event in player.events]
        assert (kinds[0], kinds.count("deal"), kinds.count("lay")) == ("deal", 1, 8)


@every_table_size
@pytest.mark.parametrize("skip_forced", [0, 1])
def test_the_log_of_one_step_never_fills_its_buffer(players, skip_forced):
    batch = GameBatch(make_rules(CRIBBAGE, players=players), 200)
    batch.games["skip_forced"] = skip_forced
    batch.games["seated"][:, 1:] = batch.seating.register(crib_agents.load("random"))
    batch.seating.register(Listener())
    longest = []
    collect = batch.seating.logs.collect

    def note(games, rows):
        longest.append(games["n_events"].max())
        collect(games, rows)

    batch.seating.logs.collect = note
    batch.seed(0)
    batch.start(batch.rows)
    while len(rows := np.flatnonzero(batch.games["over"] == 0)):
        masks = batch.rules.observations.of(batch.games, rows, None)[1]
        batch.step(rows, masks.argmax(axis=1))
    assert 8 < max(longest) <= batch.games["events"].shape[1]


def test_an_event_compares_copies_and_pickles_before_its_parts_are_read():
    *_, game = positions(Game(seed=0, target=31))
    by_hand = [Event(*(getattr(e, f.name) for f in fields(e))) for e in game.clone().events]
    for duplicate in (lambda e: e, copy.copy, replace, lambda e: pickle.loads(pickle.dumps(e))):
        *_, game = positions(Game(seed=0, target=31))
        assert [*map(duplicate, game.events)] == by_hand
    assert not hasattr(game.events[0], "colour")


def test_an_agent_without_new_game_observes_too():
    class Shared(Listener):
        def __deepcopy__(self, memo):
            return self

    agent = Shared()
    *_, _ = steps(gym.make(CRIBBAGE, opponent=agent), 0)
    assert agent.asked and agent.events


def test_in_a_tournament_an_observers_copy_is_kept_for_its_later_games():
    copies = []

    class Copied(Listener):
        def __deepcopy__(self, memo):
            copies.append(Listener())
            return copies[-1]

    crib_agents.tournament({"a": Copied(), "b": "random"}, games=8, workers=1)
    assert [sum(event.kind == "win" for event in each.events) for each in copies] == [4, 4]


@pytest.mark.parametrize("kind", ["deal", "win"])
def test_an_error_in_observe_is_the_players_fault(kind):
    class Brittle(Listener):
        def new_game(self):
            return Brittle()

        def observe(self, event):
            assert event.kind != kind, "unforeseen"

    with pytest.raises(CribError, match="seat 1 failed: AssertionError: unforeseen"):
        *_, _ = steps(gym.make(CRIBBAGE, opponent=Brittle()), 0)
    for agents in ({"a": Brittle(), "b": "random"}, {"b": "random", "a": Brittle()}):
        with pytest.raises(CribError, match="'a' failed: AssertionError: unforeseen"):
            crib_agents.tournament(agents, games=2)


def test_a_copy_of_an_environment_goes_on_telling_its_own_player():
    env = gym.make(CRIBBAGE, opponent=Club())
    env.reset(seed=0)
    env.step(0)
    twin = pickle.loads(pickle.dumps(env))
    assert twin.step(legal_actions(twin.action_masks(), np.random.default_rng(0)))[2] is False


def test_a_players_generator_does_not_hold_the_key_of_its_seat():
    seeds = []

    class Prober:
        def act(self, view, rng):
            seeds.append(rng.bit_generator.seed_seq.entropy)
            return view.legal_moves[0]

    *_, _ = steps(gym.make(CRIBBAGE, players=3, opponent=Prober()), 0)
    key = int(Game(3, seed=0)._games["key"][0])
    keys = {derive(derive(key, FIRST_SEAT + seat), 0) % (1 << 64) for seat in range(4)} | {key}
    assert len(set(seeds)) == 2
    assert not keys & {seed >> shift & (1 << 64) - 1 for seed in seeds for shift in range(256)}


def test_what_a_player_is_handed_shares_no_memory_with_the_games():
    handed = []

    def policy(observations, masks):
        handed.extend([observations, masks])
        return masks

    class Keeper(Listener):
        def new_game(self):
            handed.append(player := Listener())
            return player

    def leaves(value):
        if is_dataclass(value):
            value = [getattr(value, field.name) for field in fields(value)]
        return [x for v in value for x in leaves(v)] if isinstance(value, list | tuple) else [value]

    env = gym.make(CRIBBAGE, players=4, opponent=Keeper(), partner=from_policy(policy, players=4))
    own = [step.observation for step in steps(env, 0)]
    arrays = [item for item in handed if isinstance(item, np.ndarray)]
    for k, array in enumerate(arrays):
        others = [env.unwrapped.episodes.batch.games, *own, *arrays[:k]]
        assert not any(np.may_share_memory(array, other) for other in others)
    given = [[item.events, item.asked] for item in handed if isinstance(item, Listener)]
    assert arrays and {type(leaf) for leaf in leaves(given)} == {int, str, Phase, type(None)}
