"""The three answers that an environment may give to an illegal action."""

import warnings

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import IllegalMove, check_choice
from crib_env.core.state import FORFEIT, SUBSTITUTE


class IllegalActionRule:
    def __init__(self, illegal_action: str) -> None:
        self.ruling = check_choice(
            "illegal_action", illegal_action, ("forfeit", "substitute", "raise")
        )
        self._warned = False

    def replace(self, action: int, mask: Array, where: str = "") -> int:
        """The order to give the compiled step in place of an illegal action."""
        if self.ruling == "substitute":
            return SUBSTITUTE
        legal = np.flatnonzero(mask).tolist()
        problem = f"action {action} is not legal{where}; the legal actions are {legal}"
        if self.ruling == "raise":
            raise IllegalMove(problem)
        if not self._warned:
            self._warned = True
            warnings.warn(
                f"{problem}. The game is forfeited. Choose among the actions that the mask allows, "
                'as MaskablePPO does, or pass illegal_action="substitute".',
                stacklevel=2,
            )
        return FORFEIT
