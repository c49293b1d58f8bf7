"""The network architectures that an agent file can hold. They run without torch."""

from crib_env.players.networks.mlp import LayerNorm, Mlp
from crib_env.players.networks.scorer import CONSTANT, ActionFeatures, Scorer

__all__ = ["CONSTANT", "ActionFeatures", "LayerNorm", "Mlp", "Scorer"]
