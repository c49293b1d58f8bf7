"""The three ways in which an environment can handle an illegal action."""

import warnings

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import IllegalMove, check_choice
from crib_env.core.state import FORFEIT, SUBSTITUTE
from crib_env.engine.training_record import sb3_caller

_ADVICE = {
    "substitute": "A random legal action is played instead, now and later. To avoid that, train "
    "with crib_training.CribPolicy or MaskablePPO, or choose among the actions in "
    'info["action_mask"]. DQN explores among all actions, so give it CribQPolicy, which expects '
    'this. To silence this warning, pass illegal_action="substitute".',
    "forfeit": "The game is forfeited. Choose among the actions that the mask allows, as "
    'MaskablePPO does, or pass illegal_action="substitute".',
}


class IllegalActionRule:
    """Applies the `illegal_action` option. By default, it plays a legal action and warns once."""

    def __init__(self, illegal_action: str | None) -> None:
        choices = "substitute", "forfeit", "raise"
        chosen = "substitute" if illegal_action is None else illegal_action
        self.ruling = check_choice("illegal_action", chosen, choices)
        self._must_warn = illegal_action != "substitute"

    def replace(self, action: int, mask: Array, where: str = "") -> int:
        """Handle an illegal action: raise, or return SUBSTITUTE or FORFEIT to play in its place."""
        if self._must_warn:
            legal = np.flatnonzero(mask).tolist()
            problem = f"action {action} is not legal{where}; the legal actions are {legal}"
            if self.ruling == "raise":
                raise IllegalMove(problem)
            self._must_warn = False
            # Do not warn a DQN with `CribQPolicy`: it expects its illegal actions to be replaced.
            policy = getattr(sb3_caller(), "policy", None)
            is_expected = hasattr(policy, "q_net") and hasattr(policy, "to_scorer")
            if self.ruling == "forfeit" or not is_expected:
                warnings.warn(f"{problem}. {_ADVICE[self.ruling]}", stacklevel=2)
        return SUBSTITUTE if self.ruling == "substitute" else FORFEIT
