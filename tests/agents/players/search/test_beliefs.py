from collections import Counter
from statistics import mean

import numpy as np
import pytest

from crib_agents import load, rollouts
from crib_agents.players.search.beliefs import belief_sampler
from crib_env import Game, score_hand
from crib_env.cards import from_bits
from crib_env.core.state import HEURISTIC
from crib_env.engine import GameBatch
from env_kit import every_table_size, positions, told

pytestmark = pytest.mark.rules


def draws(view, n, at_once=None):
    rules = Game(view.players).rules
    position, _ = rules.rebuilder.rebuild(view)
    games, redraw = position.repeat(n), belief_sampler(position, HEURISTIC)
    rules.loops.resample(games, view.seat, 1, 0)
    for first in range(0, n, at_once or n):
        redraw(games[first : first + (at_once or n)])
    return games


def choices(players, seed):
    """Positions from the first two deals of random play, which keeps hands that no model would."""
    game = Game(players, seed=seed)
    return [g.clone() for _, g in zip(range(10 * players), positions(game), strict=False)]


@every_table_size
def test_every_draw_is_a_deal_that_gives_the_view(players):
    for game in (game for seed in range(6) for game in choices(players, seed)):
        view = game.view()
        for drawn in draws(view, 8):
            assert game.rules.view(drawn, view.seat) == view
            held = [*drawn["hands"].tolist(), int(drawn["crib"]), int(drawn["laid"])]
            held.append(1 << int(drawn["starter"]))
            assert sum(held).bit_count() == sum(cards.bit_count() for cards in held)
            for seat, count in enumerate(view.gos):
                fits = [c for c in from_bits(drawn["hands"][seat]) if count + c.value <= 31]
                assert not (count and fits)
                assert int(drawn["kept"][seat]).bit_count() == 4 * bool(drawn["thrown"][seat])


def test_the_draws_do_not_depend_on_how_many_are_made_at_once():
    view = told("KC 4C 2H 3H 2C 3C", "QD 8D 9S 9H 2D 3D", "7S", "KC QD").view()
    assert draws(view, 30).tobytes() == draws(view, 30, at_once=7).tobytes()


@pytest.mark.parametrize(("players", "scores"), [(2, 2 * [110]), (3, 3 * [110]), (4, 2 * [110])])
def test_the_chance_told_is_the_rate_won(players, scores):
    rules, rng = Game(players).rules, np.random.default_rng(0)
    batch, heuristic, chances = GameBatch(rules, 1500), load("heuristic"), {}
    batch.seed(0)
    batch.start(batch.rows, rules.read_set_up({"dealer": 0, "scores": scores}))
    while len(rows := np.flatnonzero(batch.games["over"] == 0)):
        actions = heuristic.choose(rules, batch.games, rows)
        for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
            game = batch.games[row]
            if row not in chances and (game["phase"], game["to_move"]) == (1, 0):
                view = rules.view(game, 0)
                values = rollouts(view, rng, 4, until="game")
                chances[row] = values[rules.moves.of_action(view, action)]
        batch.step(rows, actions)
    won = batch.games["winner"][list(chances)] == 0
    assert mean(chances.values()) == pytest.approx(won.mean(), abs=0.04)


def test_a_hand_that_was_kept_is_worth_more_than_a_random_one():
    view = told("KC 4C 2H 3H 2C 3C", "QD 8D 9S 9H 2D 3D", "7S").view()
    kept = [from_bits(hand) for hand in draws(view, 400)["kept"][:, 1]]
    assert 7 < mean(score_hand(hand, "7S").total for hand in kept) < 9  # A random one has 4.8.


def test_a_card_that_would_have_scored_is_less_likely_to_be_held():
    def share_of_sixes(lead):
        view = told("9C 4C 2H 3H 2C 3C", "QD 8D 9S 9H 2D 3D", "7S", f"{lead} QD").view()
        hands = draws(view, 3000)["hands"][:, 1]
        return mean(any(card.rank == 6 for card in from_bits(hand)) for hand in hands)

    assert share_of_sixes("9C") < 0.8 * share_of_sixes("2H")


def test_a_hand_that_the_model_would_never_keep_still_has_varied_discards():
    game = told("KC QC TH 4H 8H 8S", "2D 7C 9S KS 5D 5S", "JS", "KC KS QC 2D TH 7C")
    thrown = Counter(draws(game.view(), 1000)["thrown"][:, 1].tolist())
    assert len(thrown) > 30 and max(thrown.values()) < 100
    assert load("montecarlo").values(game.view()).keys() == set(game.legal_moves)


@every_table_size
def test_no_draw_and_no_choice_owes_anything_to_the_cards_really_hidden(players):
    agent, rng = load("montecarlo?n=40", players=players), np.random.default_rng(0)
    for game in choices(players, 7)[: 4 * players]:
        twin = game.resample(game.to_move, rng)
        assert twin.state() != game.state()
        states = np.concatenate([game._games, twin._games])
        first, second = agent.choose(game.rules, states, np.arange(2))
        assert first == second
        first, second = (rollouts(g.view(), np.random.default_rng(1), 9) for g in (game, twin))
        assert first == second
