import copy
import itertools
import pickle
from dataclasses import FrozenInstanceError

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crib_env import Card, CribError, Game, IllegalMove
from crib_env.cards import DECK, spell
from env_kit import PEGGING, SQUARES, every_table_size, every_variant, positions, told

pytestmark = pytest.mark.rules

TENS, NINES = "TC TD TH TS 2C 3C", "9C 9D 9H 9S 2D 3D"


def pegged(game):
    """The pone's and the dealer's pegging points."""
    pegs = [event for event in game.events if event.kind in ("lay", "last")]
    return tuple(sum(event.points for event in pegs if event.seat == seat) for seat in (0, 1))


def test_after_ten_nine_ten_the_pone_takes_the_go_and_the_dealer_leads():
    game = told(TENS, NINES, "KS", "TC 9C TD")
    assert (game.scores, game.to_move, game.view().count, game.view().pile) == ((1, 0), 1, 0, ())
    assert pegged(told(TENS, NINES, "KS", "TC 9C TD 9D TH 9H TS 9S")) == (1, 2)


def test_the_dealer_lays_on_with_aces_after_the_pones_go():
    game = told("KC QC JC TC 2C 3C", "AC AD AH AS 2D 3D", "7S", "KC AC QC AD AH AS JC TC")
    assert pegged(game) == (1, 9)


def test_a_last_card_that_makes_31_scores_two_and_not_three():
    laid = "TC 9C 7C 5C KC QD 5H 6S"
    game = told("TC 7C KC 5H 2C 3C", "9C 5C QD 6S 2D 3D", "7S", laid)
    assert pegged(game) == (0, 4)


def test_a_pair_does_not_reach_back_past_a_go():
    game = told("KC 8C 2H AH 2C 3C", "QD 8D 9S 9H 2D 3D", "7S", "KC QD 8C 2H AH 8D")
    assert pegged(game) == (2, 0)
    game = told("KC 8C 7H 6H 2C 3C", "QD 8D 9S 9H 2D 3D", "7S", "KC QD 8C 8D")
    assert pegged(game) == (1, 0)


def test_heels_win_for_a_dealer_on_119_before_a_card_is_laid():
    game = told(TENS, NINES, "JH", scores=(120, 119))
    assert (game.over, game.winner, game.scores, game.view().plays) == (True, 1, (120, 121), ())


def test_a_pone_on_118_shows_eight_and_the_dealer_does_not_count():
    laid = "7C 9C 8C 7D 9D KD 9H 9S"
    game = told("7C 8C 7D KD 2C 3C", NINES, "KS", laid, scores=(110, 110))
    before, shown, won = game.events[-3:]
    assert before.scores == (118, 112)
    assert (shown.kind, shown.seat, shown.points, won.kind) == ("hand", 0, 8, "win")
    assert (game.winner, game.scores) == (0, (121, 112))


def test_a_go_that_reaches_the_target_ends_the_short_game():
    game = told(TENS, NINES, "KS", "TC 9C TD", target=61, scores=(60, 60))
    assert (game.winner, game.scores, game.to_move) == (0, (61, 60), None)
    assert (spell(game.view(1).hand), game.view(1).legal_moves) == ("9D 9H 9S", ())
    with pytest.raises(IllegalMove, match="the game is over"):
        game.play("9D")


def test_a_view_holds_what_the_seat_knows():
    game = told("4C 6D KH 5C 2C 3C", "5S 9D 9H 9S 2D 3D", "8S", "4C 5S 6D 9D")
    view = game.view()
    assert (view.phase, view.seat, view.dealer, view.players, view.target) == ("peg", 0, 1, 2, 121)
    assert (spell(view.hand), spell(view.discarded), str(view.starter)) == ("5C KH", "2C 3C", "8S")
    assert [(seat, str(card)) for seat, card in view.plays][-2:] == [(0, "6D"), (1, "9D")]
    assert (spell(view.pile), view.count, view.scores) == ("4C 5S 6D 9D", 24, (5, 0))
    assert (view.legal_moves, game.view(1).legal_moves) == (((Card("5C"),),), ())
    with pytest.raises(FrozenInstanceError):
        view.count = 0


