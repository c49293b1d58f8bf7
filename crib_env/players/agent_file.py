"""Agent files: one safetensors file with the weights and, as JSON, what they were made for."""

import hashlib
import json
import os
import re
import zipfile
import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from crib_env.arrays import Array
from crib_env.checks import CribError, brief, check_choice, check_flag, errors_at
from crib_env.games import Rules, make_rules
from crib_env.games.observations import OBSERVATION_VERSION, OBSERVATIONS
from crib_env.players.interface import BatchPlayer, RowChooser
from crib_env.players.names import built_in_names, named_agent
from crib_env.players.networks import ARCHITECTURES, Mlp, Scorer
from crib_env.players.policies.phases import ByPhase
from crib_env.players.policies.policy import PolicyAgent
from crib_env.storage.files import errors_in, read_bytes, user_path, write_file

FORMAT_VERSION = 2
MAX_BYTES = 256 << 20
BEST_AGENT = "best.safetensors"
"""The agent file that is loaded when a run folder is given as an agent."""
_METADATA_KEY = "crib_env"
_DELEGATE = "delegate."
"""The prefix of the names of a delegate's tensors."""
# An option may itself be a spec, so it must not hold a ":", which could name code to run.
_PLAIN_SPEC = re.compile(r"(\w+)(?:\?(\w+=\w+(?:&\w+=\w+)*))?")


@dataclass(frozen=True)
class _Metadata:
    env: str
    env_args: dict[str, Any]
    observation: str
    observation_version: int
    architecture: str
    activation: str
    training: dict[str, Any]
    checksum: int | None = None
    sample: Any = False
    phase: str | None = None
    delegate: Any = None


