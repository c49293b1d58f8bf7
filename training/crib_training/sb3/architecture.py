"""What `CribPolicy` and `CribQPolicy` share: their arguments, and how they score actions.

All inputs are computed from the observation, so they use no card that the player cannot see.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from os import PathLike
from typing import Any, Self

import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.policies import BasePolicy
from torch import Tensor, nn

from crib_agents.players.conversion import TORCH_ACTIVATIONS, activation_of
from crib_env.arrays import Array, as_array
from crib_env.checks import CribError, brief, check_choice, unknown
from crib_env.engine import Episodes
from crib_env.engine.spaces import SELF_PLAY_REFUSAL, Origin
from crib_env.engine.training_record import sb3_caller
from crib_env.games import OBSERVATIONS
from crib_env.players.agent_file import NetworkAgent, parse_agent
from crib_env.players.networks import Mlp, Scorer
from crib_env.players.policies.policy import as_numbers
from crib_training import networks
from crib_training.action_features import heads_for

INPUTS = ("summary", "table", "cards")
_CHANGED = (
    "{} needs the game's own observations, and a wrapper such as VecNormalize has changed them. "
    "Remove it (VecNormalize takes norm_obs=False). To add numbers of your own, give a function as "
    'policy_kwargs={{"features": ...}}; or use "MlpPolicy", and crib_agents.from_policy to play it'
)
_CONTEXT_GAINS = {"best": 12, "hand_points": 8, "crib_points": 6, "lines": 24}
"""Multipliers that amplify the critic's low-variance inputs, keyed by observation field."""


