"""From a view back to a game, and views that are built by hand."""

from collections import Counter
from dataclasses import fields, replace
from itertools import combinations, product
from math import comb, prod

import numpy as np
import pytest
from scipy.stats import chisquare

import crib_agents
from crib_env import Card, CribError, Game, Rank, View, action_mask, encode, to_action, to_move
from crib_env.cards import DECK, parse_cards, spell
from env_kit import GRID, PATIENCE, PEGGING, SQUARES, VARIANTS, every_variant, positions, told

pytestmark = pytest.mark.rules

MORE = [
    *(("Cribbage-v0", {"players": players, "target": 9}) for players in (2, 3, 4)),
    ("Cribbage-v0", {"episode": "deal"}),
    (PEGGING, {"ranks": "5K"}),
    (PEGGING, {"ranks": "A69K"}),
    (GRID, {"rounds": 1, "go_points": False}),
    (PATIENCE, {"carry_starter": False}),
]


@pytest.mark.parametrize(("env_id", "arguments"), VARIANTS + MORE, ids=str)
def test_a_game_from_a_view_gives_that_view(env_id, arguments):
    rng, checked, seed = np.random.default_rng(0), 0, 0
    while checked < 1000:
        for game in positions(Game(env=env_id, seed=(seed := seed + 1), **arguments), seed):
            for seat in range(game.players):
                twin = Game.from_view(view := game.view(seat), rng)
                assert twin.view(seat) == view
                assert (twin.to_move, twin.scores) == (game.to_move, game.scores)
                assert twin.winner == game.winner
                assert twin.legal_moves == twin.view().legal_moves
                assert bool(twin.legal_moves) != twin.over
                checked += 1


@every_variant
def test_it_tells_the_present_deal_and_plays_on_to_the_end(env_id, arguments):
    rng = np.random.default_rng(0)
    for game in positions(Game(env=env_id, seed=1, **arguments)):
        if game.over or rng.random() < 0.7:
            continue
        twin, deal = Game.from_view(game.view(), rng), game.events[-1:]
        if game.players == 1:
            assert twin.events == game.events
        else:
            present = [replace(e, deal=0) for e in game.events if e.deal == deal[0].deal]
            assert list(twin.events) == present
        *_, twin = positions(twin)
        assert all(event.points == sum(p.points for p in event.parts) for event in twin.events)
        assert twin.events[-1].scores == twin.scores


@every_variant
def test_a_forfeited_game_has_a_view_too(env_id, arguments):
    for _, game in zip(range(9), positions(Game(env=env_id, seed=2, **arguments)), strict=False):
        if not game.over:
            (ended := game.clone()).forfeit()
            for seat in range(game.players):
                twin = Game.from_view(ended.view(seat), np.random.default_rng(0))
                assert twin.over and twin.view(seat) == ended.view(seat)


def test_the_draw_depends_on_the_view_and_the_generator_alone():
    views = [
        told("KC 4C 2H 3H 2C 3C", dealer, "7S", "KC QD 4C").view()
        for dealer in ("QD 8D 9S 9H 2D 3D", "QD KS JS TS AD AS")
    ]
    ends = [
        [*positions(Game.from_view(view, np.random.default_rng(seed)))][-1].events
        for view, seed in product(views, (1, 2))
    ]
    assert ends[0] == ends[2] != ends[1] == ends[3]


def drawn(view, n):
    rng = np.random.default_rng(0)
    return [Game.from_view(view, rng).state() for _ in range(n)]


def test_in_the_pegging_game_each_hand_is_as_likely_as_its_ways_to_be_dealt():
    game = Game(env=PEGGING, ranks="59TK", dealer=1, hands=["K 5 5 9", "T 9 K K"])
    for rank in "KT5":
        game.play(rank)
    assert game.view().gos == (0, 25)  # So the dealer holds no five.
    left = {"9": 3, "T": 3, "K": 3}
    hands = {" ".join(hand) for hand in combinations("999TTTKKK", 3)}
    ways = {h: prod(comb(n, h.count(rank)) for rank, n in left.items()) for h in hands}
    counts = Counter(spell(state[1]) for state in drawn(game.view(), 2100))
    assert set(counts) == hands
    assert chisquare([counts[h] for h in hands], [25 * ways[h] for h in hands]).pvalue > 1e-3


