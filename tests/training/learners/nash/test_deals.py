from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from crib_env import score_hand
from crib_env.cards import DECK, from_bits
from crib_training.learners.nash.deals import CribbageDeals, PeggingDeals
from crib_training.learners.nash.stakes import win_chances
from crib_training.learners.nash.turns import back_up
from crib_training.recipes.recipe import load_recipe
from env_kit import PEGGING

pytestmark = pytest.mark.rules


def uniform(observations, masks):
    return np.zeros(masks.shape, np.float32)


@pytest.fixture(scope="module")
def deals():
    deals = CribbageDeals(load_recipe("nash", {"n_envs": 2048}))
    deals.seed(0)
    deals.use_sample(deals.sample_deals(uniform))
    return deals


def test_the_chances_of_winning_are_those_of_the_deals_played_out():
    pegged, shows = np.array([[0, 1], [4, 2], [1, 6]]), np.array([[2, 9], [12, 4], [6, 20]])
    wins, rng = win_chances(pegged, shows), np.random.default_rng(0)

    def first_pone_wins(needs):
        for deal in range(100):
            pone, kind = deal % 2, rng.integers(3)
            for points in (pegged[kind], shows[kind]):
                for seat, gain in zip((pone, 1 - pone), points, strict=True):
                    needs[seat] -= gain
                    if needs[seat] <= 0:
                        return seat == 0
        raise AssertionError

    for needs in ([60, 70], [30, 28]):
        rate = np.mean([first_pone_wins(list(needs)) for _ in range(4000)])
        assert wins.before_deal[tuple(needs)] == pytest.approx(rate, abs=0.03)


def needs_before(deals, played):
    return np.rint(121 * played.discards[0].seen[:, deals.at["needed"][:2]]).astype(int)


def test_a_discard_is_valued_by_its_show_over_all_the_starters(deals):
    played = deals.play(uniform, 0.0)
    for deal, needs in enumerate(needs_before(deals, played)[:3]):
        pones, dealers = (from_bits(int(hand)) for hand in deals.hands[deal])
        others = list(combinations(dealers, 2))[deals.throws[deal, 1]]
        weight = deals.scales[deal] * deals.wins.show_matters[tuple(needs)]
        for action, own in enumerate(combinations(pones, 2)):
            chances = []
            for starter in set(DECK) - {*pones, *dealers}:
                pone = score_hand(set(pones) - set(own), starter).total
                dealer = score_hand(set(dealers) - set(others), starter).total
                dealer += score_hand(own + others, starter, crib=True).total
                left = needs - [pone, dealer + 2 * (starter.rank == 11)]
                chances.append(deals.wins.before_pegging[tuple(left.clip(0))])
            assert played.discards[0].known[deal, action] == pytest.approx(
                weight * np.mean(chances)
            )


def test_the_points_pegged_and_shown_add_up_to_the_games_own_scores():
    deals = CribbageDeals(load_recipe("nash", {"n_envs": 2048}))
    deals.seed(0)
    pegged, shows = deals.sample_deals(uniform)[:, -deals.n :]
    assert (pegged + shows == deals._by_role(deals.infos["scores"])).all()
    assert (pegged[:, 1] > 0).all()


def test_the_chance_before_a_deal_is_the_mean_of_what_the_deal_comes_to(deals):
    played = deals.play(uniform, 0.0)
    endings = played.endings / deals.scales
    foreseen = deals.wins.before_deal[tuple(needs_before(deals, played).T)]
    assert (deals.needs <= 0).any(axis=0).all()  # Each role pegs out somewhere,
    assert not (deals.needs <= 0).all(axis=1).any()  # and that ends the deal.
    assert endings.mean() == pytest.approx(foreseen.mean(), abs=0.01)
    assert np.corrcoef(endings, foreseen)[0, 1] > 0.6


def test_pegging_is_valued_with_the_hands_that_will_be_counted(deals):
    played = deals.play(uniform, 0.0)
    endings, (pone, dealer) = played.endings / deals.scales, deals.needs.T
    counts_out = (pone > 0) & (dealer > 0) & (pone <= deals.shows[:, 0])
    is_too_late = (dealer <= 0) & (pone <= deals.shows[:, 0])
    assert min(counts_out.sum(), is_too_late.sum()) > 10
    assert endings[counts_out] == pytest.approx(1)
    assert not endings[is_too_late].any()


