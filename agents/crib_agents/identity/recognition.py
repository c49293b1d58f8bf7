"""Checks that a resumed run, or a worker, has the same agent or learner that the work began with.

An agent is identified without running it: by its spec, its files' hashes, a built-in's version, a
model's weights, or an object's pickled bytes. A fact that cannot be read is `UNKNOWN` and matches
nothing. The user can then confirm that the agent is the same, with `same_agents=True`.
"""

import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from crib_agents.identity.fingerprints import UNKNOWN, Fingerprint
from crib_env.checks import Argument, CribError, brief, check_flag, errors_at
from crib_env.players import Baseline, Player, Program
from crib_env.players.agent_file import BEST_AGENT
from crib_env.players.modules import STALE, as_loaded, file_digest, module_digests, with_imports
from crib_env.players.policies.policy import PolicyAgent
from crib_env.players.specs import SpecKind, parse_spec
from crib_env.storage.files import user_path
from crib_env.storage.folder import ResumableFolder
from crib_env.storage.formats import check_fields

Identity = dict[str, str | None]
"""Identifies an agent: its spec, version and other facts, and each of its files' SHA-256."""

_FACTS = SPEC, VERSION, WEIGHTS, PICKLE = "spec", "version", "weights", "pickle"
_SHELL_SCRIPTS = ".sh", ".bat", ".cmd"
_MODULE_ENDINGS = ".py", "/__main__.py", ".class"
_VOUCH = Argument("same_agents", True)


def name_of(spec: object) -> str:
    """Return a spec's text, a baseline's name, or any other object's class name."""
    if isinstance(spec, str | os.PathLike):
        return os.fspath(spec)
    return spec.name if isinstance(spec, Baseline) else type(spec).__name__


def identify(spec: object, agent: Any) -> Identity:
    """Return hashes that recognise an agent or learner. Call it before play changes its state."""
    is_text = isinstance(spec, str | os.PathLike)
    text = name_of(spec) if is_text else repr(agent) if isinstance(agent, Program) else None
    parsed, identity = parse_spec(text or ""), Identity({SPEC: text})
    words = [unquote(option) for option in (parsed.query or "").split("&")]
    if isinstance(agent, Program) and parsed.kind is SpecKind.PROGRAM:
        words = [*agent.command]
        identity[words[0]] = file_digest(Path(shutil.which(words[0]) or words[0]))
    elif text is None or parsed.kind in (SpecKind.ATTRIBUTE, SpecKind.MODEL):
        found, module = Fingerprint(agent), parsed.target.partition(":")[0]
        # Hash the agent object, not the main script, which users often edit to add `resume=True`.
        if text is None or module == "__main__":
            identity[PICKLE] = found.digest
        elif parsed.kind is SpecKind.MODEL:
            words.append(parsed.target)
        else:
            identity |= module_digests(module) | ({WEIGHTS: found.weights} if found.weights else {})
        for name in sorted(found.modules):
            identity |= module_digests(name)
    for name, path in _files_among(words):
        identity[f"./{name}" if name in _FACTS else name] = file_digest(path)
    if isinstance(agent, Player) and agent.digest:
        identity[WEIGHTS] = agent.digest
    if isinstance(agent, PolicyAgent) and agent.phase:
        agent = agent.other_player
    if isinstance(agent, Player) and hasattr(agent, "version"):
        identity[VERSION] = f"{type(agent).__name__} {agent.version}"
    return identity


def _files_among(words: list[str]) -> Iterator[tuple[str, Path]]:
    """Yield each file named in a command line or spec options, and the files it imports or runs."""
    for word in words:
        # A file may be inside a word, as in --weights=net.bin, a.jar:b.jar or sh -c 'a b.py'.
        parts = *word.split(os.pathsep), *word.split(), word.partition(":")[0]
        for name, path, root in (
            place for part in (word, word.partition("=")[2], *parts) for place in _places(part)
        ):
            # Unlike `Path.is_file`, `os.path.isfile` never raises an error.
            if os.path.isfile(path) and path.suffix != ".log":  # noqa: PTH113
                yield name, path
                yield from ((file.as_posix(), file) for file in with_imports(path, root)[1:])
                if path.suffix in _SHELL_SCRIPTS:
                    words += sorted(set(path.read_text("utf-8", "replace").split()) - set(words))


