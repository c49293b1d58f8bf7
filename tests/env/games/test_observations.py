"""Each part of each observation, worked out again from the view."""

import re
from functools import cache
from itertools import permutations
from math import prod
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import plain_players as plain
from crib_env import decode, to_action
from crib_env.cards import DECK
from crib_env.games import make_rules
from env_kit import CRIBBAGE, GRID, PATIENCE, PEGGING, SQUARES, every_variant, legal_actions, steps
from plain_players import names
from referees import RANKS, count, grid_line_points, peg_points, rank_points, show_points

pytestmark = pytest.mark.rules


def hot(index, size):
    return np.arange(size) == index


def shown(card):
    return np.r_[hot(card.rank - 1, 13), hot("CDHS".index(card.suit), 4)] if card else np.zeros(17)


def padded(rows, *shape):
    array = np.zeros(shape)
    for index, row in enumerate(rows):
        array[index] = row
    return array


def cribbage_parts(view):
    """For seat 0, from which seats count as they are."""
    pegging = view.phase == "peg"
    laid_by = [seat for seat, _ in view.plays]
    plays = [np.r_[shown(card), hot(seat, 4), card in view.pile] for seat, card in view.plays]
    return {
        "phase": hot(pegging, 2),
        "dealer": hot(view.dealer, 4),
        "scores": padded(view.scores, 3) / view.target,
        "needed": padded([min(view.target - score, 121) for score in view.scores], 3) / 121,
        "target": [view.target / 1000],
        "hand": padded(map(shown, view.hand), 6, 17),
        "ranks": [sum(card.rank == rank for card in view.hand) / 4 for rank in range(1, 14)],
        "discarded": padded(map(shown, view.discarded), 2, 17),
        "starter": shown(view.starter),
        "count": hot(view.count, 32) * pegging,
        "left": padded([4 - laid_by.count(seat) for seat in range(view.players)], 4) / 4 * pegging,
        "gos": padded(view.gos, 4) / 31,
        "plays": padded(reversed(plays), 4 * view.players, 22),
    }


def pegging_parts(view):
    laid_by = [seat for seat, _ in view.plays]
    plays = [
        np.r_[hot(card.rank - 1, 13), hot(seat, 2), age < len(view.pile)]
        for age, (seat, card) in enumerate(reversed(view.plays))
    ]
    return {
        "dealer": hot(view.dealer, 2),
        "ranks": [sum(card.rank == rank for card in view.hand) / 4 for rank in range(1, 14)],
        "count": hot(view.count, 32),
        "left": [1 - laid_by.count(seat) / 4 for seat in range(2)],
        "gos": padded(view.gos, 2) / 31,
        "plays": padded(plays, 8, 16),
    }


def seen(view):
    return [card in view.deck for card in DECK]


def patience_parts(view):
    return {
        "hand": padded(map(shown, view.hand), 6, 17),
        "seen": seen(view),
        "turn": hot(len(view.actions), 6),
        "score": [view.score / 1000],
    }


def squares_parts(view):
    return {
        "card": shown(view.card),
        "cells": [shown(card) for row in view.cells for card in row],
        "seen": seen(view),
        "turn": [len(view.actions) / 16],
    }


def present_count(pile):
    cards = []
    for card in pile:
        cards = [*cards, card] if count(names([*cards, card])) <= 31 else [card]
    return cards if count(names(cards)) < 31 else []


def grid_parts(view):
    tableau = view.tableaus[-1]
    cells = {4 * (row % 4) + column % 4: card for (row, column), card in tableau.cells}
    places = [(3, 3), *(place for place, _ in tableau.cells)]
    counts = [present_count(pile) for pile in tableau.piles]
    return {
        "card": shown(view.card),
        "cells": [shown(cells.get(cell)) for cell in range(16)],
        "extent": [np.isin(range(7), lines) for lines in zip(*places, strict=True)],
        "owed": np.divide(view.owed, (1, 1, 3)),
        "counts": [count(names(cards)) / 31 for cards in counts],
        "piles": [padded([shown(c)[:13] for c in cards[::-1][:4]], 4, 13) for cards in counts],
        "seen": seen(view),
        "turn": [(len(cells) + sum(map(len, tableau.piles))) / 25],
        "round": [len(view.tableaus) - 1],
        "score": [view.score / 1000],
    }


