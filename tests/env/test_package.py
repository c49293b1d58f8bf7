import pytest

import crib_env
from env_kit import run_python


def test_importing_registers_the_ids_and_loads_nothing_heavy():
    code = """
import sys, crib_env, gymnasium
print(crib_env.score_hand("5H 5D 5S JC", "5C").total)
print(*(name for name in gymnasium.registry if name.startswith("Cribbage")))
print({"numba", "pettingzoo", "PIL", "scipy", "torch"} & set(sys.modules))
"""
    assert run_python(code).stdout.splitlines() == [
        "29",
        " ".join([*crib_env.ENV_IDS, *crib_env.EASY_IDS]),
        "set()",
    ]


def test_an_id_with_the_modules_name_needs_no_import_and_no_extra():
    code = """
import sys, gymnasium
sys.modules.update(pettingzoo=None, torch=None)  # As if they were not installed.
print(gymnasium.make("crib_env:Cribbage-v0").reset(seed=0)[1]["action_mask"].sum())
try:
    sys.modules["crib_env"].aec_env()
except ImportError as error:
    print(error)
"""
    discards, message = run_python(code).stdout.splitlines()
    assert discards == "15"
    assert 'pip install ".[pettingzoo]"' in message


def test_every_public_name_is_there_and_no_other():
    assert all(getattr(crib_env, name).__name__ == name for name in crib_env.__all__)
    with pytest.raises(AttributeError, match="Gaem"):
        _ = crib_env.Gaem


def test_numbas_switch_to_plain_python_is_refused_by_name():
    code = """
import os, gymnasium
os.environ["NUMBA_DISABLE_JIT"] = "1"
try:
    gymnasium.make("crib_env:Cribbage-v0")
except RuntimeError as error:
    print(error)
"""
    assert "unset NUMBA_DISABLE_JIT" in run_python(code).stdout
