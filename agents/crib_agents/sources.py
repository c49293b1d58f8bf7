"""The files that a user's agent is made from, so that a resume can tell if it has changed."""

import ast
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

from crib_env.checks import CribError
from crib_env.engine import PREFIX

_OUR_PACKAGES = ("crib_env", "crib_agents", "crib_training", "crib_cli")
_SCRIPTS = (".java", ".jar", ".jl", ".js", ".lua", ".php", ".pl", ".py", ".r", ".rb", ".sh", ".ts")


def source_files(spec: object, agent: object) -> dict[str, Path]:
    """An agent's code and the files that its spec names, by names that outlast a move.

    An agent file is not among them: its player has a `digest`.

    Args:
        spec: What the user gave.
        agent: What that was resolved to.
    """
    text = spec.strip() if isinstance(spec, str) else ""
    if text.startswith(PREFIX):
        return _command_files(getattr(agent, "command", ()))
    target, _, query = text.partition("?")
    # A script that starts a tournament is edited to resume it, so it cannot be held to a digest.
    modules = {target.rpartition(":")[0], type(agent).__module__} - {"__main__"}
    files = _named_files([unquote(option) for option in query.split("&")])
    for name in sorted(modules):
        if file := getattr(sys.modules.get(name), "__file__", None):
            path = Path(file)
            depth = min(name.count(".") + (path.stem == "__init__"), len(path.parents) - 1)
            if name.partition(".")[0] not in _OUR_PACKAGES and path.is_file():
                files |= _with_imports(path, path.parents[depth])
    return files


def source_digests(spec: object, agent: object) -> dict[str, str]:
    """The SHA-256 of each of the `source_files`."""
    return {name: file_digest(path) for name, path in source_files(spec, agent).items()}


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise CribError(f"cannot read {path}: {error.strerror or error}") from error


def is_code(path: Path) -> bool:
    """Any other file that a spec names may be one that the agent writes, such as a log."""
    return path.suffix.lower() in _SCRIPTS or os.access(path, os.X_OK)


def _command_files(command: tuple[str, ...]) -> dict[str, Path]:
    files = _named_files([*command[1:]])
    if program := shutil.which(command[0]):
        files[command[0]] = Path(program)
    for script in [path for path in files.values() if path.suffix == ".py"]:
        files |= _with_imports(script, script.parent, prefix=script.parent)
    for flag, module in pairwise(command):
        if flag == "-m" and re.fullmatch(r"\w+(\.\w+)*", module):
            for path in _module_files(Path(), [*module.split("."), "__main__"]):
                files |= _with_imports(path, Path())
    return files


def _named_files(words: list[str]) -> dict[str, Path]:
    """The files among some words, which may also be as in --weights=net.bin."""
    names = [name for word in words for name in (word, word.partition("=")[2])]
    return {name: Path(name) for name in names if os.path.isfile(name)}  # noqa: PTH113 (never raises)


def _with_imports(module: Path, root: Path, prefix: Path = Path()) -> dict[str, Path]:
    """A Python file and all that it imports from `root`, which is its entry of `sys.path`."""
    installed = root.name in ("site-packages", "dist-packages")
    package, found = module.relative_to(root).parts[0], [module]
    for file in found:
        for path in _imports(file, root):
            top = path.relative_to(root).parts[0]
            is_theirs = top == package if installed else top not in _OUR_PACKAGES
            if is_theirs and path not in found:
                found.append(path)
    return {(prefix / path.relative_to(root)).as_posix(): path for path in found}


def _imports(file: Path, root: Path) -> Iterator[Path]:
    package = file.relative_to(root).parts[:-1]
    yield from _module_files(root, [*package])
    with suppress(OSError, SyntaxError, ValueError):  # It may be compiled, or another Python's.
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    yield from _module_files(root, alias.name.split("."))
            elif isinstance(node, ast.ImportFrom):
                above = package[: len(package) + 1 - node.level] if node.level else ()
                module = [*above, *(node.module.split(".") if node.module else ())]
                for alias in node.names:
                    yield from _module_files(root, [*module, alias.name])


def _module_files(root: Path, dotted: list[str]) -> Iterator[Path]:
    """Those of a module and of the packages that hold it."""
    for name in dotted:
        yield from filter(Path.is_file, [root / f"{name}.py", root / name / "__init__.py"])
        root /= name