def _places(word: str) -> Iterator[tuple[str, Path, Path]]:
    """Yield (name, path, import root) for each file that a command-line argument may refer to."""
    yield word, (path := user_path(word)), path.parent
    # The word may also name a run folder, a Python module, or a Java class.
    module = word.replace(".", "/")
    for name in f"{word}/{BEST_AGENT}", *(module + ending for ending in _MODULE_ENDINGS):
        yield name, Path(name), Path()


def find_change(known: Mapping[str, Any], now: Mapping[str, Any], label: str) -> str | None:
    """Describe how an agent's identity changed from `known` to `now`, ignoring any new files."""
    for key, was in known.items():
        if UNKNOWN in (was, now.get(key)):
            return f"there is no record by which to recognise {brief(label)}"
        if was != now.get(key) and key in (SPEC, VERSION):
            return f"the {key} of {brief(label)} was {brief(was)}, not {brief(now.get(key))}"
        if was != now.get(key) and STALE in f"{was}{now.get(key)}":
            return f"the file {brief(key)} of {brief(label)} has changed while Python was running"
        if was != now.get(key):
            part = {WEIGHTS: "the network", PICKLE: "the object"}.get(key, f"the file {brief(key)}")
            return f"{part} of {brief(label)} has changed"
    return None


def recognise(
    folder: ResumableFolder,
    stored: Mapping[str, Any],
    agents: Mapping[str, Identity],
    same_agents: bool,
    elsewhere: Mapping[str, Identity],
) -> dict[str, Any]:
    """Raise an error if a resumed folder's agents have changed. Otherwise return settings to save.

    Args:
        folder: The folder that is being opened.
        stored: The folder's settings, which are empty if it holds no work yet.
        agents: The identities of the agents that are to play now, by label.
        same_agents: Whether the user confirms that the agents are the same. If so, nothing is
            checked, and the folder stores the new identities and the confirmation.
        elsewhere: What the folder records about each agent outside its "sources" setting. In a
            folder from release 0.4.0 or earlier, this is the only record of the agent's spec.
    """
    if check_flag("same_agents", same_agents):
        return {"sources": agents, "same_agents": True}
    if not stored:
        return {"sources": agents}
    with errors_at(folder.path / folder.settings_file):
        sources = check_fields(dict[str, Identity], stored.get("sources", {}))
    for label, now in agents.items():
        if SPEC not in (known := sources.get(label, {})):
            known = _upgrade(elsewhere.get(label, {}) | known, now, "sources" in stored)
        if change := find_change(known, now, label):
            raise folder.cannot_resume(change, "restore it, vouch for it with ", _VOUCH)
    return {key: stored[key] for key in ("sources", "same_agents") if key in stored}


def _upgrade(old: Identity, now: Identity, has_digests: bool) -> Identity:
    """Convert an agent's record from release 0.4.0 or earlier to today's form of `Identity`.

    Release 0.1.0 stored no hashes of files, and its experts played differently. A record with the
    key "moves", whose value is now ignored, comes from 0.4.0, when `expert` was at version 2.
    """
    known: Identity = {key: was for key, was in old.items() if was is not None and key in now}
    if version := now.get(VERSION):
        name = version.split()[0]
        known[VERSION] = f"{name} {2 if name == 'Expert' and 'moves' in old else 1}"
    files = now.keys() - _FACTS
    is_fixed = has_digests or WEIGHTS in known or now[SPEC] in ("random", "greedy", "heuristic")
    if not is_fixed or (files and files.isdisjoint(old)):
        known["files"] = UNKNOWN
    return known | {key: UNKNOWN for key in _FACTS if key in now and key not in known}


def for_workers(identity: Identity, is_remote: bool, same_agents: bool) -> Identity:
    """Select the hashes and versions that a worker must check against its own copy of an agent."""

    def is_checked(key: str) -> bool:
        if key in (VERSION, WEIGHTS) or key.endswith((".py", ".zip", ".safetensors")):
            return True
        # Any other file may be a log that grows, so local workers skip it. Remote workers check it
        # if the user gave its path, but not if it is a program on the PATH, as machines differ.
        return is_remote and key not in _FACTS and user_path(key).is_file()

    return {key: was for key, was in identity.items() if is_checked(key) and not same_agents}


def check_copy(known: Identity, now: Identity, label: str) -> None:
    """Raise an error unless a worker's hashes of an agent (`now`) match the host's (`known`)."""
    ours = {key: as_loaded(was or "") for key, was in known.items()}
    theirs = {key: as_loaded(was or "") for key, was in now.items()}
    if change := find_change(ours, theirs, label):
        raise CribError(f"on a worker, {change}; make it the same, or vouch for it with ", _VOUCH)
