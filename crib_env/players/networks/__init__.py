"""The architectures that an agent file may name, run without torch."""

from crib_env.players.networks.mlp import ACTIVATIONS, LayerNorm, Mlp
from crib_env.players.networks.scorer import CONSTANT, ActionFeatures, Scorer

__all__ = [
    "ACTIVATIONS",
    "ARCHITECTURES",
    "CONSTANT",
    "ActionFeatures",
    "LayerNorm",
    "Mlp",
    "Scorer",
]

ARCHITECTURES: dict[str, type[Mlp] | type[Scorer]] = {"mlp": Mlp, "scorer": Scorer}
