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

from crib_env.checks import CribError, brief, check_choice, check_int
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


@dataclass(frozen=True, eq=False, repr=False)
class NetworkAgent(PolicyAgent):
    """An agent whose policy is a network that an agent file can hold."""

    policy: Mlp | Scorer
    sha256: str | None = field(default=None, kw_only=True)
    """Of the file that it was read from."""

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
    try:
        return parse_agent(content, sample)
    except CribError as error:
        raise CribError(f"cannot use the agent file {path}: {error}") from None


def parse_agent(content: bytes, sample: bool = False) -> NetworkAgent:
    try:
        tensors = safetensors.numpy.load(content)
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise CribError(
            "it is damaged, cut short or not safetensors; copy or save it again"
        ) from None
    metadata = _metadata(content)
    version = check_int("its format version", metadata.get("format_version"), 1)
    if version > FORMAT_VERSION:
        raise CribError(f"it has format version {version}; upgrade crib-env to read it")
    if (made_for := metadata.get("observation_version")) != OBSERVATION_VERSION:
        raise CribError(
            f"it was made for observation version {brief(made_for)}, "
            f"and this release has version {OBSERVATION_VERSION}"
        )
    env_args, training = metadata.get("env_args"), metadata.get("training")
    if not isinstance(env_args, dict) or not isinstance(training, dict):
        raise CribError("its metadata lacks env_args or training")
    rules = make_rules(metadata.get("env", ""), **env_args)
    observation = check_choice("observation", metadata.get("observation"), OBSERVATIONS)
    architecture = check_choice("architecture", metadata.get("architecture"), ARCHITECTURES)
    network = ARCHITECTURES[architecture].from_tensors(
        tensors,
        metadata.get("activation", ""),
        rules.observation_sizes[observation],
        rules.n_actions,
    )
    if metadata.get("checksum") not in (None, _checksum(tensors)):
        raise CribError("its weights are damaged, for they fail the checksum; copy it again")
    digest = hashlib.sha256(content).hexdigest()
    return NetworkAgent(network, rules, observation, sample, training, sha256=digest)


def _checksum(tensors: dict[str, Array]) -> int:
    return zlib.crc32(b"".join(tensors[name].tobytes() for name in sorted(tensors)))


def _metadata(content: bytes) -> dict[str, Any]:
    # safetensors gives metadata only for a path, and these bytes may have come over a network.
    try:
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        metadata = json.loads(header["__metadata__"][_METADATA_KEY])
    except (KeyError, RecursionError, TypeError, ValueError):
        metadata = None
    if not isinstance(metadata, dict):
        raise CribError(
            "it has no crib-env metadata; `crib train` and `crib export` make agent files"
        )
    return metadata
