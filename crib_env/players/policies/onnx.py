"""Makes an agent from any network in an ONNX file. None of its author's code is run."""

import hashlib
import os
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import CribError, brief, check_choice, errors_at, require
from crib_env.games import OBSERVATIONS, game_of_network
from crib_env.players.policies.functions import from_policy
from crib_env.players.policies.policy import PolicyAgent
from crib_env.storage.files import read_bytes, user_path

MAX_BYTES = 1 << 30
_DTYPES = {"float": "f4", "double": "f8", "float16": "f2", "bool": "?"}
_FATAL_ONLY = 4
_LOCATION = re.compile(rb"\n\x08location\x12([\x01-\x7f]|[\x80-\xff]\x01)")
"""Matches what precedes an external data file's name in ONNX: "location" and the name's length."""


@dataclass(frozen=True)
class OnnxNetwork:
    """A policy read from an ONNX file. It keeps the bytes, so worker processes need no file."""

    content: bytes = field(repr=False)
    weights: dict[str, bytes] = field(repr=False)
    """The contents of the graph's external data files, by file name."""

    @cached_property
    def session(self) -> Any:
        require("onnxruntime", extra="onnx")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # Use one thread, so that rounding does not depend on the machine's number of cores.
        options.intra_op_num_threads, options.log_severity_level = 1, _FATAL_ONLY
        # A graph could name any file as its weights. Look for them in devnull, so none is read.
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", os.devnull
        )
        for name, data in self.weights.items():
            options.add_external_initializers_from_files_in_memory([name], [data], [len(data)])
        try:
            return onnxruntime.InferenceSession(self.content, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise CribError(
                "it is damaged, is not ONNX, or lacks a file of weights beside it "
                f"({brief(str(error))}); export it again"
            ) from error

    def __call__(self, observations: Array, masks: Array) -> Array:
        given = zip(self.session.get_inputs(), (observations, masks), strict=False)
        feed = {port.name: array.astype(_dtype(port), copy=False) for port, array in given}
        return self.session.run([self.session.get_outputs()[0].name], feed)[0]

    def __getstate__(self) -> dict[str, Any]:
        return {"content": self.content, "weights": self.weights}


def from_onnx(
    path: str | os.PathLike[str],
    env: str | None = None,
    observation: str | None = None,
    *,
    sample: bool | None = None,
    output: str | None = None,
    masks: bool = False,
    **env_args: Any,
) -> PolicyAgent:
    """Make an agent from an ONNX file. This needs crib-env's `onnx` extra to be installed.

    Args:
        path: The ONNX file. The network maps a batch of observations (first input) to a number for
            each action (first output). A second input gets the action masks, if it is boolean or
            has "mask" in its name.
        env: The game's environment id. By default, it is inferred from the size of the input.
        observation: The kind of observation, as for `gym.make`. By default, inferred from its size.
        sample: Whether to sample each move, as for `from_policy`.
        output: "scores" or "probabilities", as for `from_policy`.
        masks: Confirms that the second input takes the masks, whatever its name and type.
        **env_args: The game's arguments, such as `ranks`.
    """
    file = user_path(path)
    network = OnnxNetwork(graph := read_bytes(file, MAX_BYTES), _weights_beside(file, graph))
    with errors_at(f"cannot use the ONNX file {file}"):
        inputs = [port.shape for port in network.session.get_inputs()]
        scores = network.session.get_outputs()[0].shape
        rows, width = inputs[0] if inputs and len(inputs[0]) == 2 else (None, None)
        rules = game_of_network(width or 0, env, env_args)
        if observation is None:
            fitting = (kind for kind, size in rules.observations.sizes.items() if size == width)
            observation = next(fitting, "raw")
        size = rules.observations.sizes[check_choice("observation", observation, OBSERVATIONS)]
        inputs_fit = 1 <= len(inputs) <= 2 and all(map(_fits, inputs, [size, rules.n_actions]))
        if not (inputs_fit and _fits(scores, rules.n_actions)):
            raise CribError(
                f"it takes {' and '.join(map(str, inputs))} and gives {scores}, but {rules.id} "
                f"needs [batch, {size}] ({observation}), optionally [batch, {rules.n_actions}] for "
                f"the masks, and [batch, {rules.n_actions}] out; name its game, or export it again"
            )
        for port in network.session.get_inputs()[1:]:
            if not (masks == 1 or "mask" in port.name.lower() or _dtype(port) == np.bool_):
                raise CribError(
                    f"its second input, {brief(port.name)}, may be the masks or a memory. If it is "
                    "the masks, say masks=True; give a recurrent network to from_policy, with state"
                )
    fixed = rows if isinstance(rows, int) else None
    options: dict[str, Any] = {"sample": sample, "output": output, "batch_size": fixed}
    agent = from_policy(network, rules.id, observation, **options, **rules.arguments)
    digest = hashlib.sha256(b"".join([network.content, *network.weights.values()])).hexdigest()
    return replace(agent, sha256=digest)


def _weights_beside(file: Path, graph: bytes) -> dict[str, bytes]:
    """Read the external weight files that an ONNX graph names, but only from the graph's folder."""
    named = (graph[at.end() : at.end() + at[1][0]] for at in _LOCATION.finditer(graph))
    paths = {name: file.parent / name for name in sorted(map(os.fsdecode, named))}
    beside = {name: path for name, path in paths.items() if path.parent == file.parent}
    return {name: read_bytes(path, MAX_BYTES) for name, path in beside.items() if path.is_file()}


def _fits(shape: list[Any], width: int) -> bool:
    """Return whether a shape is [batch, width]. A symbolic dimension fits any width."""
    return len(shape) == 2 and (shape[1] == width or not isinstance(shape[1], int))


def _dtype(port: Any) -> np.dtype[Any]:
    name = port.type.removeprefix("tensor(").removesuffix(")")
    return np.dtype(_DTYPES.get(name, name))