def test_after_a_go_the_hidden_cards_are_uniform_among_those_that_do_not_fit():
    view = told("KC 4C 2H 3H 2C 3C", "QD 8D 9S 9H 2D 3D", "7S", "KC QD 4C").view()
    counts = Counter(card for state in drawn(view, 1500) for card in state.hands[1])
    assert set(counts) == {card for card in DECK if card.value > 7} - set(parse_cards("KC QD"))
    assert chisquare(list(counts.values())).pvalue > 1e-3


@pytest.mark.parametrize("env_id", [GRID, PATIENCE, SQUARES])
def test_in_a_solitaire_any_unseen_card_is_as_likely_to_come(env_id):
    game = Game(env=env_id, seed=0)
    game.play(game.legal_moves[0])
    view = game.view()
    decks = drawn(view, 800)
    for place in (view.deck.index(None), 51):
        counts = Counter(deck[place] for deck in decks)
        assert set(counts) == set(DECK) - set(view.seen)
        assert chisquare(list(counts.values())).pvalue > 1e-3


def test_a_view_may_be_written_as_people_write_cards():
    hand = ["ks", "5♥", "10d", "5C", "J♠", "2h"]
    by_hand = View(
        phase="discard",
        seat=0,
        dealer=np.int64(1),
        players=2,
        scores={1: 7, 0: 3},
        target=121,
        hand=hand,
        discarded=[],
        starter=None,
        plays=[],
        pile="",
        count=0,
        gos=[0, 0],
        to_move=0,
        legal_moves=combinations(hand, 2),
    )
    dealt = Game(dealer=1, scores=(3, 7), deals=[([hand, DECK[8:14]], "KH")]).view()
    assert by_hand == dealt and hash(by_hand) == hash(dealt) and repr(by_hand) == repr(dealt)


@every_variant
def test_normalising_changes_no_view_that_a_game_gave(env_id, arguments):
    for game in positions(Game(env=env_id, seed=0, **arguments)):
        view = game.view()
        assert repr(replace(view)) == repr(view) and type(replace(view)) is type(view)


@pytest.mark.parametrize(("env_id", "spec"), [("Cribbage-v0", "heuristic"), (PATIENCE, "greedy")])
def test_an_unsorted_hand_gets_the_same_discard(env_id, spec):
    agent = crib_agents.load(spec, env_id)
    for seed in range(10):
        view = Game(env=env_id, seed=seed).view()
        hand = view.hand[::-1]
        shuffled = replace(view, hand=hand, legal_moves=tuple(combinations(hand, 2)))
        assert agent.act(shuffled) == agent.act(view)


DOORS = {
    "from_view": lambda view: Game.from_view(view, np.random.default_rng(0)),
    "rollouts": lambda view: crib_agents.rollouts(view, np.random.default_rng(0), 1),
    "act": lambda view: crib_agents.load("greedy", view.env).act(view),
    "expert": lambda view: crib_agents.load("expert").act(view),
    "values": lambda view: crib_agents.load("montecarlo").values(view),
    "to_action": lambda view: to_action(view, view.legal_moves[0]),
    "to_move": lambda view: to_move(view, 16),
    "encode": encode,
    "action_mask": action_mask,
}


def after_a_go():
    return told("KC 4C 2H 3H 2C 3C", "QD 8D 9S 9H 2D 3D", "7S", "KC QD 4C").view()


