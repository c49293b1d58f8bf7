import random
import signal
import sys
import threading
from collections import Counter
from itertools import combinations_with_replacement
from math import comb, prod

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import crib_agents
from crib_agents import expected_margin, exploitability, solve
from crib_env import CribError, Game
from crib_env.games import make_rules
from crib_env.players import Baseline
from crib_env.players.agent_file import NetworkAgent
from crib_env.players.networks import Mlp

PEGGING = "CribbagePegging-v0"


def pegging(ranks):
    return {"env": PEGGING, "env_args": {"ranks": ranks}}


def leaning(ranks, **options):
    """The softmax of 0.3 times the action's number."""
    options = options or {"sample": True}
    row = np.exp(0.3 * np.arange(13)) if "output" in options else 0.3 * np.arange(13)
    return crib_agents.from_policy(lambda _, masks: masks * row, PEGGING, ranks=ranks, **options)


def network(ranks):
    rules, rng = make_rules(PEGGING, ranks=ranks), np.random.default_rng(0)
    weights = rng.normal(size=(rules.observations.sizes["raw"], 13)).astype(np.float32)
    return NetworkAgent(Mlp(((weights, np.zeros(13, np.float32)),), "tanh"), rules, "raw", True)


class Leaning:
    def probabilities(self, view):
        return {move: np.exp(0.3 * move[0].rank) for move in view.legal_moves}

    def act(self, view, rng):
        raise AssertionError("its probabilities are enough")


class Highest:
    def act(self, view, rng):
        return view.legal_moves[-1]


def test_the_reference_values():
    assert exploitability("random", **pegging("456")).value == pytest.approx(3.922496, abs=1e-6)
    for agent in (leaning("456"), leaning("456", output="probabilities"), Leaning()):
        assert exploitability(agent, **pegging(456)).value == pytest.approx(3.876181, abs=1e-6)


@pytest.mark.slow
def test_the_reference_value_of_the_full_deck():
    assert exploitability("random", PEGGING).value == pytest.approx(1.408886, abs=1e-6)


@pytest.mark.parametrize("agent", ["heuristic", leaning("A569K"), network("A569K")])
def test_the_best_response_achieves_the_value(agent):
    found = exploitability(agent, **pegging("A569K"))
    assert found.value == (found.as_pone + found.as_dealer) / 2
    assert found.as_pone < found.as_dealer
    achieved = expected_margin(found.best_response, agent, **pegging("A569K"))
    assert achieved == pytest.approx(found.value, abs=1e-6)


def test_the_margin_is_that_of_playing_out_every_deal():
    ranks, first, second = "A78K", Highest(), Baseline("heuristic")
    total = 0
    for own in combinations_with_replacement(ranks, 4):
        for other in combinations_with_replacement(ranks, 4):
            held = Counter(own)
            ways = prod(comb(4, held[r]) * comb(4 - held[r], other.count(r)) for r in ranks)
            for dealer in range(2 if ways else 0):
                game = Game(env=PEGGING, ranks=ranks, dealer=dealer, hands=[own, other])
                while not game.over:
                    view = game.view()
                    is_forced = len(view.legal_moves) == 1
                    game.play((second if view.seat and not is_forced else first).act(view, None))
                total += ways * (game.scores[0] - game.scores[1])
    mean = total / (2 * comb(16, 4) * comb(12, 4))
    assert expected_margin(first, second, **pegging(ranks)) == pytest.approx(mean, abs=1e-9)


def test_the_margin_of_mixed_players_is_what_a_tournament_finds():
    agents = {"best": exploitability("random", **pegging("A569K")).best_response}
    agents["network"] = network("A569K")
    result = crib_agents.tournament(agents, games=40_000, seed=1, workers=1, **pegging("A569K"))
    low, high = result.matches[0].margin_interval
    assert low < expected_margin(*agents.values(), **pegging("A569K")) < high


@pytest.mark.parametrize(("ranks", "tolerance"), [("5T", 1e-5), ("456", 1e-3), ("A569K", 0.01)])
def test_a_solution_meets_its_tolerance(ranks, tolerance):
    told = []
    agent = solve(**pegging(ranks), tolerance=tolerance, progress=lambda *work: told.append(work))
    assert -1e-9 < exploitability(agent, **pegging(ranks)).value <= tolerance
    assert told == sorted(told)
    assert told[-1] == (100, 100)


def test_threads_change_nothing_and_never_run_a_users_function():
    threads = set()

    def policy(observations, masks):
        threads.add(threading.current_thread())
        return ours.policy(observations, masks)

    ours, told = network("A45TJK"), []
    theirs = crib_agents.from_policy(policy, PEGGING, sample=True, ranks="A45TJK")
    with threadpool_limits(1):
        alone = exploitability(ours)
    with threadpool_limits(2):
        assert exploitability(ours, progress=lambda *work: told.append(work)) == alone
        assert exploitability(theirs) == alone
    assert threads == {threading.current_thread()}
    assert told[-1][0] == told[-1][1]


def test_measuring_an_agent_leaves_it_as_it_was():
    class Counting(Highest):
        moves = 0

        def act(self, view, rng):
            self.moves += 1
            return super().act(view, rng)

    assert exploitability(agent := Counting(), **pegging("A9K")).questions > agent.moves == 0


