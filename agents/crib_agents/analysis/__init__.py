"""How far an agent is from the expert's choices, and from perfect pegging."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from crib_agents.analysis.exploitability import Exploitability, exploitability
from crib_agents.analysis.losses import Loss, Mistake, measure_losses
from crib_agents.expert.player import Expert
from crib_env.checks import check_int
from crib_env.engine import Spec, make_rules, resolve
from crib_env.views import View

__all__ = ["Analysis", "analyse"]


@dataclass(frozen=True)
class Analysis:
    deals: int
    seed: int
    losses: tuple[Loss, ...]
    """By phase and role."""
    worst: tuple[Mistake, ...]
    exploitability: Exploitability | None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"worst": [mistake.to_dict() for mistake in self.worst]}


def analyse(
    spec: Spec,
    deals: int = 1000,
    seed: int = 0,
    *,
    worst: int = 5,
    exploit: bool = True,
    progress: Callable[[int, int], None] | None = None,
) -> Analysis:
    """Judge an agent at two-player cribbage.

    It plays `deals` deals from level scores against the expert, and each choice is set against the
    expert's values in points. With `exploit` it is also asked about every pegging position that it
    can reach, some millions, and an exact best response is worked out.

    Args:
        spec: The agent.
        deals: How many to play.
        seed: Of those deals.
        worst: How many of the costliest choices to keep.
        exploit: Whether to work out the best response too.
        progress: Is told the work done and the total.
    """
    deals, seed = check_int("deals", deals, 2, 1_000_000), check_int("seed", seed, 0)
    rules = make_rules(View.env, episode="deal")
    worst, agent, expert = check_int("worst", worst, 0), resolve(spec, rules), Expert()
    report = progress or (lambda done, total: None)
    losses, mistakes = measure_losses(agent, expert, rules, deals, seed, report)
    found = (
        exploitability(agent, rules, report, expert.tables.keep_distribution.keeps)
        if exploit
        else None
    )
    return Analysis(deals, seed, losses, tuple(mistakes[:worst]), found)
