from dataclasses import replace
from statistics import mean

import numpy as np
import pytest

import crib_agents
from crib_agents import rollouts
from crib_env import CribError, Game, IllegalMove, score_hand
from crib_env.cards import DECK, parse_cards, spell
from env_kit import CRIBBAGE, GRID, PATIENCE, PEGGING, SQUARES, every_variant, positions, told

pytestmark = pytest.mark.rules


def rng(seed=0):
    return np.random.default_rng(seed)


def by_game_loop(view, move, agent, n, until):
    """The results of the same experiment, made with `Game`."""
    draws, side = rng(1), getattr(view, "seat", 0) % len(getattr(view, "scores", "1"))
    for _ in range(n):
        game = Game.from_view(view, draws)
        dealer, before = game.dealer, game.scores
        game.play(move)
        while not game.over and (until == "game" or game.dealer == dealer):
            game.play(agent.act(game.view(), draws))
        gains = [now - then for now, then in zip(game.scores, before, strict=True)]
        if game.players == 1:
            yield game.scores[0] if until == "deal" else game.scores[0] >= game.target
        else:
            own = gains.pop(side)
            yield own - mean(gains) if until == "deal" else game.winner == side


@pytest.mark.parametrize(
    ("arguments", "moves", "until"),
    [
        ({}, 0, "deal"),
        ({"players": 3, "scores": (5, 20, 40)}, 5, "deal"),
        ({"players": 4, "dealer": 2}, 8, "deal"),
        ({"scores": (112, 108)}, 3, "game"),
        ({"env": PEGGING}, 3, "deal"),
        ({"env": PEGGING}, 2, "game"),
        ({"env": PATIENCE}, 4, "deal"),
        ({"env": SQUARES, "target": 50}, 12, "game"),
        ({"env": GRID, "rounds": 1}, 21, "deal"),
    ],
    ids=str,
)
def test_the_means_are_those_of_playing_the_draws_one_by_one(arguments, moves, until):
    game = Game(seed=4, **arguments)
    for _ in range(moves):
        game.play(game.legal_moves[0])
    view, agent = game.view(), crib_agents.load("greedy", game.rules.id)
    if game.rules.id == CRIBBAGE and moves:  # Only under `random` are its draws uniform.
        agent = crib_agents.load("random")
    values = rollouts(view, rng(), 5000, agent, until)
    assert tuple(values) == view.legal_moves
    results = np.array([*by_game_loop(view, view.legal_moves[-1], agent, 150, until)], float)
    error = results.std() / np.sqrt(len(results))
    assert values[view.legal_moves[-1]] == pytest.approx(results.mean(), abs=3.5 * error)


def test_with_the_last_card_to_lay_the_mean_is_exact_but_for_the_crib():
    laid = "TC 9C 7C 5C KC QD 5H"
    view = told("TC 7C KC 5H 2C 3C", "9C 5C QD 6S 2D 3D", "7S", laid).view()
    known = score_hand("9C 5C QD 6S", "7S").total - score_hand("TC 7C KC 5H", "7S").total + 2
    unseen = [card for card in DECK if card not in parse_cards(f"{laid} 6S 2D 3D 7S")]
    crib = mean(
        score_hand(["2D", "3D", first, second], "7S", crib=True).total
        for first in unseen
        for second in unseen
        if first < second
    )
    (value,) = rollouts(view, rng(), 40_000, "random").values()
    assert value == pytest.approx(known + crib, abs=0.05)


def test_a_card_that_pegs_out_wins_for_certain():
    game = told("4C 5D KH AS 2C 3C", "6S 9D 9H 9S 2D 3D", "8S", "4C 6S", scores=(116, 120))
    wins = {spell(move): win for move, win in rollouts(game.view(), rng(), until="game").items()}
    assert wins.pop("5D") == 1 and max(wins.values()) < 0.5


class Recorder:
    def __init__(self):
        self.players = []

    def new_game(self):
        self.players.append(Watcher())
        return self.players[-1]


class Watcher:
    def __init__(self):
        self.views, self.events = [], []

    def observe(self, event):
        self.events.append(event)

    def act(self, view, rng):
        self.views.append(view)
        return view.legal_moves[0]


def test_every_move_meets_the_same_draws_and_an_observer_is_shown_the_deal():
    recorder = Recorder()
    rollouts(Game(seed=0, dealer=1).view(), rng(), 4, recorder)
    dealt = [player.views[0].hand for player in recorder.players if player.views[0].seat == 1]
    assert len(set(dealt)) == 4 and {dealt.count(hand) for hand in dealt} == {15}
    for player in recorder.players:
        kinds = [event.kind for event in player.events]
        assert kinds[:4] == ["deal", "discard", "discard", "starter"] and kinds[-1] == "crib"
        assert kinds.count("lay") == 8


def test_a_policy_plays_alike_compiled_and_in_python():
    class ByView:
        act = crib_agents.load("heuristic").act

    view = told("4C 7D KH AS 2C 3C", "4D 4H 4S AD 2D 3D", "8S").view()
    assert rollouts(view, rng(), 20, ByView()) == rollouts(view, rng(), 20)


@every_variant
def test_the_result_depends_on_the_view_and_the_generator_alone(env_id, arguments):
    game = next(g for g in positions(Game(env=env_id, seed=0, **arguments)) if len(g.moves) == 2)
    twin = game.resample(game.to_move, rng(5))
    first, again, other = (
        rollouts(g.view(), rng(seed), 50, "random") for g, seed in ((game, 0), (twin, 0), (game, 1))
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"n": 0}, "n must be an integer from 1 to 1,000,000"),
        ({"n": 10**9}, "n must be"),
        ({"until": "hand"}, "the choices are deal, game"),
        ({"policy": "heuristik"}, "did you mean 'heuristic'"),
        ({"rng": 7}, "default_rng"),
        ({"view": Game()}, "expected a view"),
    ],
)
def test_a_bad_argument_is_refused(arguments, cause):
    with pytest.raises(CribError, match=cause):
        rollouts(**{"view": Game(seed=0).view(), "rng": rng()} | arguments)


def test_a_view_off_turn_has_no_moves_to_try():
    view = Game(seed=0, dealer=0).view(0)
    with pytest.raises(IllegalMove, match="another's turn"):
        rollouts(view, rng())
    with pytest.raises(CribError, match="legal_moves would be"):
        rollouts(replace(view, to_move=0), rng())
