from collections import Counter
from itertools import chain, combinations

import numpy as np
import pytest
from scipy.stats import chisquare

from crib_env import CribError, Game
from crib_env.cards import DECK, parse_cards
from env_kit import every_table_size, positions, told

pytestmark = pytest.mark.rules


def replayed(game, scores):
    """A new game, dealt the cards that `game` now holds, after the same moves."""
    state, view = game.state(), game.view()
    hands = [
        (*state.hands[seat], *state.discarded[seat], *(c for by, c in view.plays if by == seat))
        for seat in range(game.players)
    ]
    from_deck = set(state.crib).difference(*state.discarded)
    deal = (hands, state.starter, *from_deck)
    again = Game(game.players, dealer=game.dealer, scores=scores, deals=[deal])
    while again.view().phase == "discard" and state.discarded[again.to_move]:
        again.play(state.discarded[again.to_move])
    for _, card in view.plays:
        again.play(card)
    return again


@every_table_size
def test_a_resampled_game_looks_the_same_and_could_have_been_played(players):
    rng = np.random.default_rng(0)
    for seed in range(10):
        for game in positions(Game(players, seed=seed), seed):
            if game.events[-1].deal:
                break
            seat, state = rng.integers(players), game.state()
            twin = game.resample(seat, rng)
            assert twin.view(seat) == game.view(seat)
            assert game.state() == state
            # The replay refuses a doubled card, and would not say go for a hand that can lay.
            again = replayed(twin, scores=None)
            assert twin.events == again.events == game.events
            ends = [
                next(g for g in positions(copy) if g.events[-1].deal).scores
                for copy in (twin, again)
            ]
            assert ends[0] == ends[1]


def draws(game, n):
    rng = np.random.default_rng(0)
    return [game.resample(0, rng).state() for _ in range(n)]


def assert_uniform(drawn, possible):
    counts = Counter(drawn)
    assert set(counts) == set(possible)
    assert chisquare(list(counts.values())).pvalue > 1e-3


def unseen(seen):
    return [card for card in DECK if card not in parse_cards(seen)]


def test_before_the_cut_every_unseen_card_is_as_likely_anywhere():
    game = Game(3, seed=0, dealer=1)
    game.play(game.view().legal_moves[0])
    states, cards = draws(game, 1500), unseen(game.view(0).hand)
    assert_uniform((state.starter for state in states), cards)
    for hidden in (lambda s: s.hands[1], lambda s: s.hands[2], lambda s: s.discarded[2]):
        assert_uniform(chain(*map(hidden, states)), cards)
    assert_uniform(chain(*(state.crib for state in states)), cards)


def test_after_a_go_at_24_the_hand_is_uniform_among_eights_and_up():
    game = told("KC 4C 2H 3H 2C 3C", "QD 8D 9S 9H 2D 3D", "7S", "KC QD 4C")
    high = [card for card in unseen("KC QD") if card.value > 7]
    states = draws(game, 2500)
    assert_uniform(chain(*(state.hands[1] for state in states)), high)
    # The cards thrown are free, but a high one is less often left for them.
    thrown = [card in high for state in states for card in state.discarded[1]]
    assert np.mean(thrown) == pytest.approx((len(high) - 3) / (44 - 3), abs=0.025)


def test_a_player_who_is_about_to_lay_holds_a_card_that_fits():
    game = told("KC 8C 2H 3H 2C 3C", "QD 8D 9S AH 2D 3D", "7S", "KC QD 8C")
    cards = unseen("KC 8C 2H 3H 2C 3C QD 7S")
    hands = [hand for hand in combinations(cards, 3) if hand[0].value <= 3]
    expected = Counter(chain(*hands))
    counts = Counter(chain(*(state.hands[1] for state in draws(game, 2000))))
    scaled = [expected[card] * 2000 / len(hands) for card in cards]
    assert chisquare([counts[card] for card in cards], scaled).pvalue > 1e-3


def test_two_gos_at_different_counts_share_the_high_cards_fairly():
    hands = ["8C AC 5D AD 7C", "KC QC JC TC 7D", "4C 6H 6S 9H 7H"]
    game = Game(3, dealer=2, deals=[(hands, "7S")])
    for move in ("7C", "7D", "7H", "8C", "KC", "4C", "AC", "6H", "AD"):
        game.play(move)
    assert game.view().gos == (30, 23, 30)
    cards = unseen(f"{hands[0]} 7S KC 4C 6H")
    over_eight, over_one = ([c for c in cards if c.value > low] for low in (8, 1))
    states = draws(game, 2500)
    assert_uniform(chain(*(state.hands[1] for state in states)), over_eight)
    held = [card for state in states for card in state.hands[2]]
    assert set(held) == set(over_one)
    share = (len(over_eight) - 3) / (len(over_one) - 3)
    assert np.mean([card in over_eight for card in held]) == pytest.approx(share, abs=0.02)


def test_later_deals_are_drawn_afresh_even_those_that_were_set_up():
    deal = [DECK[:6], DECK[6:12]], "KS"
    game, rng = Game(seed=0, deals=[deal] * 3), np.random.default_rng(0)
    later = [
        g.state().hands
        for copy in (game.resample(0, rng), game.resample(0, rng), game)
        for g in positions(copy)
        if g.events[-1].kind == "deal" and g.events[-1].deal in (1, 2)
    ]
    assert later[-1] == later[-2] == tuple(deal[0])
    assert len(set(later)) == 5


def test_the_draw_owes_nothing_to_the_cards_that_were_really_hidden():
    games = [
        told("KC 4C 2H 3H 2C 3C", dealer, "7S", "KC QD 4C")
        for dealer in ("QD 8D 9S 9H 2D 3D", "QD KS JS TS AD AS")
    ]
    first, second = ([*positions(g.resample(0, np.random.default_rng(1)))][-1] for g in games)
    assert first.events == second.events


@every_table_size
def test_a_finished_game_keeps_all_that_was_shown(players):
    rng = np.random.default_rng(0)
    for seed in range(40):
        *_, game = positions(Game(players, 12, seed))
        twin = game.resample(0, rng)
        assert (twin.view(0), twin.events) == (game.view(0), game.events)
        assert game.events[-2].kind != "crib" or twin.state().crib == game.state().crib


def test_a_bad_seat_or_generator_is_refused():
    with pytest.raises(CribError, match="seat must be"):
        Game().resample(2, np.random.default_rng())
    with pytest.raises(CribError, match="default_rng"):
        Game().resample(0, 7)
