"""The statistics keep their promises, by seeded simulation. `pytest -s` prints the rates."""

import runpy
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from crib_agents import tournament
from crib_agents.tournaments import Sprt
from crib_agents.tournaments.counts import Counts
from crib_agents.tournaments.entrants import list_entries, load
from crib_agents.tournaments.play import play_chunk
from crib_agents.tournaments.schedule import Schedule
from crib_agents.tournaments.statistics import Sample, expected_win_rate, fit_ratings, rate_interval
from crib_agents.tournaments.summary import summarise
from crib_agents.workers.threads import blas
from crib_env import CribError
from crib_env.games import make_rules

# The chances that a pair of games is lost, split and won.
EVEN, CLOSE, CLEAR, ROUT = (
    [0.1, 0.8, 0.1],
    [0.05, 0.87, 0.08],
    [0.04, 0.71, 0.25],
    [0, 0.025, 0.975],
)
RATES = np.array([0, 0.5, 1])


def sample_of(pairs):
    mean = pairs @ RATES / pairs.sum()
    return Sample(int(pairs.sum()), mean, pairs @ (RATES - mean) ** 2)


def coverage(chances, games):
    draws = np.random.default_rng(0).multinomial(games // 2, chances, 4000)
    intervals = np.array([rate_interval(sample_of(pairs)) for pairs in draws])
    covered = np.mean((intervals[:, 0] <= chances @ RATES) & (chances @ RATES <= intervals[:, 1]))
    print(f"{chances}, {games} games: {covered:.1%} covered")
    return covered


@pytest.mark.parametrize("chances", [EVEN, CLOSE, CLEAR, ROUT])
@pytest.mark.parametrize("games", [1000, 10_000])
def test_intervals_cover_the_true_rate_95_times_in_100(chances, games):
    assert 0.93 <= coverage(chances, games) <= 0.97


@pytest.mark.parametrize("chances", [EVEN, CLOSE, CLEAR, ROUT])
@pytest.mark.parametrize("games", [20, 100])
def test_short_matches_err_on_the_side_of_doubt(chances, games):
    assert coverage(chances, games) >= 0.93


def test_a_twenty_game_sweep_is_a_finding_but_not_a_certainty():
    low, high = rate_interval(sample_of(np.array([0, 0, 10])))
    assert 0.7 < low < 0.85
    assert high == 1


def outcomes_of(schedule):
    players = {member.label: member.player for member in schedule.members}
    first_round = islice(schedule.chunks(), len(schedule.pairings))
    with blas().limit(limits=1):
        return [play_chunk(replace(c, blocks=range(schedule.blocks)), players) for c in first_round]


def schedule_of(agents, blocks, **env_args):
    rules = make_rules("Cribbage-v0", **env_args)
    entrants = load(list_entries(agents), rules, limits := (None, None))
    return Schedule(
        rules, entrants, blocks, 0, "tournament", False, None, False, "stop", limits, False
    )


def part_of(outcomes, blocks):
    return [replace(o, by_block={k: v[blocks] for k, v in o.by_block.items()}) for o in outcomes]


def picked(outcomes, blocks):
    return Counts().with_round(part_of(outcomes, blocks))


@pytest.mark.parametrize("players", [2, 3])
def test_standings_and_ratings_cover_the_truth_though_matches_share_their_deals(players):
    """Real blocks are the population. Twins make two matches of each agent perfectly correlated."""
    schedule = schedule_of(["heuristic", "greedy", "greedy"], 4000, players=players)
    outcomes, rng = outcomes_of(schedule), np.random.default_rng(0)
    truth = summarise(schedule, Counts().with_round(outcomes))
    best, match = truth.standings[0], truth.matches[0]
    hits = []
    for _ in range(600):
        result = summarise(schedule, picked(outcomes, rng.integers(4000, size=500)))
        row = next(row for row in result.standings if row.agent == best.agent)
        claims = [
            (best.mean, row.interval),
            (best.rating, row.rating_interval),
            (match.win_rate, result.matches[0].interval),
            (match.margin, result.matches[0].margin_interval),
        ]
        hits.append([low <= true <= high for true, (low, high) in claims])
    covered = np.mean(hits, axis=0)
    print(f"{players} players; standing, rating, match, margin: {covered.round(3)}")
    assert covered == pytest.approx(0.95, abs=0.02)


def test_counts_add_up_in_any_order():
    schedule = schedule_of(["heuristic", "greedy", "random"], 90)
    outcomes = outcomes_of(schedule)
    a, b, c = (part_of(outcomes, slice(start, start + 30)) for start in (0, 30, 60))
    whole = Counts().with_round(outcomes)
    for first, second, third in ((a, b, c), (c, a, b)):
        total = Counts().with_round(first).with_round(second).with_round(third)
        assert total.blocks == 90
        assert np.array_equal(total.products["wins"], whole.products["wins"])
        assert np.array_equal(total.totals["margin"], whole.totals["margin"])


@pytest.mark.parametrize("sides", [2, 3])
def test_the_fit_recovers_known_ratings(sides):
    true = np.array([700.0, 120, -20, -800])
    pairs = np.array([(0, 1), (0, 3), (1, 2), (2, 3), (3, 1)])
    strengths = 10 ** (true[pairs] / 400)
    rates = strengths[:, 0] / (strengths[:, 0] + (sides - 1) * strengths[:, 1])
    design = np.eye(4)[pairs[:, 0]] - np.eye(4)[pairs[:, 1]]
    assert fit_ratings(design, rates, sides)[0] == pytest.approx(true, abs=0.01)


def test_ratings_are_finite_after_a_clean_sweep():
    result = tournament(["heuristic", "random"], games=20)
    best = result.standings[0]
    assert best.mean == 1
    assert 0 < best.rating_interval[0] < best.rating < best.rating_interval[1] < 1000


@pytest.mark.parametrize(
    ("test", "look_every"), [(Sprt(), 256), (Sprt(0, 30), 16), (Sprt(-40, 40, 0.1, 0.02), 1)]
)
def test_sprt_keeps_its_error_rates(test, look_every):
    rng, trials = np.random.default_rng(0), 1000

    def accepted(elo):
        lead = expected_win_rate(elo, 2) - 0.5
        pairs = np.zeros(3, int)
        while True:
            pairs += rng.multinomial(look_every, [0.1 - lead, 0.8, 0.1 + lead])
            if verdict := test.judge(sample_of(pairs), 2).accepted:
                return verdict

    for elo, mistake, rate in ((test.elo0, "H1", test.alpha), (test.elo1, "H0", test.beta)):
        seen = np.mean([accepted(elo) == mistake for _ in range(trials)])
        print(f"{test}, a look every {look_every}: false {mistake} {seen:.1%}")
        assert seen < rate + np.sqrt(rate * (1 - rate) / trials)


@pytest.mark.parametrize("asked", [0.01, 0.05])
def test_sprt_errs_no_more_than_asked_even_for_near_twins_with_frequent_looks(asked):
    error_rate = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/sprt.py"))["error_rate"]
    test = Sprt(alpha=asked, beta=asked)
    worst = max(error_rate(test, elo, sides, 0.03, 16) for elo in (0, 10) for sides in (2, 3))
    assert asked / 10 < worst <= asked


@pytest.mark.parametrize(
    "settings", [{"elo0": 10}, {"elo1": float("nan")}, {"alpha": 0}, {"beta": 0.5}, {"elo1": "5"}]
)
def test_a_senseless_sprt_is_refused(settings):
    with pytest.raises(CribError, match=next(iter(settings))):
        Sprt(**settings)
