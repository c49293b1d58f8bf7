import numpy as np
import pytest

import crib_agents
from crib_agents.expert.discards import CribMeans
from crib_agents.expert.keep_counts import count_discards, count_pegs
from crib_agents.expert.win_table import build_win_table
from crib_agents.pegging.tree import POSITION
from crib_env import Card, CribError, Game, IllegalMove, score_hand, to_action
from crib_env.cards import DECK
from crib_env.engine import GameBatch
from crib_env.games import make_rules
from env_kit import batch_of, positions, told


@pytest.fixture(scope="module")
def expert():
    return crib_agents.load("expert")


def choices(target=121, seeds=range(3), **set_up):
    """Positions from random play, most of which good play never reaches."""
    for seed in seeds:
        yield from (g for g in positions(Game(2, target, seed, **set_up), seed) if not g.over)


def test_it_beats_heuristic():
    match = crib_agents.tournament(["expert", "heuristic"], games=6000, seed=1).matches[0]
    assert match.interval[0] > 0.535


def test_a_view_gives_the_move_that_the_whole_record_gives(expert):
    for game in choices(scores=(70, 75), seeds=range(8)):
        view, table = game.view(), batch_of(game)
        table.games["rng_state"] = np.random.default_rng(5).integers(1 << 63)
        batched = expert.choose(table.rules, table.games, table.rows)[0]
        assert to_action(view, expert.act(view, np.random.default_rng(5))) == batched


@pytest.mark.parametrize(
    ("target", "scores"), [(1, (0, 0)), (61, (0, 0)), (1000, (850, 700)), (1000, (10, 980))]
)
def test_every_legal_move_has_a_chance_of_winning_at_any_target(expert, target, scores):
    for game in choices(target, range(1), scores=scores):
        view = game.view()
        values = expert.values(view)
        assert tuple(values) == view.legal_moves
        assert all(-1e-9 <= value <= 1 + 1e-9 for value in values.values())


def test_it_takes_a_point_that_wins_whatever_follows(expert):
    game = told("5C 9D QH KS AC 2D", "TC 5D 4H 3S 7C 8D", "6H", "5C", scores=(100, 119))
    values = expert.values(game.view())
    assert values[Card("TC"),] == values[Card("5D"),] == pytest.approx(1)
    assert expert.act(game.view(), np.random.default_rng(0))[0] in (Card("TC"), Card("5D"))


def test_its_chances_are_those_of_its_draws(expert):
    mixed = 0
    for game in choices(seeds=range(4), scores=(85, 90)):
        batch = GameBatch(make_rules("Cribbage-v0"), 400)
        batch.games[:] = game._games
        batch.games["rng_state"] = np.random.default_rng(0).integers(1 << 63, size=(400, 1))
        before = batch.games.copy()
        chances = expert.chances(batch.rules, batch.games, batch.rows[:1])[0]
        assert (batch.games["rng_state"] == before["rng_state"]).all()
        shares = (
            np.bincount(expert.choose(batch.rules, batch.games, batch.rows), minlength=28) / 400
        )
        assert shares == pytest.approx(chances, abs=0.09)
        assert not shares[chances == 0].any()
        mixed += chances.max() < 0.9
    assert mixed > 3


def test_a_position_that_cannot_come_about_is_refused(expert):
    batch = batch_of(told("5C 9D QH KS AC 2D", "TC 5D 4H 3S 7C 8D", "6H", "5C"))
    batch.games["dealer"] ^= 1
    with pytest.raises(CribError, match="cannot come about"):
        expert.choose(batch.rules, batch.games, batch.rows)


def test_any_damage_to_a_position_gives_a_card_held_or_a_refusal(expert):
    rng, refused = np.random.default_rng(0), 0
    limits = {"dealer": 2, "count": 32, "n_plays": 17, "go_at": 32, "scores": 122, "hands": 1 << 52}
    for game in choices(scores=(100, 105), seeds=range(12)):
        for field, limit in [*limits.items(), ("plays", (2, 52))]:
            batch = batch_of(game)
            games, hand = batch.games, batch.games["hands"][0, game.to_move]
            games[field] = rng.integers(limit, size=games[field].shape)
            try:
                (action,) = expert.choose(batch.rules, games, batch.rows)
            except CribError:
                refused += 1
            else:
                assert action < 15 or field == "hands" or hand >> 4 * (action - 15) & 15
    assert refused > 100


