"""Naming a file that was given where another kind is wanted."""

import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path

from crib_env.checks import CribError

_HEAD = 1 << 16


class Kind(Enum):
    """What a file is, and what to do with one."""

    AGENT = "an agent file", "give it as an agent, as to `crib tournament`"
    RUN = "a run folder", "give it as an agent, or to `crib train --resume --out`"
    SEEDS = "a folder of runs", "give one of its seed folders, or add --seeds to resume it"
    RUN_SETTINGS = "the settings of a run", "give its folder as an agent, or to `crib train`"
    RECIPE = "a recipe", "give it to `crib train --recipe`"
    DATA_SET = "a data set", "open it with crib_agents.datasets.Dataset.load"
    RECORDS = "a file of game records", "open it with `crib replay`"
    TOURNAMENT = "a tournament folder", "see its report.html, or replay its games.jsonl"
    TOURNAMENT_FILE = "a tournament's file", "see the report.html in its folder"
    SB3_MODEL = (
        "a Stable-Baselines3 model",
        "opening one can run code; if you trust it, make an agent file of it with `crib export`",
    )
    TORCH = "a PyTorch checkpoint", "load its network yourself, for crib_agents.from_torch"
    WEIGHTS = (
        "safetensors with no crib-env metadata",
        "crib_agents.from_weights makes an agent file of a network's weights",
    )
    MINARI = "a Minari data set", "open it with minari.load_dataset"
    PYTHON = "Python source", "name an agent in it as module:attribute, or run it with cmd:"
    ARRAYS = "a file of NumPy arrays", ""
    PICKLE = "a pickle", "crib-env never opens one"
    ZIP = "a zip archive", "unpack it first"
    TABLE = "a CSV table", ""
    PAGE = "a web page", ""
    PICTURE = "a picture", ""


_BY_FILE_INSIDE = {
    "seeds.json": Kind.SEEDS,
    "curve.csv": Kind.RUN,
    "best.safetensors": Kind.RUN,
    "counts.json": Kind.TOURNAMENT,
    "results.json": Kind.TOURNAMENT,
    "episode_ends.npy": Kind.DATA_SET,
    "data/metadata.json": Kind.MINARI,
}
_BY_MEMBER = {
    r"episode_ends\.npy": Kind.DATA_SET,
    r"data|policy\.pth": Kind.SB3_MODEL,
    r".*/data\.pkl": Kind.TORCH,
    r".*\.npy": Kind.ARRAYS,
}
_BY_START = {
    rb'.{5}\0\0\0\{.*"crib_env"': Kind.AGENT,
    rb'.{5}\0\0\0\{"': Kind.WEIGHTS,
    rb"\x93NUMPY": Kind.ARRAYS,
    rb"\x80[\x02-\x05]": Kind.PICKLE,
    rb"\x89PNG|GIF8|\xff\xd8\xff": Kind.PICTURE,
}
_BY_JSON_KEY = {
    "moves|row": Kind.RECORDS,
    "recipe": Kind.RUN_SETTINGS,
    "observation_version": Kind.DATA_SET,
    "standings|matches|agents|totals": Kind.TOURNAMENT_FILE,
}
_BY_SUFFIX = {".toml": Kind.RECIPE, ".py": Kind.PYTHON, ".csv": Kind.TABLE, ".html": Kind.PAGE}


@contextmanager
def expecting(path: Path, *wanted: Kind) -> Iterator[None]:
    """If reading `path` fails because it is of another kind, say that in place of the error."""
    try:
        yield
    except CribError:
        if (found := kind_of(path)) is None or found in wanted:
            raise
        name, advice = found.value
        mistake = f"{path} is {name}, not {wanted[0].value[0]}"
        raise CribError(f"{mistake}; {advice}" if advice else mistake) from None


def kind_of(path: Path) -> Kind | None:
    """By its content where that tells, and else by its name. Nothing in it is run or unpacked."""
    with suppress(OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        if path.is_dir():
            return next((k for name, k in _BY_FILE_INSIDE.items() if (path / name).exists()), None)
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(_HEAD)
            return _kind_of_zip(path) if head.startswith(b"PK\x03\x04") else _kind_of(head, path)
    return None


def _kind_of_zip(path: Path) -> Kind:
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    kinds = (k for member, k in _BY_MEMBER.items() if any(re.fullmatch(member, n) for n in names))
    return next(kinds, Kind.ZIP)


def _kind_of(head: bytes, path: Path) -> Kind | None:
    kinds = [kind for start, kind in _BY_START.items() if re.match(start, head, re.DOTALL)]
    text = head.decode(json.detect_encoding(head), errors="replace")
    if text.lstrip().startswith("{"):
        kinds += [kind for key, kind in _BY_JSON_KEY.items() if re.search(rf'"({key})"\s*:', text)]
    return kinds[0] if kinds else _BY_SUFFIX.get(path.suffix.lower())
