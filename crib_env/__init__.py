"""Cribbage for reinforcement learning. Importing this package registers its Gymnasium ids."""

import gymnasium
import lazy_loader

from crib_env.ids import EASY_IDS, ENV_IDS, split_id
from crib_env.views import AnyView, BaseView

# The public names are listed in __init__.pyi. Each is imported on first use, as some need Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.5.0"

for _id in (*ENV_IDS, *EASY_IDS):
    _game, _defaults = split_id(_id)
    # Register no wrappers, so that `gym.make(id).action_masks()` works. The environment itself
    # checks that `reset` comes before `step`.
    gymnasium.register(
        _id,
        entry_point="crib_env.envs.single:CribEnv",
        vector_entry_point="crib_env.envs.vector:CribVectorEnv",
        kwargs={"env_id": _game, **_defaults},
        order_enforce=False,
        disable_env_checker=True,
    )


def _as_html(view: AnyView) -> str:
    from crib_env.rendering.html.table import for_notebook  # Jinja is slow to import.

    return for_notebook(view)


BaseView._repr_html_ = _as_html