@dataclass
class Architecture:
    """Builds a policy's networks from its game and its `policy_kwargs`, and computes their inputs.

    The fields from `inputs` on are the `policy_kwargs`, which `CribPolicy` documents.
    """

    policy_name: str
    origin: Origin
    inputs: str | None = None
    features: Callable[[Array], Any] | None = None
    init: str | PathLike[str] | bytes | NetworkAgent | None = None
    net_arch: Sequence[int] | dict[str, Sequence[int]] | None = None
    activation_fn: type[nn.Module] | None = None
    ortho_init: bool = False
    optimizer_class: Any = torch.optim.Adam
    optimizer_kwargs: dict[str, Any] | None = None
    show_score: bool | None = None
    lookahead: bool = True

    trusts_masks = False
    """Whether to use action masks as given, and not recompute them from the observation."""

    @classmethod
    def of(cls, policy: Any, space: Any, algorithms: type, arguments: dict[str, Any]) -> Self:
        """Validate a policy's arguments, and check that its algorithm subclasses `algorithms`."""
        name, algorithm = type(policy).__name__, _algorithm_building(policy, algorithms)
        if (origin := Origin.from_space(space)) is None:
            raise CribError(_CHANGED.format(name), ". It plays only crib-env's games")
        if origin.self_play:
            raise CribError(SELF_PLAY_REFUSAL)
        known = [field.name for field in fields(cls)[2:]]
        for argument in arguments:
            if argument.startswith("features_extractor"):
                raise CribError(
                    f"{name} has no use for {argument}, as it scores each action by itself; "
                    'give your own numbers for each action with policy_kwargs={"features": ...}'
                )
            if argument not in known:
                raise unknown(f"{name} argument", argument, known)
        design = cls(name, origin, **arguments)
        if algorithm is not None and design.init is not None:
            algorithm.policy_kwargs = algorithm.policy_kwargs | {"init": design.init}
        return design

    def __post_init__(self) -> None:
        self.rules = rules = self.origin.rules
        init = parse_agent(self.init) if isinstance(self.init, bytes) else self.init
        self._first = first = networks.network_to_start_from(init, rules, self.origin.phase)
        # Save the `init` agent itself with the model, since the agent's file may change or be lost.
        self.init = first.to_bytes() if first else None
        self._new_inputs = "summary" if first is None or self.features is not None else None
        """The `inputs` option for new networks, or None if every network is copied from `init`."""
        if self.inputs is not None:
            self._new_inputs = check_choice("inputs", self.inputs, INPUTS)
        self._is_summary = self._new_inputs == "summary" and first is None
        self._new_observation, self.observation = self._choose_observations()
        self._activation = self._name_activation()
        self.sizes = {role: self._hidden_sizes(role) for role in ("pi", "vf")}
        self.optimiser = {k: getattr(self, k) for k in ("optimizer_class", "optimizer_kwargs")}
        self._n_features = 0
        if self.features is not None:  # Call it once, to find the number of features per action.
            games = Episodes(rules.id, 2, self.origin.observation, **rules.rule_arguments)
            self._n_features = self._call_features(games.reset(0)).shape[2]

    def _choose_observations(self) -> tuple[Any, str]:
        """Return two observation kinds: one for new networks, and one that also serves `init`."""
        is_compact = self.origin.observation == "compact"
        new = {
            "summary": "compact" if is_compact else "lookahead",
            "table": "lookahead" if self.lookahead else "features",
            "cards": "raw",
        }.get(self._new_inputs or "")
        kinds = set(filter(None, [new, self._first.observation if self._first else None]))
        if is_compact and kinds != {"compact"}:
            raise CribError(
                f"{self.policy_name} needs the cards for these inputs or this init, and the "
                f"compact observation has none; train it in {self.origin.env}, with the raw one"
            )
        if "compact" in kinds and len(kinds) > 1:
            raise CribError("init reads the compact observation; train it with that observation")
        return new, max(kinds, key=OBSERVATIONS.index)

    def _name_activation(self) -> str:
        """Validate `activation_fn`, and return the name under which an agent file stores it."""
        inherited = self._first.policy.activation if self._first else None
        if (given := self.activation_fn) is None:
            return inherited or "relu"
        is_module = isinstance(given, type) and issubclass(given, nn.Module)
        if (name := activation_of(given()) if is_module else None) is None:
            raise CribError(
                f"activation_fn must be one of torch.nn's classes {', '.join(TORCH_ACTIVATIONS)}, "
                f"not {brief(given)}"
            )
        if inherited not in (None, name):
            raise CribError(f"the network of init uses {inherited}; leave out activation_fn")
        return name

    def _hidden_sizes(self, role: str) -> list[int]:
        if self.net_arch is None:
            return [64] if self._is_summary else [64, 64]
        sizes: Any = self.net_arch.get(role) if isinstance(self.net_arch, dict) else self.net_arch
        is_list = isinstance(sizes, list | tuple) and len(sizes) > 0
        if not is_list or not all(isinstance(n, int | np.integer) and n > 0 for n in sizes):
            raise CribError(
                f"{self.policy_name} needs the sizes of each network's hidden layers, as in "
                f"net_arch=[64], not {brief(sizes)}"
            )
        return list(sizes)

    def make_heads(self, output_gain: float, direct_gain: float) -> Any:
        """Return the networks whose outputs add up to each action's score.

        With `inputs="summary"` only, the gains scale each new network's output and skip connection.
        """
        copies = networks.copy_of(self._first.policy) if self._first else []
        if self._new_inputs is None:
            return nn.ModuleList(copies)
        if self.inputs is not None and copies and copies[0].features is None:
            raise CribError("init is a plain MLP, which takes no other inputs; leave out inputs")
        for copy in copies:
            copy.freeze()
        scores_vary = self.origin.env_args.get("episode") != "deal" or self.origin.has_start_scores
        show_score = scores_vary if self.show_score is None else self.show_score
        is_summary, new = self._new_inputs == "summary", []
        direct_gain = direct_gain if self._activation == "relu" else 0.0
        for head in heads_for(self.rules, self._new_observation, is_summary, show_score):
            if is_summary:
                head = replace(head, output_gain=output_gain, direct_gain=direct_gain)
            layout = head.widened(self._n_features), self.sizes["pi"], self._activation
            new.append(network := self._initialised(networks.HeadNetwork(*layout)))
            if copies:  # The new network outputs 0 at first, so the policy plays as `init` does.
                network.rest[-1].weight.data.zero_()
            elif is_summary:  # All actions start about equally likely, as in SB3's own policies.
                network.rest[-1].weight.data *= 0.01
        return nn.ModuleList([*copies, *new])

    def make_critic(self, output_gain: float) -> Any:
        """Return the value network. `output_gain` applies only with `inputs="summary"`."""
        observations = self.rules.observations
        _, *context = observations.shapes("compact").items()
        gains = np.concatenate([[_CONTEXT_GAINS.get(name, 2)] * size for name, (size,) in context])
        width = len(gains) if self._is_summary else observations.sizes[self.observation]
        network = self._initialised(networks.layers(width, self.sizes["vf"], self._activation))
        return ContextCritic(network, gains, output_gain) if self._is_summary else network

    def _initialised(self, network: Any) -> Any:
        if self.ortho_init:
            *hidden, last = (module for module in network.modules() if type(module) is nn.Linear)
            for layer in (*hidden, last):
                nn.init.orthogonal_(layer.weight, 1 if layer is last else 2**0.5)
                nn.init.zeros_(layer.bias)
        return network

    def read(self, observations: Tensor, masks: Any = None) -> tuple[Array, Array, Array]:
        """Return the policy networks' observations, the legal actions and the critic's input."""
        if torch.jit.is_tracing() or torch.compiler.is_exporting():  # type: ignore[attr-defined, no-untyped-call]
            raise CribError(
                f"{self.policy_name} works out its inputs outside torch, so a trace or an ONNX "
                "export would play every hand alike; use crib_training.to_agent, or model.save"
            )
        given, n_actions = observations.detach().cpu().numpy(), self.rules.n_actions
        size = self.rules.observations.sizes[self.observation]
        if masks is not None:
            masks = as_array(masks).reshape(len(given), n_actions) != 0
        # Even if the inputs can be used as given, check one row, in case a wrapper has altered it.
        is_complete = self.trusts_masks and masks is not None and given.shape[1] == size
        expanded = self.rules.observations.expand(given[:1] if is_complete else given)
        if expanded is None:
            raise CribError(_CHANGED.format(self.policy_name))
        if is_complete:
            return given, masks, given
        full, compact = expanded
        # The "raw" observation is a prefix of "features", which is a prefix of "lookahead".
        seen = compact if self.observation == "compact" else full[:, :size]
        legal = compact[:, :n_actions] > 0
        if masks is not None:  # A user's own mask may rule out some legal actions too.
            legal &= masks
        return seen, legal, compact[:, n_actions:] if self._is_summary else seen

    def score(self, heads: Any, obs: Tensor, masks: Any = None) -> tuple[Tensor, Tensor, Tensor]:
        """Return each action's score, the legal actions and the critic's input.

        A legal action's score is the sum of the outputs of the networks `heads`. Others get 0.
        """
        seen, legal, context = self.read(obs, masks)
        extra = None if self.features is None else self._call_features(obs)
        scores = next(heads.parameters()).new_zeros(legal.shape)
        for head in heads:
            if head.features is None:  # A plain MLP scores all the actions at once.
                whole = torch.from_numpy(seen[:, : head.layers[0].in_features]).to(scores)
                scores = scores + head(whole) * scores.new_tensor(legal)
                continue
            rows, actions, inputs = head.features.gather(seen, legal)
            if extra is not None and isinstance(head, networks.HeadNetwork):
                inputs = np.hstack([inputs, extra[rows, actions]])
            if len(rows):
                places = torch.from_numpy(rows * legal.shape[1] + actions).to(scores.device)
                outputs = head(torch.from_numpy(inputs).to(scores))
                scores = scores.put(places, outputs, accumulate=True)
        is_legal = torch.from_numpy(legal).to(scores.device)
        return scores, is_legal, torch.from_numpy(context).to(scores)

    def _call_features(self, observations: Tensor | Array) -> Array:
        """Call the user's `features` function, and validate what it returns."""
        if not callable(self.features):
            raise CribError(
                "features must be a function from a batch of observations to an array of shape "
                f"[rows, actions, k], not {brief(self.features)}"
            )
        answer = self.features(as_array(observations, np.float32))
        name = f"features={getattr(self.features, '__name__', None) or brief(self.features)}"
        numbers = as_numbers(answer, f"{name} must return an array of floats", np.float32)
        rows, actions = len(observations), self.rules.n_actions
        is_shaped = numbers.ndim == 3 and numbers.shape[:2] == (rows, actions) and numbers.size
        if not is_shaped or self._n_features not in (0, numbers.shape[2]):
            raise CribError(
                f"{name} must return the shape [rows, actions, k], which here is "
                f"({rows}, {actions}, {self._n_features or 'k'}), not {numbers.shape}"
            )
        if not np.isfinite(numbers).all():
            _, action, k = np.argwhere(~np.isfinite(numbers))[0]
            raise CribError(
                f"{name} gave NaN or infinity, as number {k} of action {action}; return 0 where a "
                "number does not apply, as for an illegal action"
            )
        return numbers