@dataclass(frozen=True, eq=False, repr=False)
class NetworkAgent(PolicyAgent):
    """An agent whose policy is a network that an agent file can hold."""

    runs_user_code = False

    policy: Mlp | Scorer
    phase: str | None = field(default=None, kw_only=True)
    """The only phase that the network plays, if it does not play them all."""
    delegate: "str | NetworkAgent | None" = field(default=None, kw_only=True)
    """Plays the other phase: a built-in player's name, or a network that the file holds too."""
    sha256: str | None = field(default=None, kw_only=True)
    """The SHA-256 of the file that it was read from."""

    def __post_init__(self) -> None:
        if self.phase is not None or self.delegate is not None:
            if len(self.rules.phases) == 1:
                raise CribError(f"{self.rules.id} has only one phase, so it needs no delegate")
            check_choice("phase", self.phase, self.rules.phases)
            if isinstance(other := self.delegate, NetworkAgent) and other.phase is not None:
                # If the delegate has a delegate of its own, keep only the one that plays the phase
                # needed.
                asked = other.delegate if other.phase == self.phase else other._network_alone
                object.__setattr__(self, "delegate", asked)
            self._other_player.check(self.rules)

    @property
    def digest(self) -> str:
        return self.sha256 or hashlib.sha256(self.to_bytes()).hexdigest()

    @property
    def is_slow(self) -> bool:
        return self.phase is not None and self._other_player.is_slow

    @property
    def skips_forced(self) -> bool:
        return self.phase is None or self._other_player.skips_forced

    def row_chooser(self, rules: Rules, games: Array) -> RowChooser | None:
        if isinstance(self.policy, Scorer) and self.policy.is_plain and self.phase is None:
            return self.bound_chooser(rules, games, self.policy.bind)
        return None

    def check(self, rules: Rules) -> None:
        super().check(rules)
        if self.phase is not None:
            self._other_player.check(rules)

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        if self.phase is None:
            return super().choose(rules, games, rows)
        return self._by_phase.choose(rules, games, rows)

    def chances(self, rules: Rules, games: Array, rows: Array) -> Array:
        if self.phase is None:
            return super().chances(rules, games, rows)
        return self._by_phase.chances(rules, games, rows)

    @cached_property
    def _by_phase(self) -> ByPhase:
        return ByPhase(self.rules, self.phase or "", self._network_alone, self._other_player)

    @cached_property
    def _network_alone(self) -> "NetworkAgent":
        return replace(self, phase=None, delegate=None, sha256=None)

    @cached_property
    def _other_player(self) -> BatchPlayer:
        if isinstance(self.delegate, NetworkAgent):
            return self.delegate
        plain = _PLAIN_SPEC.fullmatch(self.delegate) if isinstance(self.delegate, str) else None
        if plain and plain[1] in built_in_names():
            player = named_agent(plain[1], plain[2] or "", self.rules)
            if isinstance(player, BatchPlayer) and not player.runs_user_code:
                return player
        raise CribError(
            f"an agent file cannot hold the delegate {brief(self.delegate)}; it takes a network, "
            "or the name of a built-in player such as heuristic or expert"
        )

    def to_bytes(self) -> bytes:
        metadata, tensors = self._contents()
        metadata["checksum"] = _checksum(tensors)
        return safetensors.numpy.save(tensors, {_METADATA_KEY: json.dumps(metadata)})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write its agent file.

        Args:
            path: By custom it ends in `.safetensors`.
        """
        if len(content := self.to_bytes()) > MAX_BYTES:
            raise CribError(
                f"this agent takes {len(content):,} bytes, and an agent file holds at most "
                f"{MAX_BYTES:,}; use a smaller network, or play it by crib_agents.from_policy"
            )
        write_file(user_path(path), content)

    def _contents(self) -> tuple[dict[str, Any], dict[str, Array]]:
        tensors = {name: np.ascontiguousarray(t) for name, t in self.policy.tensors().items()}
        delegate: Any = self.delegate
        if isinstance(delegate, NetworkAgent):
            delegate, theirs = delegate._contents()
            tensors |= {_DELEGATE + name: tensor for name, tensor in theirs.items()}
        metadata = {
            "format_version": FORMAT_VERSION,
            "env": self.rules.id,
            "env_args": {k: v for k, v in self.rules.arguments.items() if k != "start_scores"},
            "observation": self.observation,
            "observation_version": OBSERVATION_VERSION,
            "architecture": self.policy.architecture,
            "activation": self.policy.activation,
            "training": self.training,
            "sample": self.sample,
            "phase": self.phase,
            "delegate": delegate,
        }
        return metadata, tensors


def read_agent(path: Path, sample: bool | None = None) -> NetworkAgent:
    """Read an agent file, or a run folder's best agent. `sample` overrides the file's setting."""
    if path.is_dir():
        if not (path / BEST_AGENT).exists():
            raise CribError(
                f"{path} is not a run folder with an agent: it has no {BEST_AGENT}; "
                "give a folder that `crib train` wrote, or one seed's folder inside it"
            )
        path /= BEST_AGENT
    if zipfile.is_zipfile(path) and not is_safetensors(path):
        raise CribError(
            f"{path} is a zip archive, not an agent file. If it is a Stable-Baselines3 model that "
            f"you trust, write sb3:{path}; opening one can run code"
        )
    content = read_bytes(path, MAX_BYTES)
    with errors_at(f"cannot use the agent file {path}"):
        return parse_agent(content, sample)


def is_safetensors(path: Path) -> bool:
    """Return whether a file starts as safetensors does: an 8-byte length, and then JSON."""
    with errors_in("read", path), path.open("rb") as file:
        return file.read(10)[5:] == b'\0\0\0{"'


def parse_agent(content: bytes, sample: bool | None = None) -> NetworkAgent:
    try:
        tensors = safetensors.numpy.load(content)
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise CribError(
            "it is damaged, cut short or not safetensors; give a file that `crib train`, "
            "`crib export` or an agent's save() wrote"
        ) from None
    metadata = _read_metadata(_metadata_text(content))
    delegate = metadata.delegate
    if isinstance(delegate, dict):
        theirs = {
            n.removeprefix(_DELEGATE): t for n, t in tensors.items() if n.startswith(_DELEGATE)
        }
        with errors_at("its delegate"):
            delegate = _network_agent(_read_metadata(delegate), theirs, sample)
    agent = _network_agent(metadata, tensors, sample)
    if metadata.checksum not in (None, _checksum(tensors)):
        raise CribError("its weights are damaged, for they fail the checksum; copy it again")
    digest = hashlib.sha256(content).hexdigest()
    return replace(agent, phase=metadata.phase, delegate=delegate, sha256=digest)


def _read_metadata(content: str | dict[str, Any]) -> _Metadata:
    from crib_env.storage.formats import (
        # Imported only here, since Pydantic would slow the start of every environment.
        read_versioned,
    )

    return read_versioned(content, _Metadata, FORMAT_VERSION)


def _network_agent(
    metadata: _Metadata, tensors: dict[str, Array], sample: bool | None
) -> NetworkAgent:
    if metadata.observation_version != OBSERVATION_VERSION:
        raise CribError(
            f"it was made for observation version {metadata.observation_version}, "
            f"and this release has version {OBSERVATION_VERSION}"
        )
    rules = make_rules(metadata.env, **metadata.env_args)
    observation = check_choice("observation", metadata.observation, OBSERVATIONS)
    architecture = check_choice("architecture", metadata.architecture, ARCHITECTURES)
    network = ARCHITECTURES[architecture].from_tensors(
        tensors, metadata.activation, rules.observations.sizes[observation], rules.n_actions
    )
    sample = check_flag("sample", metadata.sample) if sample is None else sample
    return NetworkAgent(network, rules, observation, sample, metadata.training)


def _checksum(tensors: dict[str, Array]) -> int:
    return zlib.crc32(b"".join(tensors[name].tobytes() for name in sorted(tensors)))


def _metadata_text(content: bytes) -> str:
    # safetensors gives metadata only for a path, and these bytes may have come over a network.
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    if (text := (header.get("__metadata__") or {}).get(_METADATA_KEY)) is None:
        raise CribError(
            "it has no crib-env metadata; crib_agents.from_weights makes an agent file of weights"
        )
    return text
