"""The arguments that `CribPolicy` and `CribQPolicy` share, and the networks that they describe."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from torch import Tensor, nn

from crib_agents.players.conversion import activation_of
from crib_env.arrays import Array
from crib_env.checks import CribError, brief, check_choice, unknown
from crib_env.engine import Episodes
from crib_env.engine.spaces import SELF_PLAY_REFUSAL, Origin
from crib_env.engine.training_record import sb3_caller
from crib_env.games import OBSERVATIONS
from crib_env.players.agent_file import NetworkAgent, parse_agent
from crib_env.players.networks import Mlp, Scorer
from crib_training.action_features import Head, heads_for
from crib_training.networks import (
    ACTIVATIONS,
    CopiedNetwork,
    HeadNetwork,
    copy_of,
    layers,
    network_to_start_from,
    to_scorer,
)
from crib_training.sb3.inputs import CHANGED, Reader, summary_heads

INPUTS = ("summary", "table", "cards")
_OTHER_ARGUMENTS = ("net_arch", "optimizer_class", "optimizer_kwargs")


@dataclass(frozen=True)
class Architecture:
    """Builds a policy's networks from its game and its `policy_kwargs`.

    The fields after the first two are those keyword arguments. `CribPolicy` documents them.
    """

    policy_name: str
    origin: Origin
    inputs: str | None = None
    features: Callable[[Array], Any] | None = None
    init: str | os.PathLike[str] | bytes | NetworkAgent | None = None
    activation_fn: type[nn.Module] | None = None
    ortho_init: bool = False
    show_score: bool | None = None
    lookahead: bool = True

    @classmethod
    def of(cls, policy_name: str, origin: Origin | None, arguments: dict[str, Any]) -> Self:
        if origin is None:
            raise CribError(CHANGED.format(policy_name), ". It plays only crib-env's games")
        if origin.self_play:
            raise CribError(SELF_PLAY_REFUSAL)
        known = [field.name for field in fields(cls)][2:]
        for name in arguments:
            if name.startswith("features_extractor"):
                raise CribError(
                    f"{policy_name} has no use for {name}, as it scores each action by itself; "
                    'give your own numbers for each action with policy_kwargs={"features": ...}'
                )
            if name not in known:
                raise unknown(f"{policy_name} argument", name, [*known, *_OTHER_ARGUMENTS])
        if not (arguments.get("features") is None or callable(arguments["features"])):
            raise CribError(
                "features must be a function from a batch of observations to an array of shape "
                f"[rows, actions, k], not {brief(arguments['features'])}"
            )
        return cls(policy_name, origin, **arguments)

    @cached_property
    def first_agent(self) -> NetworkAgent | None:
        """The agent that `init` names."""
        if self.init is None:
            return None
        spec = parse_agent(self.init) if isinstance(self.init, bytes) else self.init
        return network_to_start_from(spec, self.origin.rules, self.origin.phase)

    @cached_property
    def _new_inputs(self) -> str | None:
        """The inputs of the networks that start at random. With `init` alone there are none."""
        if self.inputs is not None:
            return check_choice("inputs", self.inputs, INPUTS)
        return "summary" if self.init is None or self.features is not None else None

    @cached_property
    def _new_observation(self) -> str:
        if self._new_inputs == "summary":
            return "compact" if self.origin.observation == "compact" else "lookahead"
        if self._new_inputs == "cards":
            return "raw"
        return "lookahead" if self.lookahead else "features"

    @cached_property
    def reader(self) -> Reader:
        kinds = {self._new_observation} if self._new_inputs else set()
        kinds |= {self.first_agent.observation} if self.first_agent else set()
        kind = max(kinds, key=OBSERVATIONS.index)
        if self.origin.observation == "compact" and kinds != {"compact"}:
            raise CribError(
                f"{self.policy_name} needs the cards for these inputs or this init, and the "
                f"compact observation has none; train it in {self.origin.env}, with the raw one"
            )
        if kind == "compact" and len(kinds) > 1:
            raise CribError("init reads the compact observation; train it with that observation")
        is_summary = self._new_inputs == "summary" and self.init is None
        return Reader(self.policy_name, self.origin.rules, kind, is_summary, self.features)

    @property
    def default_sizes(self) -> list[int]:
        return [64] if self.reader.is_summary else [64, 64]

    @cached_property
    def n_features(self) -> int:
        """The number of the user's own features for each action, found by calling them once."""
        if self.features is None:
            return 0
        rules = self.origin.rules
        games = Episodes(rules.id, 2, self.origin.observation, **rules.rule_arguments)
        numbers: Any = self.reader.own_features(torch.from_numpy(games.reset(0)))
        return numbers.shape[2]

    @cached_property
    def activation(self) -> str:
        """The name of the activation. An agent file has one for all its networks."""
        inherited = self.first_agent.policy.activation if self.first_agent else None
        if self.activation_fn is None:
            return inherited or "relu"
        is_class = isinstance(self.activation_fn, type) and issubclass(
            self.activation_fn, nn.Module
        )
        if (name := activation_of(self.activation_fn()) if is_class else None) is None:
            classes = sorted({type(make()).__name__ for make in ACTIVATIONS.values()})
            raise CribError(
                f"activation_fn must be one of torch.nn's classes {', '.join(classes)}, "
                f"not {brief(self.activation_fn)}"
            )
        if inherited not in (None, name):
            raise CribError(f"the network of init uses {inherited}; leave out activation_fn")
        return name

    def make_heads(self, hidden: Sequence[int], output_gain: float, direct_gain: float) -> Any:
        """Return the networks whose outputs add up to each action's score.

        The gains are those of `Head`, and apply only with `inputs="summary"`.
        """
        copies = copy_of(self.first_agent.policy) if self.first_agent else []
        if self.inputs is not None and copies and copies[0].features is None:
            raise CribError("init is a plain MLP, which takes no other inputs; leave out inputs")
        heads = self._new_heads(output_gain, direct_gain if self.activation == "relu" else 0.0)
        new = [self._initialised(HeadNetwork(head, hidden, self.activation)) for head in heads]
        for copy in copies if new else ():
            copy.freeze()
        with torch.no_grad():
            for network in new:
                if copies:  # What is added to `init` starts by changing nothing.
                    network.rest[-1].weight.zero_()
                elif self._new_inputs == "summary":  # All actions start about equal, as in SB3.
                    network.rest[-1].weight *= 0.01
        return nn.ModuleList([*copies, *new])

    def _new_heads(self, output_gain: float, direct_gain: float) -> list[Head]:
        rules, heads = self.origin.rules, []
        if self._new_inputs == "summary":
            gains: dict[str, Any] = {"output_gain": output_gain, "direct_gain": direct_gain}
            heads = [replace(head, **gains) for head in summary_heads(rules, self._new_observation)]
        elif self._new_inputs is not None:
            plays_games = self.origin.env_args.get("episode") != "deal"
            scores_vary = plays_games or self.origin.has_start_scores
            show_score = scores_vary if self.show_score is None else self.show_score
            heads = heads_for(rules, self._new_observation, show_score)
        return [head.widened(self.n_features) for head in heads]

    def make_critic(self, hidden: Sequence[int], output_gain: float) -> Any:
        """Return the value network. `output_gain` applies only with `inputs="summary"`."""
        if not self.reader.is_summary:
            size = self.origin.rules.observations.sizes[self.reader.observation]
            return self._initialised(layers([size, *hidden, 1], self.activation))
        gains = self.reader.context_gains()
        network = self._initialised(layers([len(gains), *hidden, 1], self.activation))
        return ContextCritic(network, gains, output_gain)

    def _initialised(self, network: Any) -> Any:
        if self.ortho_init:
            *hidden, last = (module for module in network.modules() if type(module) is nn.Linear)
            for layer in (*hidden, last):
                nn.init.orthogonal_(layer.weight, 1 if layer is last else 2**0.5)
                nn.init.zeros_(layer.bias)
        return network

    def export(self, heads: Any) -> Mlp | Scorer:
        """Copy the heads, for an agent file."""
        if self.features is not None:
            raise CribError(
                "an agent file holds no code, so it cannot hold a model that has features=; "
                "play the model itself, or save it with model.save and name it sb3:model.zip"
            )
        is_plain = isinstance(heads[0], CopiedNetwork) and heads[0].features is None
        return heads[0].to_mlp() if is_plain else to_scorer(heads)

    def saved_arguments(self) -> dict[str, Any]:
        """Return the arguments, with the agent of `init` as bytes: its file may change or go."""
        arguments = {field.name: getattr(self, field.name) for field in fields(self)[2:]}
        return arguments | {"init": self.first_agent and self.first_agent.to_bytes()}

    def save_init_with(self, algorithm: Any) -> None:
        """Have the algorithm save the agent of `init`, as its `load` builds the policy again."""
        if algorithm is not None and self.first_agent is not None:
            algorithm.policy_kwargs = algorithm.policy_kwargs | {
                "init": self.first_agent.to_bytes()
            }


