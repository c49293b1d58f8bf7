"""The baselines as their definitions read, in exact fractions."""

from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import combinations_with_replacement
from math import comb, prod

import referees
from referees import PACK, RANKS, count, peg_points, rank, rank_points, show_points


def names(cards):
    return [str(card) for card in cards]


def unseen(view):
    if view.env == "Cribbage-v0":
        seen = [*view.hand, *view.discarded, view.starter, *(card for _, card in view.plays)]
    else:
        seen = view.seen
    return sorted(set(PACK) - set(names(seen)))


def mean_hand(view, thrown):
    kept, starters = names(card for card in view.hand if card not in thrown), unseen(view)
    return Fraction(sum(show_points(kept, starter) for starter in starters), len(starters))


@cache
def _mean_crib_of(ranks):
    left = {name: 4 - ranks.count(name) for name in RANKS}
    if len(ranks) == 1:
        return sum(n * _mean_crib_of("".join(sorted(ranks + r))) for r, n in left.items()) / 51
    total = sum(
        prod(comb(left[name], n) for name, n in Counter(others).items())
        * rank_points("".join(sorted([*ranks, *others])))
        for others in combinations_with_replacement(RANKS, 3)
    )
    return Fraction(total, comb(50, 3))


def mean_crib(view, thrown):
    """Negative when the crib is another side's."""
    ranks = "".join(sorted(name[0] for name in names(thrown)))
    sides = len(view.scores)
    sign = 1 if view.seat % sides == view.dealer % sides else -1
    return sign * (_mean_crib_of(ranks) + Fraction(24, 100) * ranks.count("J"))


def points_now(view, move):
    return peg_points(names(view.pile + move))


def mean_reply(view, move):
    piles = [[*names(view.pile + move), reply] for reply in unseen(view)]
    return Fraction(sum(peg_points(pile) for pile in piles if count(pile) <= 31), len(piles))


def cribbage_move(view, name):
    minds = name == "heuristic"
    if view.phase == "discard":
        return max(view.legal_moves, key=lambda m: mean_hand(view, m) + minds * mean_crib(view, m))
    minds = minds and view.players != 3
    return max(
        view.legal_moves,
        key=lambda m: (points_now(view, m) - (minds and mean_reply(view, m)), rank(str(m[0]))),
    )


def crossing_lines(view, place):
    """The face-up cards in the row and in the column of a place."""
    if view.env == "CribbageGrid-v0":
        cells = view.tableaus[-1].cells
    else:
        cells = [((r, c), card) for r, row in enumerate(view.cells) for c, card in enumerate(row)]
    return [
        names(card for at, card in cells if card and at[axis] == place[axis]) for axis in (0, 1)
    ]


def gain_now(view, move):
    card = str(view.card)
    if move[0] == "pile":
        pile, gos = names(view.tableaus[-1].piles[move[1]]), view.go_points
        return referees.pile_points([*pile, card], gos) - referees.pile_points(pile, gos)
    lines = crossing_lines(view, move)
    return sum(show_points([*line, card]) - show_points(line) for line in lines)


def greedy_solitaire_move(view):
    if view.env == "CribbageSolitaire-v0":
        return max(view.legal_moves, key=lambda move: mean_hand(view, move))
    return max(reversed(view.legal_moves), key=lambda move: gain_now(view, move))


def learn_nothing(task, seed):
    return "greedy"
