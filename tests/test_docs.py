"""The manual's examples run, its site builds, and its reference leaves nothing out."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cli_kit import crib

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

# Every shell example is a `crib` command that runs, or matches one of these.
NOT_RUN = {
    r"make (demo|docs|floors|interop|lint-js|memcheck|test|test-slow|wheel)$": "builds a venv",
    r"python3 tools/set_up\.py|source \.venv/|pip install ": "installs the package",
    r"dask |crib tournament .*--scheduler ADDRESS": "needs a cluster",
    r"crib web": "serves until it is stopped; tests/cli/web starts it",
    r"python -m rl_zoo3": "make interop runs it",
    r"python examples/course/": "tests/test_course.py runs them, shortened",
    r"python benchmarks/": "takes minutes, on an idle machine",
}
# Options that make a long example short. The last value of an option is the one that counts.
CUTS = {
    r"crib train(?!.*--resume)": "--steps 256 --set n_envs=16 --set evaluations=1"
    " --set eval_games=12",
    r"crib train --recipe strong": "--set teacher_steps=256",
    r"crib tournament": "--games 12",
    r"crib analyse": "--deals 4 --no-exploitability",
    r"crib exploit (?!runs/small)": "--games 12 --no-exact",
    r"crib benchmark": "--task 456 --seeds 2 --budget 8000",
}
PYTHON_CUTS = {"learn(20_000": "learn(2048", "games=2000, opponent": "games=20, opponent"}
# What a page takes the reader to have already.
RUNS = ["runs/quick-1", "runs/first", "runs/tutorial", "runs/a", "runs/b", "runs/c"]
GIVEN = {"playing.md": ["crib tournament greedy random --games 12 --record --out ."]}
NEEDED = {"other-libraries.md": ["onnxscript"], "research.md": ["pyspiel"]}


def blocks(page, language):
    text = page.read_text(encoding="utf-8")
    return re.findall(rf"^```(?:{language})\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(page):
    """Each shell command of a page, with the output that the page shows for it."""
    for block in blocks(page, "sh|console"):
        block = block.replace("\\\n", "")
        parts = re.split(r"^\$ ", block, flags=re.MULTILINE)[1:] or block.splitlines()
        for line, _, shown in (part.partition("\n") for part in parts):
            if words := shlex.split(line, comments=True):
                yield words, shown.strip()


def is_excused(words):
    return any(re.match(rule, " ".join(words)) for rule in NOT_RUN)


def runnable(page):
    return [(words, shown) for words, shown in commands(page) if not is_excused(words)]


def pages_with(find):
    return pytest.mark.parametrize("page", list(filter(find, PAGES)), ids=lambda page: page.name)


@pages_with(lambda page: blocks(page, "python"))
def test_the_python_examples_run_in_order(page, tmp_path, monkeypatch):
    for package in NEEDED.get(page.name, []):
        pytest.importorskip(package)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for example in blocks(page, "python"):
        for long, short in PYTHON_CUTS.items():
            example = example.replace(long, short)
        exec(compile(example, str(page), "exec"), names)


@pages_with(runnable)
def test_the_shell_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    if "cmd:crib " in page.read_text(encoding="utf-8") and not shutil.which("crib"):
        pytest.skip("the package was installed without its command")
    for line in GIVEN.get(page.name, []):
        assert crib(*line.split()[1:]).status == 0
    for folder in ("examples", "training/scripts"):
        shutil.copytree(ROOT / folder, folder)
    for words, shown in runnable(page):
        line = " ".join(words)
        assert words[0] == "crib", f"{line}: only crib commands run; give NOT_RUN a rule for it"
        for run in RUNS:
            if run in line and words[1] != "train" and not Path(run).exists():
                shutil.copytree(ROOT / "tests" / "samples" / "run-v1", run)
        # An example that shows its output runs at full size.
        cuts = "" if shown else " ".join(cut for rule, cut in CUTS.items() if re.match(rule, line))
        outcome = crib(*words[1:], *cuts.split(), COLUMNS="120")
        assert outcome.status == 0, f"{line}\n{outcome.err}"
        if shown:
            expected = [row.rstrip() for row in shown.splitlines()]
            printed = [row.rstrip() for row in outcome.out.strip().splitlines()]
            if expected[-1] == "...":
                printed[len(expected) - 1 :] = ["..."]
            assert printed == expected, line


def test_no_command_hides_in_a_block_that_is_not_run():
    for page in PAGES:
        fenced = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
        for language, block in fenced:
            if re.search(r"^(\$ |crib |python3? |make |pip )", block, re.MULTILINE):
                assert language in ("sh", "console"), (
                    f"{page.name}: mark this sh or console: {block}"
                )


@pytest.mark.needs("mkdocs")
def test_the_site_builds_with_no_broken_link_or_anchor(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    build = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert build.returncode == 0, build.stderr
    reference = (tmp_path / "reference" / "crib_env.html").read_text(encoding="utf-8")
    assert 'id="crib_env.Game.resample"' in reference


def entries(*owners):
    """The arguments and attributes that these objects' docstrings describe."""
    return {
        entry.name.lstrip("*")
        for owner in owners
        if owner.docstring
        for section in owner.docstring.parse("google", warnings=False)
        if section.kind.value in ("parameters", "other parameters", "attributes")
        for entry in section.value
    }


def undocumented(thing):
    """Those of a name, its arguments and its public methods that have no docstring entry."""
    if not thing.docstring:
        yield thing.path
    if thing.is_attribute or thing.is_module:
        return
    described = entries(thing)
    if thing.is_class:
        described |= {name for name, member in thing.all_members.items() if member.docstring}
        for name, member in thing.members.items():
            if name == "__init__":
                described |= entries(member)
            elif not name.startswith("_") and (member.is_function or "property" in member.labels):
                yield from undocumented(member)
    for parameter in thing.parameters:
        if parameter.name not in {"self", "cls", *described} and parameter.name[0] != "_":
            yield f"{thing.path}({parameter.name})"


@pytest.mark.needs("griffe", "mkdocs")
def test_every_public_name_method_and_argument_is_documented():
    import griffe

    hooks = runpy.run_path(str(ROOT / "docs" / "hooks.py"))
    loader = griffe.GriffeLoader(search_paths=[ROOT, ROOT / "agents", ROOT / "training"])
    for package in ("crib_env", "crib_agents", "crib_training"):
        loader.load(package)
    paths = [path for page in PAGES for path in hooks["REFERENCE"].findall(page.read_text("utf-8"))]
    names = [name for path in paths for name in hooks["public_names"](path)]
    assert {"crib_env.Game", "crib_agents.load", "crib_training.train"} < set(names)
    missing = [gap for name in names for gap in undocumented(loader.modules_collection[name])]
    assert not missing, " ".join(missing)