@pytest.mark.parametrize("move", ["9D", "KH", "2C", "5C KH", "", "1X", "5C 5C", None, 3])
def test_an_illegal_move_changes_nothing(move):
    game = told("4C 6D KH 5C 2C 3C", "5S 9D 9H 9S 2D 3D", "8S", "4C 5S 6D 9D")
    before = game.view(), game.state(), game.events
    with pytest.raises(IllegalMove):
        game.play(move)
    assert (game.view(), game.state(), game.events) == before


@given(st.integers(2, 4), st.integers(1, 61), st.integers(0))
@settings(max_examples=40)
def test_no_card_is_lost_or_doubled_and_no_count_passes_31(players, target, seed):
    for game in positions(Game(players, target, seed)):
        state, view = game.state(), game.view()
        laid = [card for _, card in view.plays]
        cards = [*itertools.chain(*state.hands), *state.crib, state.starter, *laid]
        assert len(set(cards)) == len(cards) == {2: 13, 3: 17, 4: 21}[players]
        assert view.count == sum(card.value for card in view.pile) <= 31
        assert game.over == (max(game.scores) == target) == (not view.legal_moves)


@every_table_size
def test_events_explain_every_point_and_name_no_card_too_soon(players):
    for game in positions(Game(players, seed=3)):
        view, state = game.view(), game.state()
        named = {
            c for event in game.events if event.deal == game.events[-1].deal for c in event.cards
        }
        public = {card for _, card in view.plays} | {view.starter}
        assert named <= public | (set(state.crib) if game.events[-2:][0].kind == "crib" else set())
    scores = [0] * len(game.scores)
    for event in game.events:
        assert event.points == sum(part.points for part in event.parts)
        scores[event.seat % len(scores)] += event.points
        assert event.scores == tuple(min(score, 121) for score in scores)


def deals_of(game, seed):
    """Each deal's hands and starter, as dealt."""
    states = (g.state() for g in positions(game, seed) if g.events[-1].kind == "deal")
    return [(state.hands, state.starter) for state in states]


@every_table_size
def test_the_cards_of_a_deal_depend_on_the_seed_and_its_number_alone(players):
    usual = deals_of(Game(players, seed=5, dealer=0), seed=0)[:5]
    assert deals_of(Game(players, seed=5, dealer=1), seed=1)[:5] == usual
    others = deals_of(Game(players, seed=6), seed=0)[:2]
    assert deals_of(Game(players, seed=5, deals=others), seed=2)[:5] == others + usual[2:]
    assert others != usual[:2]


def test_with_three_players_the_cribs_card_may_be_given_or_left_to_the_deck():
    hands = [DECK[:5], DECK[5:10], DECK[10:15]]
    assert Game(3, deals=[(hands, "KS", "KH")]).state().crib == (Card("KH"),)
    cribs = {Game(3, seed=s, deals=[(hands, "KS")]).state().crib[0] for s in range(300)}
    assert cribs == set(DECK[15:51])


