import pytest

from crib_agents.curves import evaluation


@pytest.fixture(scope="module")
def quick_pictures():
    """Drawing would take most of these tests' time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(evaluation, "draw_curve", lambda path, *_: path.write_text("picture"))
        patch.setattr(evaluation.Evaluation, "baselines", {})
        yield
