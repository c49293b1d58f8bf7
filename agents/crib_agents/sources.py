"""The files that a user's agent is made from, so that a resume can tell if it has changed."""

import ast
import hashlib
import os
import re
import shutil
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise, product
from pathlib import Path
from urllib.parse import unquote

from crib_env.checks import brief
from crib_env.players.spec_syntax import SpecKind, parse_spec
from crib_env.storage.files import errors_in

_OUR_PACKAGES = ("crib_env", "crib_agents", "crib_training", "crib_cli")
_DOTTED = re.compile(r"\w+(\.\w+)*")
_CODE = re.compile(r"\.(bat|class|cmd|dll|exe|java|jar|jl|js|lua|php|pl|ps1|py|r|rb|sh|ts)")


def source_files(spec: object, agent: object) -> dict[str, Path]:
    """An agent's code and the files that its spec names, by names that outlast a move.

    An agent file is not among them: its player has a `digest`.

    Args:
        spec: What the user gave.
        agent: What that was resolved to.
    """
    parsed = parse_spec(spec if isinstance(spec, str) else "")
    if parsed.kind is SpecKind.PROGRAM:
        return _command_files(getattr(agent, "command", ()))
    target, query = parsed.target, parsed.query or ""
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


def file_digest(path: Path) -> str:
    with errors_in("read", path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Sources:
    """The digests of some agents' `source_files`, by label and name, as they were at the start."""

    def __init__(self, files: Mapping[str, Mapping[str, Path]]) -> None:
        self.digests: dict[str, dict[str, str | None]] = {
            label: {name: file_digest(path) for name, path in named.items()}
            for label, named in files.items()
            if named
        }
        """None for a file that is not checked."""
        self._data = {
            (label, name): (path, _stamp(path))
            for label, named in files.items()
            for name, path in named.items()
            if not _is_code(path)
        }

    def continue_from(self, stored: dict[str, dict[str, str | None]]) -> str | None:
        """Take over an earlier start's digests, or name a file that has changed since.

        A file that was not there at that start is the agent's own output.
        """
        for label, named in stored.items():
            for name, digest in named.items():
                file = f"the file {brief(name)} of {brief(label)}"
                if digest is None:
                    warnings.warn(f"{file} has changed, and is taken not to matter", stacklevel=1)
                elif self.digests.get(label, {}).get(name) != digest:
                    return f"{file} has changed"
        self.digests = stored
        return None

    def drop_outputs(self) -> bool:
        """Stop checking each file, other than code, that is being written to, such as a log."""
        written = [
            (label, name)
            for (label, name), (path, stamp) in self._data.items()
            if self.digests.get(label, {}).get(name) and _stamp(path) != stamp
        ]
        for label, name in written:
            self.digests[label][name] = None
        return bool(written)


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        return (status := path.stat()).st_mtime_ns, status.st_size
    return None


def _is_code(path: Path) -> bool:
    is_executable = os.name != "nt" and os.access(path, os.X_OK)  # Windows says so of any file.
    return is_executable or bool(_CODE.fullmatch(path.suffix.lower()))


def _command_files(command: tuple[str, ...]) -> dict[str, Path]:
    files = _named_files([*command[1:]])
    if program := shutil.which(command[0]):
        files[command[0]] = Path(program)
    for script in [path for path in files.values() if path.suffix == ".py"]:
        files |= _with_imports(script, script.parent, prefix=script.parent)
    for flag, module in pairwise(command):
        if flag == "-m" and _DOTTED.fullmatch(module):
            for path in _module_files(Path(), [*module.split("."), "__main__"]):
                files |= _with_imports(path, Path())
    if Path(command[0]).stem == "java":
        files |= _class_files(command)
    return files


def _class_files(command: tuple[str, ...]) -> dict[str, Path]:
    """Those in the main class's package."""
    flags = "-cp", "-classpath", "--class-path"
    roots = next((value for flag, value in pairwise(command) if flag in flags), ".")
    files: dict[str, Path] = {}
    for root, word in product(roots.split(os.pathsep), command[1:]):
        if (
            _DOTTED.fullmatch(word)
            and (main := Path(root, f"{word.replace('.', '/')}.class")).is_file()
        ):
            files |= {path.as_posix(): path for path in sorted(main.parent.glob("*.class"))}
    return files


def _named_files(words: list[str]) -> dict[str, Path]:
    """The files among some words, also as in --weights=net.bin, a.jar:b.jar or sh -c 'a b.py'."""
    names = [
        name
        for word in words
        for name in (word, word.partition("=")[2], *word.split(os.pathsep), *word.split())
    ]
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
