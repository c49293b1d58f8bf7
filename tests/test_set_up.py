"""The set-up script, with real pips whose only sources are folders of tiny stand-in wheels."""

import importlib.util
import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
spec = importlib.util.spec_from_file_location("set_up", ROOT / "tools" / "set_up.py")
set_up = importlib.util.module_from_spec(spec)
spec.loader.exec_module(set_up)


def index_of(folder, versions):
    (folder / "torch").mkdir(parents=True)
    names = [f"torch-{version}-py3-none-any.whl" for version in versions]
    for name, version in zip(names, versions, strict=True):
        with zipfile.ZipFile(folder / "torch" / name, "w") as wheel:
            info = f"torch-{version}.dist-info"
            wheel.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: torch\nVersion: {version}"
            )
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
            wheel.writestr(f"{info}/RECORD", "")
    (folder / "torch" / "index.html").write_text("".join(f'<a href="{n}">{n}</a>' for n in names))
    return folder.as_uri()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the default torch is a CPU build")
def test_a_broken_environment_is_rebuilt_and_a_cpu_torch_found(tmp_path, monkeypatch, capsys):
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    monkeypatch.setenv("PIP_INDEX_URL", index_of(tmp_path / "default", ["3.0"]))
    (tmp_path / "venv").mkdir()
    (tmp_path / "venv" / "pyvenv.cfg").write_text("version = 3.9.18")
    python = set_up.make_environment(tmp_path / "venv", may_share=False)

    def installed(cpu_index):
        monkeypatch.setattr(set_up, "CPU_INDEX", cpu_index)
        set_up.install_cpu_torch(python)
        return set_up.torch_on_hand(python)

    assert installed((tmp_path / "unreachable").as_uri()) == []
    assert "No CPU build" in capsys.readouterr().out
    assert installed(index_of(tmp_path / "cpu", ["2.9+cpu", "2.10+cpu"])) == ["torch==2.10+cpu"]
    assert installed(index_of(tmp_path / "newer", ["2.11+cpu"])) == ["torch==2.10+cpu"]
    subprocess.run([python, "-m", "pip", "uninstall", "--yes", "torch"], check=True)
    monkeypatch.setenv("PIP_INDEX_URL", index_of(tmp_path / "mirror", ["3.0", "2.9+cpu"]))
    assert installed((tmp_path / "cpu").as_uri()) == ["torch==2.9+cpu"]


def test_an_old_python_is_told_so_in_one_line_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(set_up, "OLDEST_PYTHON", (3, 99))
    with pytest.raises(SystemExit, match=r"^crib-env needs Python 3\.99 or later, not 3\.\d+; .*$"):
        set_up.make_environment(tmp_path / "venv", may_share=True)
    assert not list(tmp_path.iterdir())


def test_a_folder_of_other_things_is_not_cleared(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(SystemExit, match="not a virtual environment"):
        set_up.make_environment(tmp_path, may_share=True)


def test_every_dependency_has_a_floor_that_the_script_reads():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    needs = project["dependencies"] + [
        need for name in extras.keys() - {"dev", "interop", "tests"} for need in extras[name]
    ]
    names = {need.partition(">=")[0].partition("[")[0] for need in needs}
    assert names - {"torch"} <= {pin.partition("==")[0] for pin in set_up.floors()}
    assert project["requires-python"] == ">={}.{}".format(*set_up.OLDEST_PYTHON)


@pytest.mark.slow
def test_an_environment_without_pip_gains_it_and_keeps_what_it_holds(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    (tmp_path / "mine.txt").touch()
    python = set_up.make_environment(tmp_path, may_share=False)
    assert set_up.output_of(python, "-m", "pip", "--version")
    assert (tmp_path / "mine.txt").exists()