class ContextCritic(nn.Module):
    """Values a position from the compact observation's context, scaled for default step sizes."""

    def __init__(self, network: nn.Sequential, gains: Array, output_gain: float) -> None:
        super().__init__()
        self.network, self.output_gain = network, output_gain
        self.gains: Tensor
        self.register_buffer("gains", torch.tensor(gains.tolist()))

    def forward(self, context: Tensor) -> Tensor:
        return self.output_gain * self.network((context - 0.5) * self.gains)


def check_sizes(policy_name: str, sizes: Any) -> list[int]:
    is_list = isinstance(sizes, list | tuple) and len(sizes) > 0
    if not is_list or not all(isinstance(n, int | np.integer) and n > 0 for n in sizes):
        raise CribError(
            f"{policy_name} needs the sizes of each network's hidden layers, as in net_arch=[64], "
            f"not {brief(sizes)}"
        )
    return list(sizes)


def algorithm_building(policy: Any, able: tuple[type, ...], advice: str) -> Any:
    """Return the algorithm that is building `policy`, if any, and refuse one that cannot train it.

    Stable-Baselines3 does not tell a policy its algorithm, so that is read from the call stack.
    """
    algorithm = sb3_caller()
    # An algorithm that has its policy already is only learning, while a callback loads another.
    if getattr(algorithm, "policy_class", None) is not type(policy) or hasattr(algorithm, "policy"):
        return None
    if not isinstance(algorithm, able) or isinstance(algorithm, RecurrentPPO):
        name = type(algorithm).__name__
        raise CribError(f"{name} cannot train {type(policy).__name__}; {advice}")
    return algorithm
