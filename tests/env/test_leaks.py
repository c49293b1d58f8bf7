"""Two worlds that differ only in hidden cards look the same in every way."""

import random
from itertools import chain

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from crib_env import Game, aec_env, to_action, to_move
from crib_env.cards import DECK
from env_kit import CRIBBAGE, GRID, PATIENCE, SQUARES, every_table_size, steps

pytestmark = pytest.mark.rules


def shuffled(cards, rng):
    """Each card's stand-in."""
    return dict(zip(cards, rng.sample(cards, len(cards)), strict=True))


def worlds(players, length, rng, seat=None):
    """A seat, and two set-ups with their moves, which part only in cards hidden from that seat.

    Each runs for at least `length` moves, and on to the turn of `seat` if that is given.
    """
    game = Game(players, seed=rng.randrange(10**6))
    dealer, dealt, moves = game.dealer, game.state(), []
    while len(moves) < length or seat not in (None, game.to_move):
        view = game.view()
        moves.append(to_move(view, to_action(view, rng.choice(view.legal_moves))))
        game.play(moves[-1])
    seat = rng.randrange(players) if seat is None else seat
    view = game.view(seat)
    seen = {*dealt.hands[seat], view.starter, *(card for _, card in view.plays)}

    def world(swaps):
        def swap(cards):
            return [swaps.get(card, card) for card in cards]

        deal = ([*map(swap, dealt.hands)], swap([dealt.starter]), *map(swap, zip(dealt.crib)))
        return {"dealer": dealer, "deals": [deal]}, [*map(swap, moves)]

    while True:
        options, other_moves = other = world(shuffled([c for c in DECK if c not in seen], rng))
        if same_calls(Game(players, **options), other_moves, game):
            return seat, world({}), other


def same_calls(game, moves, original):
    """Gos and cards laid are public, so the other world's hands must lead to the same ones."""
    for move in moves:
        view, move = game.view(), tuple(sorted(move))
        if move not in view.legal_moves or move != to_move(view, to_action(view, move)):
            return False
        game.play(move)
    return game.events == original.events


class Script:
    def __init__(self, moves):
        self.cards = [*chain(*moves)]

    def act(self, view, rng):
        order = [*self.cards, *view.hand]
        return sorted(view.hand, key=order.index)[: len(view.legal_moves[0])]


def impressions(env):
    """Both kinds of frame."""
    frames = []
    for env.render_mode in ("ansi", "rgb_array"):
        frames.append(env.render())
    return frames


@every_table_size
def test_the_learner_learns_nothing_of_other_hands_the_crib_or_the_starter(players):
    rng = random.Random(players)
    for length in range(0, 3 * players + 1):
        _, *both = worlds(players, length, rng, seat=0)
        seen, states = [], []
        for seed, (options, moves) in enumerate(both):  # The seed changes the later deals.
            script = Script(moves)
            env = gym.make(CRIBBAGE, players=players, opponent=script, observation="features")
            own = [move for move in moves if move[0] in options["deals"][0][0][0]]
            actions = (to_action(env.view(), move) for move in own)
            seen.append([*steps(env, seed, options, actions), impressions(env)])
            states.append(env.state())
        assert data_equivalence(*seen, exact=True)
        assert not np.array_equal(*states)


@every_table_size
def test_no_seat_learns_anything_of_anothers_cards_not_even_a_partners(players):
    rng = random.Random(players)
    for length in [*range(4 * players)] * 2:
        seat, *both = worlds(players, length, rng)
        agent, seen = f"player_{seat}", []
        for seed, (options, moves) in enumerate(both):
            env, history = aec_env(players=players, observation="features"), []
            env.reset(seed=seed, options=options)
            for move in moves:
                env.step(to_action(env.view(), move))
                history += env.observe(agent), env.view(agent), env.rewards[agent], env.infos[agent]
            seen.append([*history, env.observe(agent)])
        assert data_equivalence(*seen, exact=True)


def grid_hidden(turn):
    """The cut and the cards to come."""
    start = 26 * (turn // 25)
    return [start, *range(start + turn % 25 + 2, 52)]


@pytest.mark.parametrize(
    ("env_id", "arguments", "turns", "hidden"),
    [
        (GRID, {}, (0, 7, 24, 25, 40, 48), grid_hidden),
        (SQUARES, {}, (0, 8, 15), lambda turn: range(turn + 1, 52)),
        (PATIENCE, {}, range(6), lambda n: [8 * n + 3, 8 * n + 4, *range(8 * n + 8, 52)]),
        (
            PATIENCE,
            {"carry_starter": False},
            range(5),
            lambda n: [9 * n + 3, 9 * n + 4, *range(9 * n + 8, 52)],
        ),
    ],
)
def test_a_solitaire_hides_the_cut_the_crib_and_the_cards_to_come(env_id, arguments, turns, hidden):
    env, rng = gym.make(env_id, observation="features", **arguments), random.Random(0)
    for turn in turns:
        deck = rng.sample(DECK, 52)
        actions = [*steps(env, turn, {"deck": deck})][-1].view.actions[:turn]
        cards = [deck[place] for place in hidden(turn)]
        swaps = dict(zip(cards, cards[1:] + cards[:1], strict=True))
        seen = [
            [*steps(env, 0, {"deck": order}, actions), impressions(env)]
            for order in (deck, [swaps.get(card, card) for card in deck])
        ]
        assert data_equivalence(*seen, exact=True)
