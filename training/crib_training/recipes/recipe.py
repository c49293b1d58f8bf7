"""Recipes: the settings of a run, from a TOML file by name or path."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from crib_env.checks import CribError, brief, check_choice, check_flag, check_int, unknown
from crib_env.engine import OBSERVATIONS, Rules, make_rules, rules_class
from crib_env.files import read_text

RECIPES = Path(__file__).parent
DEFAULT = "quick"
MAX_BYTES = 1 << 16
MAX_ROLLOUT = 1 << 20


def _setting(default: Any, *limits: Any) -> Any:
    """`limits` are a number's lowest and highest values, or a word's choices."""
    return field(default=default, metadata={"limits": limits})


@dataclass(frozen=True)
class Recipe:
    """docs/training.md explains each setting. A game's `quick` recipe overrides these defaults."""

    env: str = "Cribbage-v0"
    env_args: dict[str, Any] = field(default_factory=dict)
    observation: str = _setting("features", *OBSERVATIONS)
    opponent: tuple[str, ...] = ()
    snapshots: int = _setting(0, 0, 100)
    steps: int = _setting(1_000_000, 1, 10**12)
    seed: int = _setting(0, 0, 2**32 - 1)

    network: str = _setting("scorer", "scorer", "mlp")
    hidden: tuple[int, ...] = (64, 64)
    critic: tuple[int, ...] = (64,)

    one_deal: bool = False
    credit: str = _setting("points", "points", "mean", "win")
    skip_forced: bool = False
    teacher: str = ""
    teacher_steps: int = _setting(0, 0, 10**10)

    n_envs: int = _setting(1024, 1, 1 << 16)
    n_steps: int = _setting(16, 2, 1 << 16)
    batch_size: int = _setting(1024, 2, MAX_ROLLOUT)
    n_epochs: int = _setting(1, 1, 100)
    learning_rate: float = _setting(2e-3, 0, 1)
    gamma: float = _setting(1.0, 0, 1)
    gae_lambda: float = _setting(0.9, 0, 1)
    clip_range: float = _setting(0.2, 0, 10)
    ent_coef: float = _setting(0.01, 0, 10)
    vf_coef: float = _setting(0.1, 0, 100)
    max_grad_norm: float = _setting(1.0, 0, 10**6)

    evaluations: int = _setting(10, 1, 10_000)
    eval_games: int = _setting(4000, 2, 10**7)
    threads: int = _setting(1, 1, 256)

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = _CHECKS[setting.type](
                setting.name, getattr(self, setting.name), *setting.metadata.get("limits", ())
            )
            object.__setattr__(self, setting.name, value)
        object.__setattr__(self, "env", rules_class(self.env).id)
        if self.n_envs * self.n_steps > MAX_ROLLOUT:
            raise CribError(f"n_envs times n_steps may be at most {MAX_ROLLOUT:,}")
        if bool(self.teacher) != bool(self.teacher_steps):
            raise CribError(
                "a warm start needs both teacher and teacher_steps; to leave it out, clear both"
            )
        if self.rules.seats > 1 and not self.opponent:
            raise CribError("opponent is empty; name at least one, such as heuristic")
        if self.rules.seats == 1 and (self.opponent or self.snapshots or self.one_deal):
            raise CribError(
                f"{self.env} is a solitaire: opponent, snapshots and one_deal do not apply"
            )

    @property
    def rules(self) -> Rules:
        """The game that the agent is for, and is evaluated on."""
        return make_rules(self.env, **self.env_args)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def load_recipe(
    source: str | os.PathLike[str] = DEFAULT, overrides: Mapping[str, Any] | None = None
) -> Recipe:
    """The game's `quick` recipe, then the one named, then `overrides`."""
    overrides = dict(overrides or {})
    own = _read(Path(source)) if not _is_shipped(source) and Path(source).is_file() else None
    env = rules_class(overrides.get("env") or (own or {}).get("env", Recipe.env)).id
    if own is None:
        own = _read(
            RECIPES
            / env
            / f"{check_choice('recipe (or file)', os.fspath(source), recipe_names(env))}.toml"
        )
    settings = _read(RECIPES / env / f"{DEFAULT}.toml")
    for layer in (own, overrides):
        settings = overlay(settings, layer)
    return Recipe(**overlay(settings, {"env": env}))


def overlay(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    names = [setting.name for setting in fields(Recipe)]
    for name in changes:
        if name not in names:
            raise unknown("setting", name, names)
    env_args = settings.get("env_args", {}) | _table("env_args", changes.get("env_args", {}))
    return {**settings, **changes, "env_args": env_args}


def recipe_names(env: str) -> list[str]:
    return sorted(path.stem for path in (RECIPES / env).glob("*.toml"))


def _is_shipped(source: str | os.PathLike[str]) -> bool:
    return isinstance(source, str) and source in recipe_names(Recipe.env)


def _read(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_BYTES)
    try:
        settings = tomllib.loads(text)
    except (RecursionError, ValueError) as error:
        raise CribError(f"{path} is not valid TOML: {error}") from None
    if not settings:
        raise CribError(f"{path} holds no settings; write at least one, such as steps = 1_000_000")
    return settings


def _word(name: str, value: Any, *choices: str) -> str:
    if not isinstance(value, str):
        raise CribError(f"{name} must be text, not {brief(value)}")
    return check_choice(name, value, choices) if choices else value


def _whole(name: str, value: Any, low: int, high: int) -> int:
    is_round = isinstance(value, float) and value.is_integer()  # People write steps = 3e6.
    return check_int(name, int(value) if is_round else value, low, high)


def _number(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise CribError(f"{name} must be a number from {low} to {high}, not {brief(value)}")
    return float(value)


def _sizes(name: str, value: Any) -> tuple[int, ...]:
    if not isinstance(value, list | tuple) or not 1 <= len(value) <= 8:
        raise CribError(f"{name} must list 1 to 8 layer sizes, as [64, 64], not {brief(value)}")
    return tuple(check_int(f"each size in {name}", size, 1, 4096) for size in value)


def _specs(name: str, value: Any) -> tuple[str, ...]:
    listed = value if isinstance(value, list | tuple) else [value]
    return tuple(
        _word(name, os.fspath(spec) if isinstance(spec, Path) else spec) for spec in listed
    )


def _table(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise CribError(f"{name} must be a table, as {{ target = 61 }}, not {brief(value)}")
    return dict(value)


_CHECKS: dict[Any, Any] = {
    str: _word,
    int: _whole,
    float: _number,
    bool: check_flag,
    tuple[int, ...]: _sizes,
    tuple[str, ...]: _specs,
    dict[str, Any]: _table,
}
