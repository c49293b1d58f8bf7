"""The settings of a training run, and how they are read from TOML files.

`Recipe` holds the settings that all learners share, and each learner has a subclass with its own.
Files and the command line see one flat table of keys, which docs/training.md explains.
"""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictFloat

from crib_agents.curves.evaluation import DEFAULT_EXACT_RANKS, Evaluation
from crib_env.cards import RANKS
from crib_env.checks import CribError, brief, check_choice, unknown
from crib_env.games import OBSERVATIONS, Rules, make_rules, rules_class
from crib_env.players.agent_file import NetworkAgent
from crib_env.players.networks import Scorer
from crib_env.storage.files import read_text
from crib_env.storage.formats import Whole, check_fields
from crib_training.networks import network_to_start_from

RECIPES = Path(__file__).parent
DEFAULT = "quick"
MAX_BYTES = 1 << 16
MAX_ROLLOUT = 1 << 20
_NEED_AN_OPPONENT = (
    *("opponent", "partner", "snapshots", "one_deal"),
    *("phase", "delegate", "eval_opponent"),
)
_SNAPSHOTS_IN_A_RUN = 10
_BASE_RECIPES = {"ppo": "ppo", "nash": "nash", "afterstate": "strong"}
"""For each learner, the shipped recipe that supplies the settings that another leaves out."""
_STORED_ORDER = """
    env env_args learner observation opponent snapshots steps seed network hidden critic one_deal
    credit skip_forced phase delegate teacher teacher_steps n_envs n_steps batch_size n_epochs
    learning_rate gamma gae_lambda clip_range ent_coef final_ent_coef explore magnet vf_coef
    max_grad_norm evaluations eval_games eval_opponent exact_ranks keep threads
"""
"""Agent files store every key in this order, so changing it changes the bytes that a run writes."""
_STORED_IF_SET = ("init", "partner")
_FROM_INIT = ("hidden", "network", "observation")
"""The network of `init` decides these settings."""


def _one_of(*choices: str) -> AfterValidator:
    return AfterValidator(lambda value, info: check_choice(info.field_name, value, choices))


def _path_to_text(spec: object) -> object:
    return os.fspath(spec) if isinstance(spec, os.PathLike) else spec


def _as_list(specs: object) -> list[object]:
    return list(map(_path_to_text, specs if isinstance(specs, list | tuple) else [specs]))


_Spec = Annotated[str, BeforeValidator(_path_to_text)]
_Fraction = Annotated[StrictFloat, Field(ge=0, le=1)]
_Coefficient = Annotated[StrictFloat, Field(ge=0, le=10)]
_Layers = Annotated[
    tuple[Annotated[Whole, Field(ge=1, le=4096)], ...], Field(min_length=1, max_length=8)
]


