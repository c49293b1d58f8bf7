"""The one parser of specs, which are the strings that name agents. It loads and runs nothing."""

import os
import re
from dataclasses import dataclass
from enum import Enum, auto

from crib_env.players.names import agent_names
from crib_env.storage.files import user_path

_PROGRAM_PREFIX, _MODEL_PREFIX = "cmd:", "sb3:"
_ATTRIBUTE = re.compile(r"[\w-]+(\.[\w-]+)*:\w+(\.\w+)*")


class SpecKind(Enum):
    """What a spec refers to. Text that fits several kinds is of the first."""

    PROGRAM = auto()
    """`cmd:PROGRAM ARGS`."""
    MODEL = auto()
    """`sb3:PATH`, a saved Stable-Baselines3 model."""
    NAME = auto()
    """A baseline, or an agent that an installed package registers."""
    PATH = auto()
    """A file or folder that exists."""
    ATTRIBUTE = auto()
    """`module:attribute`."""
    UNKNOWN = auto()


@dataclass(frozen=True)
class ParsedSpec:
    kind: SpecKind
    target: str
    """The command, name, path or `module:attribute`, without any prefix or options."""
    query: str | None = None
    """The options after a `?`, or None if there is no `?`."""


def parse_spec(spec: str | os.PathLike[str]) -> ParsedSpec:
    """Split a spec into its kind, its target and its options."""
    text = os.fspath(spec)
    if text.startswith(_PROGRAM_PREFIX):
        return ParsedSpec(SpecKind.PROGRAM, text.removeprefix(_PROGRAM_PREFIX))
    if text.strip().startswith(_MODEL_PREFIX):
        rest = text.strip().removeprefix(_MODEL_PREFIX)
        target, mark, options = (rest, "", "") if _exists(rest) else rest.partition("?")
        # `model.save("name")` writes name.zip.
        zipped = f"{target}.zip"
        path = zipped if _exists(zipped) and not user_path(target).is_file() else target
        return ParsedSpec(SpecKind.MODEL, os.fspath(user_path(path)), options if mark else None)
    # A file's name may itself hold a question mark, or end in a space.
    target, mark, options = (text, "", "") if _exists(text) else text.strip().partition("?")
    query, names = options if mark else None, agent_names()
    name = target if target in names or _exists(target) else target.lower()
    if name in names:
        return ParsedSpec(SpecKind.NAME, name, query)
    if _exists(target):
        return ParsedSpec(SpecKind.PATH, target, query)
    kind = SpecKind.ATTRIBUTE if _ATTRIBUTE.fullmatch(target) else SpecKind.UNKNOWN
    return ParsedSpec(kind, target, query)


def runs_no_code(spec: str) -> bool:
    """Return whether loading a spec imports, unpickles and starts nothing of the user's.

    No path is ever run, and a name that takes a spec as an option refuses any that fails this.
    """
    return parse_spec(spec).kind in (SpecKind.NAME, SpecKind.PATH)


def _exists(text: str) -> bool:
    return os.path.exists(user_path(text)) if text else False  # noqa: PTH110 (this one never raises)