RAW = {
    CRIBBAGE: cribbage_parts,
    GRID: grid_parts,
    PATIENCE: patience_parts,
    SQUARES: squares_parts,
    PEGGING: pegging_parts,
}


def decoded_steps(env_id, seed=0, **arguments):
    env = gym.make(env_id, **arguments)
    arguments.pop("observation", None)
    return [(step.view, decode(step.observation, env_id, **arguments)) for step in steps(env, seed)]


@every_variant
def test_the_raw_parts_are_as_documented_and_features_only_add_to_them(env_id, arguments):
    for observation in ("raw", "features"):
        for view, parts in decoded_steps(env_id, observation=observation, **arguments):
            expected = RAW[env_id](view)
            assert (list(parts) == list(expected)) == (observation == "raw")
            for name, values in expected.items():
                assert np.allclose(parts[name], values), name


def by_action(view, worth, size):
    values = np.zeros(size)
    for move in view.legal_moves:
        values[to_action(view, move)] = worth(view, move)
    return values


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_features_of_cribbage(players):
    worths = {
        "mean_hand": lambda view, move: plain.mean_hand(view, move) / 24,
        "mean_crib": lambda view, move: 0.5 + plain.mean_crib(view, move) / 24,
        "points": lambda view, move: plain.points_now(view, move) / 16,
        "mean_reply": lambda view, move: plain.mean_reply(view, move) / 4,
    }
    for view, parts in decoded_steps(CRIBBAGE, observation="features", players=players):
        for name, worth in worths.items():
            discards = name in ("mean_hand", "mean_crib")
            in_use = discards == (view.phase == "discard")
            values = by_action(view, worth, 28) if in_use else np.zeros(28)
            assert np.allclose(parts[name], values[:15] if discards else values[15:]), name


def test_the_features_of_the_patience():
    def mean_crib(view, thrown):
        return np.mean(
            [
                show_points([*names(thrown), third, fourth], starter, crib=True)
                for third, fourth, starter in permutations(plain.unseen(view), 3)
            ]
        )

    for view, parts in decoded_steps(PATIENCE, observation="features"):
        assert np.allclose(parts["mean_hand"] * 29, by_action(view, plain.mean_hand, 15))
        if len(view.actions) >= 4:  # Earlier, there are too many cribs to list.
            assert np.allclose(parts["mean_crib"] * 29, by_action(view, mean_crib, 15))


def chance_points(view, pile):
    """What an unseen card pegs on a pile, on average."""
    piles = [[*names(present_count(pile)), card] for card in plain.unseen(view)]
    return sum(peg_points(pile) for pile in piles if count(pile) <= 31) / len(piles)


def mean_gain(view, move):
    """A card's gain with the starter, or on a pile its points less those of a chance card."""
    unseen, card = plain.unseen(view), str(view.card)
    if move[0] == "pile":
        return plain.gain_now(view, move) - chance_points(view, view.tableaus[-1].piles[move[1]])
    total = 0
    for axis, line in enumerate(plain.crossing_lines(view, move)):
        for starter in unseen:
            total += show_points([*line, card], starter) - show_points(line, starter)
            if view.env == GRID and move[axis] == 3 and len(line) == 2:
                full = [*line, card, starter]
                total += grid_line_points(full, starter) - show_points(full[:3], starter)
    return total / len(unseen)


