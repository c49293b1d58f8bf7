"""Observation spaces that say which game they belong to.

Libraries such as Stable-Baselines3 hand a policy its observation space, and save it with the model.
So we store the game's id and arguments on that space, in a plain dict (the "mark") that our
policies read. The space also holds a `TrainingRecord` of the model's latest training environment.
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
from crib_env.players.agent_file import NetworkAgent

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
    """The agent that discards or pegs for the learner, as a name or as an agent file's bytes."""
    self_play: bool = False
    """Whether the environment had `opponent="self"`, so that its steps come from every seat."""
    has_start_scores: bool = False
    observation_version: int = OBSERVATION_VERSION

    def write_on(self, space: object) -> None:
        setattr(space, _MARK, asdict(self))

    @classmethod
    def from_space(cls, space: object) -> Self | None:
        """Return the `Origin` stored on a space, or None if crib-env did not make the space."""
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


def unit_box(size: int) -> spaces.Box:
    return spaces.Box(0.0, 1.0, (size,), np.float32)


def marked_spaces(episodes: Episodes) -> tuple[spaces.Box, spaces.Space[Any]]:
    """Return the observation and action spaces, labelled with the environment they are from."""
    rules, other = episodes.rules, episodes.delegate
    delegate: str | bytes | None = other if isinstance(other, str) else None
    if isinstance(other, Baseline | NetworkAgent):
        delegate = other.name if isinstance(other, Baseline) else other.to_bytes()
    arguments = dict(rules.arguments)
    has_start_scores = arguments.pop("start_scores", None) is not None
    shown = episodes.observation, episodes.skips_forced, episodes.phase
    origin = Origin(rules.id, arguments, *shown, delegate, episodes.every_seat, has_start_scores)
    made = unit_box(episodes.observation_size), spaces.Discrete(rules.n_actions)
    origin.write_on(made[0])
    for space in made:  # Label both spaces, since a wrapper may replace one of them.
        setattr(space, ATTRIBUTE, TrainingRecord(asdict(origin)))
    return made