@dataclass(frozen=True)
class Recipe:
    """The settings that all learners share. A game's shipped recipes override these defaults."""

    env: str = "Cribbage-v0"
    env_args: dict[str, Any] = field(default_factory=dict)
    learner: str = "ppo"
    observation: Annotated[str, _one_of(*OBSERVATIONS)] = "features"
    opponent: Annotated[tuple[str, ...], BeforeValidator(_as_list)] = ()
    init: _Spec = ""
    steps: Annotated[Whole, Field(ge=1, le=10**12)] = 1_000_000
    seed: Annotated[Whole, Field(ge=0, lt=2**32)] = 0
    hidden: _Layers = (64, 64)
    n_envs: Annotated[Whole, Field(ge=1, le=1 << 16)] = 1024
    batch_size: Annotated[Whole, Field(ge=2, le=MAX_ROLLOUT)] = 1024
    learning_rate: _Fraction = 2e-3
    gae_lambda: _Fraction = 0.9
    ent_coef: _Coefficient = 0.01
    evaluations: Annotated[Whole, Field(ge=1, le=10_000)] = 10
    eval_games: Annotated[Whole, Field(ge=2, le=10**7)] = 4000
    eval_opponent: _Spec = ""
    exact_ranks: Annotated[Whole, Field(ge=0, le=13)] = DEFAULT_EXACT_RANKS
    keep: Annotated[str, _one_of("best", "last")] = "best"
    threads: Annotated[Whole, Field(ge=1, le=256)] = 1

    # These have no annotation, so they are constants. Only `PpoRecipe` makes them settings.
    snapshots = teacher_steps = 0
    teacher = delegate = partner = ""
    n_steps = 16

    def __post_init__(self) -> None:
        object.__setattr__(self, "env", rules_class(self.env).id)
        if self.rules.seats > 1 and not self.opponent:
            raise CribError("opponent is empty; name at least one, such as heuristic")

    @property
    def rules(self) -> Rules:
        """The game that the agent is trained for and evaluated on."""
        return make_rules(self.env, **self.env_args)

    @property
    def rival(self) -> str | None:
        """The opponent in the evaluations of the learning curve, or None in a solitaire."""
        return self.eval_opponent or next(iter(self.opponent), None)

    def evaluation(self) -> Evaluation:
        """Return the measure of the run's curve."""
        match = self.rules, self.rival, self.eval_games, self.seed
        return Evaluation(*match, self.exact_ranks, partner=self.partner)

    def final_evaluation(self, games: int) -> Evaluation:
        """Return the measure to quote: on other deals than the curve's, and exact at any size."""
        match = self.rules, self.rival, games, self.seed
        return Evaluation(*match, len(RANKS), "tournament", self.partner)

    @property
    def players(self) -> list[str]:
        """The specs of all the agents that the recipe names."""
        specs = (*self.opponent, self.partner, self.teacher, self.delegate, self.eval_opponent)
        specs += (self.init,)
        return [spec for spec in dict.fromkeys(specs) if spec not in ("", "self")]

    @property
    def first_agent(self) -> NetworkAgent | None:
        """The agent that `init` names, whose network the learner goes on from."""
        phase = getattr(self, "phase", "") or None
        return network_to_start_from(self.init, self.rules, phase) if self.init else None

    @property
    def rollout_size(self) -> int:
        """The steps in one PPO rollout. Every learner's run is a whole number of these."""
        return self.n_envs * self.n_steps

    @property
    def bytes_needed(self) -> int:
        """A rough lower bound on the memory for the weights, a rollout and one update."""
        inputs, hidden = self.rules.observations.sizes[self.observation], self.hidden
        networks = (hidden, getattr(self, "critic", ()))
        weights = sum(a * b for sizes in networks for a, b in pairwise([inputs, *sizes]))
        # An update holds each layer's values and gradients, for about eight legal actions a row.
        values = 16 * min(self.batch_size, self.rollout_size) * sum(hidden)
        return 4 * (8 * weights + self.rollout_size * inputs + values)

    @property
    def checkpoints(self) -> list[int]:
        """The step counts at which the learner is evaluated and saved. The last ends the run."""
        return self._spread(self.evaluations)

    @property
    def snapshot_steps(self) -> list[int]:
        """The step counts at which a frozen copy of the learner joins its opponents."""
        return self._spread(_SNAPSHOTS_IN_A_RUN) if self.snapshots else []

    def _spread(self, count: int) -> list[int]:
        rollouts = -(-self.steps // self.rollout_size)
        count = min(count, rollouts)
        return [self.rollout_size * (rollouts * n // count) for n in range(1, count + 1)]

    def to_dict(self) -> dict[str, Any]:
        """The flat table that files store. Other learners' keys hold their defaults."""
        settings = _DEFAULTS | asdict(self)
        names = [*_STORED_ORDER.split(), *filter(settings.get, _STORED_IF_SET)]
        return {name: settings[name] for name in names}


@dataclass(frozen=True)
class PpoRecipe(Recipe):
    """The settings of the `ppo` learner, which is MaskablePPO."""

    snapshots: Annotated[Whole, Field(ge=0, le=100)] = 0
    network: Annotated[str, _one_of("scorer", "mlp")] = "scorer"
    critic: _Layers = (64,)
    one_deal: StrictBool = False
    credit: Annotated[str, _one_of("points", "mean", "win")] = "points"
    skip_forced: StrictBool = False
    phase: str = ""
    delegate: _Spec = ""
    partner: _Spec = ""
    teacher: _Spec = ""
    teacher_steps: Annotated[Whole, Field(ge=0, le=10**10)] = 0
    n_steps: Annotated[Whole, Field(ge=2, le=1 << 16)] = Recipe.n_steps
    n_epochs: Annotated[Whole, Field(ge=1, le=100)] = 1
    gamma: _Fraction = 1.0
    clip_range: _Coefficient = 0.2
    vf_coef: Annotated[StrictFloat, Field(ge=0, le=100)] = 0.1
    max_grad_norm: Annotated[StrictFloat, Field(ge=0, le=10**6)] = 1.0

    def __post_init__(self) -> None:
        if self.rollout_size > MAX_ROLLOUT:
            raise CribError(f"n_envs times n_steps may be at most {MAX_ROLLOUT:,}")
        if bool(self.teacher) != bool(self.teacher_steps):
            raise CribError(
                "a warm start needs both teacher and teacher_steps; to leave it out, clear both"
            )
        super().__post_init__()


@dataclass(frozen=True)
class AfterstateRecipe(Recipe):
    """The settings of the `afterstate` learner, which is Q(λ) for the grid solitaire."""

    final_ent_coef: _Coefficient = 0.01


@dataclass(frozen=True)
class NashRecipe(Recipe):
    """The settings of the `nash` learner, which is regularised policy gradient in self-play."""

    critic: _Layers = PpoRecipe.critic
    final_ent_coef: _Coefficient = AfterstateRecipe.final_ent_coef
    explore: _Fraction = 0.0
    magnet: Annotated[StrictFloat, Field(ge=0, le=100)] = 0.0


_TYPES: dict[str, type[Recipe]] = {
    "ppo": PpoRecipe,
    "nash": NashRecipe,
    "afterstate": AfterstateRecipe,
}
_DEFAULTS = {key.name: key.default for each in _TYPES.values() for key in fields(each)}


def load_recipe(
    source: str | os.PathLike[str] = DEFAULT, overrides: Mapping[str, Any] | None = None
) -> Recipe:
    """Read a recipe by name or path, and apply `overrides` to it.

    Settings that neither gives come from the game's base recipe for the learner.
    """
    overrides = dict(overrides or {})
    own = _read(Path(source)) if not _is_shipped(source) and Path(source).is_file() else None
    env = rules_class(overrides.get("env") or (own or {}).get("env", Recipe.env)).id
    users = (own or {}) | overrides
    if own is None:
        name = check_choice("recipe (or file)", os.fspath(source), recipe_names(env))
        own = _read(RECIPES / env / f"{name}.toml")
    learner = _learner_of(own | overrides)
    base = RECIPES / env / f"{_BASE_RECIPES[learner]}.toml"
    settings = _read(base if base.exists() else base.with_stem(DEFAULT))
    if _learner_of(settings) != learner:
        raise CribError(f"the {learner} learner does not play {env}")
    for layer in (own, overrides):
        settings = overlay(settings, layer)
    recipe = recipe_of(settings, {"env": env})
    if (first := recipe.first_agent) is not None:
        recipe = _going_on_from(first, recipe, users)
    _refuse_overridden_arguments(recipe)
    if learner == "nash" and "n_envs" not in settings:
        return replace(recipe, n_envs=_deals_in_a_batch(recipe.steps))
    return recipe


def _going_on_from(first: NetworkAgent, recipe: Recipe, users: Mapping[str, Any]) -> Recipe:
    """Fit a recipe to the agent of its `init`. `users` holds the settings that the user gave."""
    own: dict[str, Any] = {"observation": first.observation}
    if isinstance(first.policy, Scorer):
        networks = [network for _, network in first.policy.heads]
    else:
        networks = [first.policy]
    own["hidden"] = tuple(len(biases) for _, biases in networks[0].layers[:-1]) or recipe.hidden
    if isinstance(recipe, PpoRecipe):
        own["network"] = first.policy.architecture
        if "teacher" not in users:  # A shipped recipe's warm start would undo what was learned.
            own |= {"teacher": "", "teacher_steps": 0}
    for name in _FROM_INIT:
        if name in users and name in own and getattr(recipe, name) != own[name]:
            raise CribError(f"the network of init has {name} = {own[name]!r}; leave out {name}")
    return replace(recipe, **own)


def _refuse_overridden_arguments(recipe: Recipe) -> None:
    """Refuse an argument of the environment that the learner would replace with its own."""
    fixes = dict.fromkeys(
        ("episode", "reward", "start_scores"), "it sets that itself; leave it out"
    )
    if isinstance(recipe, PpoRecipe):
        asks_for_games = recipe.one_deal and recipe.env_args.get("episode") == "game"
        conflicts = {
            "episode": asks_for_games and "set one_deal = false",
            "reward": recipe.credit != "points" and 'set credit = "points"',
            "start_scores": recipe.credit == "win" and 'set credit = "mean"',
        }
        fixes = {name: fix for name, fix in conflicts.items() if fix}
    for name, fix in fixes.items():
        if recipe.env_args.get(name) is not None:
            raise CribError(f"this {recipe.learner} recipe would ignore the argument {name}: {fix}")


def _deals_in_a_batch(steps: int) -> int:
    """Choose `n_envs` for `nash`: large batches are faster, but a run needs hundreds of them."""
    return min(max(1 << steps.bit_length() >> 12, 256), 16_384)


def recipe_of(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> Recipe:
    """Validate a flat table of settings, with `changes` applied, as its learner's recipe."""
    settings = overlay(settings, changes)
    recipe = check_fields(_TYPES[_learner_of(settings)], settings)
    if recipe.rules.seats == 1 and (given := list(filter(settings.get, _NEED_AN_OPPONENT))):
        raise CribError(f"{recipe.env} is a solitaire: {given[0]} does not apply")
    own = {key.name for key in fields(recipe)}
    for name, default in _DEFAULTS.items():
        value = settings.get(name, default)
        if name not in own and (tuple(value) if isinstance(value, list) else value) != default:
            other = ", or use the recipe ppo" if recipe.learner == "afterstate" else ""
            raise CribError(
                f"the {recipe.learner} learner has no use for {name}; leave it out{other}"
            )
    return recipe


def _learner_of(settings: Mapping[str, Any]) -> str:
    return check_choice("learner", settings.get("learner", Recipe.learner), _TYPES)


def overlay(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Apply `changes` to a table of settings. `env_args` is merged key by key."""
    for name in changes:
        if name not in _DEFAULTS:
            raise unknown("setting", name, _DEFAULTS)
    if not isinstance(env_args := changes.get("env_args", {}), Mapping):
        raise CribError(f"env_args must be a table, as {{ target = 61 }}, not {brief(env_args)}")
    return {**settings, **changes, "env_args": {**settings.get("env_args", {}), **env_args}}


def recipe_names(env: str) -> list[str]:
    """The names of the recipes that are shipped for a game."""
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
