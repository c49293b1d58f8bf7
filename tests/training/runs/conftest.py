import pytest

from crib_training.runs import history


@pytest.fixture(scope="module")
def quick_pictures():
    """Drawing would take most of these tests' time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(history, "draw_curve", lambda path, *_: path.write_text("picture"))
        yield
