"""Observation spaces that say which game they belong to.

Libraries such as Stable-Baselines3 hand a policy its observation space, and save it with the model.
So the game's id and arguments are left there as a mark, in plain Python values. A policy is built
from that mark, which never changes. What the model was last trained on is in a `TrainingRecord`.
"""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from crib_env.checks import CribError, brief
from crib_env.engine.episodes import Episodes
from crib_env.engine.training_record import ATTRIBUTE, TrainingRecord
from crib_env.games import OBSERVATION_VERSION, Rules, make_rules
from crib_env.players import Baseline
from crib_env.players.agent_file import NetworkAgent, parse_agent
from crib_env.players.specs import Spec

_MARK = "crib_env"
SELF_PLAY_REFUSAL = (
    'opponent="self" hands over the turns of every seat, which Stable-Baselines3 would take for '
    "one player's. For self-play, leave it out, and before learn() call "
    'model.get_env().env_method("set_opponent", model)'
)


@dataclass(frozen=True)
class Origin:
    """The environment that an observation space came from."""

    env: str
    env_args: dict[str, Any]
    observation: str
    skip_forced: bool = False
    phase: str | None = None
    delegate: str | bytes | None = None
    """The spec or the agent file of whoever played the other phase, if it has one."""
    observation_version: int = OBSERVATION_VERSION
    self_play: bool = False
    """Whether it had `opponent="self"`, so that its steps come from every seat in turn."""
    has_start_scores: bool = False

    @classmethod
    def of(cls, episodes: Episodes) -> Self:
        rules, other = episodes.rules, episodes.delegate
        delegate: str | bytes | None = other if isinstance(other, str) else None
        if isinstance(other, Baseline | NetworkAgent):
            delegate = other.name if isinstance(other, Baseline) else other.to_bytes()
        arguments = {k: v for k, v in rules.arguments.items() if k != "start_scores"}
        shown = episodes.observation, episodes.skips_forced, episodes.phase
        return cls(
            rules.id,
            arguments,
            *shown,
            delegate,
            self_play=episodes.every_seat,
            has_start_scores=rules.arguments.get("start_scores") is not None,
        )

    @classmethod
    def from_space(cls, space: object) -> Self | None:
        """Return what an environment left on a space, or None for any other space."""
        return cls.read(getattr(space, _MARK, None))

    @classmethod
    def read(cls, mark: dict[str, Any] | None) -> Self | None:
        if mark is None:
            return None
        if (version := mark["observation_version"]) != OBSERVATION_VERSION:
            raise CribError(
                f"it was made for observation version {brief(version)}; upgrade crib-env"
            )
        return cls(**mark)

    @property
    def rules(self) -> Rules:
        return make_rules(self.env, **self.env_args)

    @property
    def delegate_spec(self) -> Spec | None:
        return parse_agent(self.delegate) if isinstance(self.delegate, bytes) else self.delegate


def unit_box(size: int) -> spaces.Box:
    return spaces.Box(0.0, 1.0, (size,), np.float32)


def marked_spaces(episodes: Episodes) -> tuple[spaces.Box, spaces.Discrete[np.int64]]:
    """Return the observation and action spaces. Both hold the record, as a wrapper may drop one."""
    made = unit_box(episodes.observation_size), spaces.Discrete(episodes.rules.n_actions)
    setattr(made[0], _MARK, mark := asdict(Origin.of(episodes)))
    for space in made:
        setattr(space, ATTRIBUTE, TrainingRecord(mark))
    return made
