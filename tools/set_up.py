"""Build a virtual environment with crib-env in it, and with a CPU build of torch if one can be had.

On Linux, the torch of the default index brings gigabytes of CUDA that this library never uses.
This file keeps to Python 3.6, so that an old Python gets as far as being told that it is too old.
"""

import argparse
import importlib.util
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OLDEST_PYTHON = (3, 11)
OLDEST_TORCH = (2, 8)
"""What Stable-Baselines3 needs."""
CPU_INDEX = os.environ.get("TORCH_INDEX", "https://download.pytorch.org/whl/cpu")


def output_of(*command: object) -> "str | None":
    """What a command prints, or None if it fails."""
    try:
        printed = subprocess.check_output(list(map(str, command)), stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return None
    return printed.decode(errors="replace")


def run(*command: object) -> None:
    status = subprocess.call(list(map(str, command)))
    if status:
        sys.exit(status)


def make_environment(folder: Path, may_share: bool) -> Path:
    """The Python of the environment in `folder`. A broken or too old one is made again."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    is_new_enough = f"import sys; sys.exit(sys.version_info < {OLDEST_PYTHON})"
    if output_of(python, "-c", is_new_enough) is not None:
        # One that uv made has no pip, but may hold packages that its user wants.
        for with_pip in (["-c", "import pip"], ["-m", "ensurepip"]):
            if output_of(python, *with_pip) is not None:
                return python
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(
            "crib-env needs Python {}.{} or later, not {}.{}; name a newer one, as in: "
            "make demo PYTHON=python3.12".format(*OLDEST_PYTHON, *sys.version_info)
        )
    if folder.exists() and any(folder.iterdir()) and not (folder / "pyvenv.cfg").exists():
        sys.exit(f"{folder} is not a virtual environment; move it away")
    # An environment can see the packages of its base Python, but not those of another environment.
    has_torch = sys.prefix == sys.base_prefix and importlib.util.find_spec("torch")
    sharing = ["--system-site-packages"] if may_share and has_torch else []
    run(sys.executable, "-m", "venv", "--clear", *sharing, folder)
    return python


def torch_on_hand(python: Path) -> "list[str]":
    """The environment's torch as a constraint, if it has one that is new enough."""
    printed = output_of(python, "-c", "import importlib.metadata as m; print(m.version('torch'))")
    version = (printed or "0").strip()
    is_new_enough = tuple(map(int, re.findall(r"\d+", version)[:2])) >= OLDEST_TORCH
    return [f"torch=={version}"] if is_new_enough else []


def install_cpu_torch(python: Path) -> None:
    """From pip's own sources, or else from PyTorch's index. Failing both, it is left to pip."""
    pip = python, "-m", "pip"
    if sys.platform != "linux" or torch_on_hand(python):
        return
    for source in ([], ["--index-url", CPU_INDEX]):
        listing = output_of(*pip, "index", "versions", "torch", "--retries", "1", *source)
        newest = re.search(r"[\d.]+\+cpu\b", listing or "")
        if newest:
            # Only torch itself comes from there, and what it needs from the usual sources.
            with tempfile.TemporaryDirectory() as wheels:
                run(*pip, "download", "--no-deps", "--dest", wheels, *source, f"torch=={newest[0]}")
                run(*pip, "install", "--no-compile", *Path(wheels).iterdir())
            return
    print("No CPU build of torch can be reached, so pip will take its default, of several GB.")


def floors() -> "list[str]":
    """Every `name>=version` of pyproject.toml, as a constraint to that very version.

    Torch is left out, since its lowest version may have no CPU build to be had.
    """
    text = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    needs = text[text.index("\ndependencies = ") : text.index("\n[project.scripts]")]
    found = re.findall(r'"([\w-]+)(?:\[\w+\])?>=([\d.]+)', needs)
    return [f"{name}=={version}" for name, version in found if name != "torch"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("extras", nargs="?", default="train,web", help="such as train,web or dev")
    parser.add_argument("--venv", type=Path, default=ROOT / ".venv", help="the folder to build")
    parser.add_argument("--floors", action="store_true", help="take the lowest versions allowed")
    parser.add_argument("--torch-only", action="store_true", help="do not install crib-env")
    options = parser.parse_args()
    python = make_environment(options.venv, may_share=options.venv == ROOT / ".venv")
    install_cpu_torch(python)
    # Held to its torch, pip reports a conflict; else it would try one CUDA build after another.
    constraints = options.venv / "constraints.txt"
    pins = torch_on_hand(python) + (floors() if options.floors else [])
    constraints.write_text("\n".join(pins), encoding="utf-8")
    if not options.torch_only:
        project = "--editable", f"{ROOT}[{options.extras}]"
        run(python, "-m", "pip", "install", "--no-compile", "--constraint", constraints, *project)


if __name__ == "__main__":
    main()
