"""Exact measures of two-player pegging: exploitability, margins and equilibria."""

import math
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from crib_agents.pegging.asking import asker
from crib_agents.pegging.hands import DEALER, HANDS, PONE
from crib_agents.pegging.player import StrategyPlayer, ranks_in
from crib_agents.pegging.solver import game_of
from crib_agents.pegging.strategies import Decisions
from crib_env.arrays import Array
from crib_env.checks import CribError, brief, errors_at
from crib_env.games import make_rules
from crib_env.players import BatchPlayer, close_player
from crib_env.players.specs import Spec, infer_game, resolve
from crib_env.views import PeggingView, View

__all__ = ["Exploitability", "expected_margin", "exploitability", "solve"]

Progress = Callable[[int, int], None]
MIN_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Exploitability:
    """What an exact best response takes from an agent's pegging, in points a deal."""

    value: float
    """The mean of `as_pone` and `as_dealer`. It is 0 for an equilibrium, and otherwise more."""
    as_pone: float
    """The best response's mean margin when it is the pone."""
    as_dealer: float
    """The best response's mean margin when it is the dealer."""
    questions: int
    """The positions at which the agent was asked."""
    best_response: BatchPlayer = field(repr=False, compare=False)
    """An agent that achieves `value`. After a move that the other never makes, it is random."""

    def to_dict(self) -> dict[str, Any]:
        """The figures, ready for JSON."""
        return {
            name: getattr(self, name) for name in ("value", "as_pone", "as_dealer", "questions")
        }


def exploitability(
    agent: Spec,
    env: str | None = None,
    env_args: Mapping[str, Any] | None = None,
    *,
    progress: Progress | None = None,
) -> Exploitability:
    """How much a best response gains on an agent's pegging, with no sampling.

    The agent is asked for its probabilities at each position that it can reach. One that has no
    `probabilities(view)` is taken to be deterministic, and is refused if it is caught drawing.

    Args:
        agent: An agent or a spec.
        env: "CribbagePegging-v0", or "Cribbage-v0" for pegging on the hands that the expert keeps.
            By default, the game that an agent file or policy was made for, else "Cribbage-v0".
        env_args: The game's arguments, such as `ranks`.
        progress: Is told the work done and the total.
    """
    subject = Subject([agent], env, env_args)
    (strategy, questions), *_ = subject.strategies([(agent, agent)], progress)
    return subject.respond(strategy, questions, subject.likelihoods)[0]


def expected_margin(
    first: Spec,
    second: Spec,
    env: str | None = None,
    env_args: Mapping[str, Any] | None = None,
    *,
    progress: Progress | None = None,
) -> float:
    """Return one agent's exact mean pegging margin over another, in points a deal, over both roles.

    Args:
        first: The agent or spec whose margin it is.
        second: Its opponent.
        env: As for `exploitability`.
        env_args: The game's arguments, such as `ranks`.
        progress: Is told the work done and the total.
    """
    subject, margins = Subject([first, second], env, env_args), []
    for strategy, _ in subject.strategies([(first, second), (second, first)], progress):
        with subject.game.threads() as run:
            margins.append(subject.game.margin(strategy, subject.likelihoods, run))
    return (margins[0] - margins[1]) / 2


def solve(
    env: str = View.env,
    env_args: Mapping[str, Any] | None = None,
    tolerance: float = 0.001,
    *,
    progress: Progress | None = None,
) -> BatchPlayer:
    """An agent whose pegging is within `tolerance` of an equilibrium, found by discounted CFR+.

    Args:
        env: "CribbagePegging-v0", or "Cribbage-v0" for an agent that discards as the expert does.
        env_args: The game's arguments, such as `ranks`.
        tolerance: The most that its exploitability may be, in points a deal; at least 0.00001.
        progress: Is told the work done and the total.
    """
    is_number = isinstance(tolerance, Real) and not isinstance(tolerance, bool)
    if not is_number or not MIN_TOLERANCE <= tolerance < math.inf:
        raise CribError(
            f"tolerance must be a number of at least {MIN_TOLERANCE:.5f}, not {brief(tolerance)}"
        )
    subject, gaps = Subject([], env, env_args), []

    def report(gap: float) -> None:
        gaps.append(max(gap, tolerance))
        # The iterations needed grow as the square root of the fall in exploitability.
        if progress is not None:
            progress(round(100 * (tolerance / min(gaps)) ** 0.5), 100)

    with subject.game.threads() as run:
        return subject.player(subject.game.solve(subject.likelihoods, tolerance, report, run))


class Subject:
    """The pegging of a game, and the agents to be measured in it."""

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
        self._discarder: BatchPlayer | None = None
        if "discard" in rules.phases:
            # Imported only here, since the pegging game does not need the expert's tables.
            from crib_agents.expert.player import Expert

            self._discarder = expert = Expert(goal="points")
            self.likelihoods = expert.tables.keep_distribution.keeps

    def respond(
        self, strategy: Array, questions: int, likelihoods: Array
    ) -> tuple[Exploitability, Array]:
        """Return a best response's gain and its moves, with hands weighted by `likelihoods`."""
        response = np.zeros(self.game.tree.contested_size, np.uint8)
        with self.game.threads() as run:
            as_pone, as_dealer = (
                self.game.best_response(strategy, likelihoods, role, response, run)
                for role in (PONE, DEALER)
            )
        value, player = (as_pone + as_dealer) / 2, self.player(response)
        return Exploitability(value, as_pone, as_dealer, questions, player), response

    def player(self, strategy: Array) -> BatchPlayer:
        return StrategyPlayer(self.rules, strategy, self._discarder)

    def strategies(
        self, seatings: Sequence[tuple[Spec, Spec]], progress: Progress | None
    ) -> Iterator[tuple[Array, int]]:
        """Yield a strategy for each (pone, dealer) pair, and the number of positions asked."""
        size = self.game.tree.decisive_size
        by_role = [Decisions(self.game, size, [role]) for role in (PONE, DEALER)]
        done, total = 0, len(seatings) * sum(map(len, by_role))
        strategy = np.zeros(size, np.float32)
        for seating in seatings:
            questions = 0
            for decisions, spec in zip(by_role, seating, strict=True):
                with closing(self._fill(strategy, decisions, spec)) as steps:
                    for visited, asked in steps:
                        done, questions = done + visited, questions + asked
                        if progress is not None:
                            progress(done, total)
            yield strategy, questions
            if done < total:
                strategy.fill(0)

    def _fill(
        self, strategy: Array, decisions: Decisions, spec: Spec
    ) -> Generator[tuple[int, int], None, None]:
        """Fill a strategy with an agent's answers.

        Only errors raised while it answers are blamed on it.
        """
        with _faults_of(spec, agent := self._agents[id(spec)]):
            ask = asker(agent, self.rules, self.game.tree.nodes)
            with self.game.threads(ask.is_thread_safe) as run:
                yield from decisions.fill(strategy, ask, run)


@contextmanager
def _faults_of(spec: Spec, agent: Any) -> Iterator[None]:
    """Name the agent in any error, and end any program that it has started."""
    has_no_name = type(spec).__repr__ is object.__repr__
    with errors_at(f"cannot measure {type(spec).__name__ if has_no_name else brief(spec)}"):
        try:
            yield
        except CribError:
            raise
        except Exception as error:
            raise CribError(f"it failed with {type(error).__name__}: {error}") from error
        finally:
            close_player(agent)