@pytest.mark.parametrize("door", DOORS)
def test_every_door_refuses_a_view_with_the_dealer_flipped(door):
    with pytest.raises(CribError, match="out of turn for its dealer"):
        DOORS[door](replace(after_a_go(), dealer=0))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"gos": (0, 0)}, r"gos would be \(0, 24\)"),
        ({"gos": (0, 12)}, "a count from 22 to 30"),
        ({"gos": (24, 24)}, r"gos would be \(0, 24\)"),
        ({"pile": "QD 4C", "count": 14}, "pile would be"),
        ({"pile": {"KC", "QD", "4C"}}, "give a list"),
        ({"starter": "KC"}, "KC twice"),
        ({"starter": None}, "starter would be"),
        ({"starter": "7S 8S"}, "not one card"),
        ({"discarded": ()}, "6 cards in all"),
        ({"hand": "2H ZZ"}, "in its hand, unknown card 'ZZ'"),
        ({"legal_moves": ["2H"]}, "legal_moves would be"),
        ({"scores": (121, 0)}, "from 0 to 120"),
        ({"scores": {3, 4}}, "give a list"),
        ({"seat": 0.0}, "in its seat"),
        ({"plays": ["KC"]}, r"\(seat, card\)"),
        ({"phase": "show"}, "the choices are discard, peg"),
    ],
)
def test_the_refusal_names_what_is_wrong(change, cause):
    with pytest.raises(CribError, match=f"no game of Cribbage-v0 gives this view: .*{cause}"):
        DOORS["from_view"](replace(after_a_go(), **change))


def test_an_observation_needs_no_legal_moves():
    first, second = (Game(seed=seed, dealer=1).view() for seed in (0, 1))
    assert np.array_equal(encode(replace(first, hand=second.hand)), encode(second))


@pytest.mark.parametrize(("env_id", "arguments"), VARIANTS + MORE[4:6], ids=str)
def test_a_view_with_a_field_of_another_is_refused_or_can_be_played_out(env_id, arguments):
    rng = np.random.default_rng(0)
    views = [
        game.view(rng.integers(game.players))
        for seed in range(6)
        for game in positions(Game(env=env_id, seed=seed, **arguments), seed)
    ]
    refused = 0
    for _ in range(300):
        view, other = (views[k] for k in rng.integers(len(views), size=2))
        names = rng.choice([field.name for field in fields(view)], rng.integers(1, 4))
        mixed = replace(view, **{name: getattr(other, name) for name in names.tolist()})
        try:
            game = Game.from_view(mixed, rng)
        except CribError:
            refused += 1
            continue
        assert game.view(getattr(mixed, "seat", 0)) == mixed
        while not game.over:
            game.play(game.legal_moves[0])
    assert 50 < refused < 300


@every_variant
def test_any_games_view_may_have_lists_for_tuples_and_text_for_cards(env_id, arguments):
    def plain(value):
        if isinstance(value, tuple):
            return list(map(plain, value))
        return str(value) if isinstance(value, Card) else value

    for game in positions(Game(env=env_id, seed=0, **arguments)):
        view = game.view()
        assert replace(view, **{f.name: plain(getattr(view, f.name)) for f in fields(view)}) == view


@pytest.mark.parametrize("ranks", ["k 10 5", ["5", "T", "K"], {5, 10, 13}])
def test_a_views_ranks_may_be_written_as_the_games_are(ranks):
    view = Game(env=PEGGING, ranks="5TK", seed=0).view()
    assert replace(view, ranks=ranks) == view


@pytest.mark.parametrize(
    ("env_id", "change"),
    [
        (GRID, {"rounds": [2]}),
        (PATIENCE, {"last_hand": []}),
        (SQUARES, {"legal_moves": None}),
        (SQUARES, {"card": Rank("5")}),
    ],
    ids=str,
)
def test_a_solitaires_field_of_the_wrong_kind_is_named(env_id, change):
    with pytest.raises(CribError, match=f"in its {next(iter(change))}"):
        replace(Game(env=env_id, seed=0).view(), **change)
