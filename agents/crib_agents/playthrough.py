"""The first release's way to make a `Game` of any kind."""

from crib_env import Game
from crib_env.engine import Rules
from crib_env.notation import FORFEIT, read_move, spell_move

__all__ = ["FORFEIT", "Playthrough", "read_move", "spell_move"]


class Playthrough(Game):
    """A `Game` whose arguments come as `make_rules` gives them."""

    def __init__(self, rules: Rules, seed: int, stream: str = "play", row: int = 0) -> None:
        super().__init__(env=rules.id, seed=seed, stream=stream, row=row, **rules.arguments)
