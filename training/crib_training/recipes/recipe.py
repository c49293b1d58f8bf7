"""The settings of a training run, read from TOML files. docs/training.md explains each one."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from itertools import chain, pairwise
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

Source = str | os.PathLike[str]
RECIPES = Path(__file__).parent
DEFAULT = "quick"
MAX_BYTES = 1 << 16
MAX_ROLLOUT = 1 << 20
_SNAPSHOTS_IN_A_RUN = 10
_BASE_RECIPES = {"ppo": "ppo", "nash": "nash", "afterstate": "strong"}
"""For each learner, the name of the shipped recipe from which its default settings come."""
_OWN_SETTINGS = {
    "ppo": (
        *("snapshots", "network", "critic", "one_deal", "credit", "skip_forced", "phase"),
        *("delegate", "partner", "teacher", "teacher_steps", "n_steps", "n_epochs", "gamma"),
        *("clip_range", "vf_coef", "max_grad_norm"),
    ),
    "nash": ("critic", "final_ent_coef", "explore", "magnet"),
    "afterstate": ("final_ent_coef",),
}
"""The settings that only some learners take, by learner. Any other setting applies to them all."""
_NEED_AN_OPPONENT = (
    *("opponent", "partner", "snapshots", "one_deal"),
    *("phase", "delegate", "eval_opponent"),
)


def _one_of(*choices: str) -> AfterValidator:
    return AfterValidator(lambda value, info: check_choice(info.field_name, value, choices))


def _path_to_text(spec: object) -> object:
    return os.fspath(spec) if isinstance(spec, os.PathLike) else spec


def _as_list(specs: object) -> object:
    return specs if isinstance(specs, list | tuple) else [specs]


_Spec = Annotated[str, BeforeValidator(_path_to_text)]
_Fraction = Annotated[StrictFloat, Field(ge=0, le=1)]
_Coefficient = Annotated[StrictFloat, Field(ge=0, le=10)]
_Layers = Annotated[
    tuple[Annotated[Whole, Field(ge=1, le=4096)], ...], Field(min_length=1, max_length=8)
]


@dataclass(frozen=True)
class Recipe:
    """The settings of a training run. A game's shipped recipes override these defaults.

    Agent files store these fields in this order, so reordering them changes those files' hashes.
    """

    env: str = "Cribbage-v0"
    env_args: dict[str, Any] = field(default_factory=dict)
    learner: Annotated[str, _one_of(*_OWN_SETTINGS)] = "ppo"
    observation: Annotated[str, _one_of(*OBSERVATIONS)] = "features"
    opponent: Annotated[tuple[_Spec, ...], BeforeValidator(_as_list)] = ()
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
    clip_range: _Coefficient = 0.2
    ent_coef: _Coefficient = 0.01
    final_ent_coef: _Coefficient = 0.01
    explore: _Fraction = 0.0
    magnet: Annotated[StrictFloat, Field(ge=0, le=100)] = 0.0
    vf_coef: Annotated[StrictFloat, Field(ge=0, le=100)] = 0.1
    max_grad_norm: Annotated[StrictFloat, Field(ge=0, le=10**6)] = 1.0
    evaluations: Annotated[Whole, Field(ge=1, le=10_000)] = 10
    eval_games: Annotated[Whole, Field(ge=2, le=10**7)] = 4000
    eval_opponent: _Spec = ""
    exact_ranks: Annotated[Whole, Field(ge=0, le=13)] = DEFAULT_EXACT_RANKS
    keep: Annotated[str, _one_of("best", "last")] = "best"
    threads: Annotated[Whole, Field(ge=1, le=256)] = 1
    init: _Spec = ""
    partner: _Spec = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "env", rules_class(self.env).id)
        if self.rules.seats > 1 and not self.opponent:
            raise CribError("opponent is empty; name at least one, such as heuristic")
        for name in _NEED_AN_OPPONENT if self.rules.seats == 1 else ():
            if getattr(self, name):
                raise CribError(f"{self.env} is a solitaire: {name} does not apply")
        for name in chain(*_OWN_SETTINGS.values()):
            is_set = getattr(self, name) != getattr(Recipe, name)
            if is_set and name not in _OWN_SETTINGS[self.learner]:
                other = ", or use the recipe ppo" if self.learner == "afterstate" else ""
                raise CribError(
                    f"the {self.learner} learner has no use for {name}; leave it out{other}"
                )
        if self.rollout_size > MAX_ROLLOUT:
            raise CribError(f"n_envs times n_steps may be at most {MAX_ROLLOUT:,}")
        if bool(self.teacher) != bool(self.teacher_steps):
            raise CribError(
                "a warm start needs both teacher and teacher_steps; to leave it out, clear both"
            )

    @property
    def rules(self) -> Rules:
        """The game that the agent is trained for and evaluated on."""
        return make_rules(self.env, **self.env_args)

    def evaluation(self, final_games: int | None = None) -> Evaluation:
        """Return the `Evaluation` that measures each point of the learning curve.

        With `final_games`, return the one for a finished run instead. It plays different deals from
        the curve's, and in the pegging game it computes an exact result, whatever the deck's size.
        """
        game = self.rules, self.eval_opponent or next(iter(self.opponent), None)
        if final_games:
            return Evaluation(*game, final_games, self.seed, len(RANKS), "tournament", self.partner)
        return Evaluation(*game, self.eval_games, self.seed, self.exact_ranks, partner=self.partner)

    @property
    def players(self) -> list[str]:
        """The specs of all the agents that the recipe names."""
        others = self.partner, self.teacher, self.delegate, self.eval_opponent, self.init
        return [spec for spec in dict.fromkeys(self.opponent + others) if spec not in ("", "self")]

    @property
    def first_agent(self) -> NetworkAgent | None:
        """The agent that `init` names, whose network the training starts from."""
        return network_to_start_from(self.init or None, self.rules, self.phase or None)

    @property
    def rollout_size(self) -> int:
        """The number of steps in one PPO rollout. Every run's length is a multiple of this."""
        return self.n_envs * self.n_steps

    @property
    def bytes_needed(self) -> int:
        """A rough lower bound on the bytes that the weights, a rollout and one update need."""
        inputs = self.rules.observations.sizes[self.observation]
        networks = [inputs, *self.hidden], [inputs, *self.critic]
        weights = sum(a * b for sizes in networks for a, b in pairwise(sizes))
        # An update holds each layer's outputs and gradients, for about 8 legal actions per example.
        values = 16 * min(self.batch_size, self.rollout_size) * sum(self.hidden)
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
        """Return the settings as a dict to store. `init` and `partner` are left out if empty."""
        settings = asdict(self).items()
        return {name: value for name, value in settings if value or name not in ("init", "partner")}


