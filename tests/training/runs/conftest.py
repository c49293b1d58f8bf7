import pytest

from crib_agents.curves import curve, evaluation


@pytest.fixture(scope="module")
def quick_pictures():
    """Drawing would take most of these tests' time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(curve, "draw_curve", lambda path, *_, **__: path.write_text("picture"))
        patch.setattr(evaluation.Evaluation, "baselines", {})
        yield
