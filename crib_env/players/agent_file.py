"""Agent files: a safetensors file with a network's weights, and JSON that describes its game."""

import hashlib
import json
import os
import re
import zipfile
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from crib_env.arrays import Array
from crib_env.checks import CribError, brief, check_choice, check_flag, errors_at
from crib_env.games import make_rules
from crib_env.games.observations import OBSERVATION_VERSION, OBSERVATIONS
from crib_env.players.interface import BatchPlayer
from crib_env.players.names import built_in_names, named_agent
from crib_env.players.networks import Mlp, Scorer
from crib_env.players.networks.scorer import tensors_under
from crib_env.players.policies.policy import PolicyAgent
from crib_env.storage.files import errors_in, read_bytes, user_path, write_file

FORMAT_VERSION = 2
MAX_BYTES = 256 << 20
BEST_AGENT = "best.safetensors"
"""The agent file that is loaded when a run folder is given as an agent."""
_ARCHITECTURES: dict[str, type[Mlp] | type[Scorer]] = {"mlp": Mlp, "scorer": Scorer}
_METADATA_KEY = "crib_env"
_DELEGATE = "delegate."
"""The prefix of a second network's tensors, if discarding and pegging use separate networks."""
# Matches `name?key=value`. It allows no ":" or path, so that an agent file cannot name code to run.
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

    def __post_init__(self) -> None:
        if self.phase is None and self.delegate is None:
            return
        if len(self.rules.phases) == 1:
            raise CribError(f"{self.rules.id} has only one phase, so it needs no delegate")
        check_choice("phase", self.phase, self.rules.phases)
        if isinstance(other := self.delegate, NetworkAgent) and other.phase is not None:
            # The delegate has its own delegate. Of the two, keep the one for the phase we lack.
            alone = replace(other, phase=None, delegate=None, sha256=None)
            kept = other.delegate if other.phase == self.phase else alone
            object.__setattr__(self, "delegate", kept)
        self.other_player.check(self.rules)

    @property
    def digest(self) -> str:
        return self.sha256 or hashlib.sha256(self.to_bytes()).hexdigest()

    @cached_property
    def other_player(self) -> BatchPlayer:
        if isinstance(self.delegate, NetworkAgent):
            return self.delegate
        plain = _PLAIN_SPEC.fullmatch(self.delegate) if isinstance(self.delegate, str) else None
        if plain and plain[1] in built_in_names():
            return named_agent(plain[1], plain[2], self.rules)
        raise CribError(
            f"an agent file cannot hold the delegate {brief(self.delegate)}; give an agent file, "
            f"or one of the names {', '.join(built_in_names())}"
        )

    def to_bytes(self) -> bytes:
        metadata, tensors = self._contents()
        metadata["checksum"] = _checksum(tensors)
        return safetensors.numpy.save(tensors, {_METADATA_KEY: json.dumps(metadata)})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the agent to an agent file.

        Args:
            path: The file to write. By custom its name ends in `.safetensors`.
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
    # Parse the header here, as safetensors reads metadata only from a path and not from bytes.
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    if (text := (header.get("__metadata__") or {}).get(_METADATA_KEY)) is None:
        raise CribError(
            "it has no crib-env metadata; crib_agents.from_weights makes an agent file of weights"
        )
    agent, metadata = _read_network(text, tensors, sample)
    if isinstance(delegate := metadata.delegate, dict):
        with errors_at("its delegate"):
            delegate, _ = _read_network(delegate, tensors_under(_DELEGATE, tensors), sample)
    if metadata.checksum not in (None, _checksum(tensors)):
        raise CribError("its weights are damaged, for they fail the checksum; copy it again")
    digest = hashlib.sha256(content).hexdigest()
    return replace(agent, phase=metadata.phase, delegate=delegate, sha256=digest)


def _read_network(
    described: str | dict[str, Any], tensors: dict[str, Array], sample: bool | None
) -> tuple[NetworkAgent, _Metadata]:
    """Validate one network's metadata and tensors, and build its agent with no `delegate` yet."""
    # Imported only here, since Pydantic would slow the start of every environment.
    from crib_env.storage.formats import read_versioned

    metadata = read_versioned(described, _Metadata, FORMAT_VERSION)
    if metadata.observation_version != OBSERVATION_VERSION:
        raise CribError(
            f"it was made for observation version {metadata.observation_version}, "
            f"and this release has version {OBSERVATION_VERSION}"
        )
    rules = make_rules(metadata.env, **metadata.env_args)
    size = rules.observations.sizes[check_choice("observation", metadata.observation, OBSERVATIONS)]
    kind = _ARCHITECTURES[check_choice("architecture", metadata.architecture, _ARCHITECTURES)]
    network = kind.from_tensors(tensors, metadata.activation, size, rules.n_actions)
    sample = check_flag("sample", metadata.sample) if sample is None else sample
    return NetworkAgent(network, rules, metadata.observation, sample, metadata.training), metadata


def _checksum(tensors: dict[str, Array]) -> int:
    return zlib.crc32(b"".join(tensors[name].tobytes() for name in sorted(tensors)))