def test_an_agent_is_asked_once_where_it_can_matter_and_never_where_it_cannot_come():
    asked = []

    class Listing(Highest):
        def act(self, view, rng):
            asked.append(view)
            return super().act(view, rng)

    found = exploitability(Listing(), **pegging("A9K"))
    assert len(set(asked)) == found.questions
    for view in set(asked):
        assert len(view.legal_moves) > 1
        own = [card for by, card in view.plays if by == view.seat]
        assert not own or own[0] == max(*own, *view.hand)


@pytest.mark.posix
def test_ctrl_c_at_any_moment_is_an_interrupt_and_no_fault_of_the_agent():
    agent = network("A569K")
    exploitability(agent)
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for delay in np.linspace(0.001, 0.02, 40):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, delay)
                for _ in range(20):
                    exploitability(agent)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


class Remembering:
    """Lays its highest card, or its lowest once it has made a move and seen the other score."""

    def new_game(self):
        return Remembering()

    moved = scored_on = False
    seat = None

    def observe(self, event):
        self.scored_on |= self.moved and event.seat != self.seat and event.points > 0

    def act(self, view, rng):
        self.moved, self.seat = True, view.seat
        return view.legal_moves[0 if self.scored_on else -1]


def test_each_position_is_replayed_to_an_agent_with_memory():
    class Reading:
        def act(self, view, rng):
            return view.legal_moves[0 if view.scores[1 - view.seat] else -1]

    game = pegging("57T")
    found = exploitability(Remembering(), **game)
    assert found == exploitability(Reading(), **game) != exploitability(Highest(), **game)


def test_an_outside_program_is_measured(tmp_path):
    script = tmp_path / "highest.py"
    script.write_text(
        "import json, sys\nfor line in sys.stdin:\n"
        "    print(json.dumps(json.loads(line)['legal_moves'][-1]), flush=True)"
    )
    found = exploitability(f"cmd:{sys.executable} {script}", **pegging("5T"))
    assert found == exploitability(Highest(), **pegging("5T"))


class Dicey:
    def act(self, view, rng):
        return view.legal_moves[rng.integers(len(view.legal_moves))]


class DiceyWithMemory(Dicey):
    probabilities = Leaning.probabilities

    def new_game(self):
        return self


class OwnDice:
    dice = random.Random(0)

    def act(self, view, rng):
        return self.dice.choice(view.legal_moves)


class Saying(Highest):
    def __init__(self, answer):
        self.probabilities = answer


def noisy(observations, masks, rng=np.random.default_rng(0)):  # noqa: B008
    return rng.random(masks.shape)


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        (Dicey(), "cannot measure Dicey: it draws its moves at random"),
        (DiceyWithMemory(), "cannot measure DiceyWithMemory: it has memory and draws"),
        (OwnDice(), "cannot measure OwnDice: it gave two answers"),
        (crib_agents.from_policy(noisy, PEGGING), "its function gave two answers"),
        (Saying(lambda view: [0.5, 0.5]), "must map moves to chances"),
        (Saying(lambda view: dict.fromkeys(view.legal_moves, -1)), "the chance -1"),
        (Saying(lambda view: dict.fromkeys(view.legal_moves, 0)), "sum to 0"),
        (Saying(lambda view: {"K": 1}), "not a legal move"),
        (Saying(lambda view: 1 / 0), "Saying: it failed: ZeroDivisionError"),
        (leaning("45"), "made for ranks=45, not 456"),
        (crib_agents.from_policy(noisy), "made for Cribbage-v0, not CribbagePegging-v0"),
    ],
)
def test_an_agent_that_cannot_be_measured_is_refused_by_name(agent, cause):
    with pytest.raises(CribError, match=cause):
        exploitability(agent, **pegging("456"))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: exploitability("greedy", "CribbageGrid-v0"), "not CribbageGrid-v0"),
        (lambda: exploitability("greedy", env_args={"players": 3}), "for 3 players"),
        (lambda: exploitability("greedy", PEGGING, "456"), "env_args must be a dict"),
        (lambda: expected_margin("greedy", "random", **pegging("4")), "two or more"),
        (lambda: exploitability(Remembering()), "Remembering: it has memory"),
        (lambda: solve(**pegging("456"), tolerance=0), "at least 0.00001"),
        (lambda: solve(**pegging("456"), tolerance=float("nan")), "tolerance must be"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(CribError, match=cause):
        call()


@pytest.mark.slow
def test_a_whole_game_agent_is_measured_on_the_experts_hands():
    found = exploitability("heuristic")
    assert found.value == pytest.approx(0.53, abs=0.01)
    assert expected_margin(found.best_response, "heuristic") == pytest.approx(found.value, abs=1e-6)
    result = crib_agents.tournament([found.best_response, "heuristic"], games=2000, workers=1)
    assert result.matches[0].win_rate > 0.5


def test_an_error_in_progress_is_no_fault_of_the_agent():
    with pytest.raises(ZeroDivisionError):
        exploitability("random", **pegging("5T"), progress=lambda done, total: done / 0)


def test_a_solved_strategy_knows_its_game():
    agent = solve(**pegging("5K"))
    assert exploitability(agent).value == exploitability(agent, **pegging("5K")).value
