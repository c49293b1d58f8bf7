"""Recipes: the settings of a run, from a TOML file by name or path."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictFloat

from crib_env.checks import CribError, brief, check_choice, unknown
from crib_env.games import OBSERVATIONS, Rules, make_rules, rules_class
from crib_env.storage.files import read_text
from crib_env.storage.formats import Whole, check_fields

RECIPES = Path(__file__).parent
DEFAULT = "quick"
MAX_BYTES = 1 << 16
MAX_ROLLOUT = 1 << 20
_NEED_AN_OPPONENT = ("opponent", "snapshots", "one_deal", "phase", "delegate", "eval_opponent")
_BASES = {"ppo": DEFAULT, "nash": "nash", "afterstate": "strong"}
"""For each learner, the recipe that gives what another leaves out."""
_ONLY_FOR = {
    ("ppo",): (
        *("snapshots", "network", "one_deal", "credit", "skip_forced", "phase", "delegate"),
        *("teacher", "n_steps", "n_epochs", "gamma", "clip_range", "vf_coef", "max_grad_norm"),
    ),
    ("ppo", "nash"): ("critic",),
    ("nash", "afterstate"): ("final_ent_coef",),
    ("nash",): ("explore", "magnet"),
}


def _one_of(*choices: str) -> AfterValidator:
    return AfterValidator(lambda value, info: check_choice(info.field_name, value, choices))


def _text(spec: object) -> object:
    return os.fspath(spec) if isinstance(spec, os.PathLike) else spec


def _listed(specs: object) -> list[object]:
    return list(map(_text, specs if isinstance(specs, list | tuple) else [specs]))


_Spec = Annotated[str, BeforeValidator(_text)]
_Fraction = Annotated[StrictFloat, Field(ge=0, le=1)]
_Layers = Annotated[
    tuple[Annotated[Whole, Field(ge=1, le=4096)], ...], Field(min_length=1, max_length=8)
]


@dataclass(frozen=True)
class Recipe:
    """docs/training.md explains each setting. A game's `quick` recipe overrides these defaults."""

    env: str = "Cribbage-v0"
    env_args: dict[str, Any] = field(default_factory=dict)
    learner: Annotated[str, _one_of(*_BASES)] = "ppo"
    observation: Annotated[str, _one_of(*OBSERVATIONS)] = "features"
    opponent: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    snapshots: Annotated[Whole, Field(ge=0, le=100)] = 0
    steps: Annotated[Whole, Field(ge=1, le=10**12)] = 1_000_000
    seed: Annotated[Whole, Field(ge=0, lt=2**32)] = 0
    network: Annotated[str, _one_of("scorer", "mlp")] = "scorer"
    hidden: _Layers = (64, 64)
    critic: _Layers = (64,)
    one_deal: StrictBool = False
    credit: Annotated[str, _one_of("points", "mean", "win")] = "points"
    skip_forced: StrictBool = False
    phase: str = ""
    delegate: _Spec = ""
    teacher: _Spec = ""
    teacher_steps: Annotated[Whole, Field(ge=0, le=10**10)] = 0
    n_envs: Annotated[Whole, Field(ge=1, le=1 << 16)] = 1024
    n_steps: Annotated[Whole, Field(ge=2, le=1 << 16)] = 16
    batch_size: Annotated[Whole, Field(ge=2, le=MAX_ROLLOUT)] = 1024
    n_epochs: Annotated[Whole, Field(ge=1, le=100)] = 1
    learning_rate: _Fraction = 2e-3
    gamma: _Fraction = 1.0
    gae_lambda: _Fraction = 0.9
    clip_range: Annotated[StrictFloat, Field(ge=0, le=10)] = 0.2
    ent_coef: Annotated[StrictFloat, Field(ge=0, le=10)] = 0.01
    final_ent_coef: Annotated[StrictFloat, Field(ge=0, le=10)] = 0.01
    explore: _Fraction = 0.0
    magnet: Annotated[StrictFloat, Field(ge=0, le=100)] = 0.0
    vf_coef: Annotated[StrictFloat, Field(ge=0, le=100)] = 0.1
    max_grad_norm: Annotated[StrictFloat, Field(ge=0, le=10**6)] = 1.0
    evaluations: Annotated[Whole, Field(ge=1, le=10_000)] = 10
    eval_games: Annotated[Whole, Field(ge=2, le=10**7)] = 4000
    eval_opponent: _Spec = ""
    exact_ranks: Annotated[Whole, Field(ge=0, le=13)] = 6
    keep: Annotated[str, _one_of("best", "last")] = "best"
    threads: Annotated[Whole, Field(ge=1, le=256)] = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "env", rules_class(self.env).id)
        if self.n_envs * self.n_steps > MAX_ROLLOUT:
            raise CribError(f"n_envs times n_steps may be at most {MAX_ROLLOUT:,}")
        if bool(self.teacher) != bool(self.teacher_steps):
            raise CribError(
                "a warm start needs both teacher and teacher_steps; to leave it out, clear both"
            )
        if self.rules.seats > 1 and not self.opponent:
            raise CribError("opponent is empty; name at least one, such as heuristic")
        if self.rules.seats == 1 and (
            given := [name for name in _NEED_AN_OPPONENT if getattr(self, name)]
        ):
            raise CribError(f"{self.env} is a solitaire: {given[0]} does not apply")
        for learners, names in _ONLY_FOR.items():
            for name in () if self.learner in learners else names:
                if getattr(self, name) != getattr(Recipe, name):
                    raise CribError(
                        f"the {self.learner} learner has no use for {name}; leave it out"
                    )

    @property
    def rules(self) -> Rules:
        """The game that the agent is for, and is evaluated on."""
        return make_rules(self.env, **self.env_args)

    @property
    def rival(self) -> str | None:
        """Whom the curve is measured against."""
        return self.eval_opponent or next(iter(self.opponent), None)

    @property
    def players(self) -> list[str]:
        """The specs of all the agents that it names."""
        specs = (*self.opponent, self.teacher, self.delegate, self.eval_opponent)
        return [spec for spec in dict.fromkeys(specs) if spec not in ("", "self")]

    @property
    def checkpoints(self) -> list[int]:
        """The steps, in whole rollouts, after which the learner is evaluated and saved."""
        rollout = self.n_envs * self.n_steps
        rollouts = -(-self.steps // rollout)
        count = min(self.evaluations, rollouts)
        return [rollout * (rollouts * number // count) for number in range(1, count + 1)]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def load_recipe(
    source: str | os.PathLike[str] = DEFAULT, overrides: Mapping[str, Any] | None = None
) -> Recipe:
    """The game's recipe for the learner, then the one named, then `overrides`."""
    overrides = dict(overrides or {})
    own = _read(Path(source)) if not _is_shipped(source) and Path(source).is_file() else None
    env = rules_class(overrides.get("env") or (own or {}).get("env", Recipe.env)).id
    if own is None:
        name = check_choice("recipe (or file)", os.fspath(source), recipe_names(env))
        own = _read(RECIPES / env / f"{name}.toml")
    learner = check_choice("learner", (own | overrides).get("learner", Recipe.learner), _BASES)
    base = RECIPES / env / f"{_BASES[learner]}.toml"
    settings = _read(base) if base.exists() else {}
    if settings.get("learner", Recipe.learner) != learner:
        raise CribError(f"the {learner} learner does not play {env}")
    for layer in (own, overrides):
        settings = overlay(settings, layer)
    recipe = recipe_of(settings, {"env": env})
    if learner == "nash" and "n_envs" not in settings:
        return replace(recipe, n_envs=_deals_in_a_batch(recipe.steps))
    return recipe


def _deals_in_a_batch(steps: int) -> int:
    """Large batches are the quicker, but self-play needs some hundreds of them to settle."""
    return min(max(1 << steps.bit_length() >> 12, 256), 16_384)


def recipe_of(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> Recipe:
    return check_fields(Recipe, overlay(settings, changes))


def overlay(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    names = [setting.name for setting in fields(Recipe)]
    for name in changes:
        if name not in names:
            raise unknown("setting", name, names)
    if not isinstance(env_args := changes.get("env_args", {}), Mapping):
        raise CribError(f"env_args must be a table, as {{ target = 61 }}, not {brief(env_args)}")
    return {**settings, **changes, "env_args": {**settings.get("env_args", {}), **env_args}}


def first_difference(one: Recipe, other: Recipe) -> str | None:
    """In the words `steps = 5, not 6`."""
    for name, value in one.to_dict().items():
        if value != getattr(other, name):
            return f"{name} = {brief(value)}, not {brief(getattr(other, name))}"
    return None


def recipe_names(env: str) -> list[str]:
    return sorted(path.stem for path in (RECIPES / env).glob("*.toml"))


def _is_shipped(source: str | os.PathLike[str]) -> bool:
    return isinstance(source, str) and source in recipe_names(Recipe.env)


def _read(path: Path) -> dict[str, Any]:
    advice = "a recipe is a TOML file of settings, such as steps = 1_000_000"
    try:
        settings = tomllib.loads(read_text(path, MAX_BYTES))
    except CribError as error:
        raise CribError(f"{error} ({advice})") from None
    except (RecursionError, ValueError) as error:
        raise CribError(f"{path} is not valid TOML: {error}; {advice}") from None
    if not settings:
        raise CribError(f"{path} holds no settings; {advice}")
    return settings