def test_the_last_cards_are_valued_exactly(expert):
    game = told("KC 2D 2H 2S 7C 8C", "QD 9H 6S 9C 7D 8D", "4H", "KC QD 2D 6S 2H")
    # The pone has the go, and after the dealer's nine lays the last two to no effect.
    game.play("9H")
    game.play("2S")
    assert expert.values(game.view(), "points") == {(Card("9C"),): pytest.approx(1)}


def test_advice_adds_up_and_the_mean_hand_is_exact(expert):
    view = Game(dealer=1, deals=[(["5C 5D JC 4C 6C KH", "AC AD AH AS 2C 2D"], "9S")]).view()
    advice = expert.advise(view)
    assert len(advice) == 15
    assert [item.win for item in advice] == sorted((item.win for item in advice), reverse=True)
    for item in advice:
        kept = [card for card in view.hand if card not in item.move]
        totals = [score_hand(kept, starter).total for starter in DECK if starter not in view.hand]
        assert item.hand == pytest.approx(np.mean(totals))
        assert item.crib < 0
        assert item.points == pytest.approx(item.hand + item.crib + item.pegging)


def test_the_score_changes_the_discard(expert):
    def throw(scores):
        hands = ["5C 5D JH QS AC 2D", "7C 7D 8C 8D 9C 9D"]
        return expert.act(Game(dealer=1, scores=scores, deals=[(hands, "KS")]).view(), None)

    assert throw((0, 0)) == (Card("AC"), Card("2D"))
    assert throw((119, 119)) != (Card("AC"), Card("2D"))  # Only pegging matters now.


def test_the_odds_of_a_simple_race_are_exact():
    pegs, shows = np.zeros((16, 16)), np.zeros((30, 30, 30))
    pegs[0, 1], shows[4, 0, 0], shows[0, 0, 0] = 1, 0.5, 0.5
    before_deal = build_win_table(pegs, shows, np.zeros((1, 1))).before_deal
    assert before_deal[1, 1] == 0  # The dealer pegs first.
    # Barring heels the pone counts out, or else deals next and pegs out before the other counts.
    assert before_deal[1, 2] == pytest.approx(12 / 13)


def test_the_first_dealer_is_the_favourite(expert):
    assert 0.55 < 1 - expert.tables.wins.before_deal[121, 121] < 0.57


def test_a_count_of_discards_agrees_with_the_shipped_distribution(expert):
    keep_distribution, deals = expert.tables.keep_distribution, 50_000
    keeps, throws, shows = np.zeros((2, 1820)), np.zeros((2, 13, 13)), np.zeros((30, 30, 30))
    cribs = CribMeans.of(keep_distribution.throws)
    count_discards(cribs, keep_distribution.peg_margins, 1, deals, keeps, throws, shows)
    shipped = keep_distribution.throws * (16 - 10 * np.eye(13))
    assert np.abs(throws / deals - shipped / shipped[0].sum()).max() < 0.005
    assert shows.sum(axis=(0, 1)) @ np.arange(30) / deals == pytest.approx(
        expert.tables.wins.mean_crib, abs=0.06
    )


def test_playing_a_hand_out_again_gives_its_shipped_pegging(expert):
    tables, keep_distribution = expert.tables, expert.tables.keep_distribution
    pegs = count_pegs(
        tables.nodes,
        tables.strategy,
        keep_distribution.keeps,
        1,
        100,
        7,
        20_000,
        np.zeros(1, POSITION),
    )
    margin = (pegs.sum(axis=1) - pegs.sum(axis=0)) @ np.arange(len(pegs))
    assert margin == pytest.approx(keep_distribution.peg_margins[1, 100], abs=0.15)


@pytest.mark.parametrize("players", [3, 4])
def test_it_is_refused_for_more_players(expert, players):
    with pytest.raises(CribError, match="two-player"):
        crib_agents.load("expert", players=players)
    with pytest.raises(CribError, match="two-player"):
        expert.act(Game(players, seed=0).view(), None)


def test_bad_questions_are_refused(expert):
    game = Game(seed=0)
    with pytest.raises(IllegalMove, match="no move"):
        expert.values(game.view(1 - game.to_move))
    with pytest.raises(CribError, match="win, points"):
        expert.values(game.view(), "pounds")
    with pytest.raises(CribError, match="win, points"):
        crib_agents.load("expert?goal=fun")
