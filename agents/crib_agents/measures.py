"""Exact measures of two-player pegging: exploitability, margins and equilibria."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from crib_agents.pegging.asking import asker
from crib_agents.pegging.hands import DEALER, HANDS, PONE
from crib_agents.pegging.player import StrategyPlayer, ranks_in
from crib_agents.pegging.solver import game_of
from crib_agents.pegging.strategies import Decisions, Progress
from crib_env.arrays import Array
from crib_env.checks import CribError, brief, errors_at
from crib_env.games import make_rules
from crib_env.players import BatchPlayer, adapt
from crib_env.players.names import users_code
from crib_env.players.specs import Spec, infer_game, resolve
from crib_env.views import PeggingView, View

MIN_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Exploitability:
    """How much an exact best response gains against an agent's pegging, in points a deal."""

    value: float
    """The mean of `as_pone` and `as_dealer`. It is 0 for an equilibrium, and otherwise more."""
    as_pone: float
    """The best response's mean margin when it is the pone."""
    as_dealer: float
    """The best response's mean margin when it is the dealer."""
    questions: int
    """The number of positions at which the agent was asked for its move."""
    best_response: StrategyPlayer = field(repr=False, compare=False)
    """The best response, as an agent. It plays at random in positions that it was not built for."""

    def to_dict(self) -> dict[str, Any]:
        """Return the figures as plain values, ready for JSON."""
        return {name: value for name, value in vars(self).items() if name != "best_response"}


def exploitability(
    agent: Spec,
    env: str | None = None,
    env_args: Mapping[str, Any] | None = None,
    *,
    progress: Progress | None = None,
) -> Exploitability:
    """Return how much a best response gains on an agent's pegging, with no sampling.

    The agent is asked for its probabilities at each position that it can reach. One that has no
    `probabilities(view)` is taken to be deterministic, and is refused if it is seen to be random.

    Args:
        agent: An agent or a spec.
        env: "CribbagePegging-v0", or "Cribbage-v0" for pegging on the hands that the expert keeps.
            By default, the game that an agent file or policy was made for, else "Cribbage-v0".
        env_args: The game's arguments, such as `ranks`.
        progress: A function that is called with the work done and the total.
    """
    subject = Subject([agent], env, env_args)
    return subject.respond(*subject.strategy_of(agent, agent, progress), subject.likelihoods)


def expected_margin(
    first: Spec,
    second: Spec,
    env: str | None = None,
    env_args: Mapping[str, Any] | None = None,
    *,
    progress: Progress | None = None,
) -> float:
    """Return one agent's exact pegging margin per deal over another, averaged over pone and dealer.

    Args:
        first: The agent or spec whose margin it is.
        second: Its opponent.
        env: The game's id, which is chosen as in `exploitability`.
        env_args: The game's arguments, such as `ranks`.
        progress: A function that is called with the work done and the total.
    """
    subject = Subject([first, second], env, env_args)

    def pones_margin(pone: Spec, dealer: Spec, half: int) -> float:
        strategy, _ = subject.strategy_of(pone, dealer, part_of(progress, 50 * half, 50))
        return subject.game.margin(strategy, subject.likelihoods)

    return (pones_margin(first, second, 0) - pones_margin(second, first, 1)) / 2


def solve(
    env: str = View.env,
    env_args: Mapping[str, Any] | None = None,
    tolerance: float = 0.001,
    *,
    progress: Progress | None = None,
) -> BatchPlayer:
    """Return an agent whose pegging is within `tolerance` of an equilibrium, by discounted CFR+.

    Args:
        env: "CribbagePegging-v0", or "Cribbage-v0" for an agent that discards as the expert does.
        env_args: The game's arguments, such as `ranks`.
        tolerance: The most that its exploitability may be, in points a deal; at least 0.00001.
        progress: A function that is called with the work done and the total.
    """
    is_number = isinstance(tolerance, Real) and not isinstance(tolerance, bool)
    if not is_number or not MIN_TOLERANCE <= tolerance < math.inf:
        raise CribError(
            f"tolerance must be a number of at least {MIN_TOLERANCE:.5f}, not {brief(tolerance)}"
        )
    subject, gaps = Subject([], env, env_args), []

    def report(gap: float) -> None:
        gaps.append(max(gap, tolerance))
        # Estimate the progress by assuming that exploitability falls as 1 / iterations².
        if progress is not None:
            progress(round(100 * (tolerance / min(gaps)) ** 0.5), 100)

    strategy = subject.game.solve(subject.likelihoods, tolerance, report)
    return StrategyPlayer(subject.rules, strategy, subject.discarder)


class Subject:
    """Holds the pegging tree of a game, and the agents whose play in it is measured exactly."""

    def __init__(
        self, specs: Sequence[Spec], env: str | None, env_args: Mapping[str, Any] | None
    ) -> None:
        env, env_args = infer_game(specs, env, env_args)
        self.rules = rules = make_rules(env, **env_args)
        if "peg" not in rules.phases or rules.seats != 2:
            table = f" for {rules.seats} players" if rules.seats > 2 else ""
            raise CribError(
                f"exact measures are of two-player pegging, in {PeggingView.env} or {View.env}, "
                f"not {rules.id}{table}"
            )
        self._agents = {id(spec): resolve(spec, rules) for spec in specs}
        self.game = game_of(ranks_in(rules))
        self.likelihoods: Array = np.ones((2, HANDS))
        self.discarder: BatchPlayer | None = None
        if "discard" in rules.phases:
            self.discarder = expert = resolve("expert?goal=points", rules)
            self.likelihoods = expert.tables.keep_distribution.keeps

    def respond(self, strategy: Array, questions: int, likelihoods: Array) -> Exploitability:
        """Find a best response to a strategy, given how likely each hand is to be held."""
        response = np.zeros(self.game.tree.contested_size, np.uint8)
        as_pone = self.game.best_response(strategy, likelihoods, PONE, response)
        as_dealer = self.game.best_response(strategy, likelihoods, DEALER, response)
        player = StrategyPlayer(self.rules, response, self.discarder)
        return Exploitability((as_pone + as_dealer) / 2, as_pone, as_dealer, questions, player)

    def strategy_of(self, pone: Spec, dealer: Spec, progress: Progress | None) -> tuple[Array, int]:
        """Query each agent in its role. Return one strategy array for both, and the query count."""
        strategy, questions = np.zeros(self.game.tree.decisive_size, np.float32), 0
        for role, spec in ((PONE, pone), (DEALER, dealer)):
            agent, decisions = self._agents[id(spec)], Decisions(self.game, len(strategy), [role])
            with closing(adapt(agent)) as player, self.game.threads(player.suits_threads) as run:
                with _blamed_on(spec):
                    ask = _blamed_on(spec)(asker(agent, self.rules, self.game.public))
                questions += decisions.fill(strategy, ask, run, part_of(progress, 50 * role, 50))
        return strategy, questions


def part_of(progress: Progress | None, start: int, share: int) -> Progress | None:
    """Return a progress callback for a stage that spans `start` to `start + share` percent."""
    return progress and (lambda done, total: progress(start + share * done // total, 100))


@contextmanager
def _blamed_on(spec: Spec) -> Iterator[None]:
    """Turn any error into a `CribError` that names this agent. It also works as a decorator."""
    name = type(spec).__name__ if type(spec).__repr__ is object.__repr__ else brief(spec)
    with errors_at(f"cannot measure {name}"), users_code("it failed"):
        yield
