"""Agent files: one safetensors file with the weights and, as JSON, what they were made for."""

import hashlib
import json
import os
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from crib_env.checks import CribError, check_choice, errors_at
from crib_env.core.kernel import Array
from crib_env.files import read_bytes, write_file
from crib_env.games import make_rules
from crib_env.games.base import OBSERVATION_VERSION, OBSERVATIONS
from crib_env.players.networks import ARCHITECTURES, Mlp, Scorer
from crib_env.players.policy import PolicyAgent

FORMAT_VERSION = 1
MAX_BYTES = 256 << 20
BEST_AGENT = "best.safetensors"
"""The file that a run folder stands for."""
_METADATA_KEY = "crib_env"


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


@dataclass(frozen=True, eq=False, repr=False)
class NetworkAgent(PolicyAgent):
    """An agent whose policy is a network that an agent file can hold."""

    runs_user_code = False

    policy: Mlp | Scorer
    sha256: str | None = field(default=None, kw_only=True)
    """Of the file that it was read from."""

    @property
    def digest(self) -> str:
        return self.sha256 or hashlib.sha256(self.to_bytes()).hexdigest()

    def to_bytes(self) -> bytes:
        tensors = {name: np.ascontiguousarray(t) for name, t in self.policy.tensors().items()}
        metadata = {
            "format_version": FORMAT_VERSION,
            "env": self.rules.id,
            "env_args": {k: v for k, v in self.rules.arguments.items() if k != "start_scores"},
            "observation": self.observation,
            "observation_version": OBSERVATION_VERSION,
            "architecture": self.policy.architecture,
            "activation": self.policy.activation,
            "training": self.training,
            "checksum": _checksum(tensors),
        }
        return safetensors.numpy.save(tensors, {_METADATA_KEY: json.dumps(metadata)})

    def save(self, path: str | os.PathLike[str]) -> None:
        write_file(Path(path), self.to_bytes())


def read_agent(path: Path, sample: bool = False) -> NetworkAgent:
    """The agent in a file, or a run folder's best."""
    if path.is_dir():
        if not (path / BEST_AGENT).exists():
            raise CribError(f"{path} is not a run folder with an agent: it has no {BEST_AGENT}")
        path /= BEST_AGENT
    content = read_bytes(path, MAX_BYTES)
    if content.startswith(b"PK\x03\x04"):
        raise CribError(
            f"{path} is a zip, and opening a Stable-Baselines3 model can run code; "
            "if you trust it, make an agent file of it with `crib export`"
        )
    with errors_at(f"cannot use the agent file {path}"):
        return parse_agent(content, sample)


def parse_agent(content: bytes, sample: bool = False) -> NetworkAgent:
    from crib_env.formats import read_versioned  # Pydantic would slow every environment's start.

    try:
        tensors = safetensors.numpy.load(content)
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise CribError(
            "it is damaged, cut short or not safetensors; copy or save it again"
        ) from None
    metadata = read_versioned(_metadata_text(content), _Metadata, FORMAT_VERSION)
    if metadata.observation_version != OBSERVATION_VERSION:
        raise CribError(
            f"it was made for observation version {metadata.observation_version}, "
            f"and this release has version {OBSERVATION_VERSION}"
        )
    rules = make_rules(metadata.env, **metadata.env_args)
    observation = check_choice("observation", metadata.observation, OBSERVATIONS)
    architecture = check_choice("architecture", metadata.architecture, ARCHITECTURES)
    network = ARCHITECTURES[architecture].from_tensors(
        tensors, metadata.activation, rules.observation_sizes[observation], rules.n_actions
    )
    if metadata.checksum not in (None, _checksum(tensors)):
        raise CribError("its weights are damaged, for they fail the checksum; copy it again")
    digest = hashlib.sha256(content).hexdigest()
    return NetworkAgent(network, rules, observation, sample, metadata.training, sha256=digest)


def _checksum(tensors: dict[str, Array]) -> int:
    return zlib.crc32(b"".join(tensors[name].tobytes() for name in sorted(tensors)))


def _metadata_text(content: bytes) -> str:
    # safetensors gives metadata only for a path, and these bytes may have come over a network.
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    if (text := (header.get("__metadata__") or {}).get(_METADATA_KEY)) is None:
        raise CribError(
            "it has no crib-env metadata; `crib train` and `crib export` make agent files"
        )
    return text
