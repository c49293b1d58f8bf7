import pytest

from cli_kit import playing
from crib_agents.analysis.advice.positions import read_position
from crib_env import CribError, Rank
from crib_env.cards import spell

PEGGING = {"starter": "3D", "thrown": "4C 4D"}


def position(hand, **details):
    typed = {key: spell(it) if isinstance(it, tuple | list) else it for key, it in details.items()}
    return read_position(hand if isinstance(hand, str) else spell(hand), **typed).view


def describe(view, hand):
    return position(
        hand,
        dealer=view.dealer == 0,
        scores="{}-{}".format(*view.scores),
        starter=str(view.starter or ""),
        thrown=view.discarded,
        played=[card for _, card in view.plays],
    )


def test_a_described_position_is_the_view_of_the_real_game():
    views = [
        g.view() for seed in range(6) for g in playing("Cribbage-v0", {}, seed) if g.to_move == 0
    ]
    unclear = 0
    for view in views:
        own = [card for seat, card in view.plays if seat == 0]
        assert describe(view, (*view.hand, *own)) == view
        try:
            assert describe(view, view.hand) == view
        except CribError as error:
            assert "do not show who laid which" in str(error)
            unclear += 1
    assert any(view.gos[1] for view in views)
    assert unclear < len(views) / 20


@pytest.mark.parametrize(
    ("hand", "options", "message"),
    [
        ("5H 5D 6C 7S JC", {}, "six cards .* not 5"),
        ("5H 5D 6C 7S JC KD", {"starter": "2C"}, "not 6 with other cards"),
        ("5H 5D 6C 7S JC KD", {"scores": "121-0"}, "from 0 to 120"),
        ("5H 5D 6C 7S", {}, "needs the card turned up, in starter"),
        ("5H 5D 6C 3D", PEGGING, "3D is given twice"),
        ("5H 5D 6C", PEGGING, "you kept four"),
        ("5H 5D 6C 7S", PEGGING | {"dealer": True}, "the opponent's turn"),
        ("5H 5D 6C 7S", PEGGING | {"played": "KC"}, "KC cannot be card 1: it was your turn"),
        ("5H 5D 6C 7S", PEGGING | {"played": "AC AD AH AS 2C"}, "more than the eight"),
        ("5H 5D 6C 7S", PEGGING | {"played": "5H AC 5D AD 6C AH 7S AS"}, "nothing left"),
        ("5H 5D 6C", PEGGING | {"played": "AC AD AH"}, "fit no deal"),
    ],
)
def test_an_impossible_position_is_refused(hand, options, message):
    with pytest.raises(CribError, match=message):
        position(hand, **options)


def test_ranks_alone_give_the_same_position_or_are_asked_for_their_suits():
    def ranks(cards):
        return [Rank(card) for card in cards]

    def without_suits(view):
        plays = [(seat, card.rank) for seat, card in view.plays]
        return ranks(view.hand), plays, view.count, view.gos

    games = (game for seed in range(3) for game in playing("Cribbage-v0", {}, seed))
    views = [game.view() for game in games if game.to_move == 0 and game.view().starter]
    unclear = 0
    for view in views:
        own = [card for seat, card in view.plays if seat == 0]
        try:
            described = position(
                ranks((*view.hand, *own)),
                dealer=view.dealer == 0,
                starter=str(Rank(view.starter)),
                thrown=ranks(view.discarded),
                played=ranks(card for _, card in view.plays),
            )
        except CribError as error:
            assert "and the suits of equal ranks" in str(error)
            unclear += 1
        else:
            assert without_suits(described) == without_suits(view)
    assert unclear < len(views) / 10


def test_a_card_played_by_its_rank_keeps_the_suit_that_the_hand_gives_it():
    view = position("5H 6H 7H 8H", **PEGGING, played="5 K")
    assert str(view.plays[0][1]) == "5H"