@cache
def filled_rank_points(ranks, size):
    """The mean fifteens, pairs and runs once a full deck has made `size` cards of these ranks."""
    if len(ranks) == size:
        return rank_points(ranks)
    return sum(
        (4 - ranks.count(rank)) * filled_rank_points("".join(sorted(ranks + rank)), size)
        for rank in RANKS
        if ranks.count(rank) < 4
    ) / (52 - len(ranks))


def filled_points(line, size):
    flush = prod((13 - held) / (52 - held) for held in range(max(len(line), 1), 4))
    ranks = "".join(sorted(card[0] for card in line))
    return filled_rank_points(ranks, size) + 4 * flush * (len({card[1] for card in line}) <= 1)


def later_gain(view, move):
    card = str(view.card)
    if move[0] == "pile":
        pile = (*view.tableaus[-1].piles[move[1]], view.card)
        return mean_gain(view, move) + (len(pile) < 5) * chance_points(view, pile)
    sizes = [4 if view.env == GRID and line == 3 else 5 for line in move]
    lines = zip(plain.crossing_lines(view, move), sizes, strict=True)
    return sum(filled_points([*line, card], n) - filled_points(line, n) for line, n in lines)


@pytest.mark.parametrize("env_id", [GRID, SQUARES])
def test_the_features_of_a_placement(env_id):
    for view, parts in decoded_steps(env_id, observation="features"):
        gains = parts["gains"]
        in_use = by_action(view, lambda *_: 1, len(gains))
        assert np.array_equal(gains.any(axis=1), in_use)
        for column, gain in enumerate((plain.gain_now, mean_gain, later_gain)):
            expected = 0.5 * in_use + by_action(view, gain, len(gains)) / 64
            assert np.allclose(gains[:, column], expected)


@every_variant
def test_every_entry_stays_between_0_and_1(env_id, arguments):
    envs = gym.make_vec(env_id, 200, observation="features", **arguments)
    rng, (_, info) = np.random.default_rng(0), envs.reset(seed=0)
    for _ in range(100):
        observations, *_, info = envs.step(legal_actions(info["action_mask"], rng))
        assert observations in envs.observation_space


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        (CRIBBAGE, {"deals": [(["5C 5D 5H 5S JC JD", "AC AD AH AS 2C 2D"], "KS")], "dealer": 0}),
        (CRIBBAGE, {"deals": [(["2C 4C 6C 7C 3D 3H", "AC 3C 5C 7D 2H 2D"], "KS")], "dealer": 1}),
        *(
            (env_id, {"deck": sorted(DECK, key=lambda card: (card.value not in (5, 10), card))})
            for env_id in (GRID, PATIENCE, SQUARES)
        ),
    ],
    ids=["four fives", "a long run", GRID, PATIENCE, SQUARES],
)
def test_the_richest_cards_stay_between_0_and_1_too(env_id, options):
    extreme = (
        {"target": 1000, "opponent": "random", "episode": "deal"} if "deals" in options else {}
    )
    envs = gym.make_vec(env_id, 500, observation="features", **extreme)
    rng, (observations, info) = np.random.default_rng(0), envs.reset(seed=0, options=options)
    for _ in range(50):
        assert observations in envs.observation_space
        observations, *_, info = envs.step(legal_actions(info["action_mask"], rng))


def test_the_manual_gives_each_parts_place_and_shape():
    manual = (Path(__file__).parents[3] / "docs" / "environments.md").read_text(encoding="utf-8")
    for env_id in RAW:
        section = manual.split(f"\n## {env_id}\n")[1].split("\n## ")[0]
        rules = make_rules(env_id)
        assert re.findall(r"\| `(\w+)` (†?) ?\| (\d+) \| ([\d×]+) \|", section) == [
            (
                name,
                "†" * (name not in rules.observations.shapes("raw")),
                str(part.start),
                "×".join(map(str, shape)),
            )
            for (name, part), shape in zip(
                rules.observations.slices("features").items(),
                rules.observations.shapes("features").values(),
                strict=True,
            )
        ]