class BaseCribPolicy(BasePolicy):
    """The base of our two policies. Each offers `heads`, the networks that score its actions."""

    architecture: Architecture

    def to_scorer(self) -> Mlp | Scorer:
        """Copy the networks that score actions to NumPy, for an agent file."""
        if self.architecture.features is not None:
            raise CribError(
                "an agent file holds no code, so it cannot hold a model that has features=; "
                "play the model itself, or save it with model.save and name it sb3:model.zip"
            )
        heads: Any = self.heads
        return heads[0].to_mlp() if heads[0].features is None else networks.to_scorer(heads)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        """Return the arguments that `save` stores, from which `load` builds the policy again."""
        spaces = {name: getattr(self, name) for name in ("observation_space", "action_space")}
        arguments = {f.name: getattr(self.architecture, f.name) for f in fields(Architecture)[2:]}
        return spaces | arguments | {"lr_schedule": self._dummy_schedule}


class ContextCritic(nn.Module):
    """A value network that sees only a summary of the position, such as the count and the scores.

    Its inputs and output are scaled, so that it learns at SB3's default learning rates.
    """

    def __init__(self, network: nn.Sequential, gains: Array, output_gain: float) -> None:
        super().__init__()
        self.network, self.output_gain = network, output_gain
        self.gains = nn.Buffer(torch.tensor(gains, dtype=torch.get_default_dtype()))

    def forward(self, context: Tensor) -> Tensor:
        return self.output_gain * self.network((context - 0.5) * self.gains)


def _algorithm_building(policy: Any, able: type) -> Any:
    """Return the algorithm that is building `policy`, if any, and refuse one that cannot train it.

    Stable-Baselines3 does not tell a policy its algorithm, so that is read from the call stack.
    """
    algorithm = sb3_caller()
    # If the algorithm already has a policy, then `policy` is another that a callback is loading.
    if getattr(algorithm, "policy_class", None) is not type(policy) or hasattr(algorithm, "policy"):
        return None
    if not isinstance(algorithm, able) or isinstance(algorithm, RecurrentPPO):
        raise CribError(
            f"{type(algorithm).__name__} cannot train {type(policy).__name__}; CribPolicy is for "
            "PPO, A2C and MaskablePPO, and CribQPolicy is for DQN"
        )
    return algorithm