def load_recipe(source: Source = DEFAULT, overrides: Mapping[str, Any] = {}) -> Recipe:
    """Read a recipe by name or path, and apply `overrides` to it.

    Any other setting comes from the default recipe for that game and learner (`_BASE_RECIPES`).
    """
    is_file = source not in recipe_names(Recipe.env) and Path(source).is_file()
    in_file, shipped = overlay({}, _read(Path(source)) if is_file else {}), {}
    users = overlay(in_file, overrides)
    env = rules_class(users.get("env") or in_file.get("env", Recipe.env)).id
    if not is_file:
        name = check_choice("recipe (or file)", os.fspath(source), recipe_names(env))
        shipped = _read(RECIPES / env / f"{name}.toml")
    learner = check_choice("learner", (shipped | users).get("learner", "ppo"), _BASE_RECIPES)
    path = RECIPES / env / f"{_BASE_RECIPES[learner]}.toml"
    base = _read(path if path.exists() else path.with_stem(DEFAULT))
    if base.get("learner", "ppo") != learner:
        raise CribError(f"the {learner} learner does not play {env}")
    recipe = recipe_of(settings := overlay(overlay(base, shipped), users), {"env": env})
    if (first := recipe.first_agent) is not None:
        recipe = _fitted_to(first, recipe, users)
    _refuse_overridden_arguments(recipe)
    if learner == "nash" and "n_envs" not in settings:
        # Use more environments in longer runs: large batches are faster, but leave fewer updates,
        # and a run needs hundreds.
        return replace(recipe, n_envs=min(max(1 << recipe.steps.bit_length() >> 12, 256), 16_384))
    return recipe


def _fitted_to(first: NetworkAgent, recipe: Recipe, users: Mapping[str, Any]) -> Recipe:
    """Copy the layer sizes and observation of the `init` agent into a recipe.

    `users` holds the settings that the user gave. One that differs from the agent's is refused.
    """
    network = first.policy.heads[0][1] if isinstance(first.policy, Scorer) else first.policy
    hidden = tuple(len(biases) for _, biases in network.layers[:-1]) or recipe.hidden
    layout: dict[str, Any] = {"hidden": hidden, "observation": first.observation}
    if recipe.learner == "ppo":
        layout["network"] = first.policy.architecture
    for name, value in layout.items():
        if name in users and getattr(recipe, name) != value:
            raise CribError(f"the network of init has {name} = {value!r}; leave out {name}")
    if "teacher" not in users:  # Imitating the default teacher would undo what `init` has learned.
        recipe = replace(recipe, teacher="", teacher_steps=0)
    return replace(recipe, **layout)


def _refuse_overridden_arguments(recipe: Recipe) -> None:
    """Refuse an entry in `env_args` that training would override with a value of its own."""
    asks_for_games = recipe.one_deal and recipe.env_args.get("episode") == "game"
    fixes_for_ppo = {
        "episode": asks_for_games and "set one_deal = false",
        "reward": recipe.credit != "points" and 'set credit = "points"',
        "start_scores": recipe.credit == "win" and 'set credit = "mean"',
    }
    for name, fix_for_ppo in fixes_for_ppo.items():
        fix = fix_for_ppo if recipe.learner == "ppo" else "it sets that itself; leave it out"
        if fix and recipe.env_args.get(name) is not None:
            raise CribError(f"this {recipe.learner} recipe would ignore the argument {name}: {fix}")


def recipe_of(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> Recipe:
    """Validate a table of settings, with `changes` applied, and return it as a recipe."""
    return check_fields(Recipe, overlay(settings, changes))


def overlay(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Apply `changes` to a table of settings. `env_args` is merged key by key."""
    known = [setting.name for setting in fields(Recipe)]
    for name in changes:
        if name not in known:
            raise unknown("setting", name, known)
    if not isinstance(env_args := changes.get("env_args", {}), Mapping):
        raise CribError(f"env_args must be a table, as {{ target = 61 }}, not {brief(env_args)}")
    return {**settings, **changes, "env_args": {**settings.get("env_args", {}), **env_args}}


def recipe_names(env: str) -> list[str]:
    """Return the names of the recipes that are shipped for a game."""
    return sorted(path.stem for path in (RECIPES / env).glob("*.toml"))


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
