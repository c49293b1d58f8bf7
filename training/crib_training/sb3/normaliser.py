"""The statistics of `VecNormalize` or `NormalizeObservation`, which an agent must apply too."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from crib_env.arrays import Array
from crib_env.players.networks import Mlp

NORMALISERS = "VecNormalize", "NormalizeObservation"


@dataclass(frozen=True, eq=False)
class Normaliser:
    """Observations less their running mean, over their deviation, and clipped."""

    mean: Array
    deviation: Array
    clip: float
    wrapper: str

    @classmethod
    def of(cls, wrapper: Any) -> Self | None:
        name = type(wrapper).__name__
        if name not in NORMALISERS or not vars(wrapper).get("norm_obs", True):
            return None
        moments = wrapper.obs_rms
        if moments.count < 1:  # A new wrapper changes nothing, and is not the one of the training.
            return None
        deviation = np.sqrt(moments.var.astype(np.float64) + wrapper.epsilon)
        mean, clip = moments.mean.astype(np.float64), vars(wrapper).get("clip_obs", np.inf)
        return cls(mean, deviation, clip, name)

    def __call__(self, observations: Array) -> Array:
        scaled = (observations - self.mean) / self.deviation
        return scaled.clip(-self.clip, self.clip).astype(np.float32)

    def fold_into(self, network: Mlp) -> Mlp:
        """The network that does to plain observations what this one does to normalised ones."""
        weights, biases = network.layers[0]
        scaled = weights / self.deviation[:, None]
        first = scaled.astype(np.float32), (biases - self.mean @ scaled).astype(np.float32)
        network = replace(network, layers=(first, *network.layers[1:]))
        if self.clip == np.inf:
            return network
        bounds = self.mean + np.outer([-self.clip, self.clip], self.deviation)
        return replace(network, bounds=bounds.astype(np.float32))