def test_the_policy_is_shown_what_it_needs_after_its_own_hand(deals):
    played = deals.play(uniform, 0.0)
    for turn in played.pegging:
        pones = turn.roles == 0  # The dealer's show has the crib in it too.
        needed, after = (
            121 * turn.seen[pones, deals.at[name][0]] for name in ("needed", "needed_after_hand")
        )
        hands = deals.shows[turn.examples[pones], 0]
        assert after == pytest.approx((needed - hands).clip(0), abs=1e-3)


def pegging_deals(ranks, count, **settings):
    settings |= {"env": PEGGING, "env_args": {"ranks": ranks}, "n_envs": count}
    deals = PeggingDeals(load_recipe("nash", settings))
    deals.seed(0)
    return deals


@pytest.mark.parametrize("observation", ["raw", "features"])
def test_deals_are_pooled_exactly_when_they_look_alike(observation, monkeypatch):
    deals = pegging_deals("A5TK", 4096, observation=observation)
    choose, pooled = deals._choose, []

    def checked(rows, *arguments):
        turn = choose(rows, *arguments)
        seen = turn.seen[:, : deals.observations.shape[1]]
        assert np.array_equal(deals.observations[rows], seen[turn.positions])
        assert np.array_equal(deals.held[rows], deals.held[turn.examples][turn.positions])
        distinct, numbers = np.unique(seen, axis=0, return_inverse=True)
        assert len({*zip(numbers.ravel(), turn.views, strict=True)}) == turn.views[-1] + 1
        pooled.append(len(rows) / len(distinct))
        return turn

    monkeypatch.setattr(deals, "_choose", checked)
    deals.play(uniform, 0.5)
    assert min(pooled) > 1


@pytest.mark.parametrize("game", ["small deck", "full deck", "whole game"])
def test_what_the_rules_settle_is_what_the_deal_then_comes_to(game, deals):
    if game != "whole game":
        deals = pegging_deals("A5TK" if game == "small deck" else "A23456789TJQK", 2048)
    played, settled = deals.play(uniform, 0.0), 0
    for turn in played.pegging:
        taken = turn.positions, turn.actions
        sure = ~turn.unsettled[taken]
        endings = (1 - 2 * turn.roles[turn.positions]) * played.endings[turn.deals]
        assert turn.known[taken][sure] == pytest.approx(endings[sure], abs=1e-6)
        settled += sure.sum()
    assert settled > 2048


@pytest.mark.parametrize("explore", [0.0, 0.6])
def test_returns_are_those_of_the_policy_however_much_it_explores(explore):
    def high_cards(observations, masks):
        return np.tile(np.arange(13, dtype=np.float32), (len(masks), 1))

    played = pegging_deals("456", 1 << 15).play(high_cards, explore)
    returns = played.endings.copy()
    for turn in reversed(played.pegging):
        back_up(turn, np.zeros_like(turn.probabilities), 1.0, returns)
    plain = pegging_deals("456", 1 << 15).play(high_cards, 0.0).endings.mean()
    assert returns.mean() == pytest.approx(plain, abs=0.08)
    assert (abs(played.endings.mean() - plain) > 0.16) == bool(explore)


def test_the_weights_take_most_of_the_others_exploring_away():
    def highest(observations, masks):
        return np.tile(30 * np.arange(13, dtype=np.float32), (len(masks), 1))

    deals = pegging_deals("A23456789TJQK", 4096)
    leads, replies = deals.play(highest, 0.5).pegging[:2]
    chances = np.ones(deals.n)
    chances[leads.deals] = leads.probabilities[leads.positions, leads.actions]
    strayed = chances[replies.examples] < 0.5
    assert strayed.mean() > 0.3
    assert np.average(strayed, weights=replies.weights) == pytest.approx(
        0.1 * strayed.mean(), rel=0.2
    )


def test_a_pair_of_hands_weighs_its_chance_and_not_how_often_it_was_dealt():
    cards, ways = set(range(12)), Counter()
    for pones in combinations(cards, 4):
        for dealers in combinations(cards - set(pones), 4):
            ways[
                tuple(
                    sum(card // 4 == rank for card in hand)
                    for hand in (pones, dealers)
                    for rank in range(3)
                )
            ] += 1
    deals = pegging_deals("A23", 1 << 15)
    lead = deals.play(uniform, 0.0).pegging[0]
    hands = 4 * lead.seen[:, deals.at["ranks"][:3]], lead.seen[:, deals.at["other_ranks"][:3]]
    expected = np.array([deals.n * ways[tuple(pair)] / ways.total() for pair in np.hstack(hands)])
    assert lead.weights == pytest.approx(expected / (1 - np.exp(-expected)), rel=1e-3)
    assert np.bincount(lead.positions) != pytest.approx(expected, rel=0.2)
