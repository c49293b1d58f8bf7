"""The solver and the best response, against brute force on a deck of four ranks."""

import zlib
from collections import Counter
from functools import cache
from itertools import combinations_with_replacement
from math import comb, prod

import numpy as np
import pytest

from crib_agents.expert.build import solve
from crib_agents.expert.position import ANY_NEED, plain_chances
from crib_agents.pegging.hands import COPIES, DEALER, PONE, RANK_BITS, hand_of
from crib_agents.pegging.solver import PeggingGame
from crib_agents.pegging.strategies import Decisions
from crib_agents.pegging.tree import GO, POSITION, follow, start
from crib_env import score_play
from crib_env.cards import RANKS

DECK = (3, 4, 5, 9)  # 4, 5, 6 and 10: fifteens, runs, 31 and gos all occur.
HANDS = list(combinations_with_replacement(DECK, 4))


@cache
def number_of(hand):
    return hand_of(sum(1 << 4 * rank + hand[:k].count(rank) for k, rank in enumerate(hand)))


@pytest.fixture(scope="module")
def game():
    return PeggingGame(sum(1 << rank for rank in DECK))


@pytest.fixture(scope="module")
def keeps():
    in_deck = COPIES[:, DECK].sum(axis=1) == 4
    return np.random.default_rng(0).uniform(0.2, 1, (2, len(COPIES))) * in_deck


def chances_in(game, strategy, history, hand):
    here, odds = np.zeros(1, POSITION)[0], np.zeros(GO + 1)
    start(here)
    for action in history:
        follow(game.tree.nodes, here, action)
    plain_chances(game.tree.nodes, strategy, here, number_of(hand), ANY_NEED, odds)
    return odds


def without(hand, rank):
    return hand[: hand.index(rank)] + hand[hand.index(rank) + 1 :]


@cache
def total(pile):
    return sum(min(rank + 1, 10) for rank in pile)


@cache
def points(pile):
    cards = [RANKS[rank] + "CDHS"[pile[:k].count(rank)] for k, rank in enumerate(pile)]
    return score_play(cards).total


def brute_force(game, strategy, keeps, role):
    """Tries every line of play for every hand, with the rules written out again."""

    policy = cache(lambda history, hand: chances_in(game, strategy, history, hand))

    def search(mine, theirs, left, history, pile, mover, last, gone):
        """`theirs` maps each hand that the other may hold to its weight."""
        weight, sign = sum(theirs.values()), {role: 1, 1 - role: -1}
        if not weight:
            return 0.0
        able = [seat for seat in (mover, 1 - mover) if left[seat] and seat not in gone]
        if total(pile) == 31 or not able:
            point = sign[last] * weight * (total(pile) != 31)
            return point + (
                search(mine, theirs, left, history, (), 1 - last, last, ()) if any(left) else 0
            )
        mover = able[0]

        def fits(hand):
            return {rank for rank in hand if total((*pile, rank)) <= 31}

        def after(action, mine, theirs):
            told = (*history, action)
            if action == GO:
                return search(mine, theirs, left, told, pile, 1 - mover, last, (*gone, mover))
            fewer, grown = [n - (seat == mover) for seat, n in enumerate(left)], (*pile, action)
            now = sum(theirs.values()) and sign[mover] * points(grown) * sum(theirs.values())
            return now + search(mine, theirs, fewer, told, grown, 1 - mover, mover, gone)

        if mover == role:
            lines = [after(rank, without(mine, rank), theirs) for rank in fits(mine)]
            return max(lines) if lines else after(GO, mine, theirs)
        by_action = {GO: {hand: w for hand, w in theirs.items() if not fits(hand)}}
        for hand, w in theirs.items():
            odds = policy(history, hand)
            for rank in fits(hand):
                by_action.setdefault(rank, {})[without(hand, rank)] = w * odds[rank]
        return sum(
            after(a, mine, {h: w for h, w in hands.items() if w}) for a, hands in by_action.items()
        )

    gained = weights = 0.0
    for mine in HANDS:
        held = Counter(mine)
        theirs = {
            hand: keeps[role, number_of(mine)]
            * keeps[1 - role, number_of(hand)]
            * prod(comb(4, held[r]) * comb(4 - held[r], hand.count(r)) for r in DECK)
            for hand in HANDS
        }
        theirs = {hand: weight for hand, weight in theirs.items() if weight}
        gained += search(mine, theirs, [4, 4], (), (), PONE, PONE, ())
        weights += sum(theirs.values())
    return gained / weights


@pytest.mark.parametrize("role", [PONE, DEALER])
def test_the_best_response_to_an_arbitrary_strategy_is_the_brute_force_one(game, keeps, role):
    def whim(nodes, hands):
        weights = np.zeros((len(nodes), 13), np.uint8)
        for k, (node, hand) in enumerate(zip(nodes, hands, strict=True)):
            here = game.public.states[game.public.of_node[node]]
            held = RANK_BITS[here["left"][here["to_move"]], hand]
            for rank in DECK if held & ~sum(1 << rank for rank in DECK) == 0 else ():
                if held >> rank & 1 and rank < here["fitting"]:
                    weights[k, rank] = 1 + zlib.crc32(f"{node} {hand} {rank}".encode()) % 7
        return weights

    strategy = np.zeros(game.tree.strategy_size, np.uint8)
    Decisions(game, len(strategy), with_ties=True).fill(strategy, whim)
    expected = brute_force(game, strategy, keeps, role)
    assert game.best_response(strategy, keeps, role) == pytest.approx(expected, abs=1e-4)


def test_the_solution_is_unexploitable_by_brute_force(game, keeps):
    blank = np.zeros(game.tree.strategy_size, np.float32)
    assert game.exploitability(blank, keeps) > 1
    strategy = solve(game, keeps, 200, blank)
    gains = [brute_force(game, strategy, keeps, role) for role in (PONE, DEALER)]
    # With so few hands the rounding of chances does not average out, and sets a floor.
    assert 0 <= sum(gains) / 2 < 0.02
    assert game.exploitability(strategy, keeps) == pytest.approx(sum(gains) / 2, abs=1e-4)