@pytest.mark.parametrize(
    "duplicate", [Game.clone, copy.deepcopy, lambda game: pickle.loads(pickle.dumps(game))]
)
def test_a_copy_made_in_mid_pegging_finishes_alike_and_apart(duplicate):
    game = Game(seed=1, dealer=1, deals=[([TENS, NINES], "KS"), ([NINES, TENS], "JS")])
    for move in ("2C 3C", "2D 3D", "TC", "9C"):
        game.play(move)
    twin, view = duplicate(game), game.view()
    *_, twin = positions(twin)
    assert game.view() == view
    *_, game = positions(game)
    assert twin.events == game.events


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"players": 5}, "players must be an integer from 2 to 4, not 5"),
        ({"target": 0}, "target must be an integer from 1 to 1,000"),
        ({"target": 1001}, "not 1001"),
        ({"target": 61.0}, "not 61.0"),
        ({"seed": -1}, "seed must be an integer of at least 0"),
        ({"dealer": 2}, "dealer must be an integer from 0 to 1"),
        ({"dealer": True}, "not True"),
        ({"scores": (121, 0)}, "from 0 to 120, not 121"),
        ({"scores": (0, 0, 0, 0), "players": 4}, "2 numbers, one a side"),
        ({"scores": 5}, "scores must be 2 numbers"),
        ({"deals": ([TENS, NINES], "KS")}, "hands must be one a seat"),
        ({"deals": [([TENS], "KS")]}, "needs 2 hands"),
        ({"deals": [([TENS, "9C 9D"], "KS")]}, "6 cards, not 2"),
        ({"deals": [([TENS, NINES], "9S")]}, "9S is given twice"),
        ({"deals": [([TENS, NINES], "KS KH")]}, "expected one card"),
        ({"deals": [([TENS, NINES], "KS", "KH")]}, r"\(hands by seat, starter\)"),
        ({"deals": itertools.repeat(([TENS, NINES], "KS"))}, "at most 1,000,000 items"),
    ],
)
def test_a_bad_set_up_is_refused_with_its_cause(arguments, cause):
    with pytest.raises(CribError, match=cause):
        Game(**arguments)


def test_a_mapping_of_places_is_read_by_its_keys():
    assert Game(scores={1: 110, 0: 100}).scores == (100, 110)
    assert Game(start_scores=[{0: 5, 1: 7}]).scores == (5, 7)
    assert Game(start_scores={(5, 7)}).scores == (5, 7)
    game = Game(deals={0: ({1: NINES, 0: TENS}, "KS")})
    assert spell(game.view(0).hand) == "2C 3C TC TD TH TS"
    game = Game(env=PEGGING, hands={1: "KKKK", 0: "AAAA"})
    assert spell(game.view(0).hand) == "A A A A"
    assert Game(env=SQUARES, deck=dict(enumerate(DECK))).state() == DECK


@pytest.mark.parametrize(
    "arguments",
    [
        {"scores": {100, 110}},
        {"scores": {1: 100, 2: 110}},
        {"scores": {"pone": 100, "dealer": 110}},
        {"scores": "12"},
        {"scores": b"12"},
        {"start_scores": {(0, 0): 0.9, (90, 85): 0.1}},
        {"deals": [({TENS, NINES}, "KS")]},
        {"env": PEGGING, "hands": {"AAAA", "KKKK"}},
        {"env": SQUARES, "deck": set(DECK)},
        {"env": SQUARES, "deck": dict.fromkeys(DECK, 1)},
    ],
)
def test_what_has_no_order_is_refused_where_order_matters(arguments):
    with pytest.raises(CribError, match="must be"):
        Game(**arguments)


def test_a_place_is_no_set():
    with pytest.raises(IllegalMove, match="give a list"):
        Game(env=SQUARES).play({2, 1})


@every_variant
def test_the_legal_moves_are_the_views_and_each_way_to_name_one_plays_it(env_id, arguments):
    for game in positions(Game(env=env_id, seed=0, **arguments)):
        assert game.legal_moves == game.view().legal_moves
        for move in game.legal_moves[-1:]:
            twins = [game.clone() for _ in range(3)]
            for twin, named in zip(twins, (move, list(move), spell(move)), strict=True):
                twin.play(named)
                assert (twin.moves, twin.state()) == ([*game.moves, spell(move)], twins[0].state())
    assert game.legal_moves == ()


def test_a_seat_that_is_not_at_the_table_has_no_view():
    with pytest.raises(CribError, match="seat must be an integer from 0 to 1, not 2"):
        Game().view(2)
