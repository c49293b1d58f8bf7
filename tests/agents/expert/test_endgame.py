from collections import Counter, defaultdict
from itertools import combinations_with_replacement
from math import comb, prod

import numpy as np
import pytest

import crib_agents
from crib_agents.expert import endgame
from crib_agents.expert.player import Expert
from crib_agents.expert.position import ANY_NEED, plain_chances
from crib_agents.pegging.hands import HANDS, with_rank
from crib_agents.pegging.tree import GO, POSITION, follow, start
from crib_env.core.cribbage.rules import LAY_RANK, PEG
from crib_env.core.pegging import NOBODY, ranks_that_fit
from crib_env.engine import GameBatch
from crib_env.games import make_rules

RULES = make_rules("Cribbage-v0", episode="deal")


@pytest.fixture(scope="module")
def tables():
    return crib_agents.load("expert").tables


def play_deals(player, deals, scores=(0, 0)):
    """Seat 0's margin in each deal against the expert."""
    batch = GameBatch(RULES, deals)
    batch.seed(3)
    batch.games["next_scores"][:, :2] = scores
    for seat, seated in enumerate([player, Expert()]):
        batch.games["seated"][:, seat] = batch.seating.register(seated)
    batch.start(batch.rows)
    return batch.games["scores"][:, 0] - batch.games["scores"][:, 1]


def holding(games, rows, cards):
    return (games["phase"][rows] == PEG) & np.isin(games["left"][rows, 0], cards)


def positions(cards, deals, scores=(0, 0)):
    found = []

    class Watcher(Expert):
        def choose(self, rules, games, rows):
            found.append(games[rows[holding(games, rows, cards)]])
            return super().choose(rules, games, rows)

    play_deals(Watcher(), deals, scores)
    return np.concatenate(found).astype(RULES.core.STATE)


def number_of(ranks):
    hand = 0
    for cards, rank in enumerate(ranks):
        hand = with_rank(cards, hand, rank)
    return hand


def plain_values(tables, view):
    """Each rank's margin, from all whole hands of the other and with nothing cut short."""

    def options(here, ranks):
        return {rank for rank in ranks if rank < ranks_that_fit(here[0]["count"])} or {GO}

    def after(here, action):
        here = here.copy()
        follow(tables.nodes, here[0], action)
        return here

    def less(ranks, action):
        return tuple(sorted((Counter(ranks) - Counter([action])).elements()))

    def replies(here, hands):
        by_action = defaultdict(dict)
        for ranks, weight in hands.items():
            odds = np.zeros(GO + 1)
            plain_chances(tables.nodes, tables.strategy, here[0], number_of(ranks), ANY_NEED, odds)
            for action in np.flatnonzero(odds).tolist():
                by_action[action][less(ranks, action)] = weight * odds[action]
        return by_action

    def value(here, own, hands):
        if here[0]["to_move"] == NOBODY:
            return sum(hands.values()) * (here[0]["pegged"][role] - here[0]["pegged"][1 - role])
        if here[0]["to_move"] == role:
            return max(value(after(here, a), less(own, a), hands) for a in options(here, own))
        return sum(value(after(here, a), own, left) for a, left in replies(here, hands).items())

    role, own = int(view.seat == view.dealer), tuple(card.rank - 1 for card in view.hand)
    kept = Counter([*own, *(card.rank - 1 for seat, card in view.plays if seat == view.seat)])
    hands = {
        ranks: tables.keep_distribution.keeps[1 - role, number_of(ranks)] * ways
        for ranks in combinations_with_replacement(range(13), 4)
        if (ways := prod(comb(4 - kept[rank], n) for rank, n in Counter(ranks).items()))
    }
    here = np.zeros(1, POSITION)
    start(here[0])
    for seat, card in view.plays:
        hands = hands if seat == view.seat else replies(here, hands)[card.rank - 1]
        here = after(here, card.rank - 1)
    here["pegged"], total = 0, sum(hands.values())
    return {a: value(after(here, a), less(own, a), hands) / total for a in options(here, own)}


def test_a_cards_margin_is_that_of_a_plain_search(tables):
    checked = 0
    for game in positions([2, 3], 12):
        view = RULES.view(game, 0)
        if not any(view.gos) and len(view.plays) > 2:
            values = {m[0].rank - 1: v for m, v in Expert().values(view, "points").items()}
            assert values == pytest.approx(plain_values(tables, view), abs=0.01)
            checked += 1
    assert checked > 10


def test_its_own_cards_lose_next_to_nothing(tables):
    for cards, deals in [(4, 60), (3, 600), (2, 600)]:
        games = positions([cards], deals)
        rows = np.arange(len(games))
        values = endgame.value_cards(tables, games, rows, False)
        odds = Expert().chances(RULES, games, rows)[:, LAY_RANK:]
        assert 0 <= np.mean(values.max(axis=1) - (odds * values.clip(-99)).sum(axis=1)) < 0.005


def test_what_the_loss_says_a_change_would_gain_it_gains(tables):
    heuristic, losses = crib_agents.load("heuristic"), []

    class Corrected(Expert):
        """Lays its third card as `heuristic` does, or with goal="win" as the values say."""

        def choose(self, rules, games, rows):
            actions, third = Expert().choose(rules, games, rows), holding(games, rows, [2])
            values = endgame.value_cards(tables, games, rows[third], False)
            if self.goal == "win":
                actions[third] = LAY_RANK + values.argmax(axis=1)
            else:
                actions[third] = heuristic.choose(rules, games, rows[third])
                laid = values[np.arange(len(values)), actions[third] - LAY_RANK]
                losses.extend(values.max(axis=1) - laid)
            return actions

    deals = 20_000
    gains = play_deals(Corrected("win"), deals) - play_deals(Corrected("points"), deals)
    error = gains.std() / deals**0.5
    assert sum(losses) / deals > 6 * error
    assert gains.mean() == pytest.approx(sum(losses) / deals, abs=3 * error)


def test_a_quick_search_that_keeps_every_hand_finds_the_best_card(tables):
    games = positions([2], 500, scores=(112, 113))
    games = games[games["left"][:, 1] < 2]
    rows = np.arange(len(games))
    full, quick = (endgame.value_cards(tables, games, rows, True, hands) for hands in (HANDS, 13))
    assert len(rows) > 100
    assert full[rows, quick.argmax(axis=1)] == pytest.approx(full.max(axis=1))
