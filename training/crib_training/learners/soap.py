"""The SOAP optimiser (Vyas et al., 2024): Adam, in the eigenbasis of each layer's gradients.

On networks as small as ours, a step costs little more than Adam's and makes more progress.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

_SQUARES_DECAY, _COVARIANCE_DECAY = 0.98, 0.99
"""The decay rates of the running means of the squared gradients and of their covariances."""
_STEPS_PER_BASIS = 25


class Soap(nn.Module):
    """The optimiser. It is a module so that the learner's `state_dict` includes its state."""

    def __init__(self, parameters: Iterable[Tensor], momentum: float = 0.9) -> None:
        super().__init__()
        self._trained = list(parameters)
        self._states = nn.ModuleList(_State(parameter, momentum) for parameter in self._trained)

    def descend(self, loss: Tensor, rate: float) -> None:
        """Take one gradient step. Raise FloatingPointError if the loss is not finite."""
        if not loss.isfinite():
            raise FloatingPointError
        gradients = torch.autograd.grad(loss, self._trained)
        with torch.no_grad():
            for parameter, gradient, state in zip(
                self._trained, gradients, self._states, strict=True
            ):
                parameter.sub_(state(gradient), alpha=rate)


class _State(nn.Module):
    steps: Tensor
    mean: Tensor
    squares: Tensor
    left_covariance: Tensor
    right_covariance: Tensor
    left: Tensor
    right: Tensor

    def __init__(self, parameter: Tensor, momentum: float) -> None:
        super().__init__()
        self.momentum = momentum
        self.register_buffer("steps", torch.tensor(0))
        self.register_buffer("mean", torch.zeros_like(parameter))
        self.register_buffer("squares", torch.zeros_like(parameter))
        for side, size in zip(("left", "right"), parameter.shape, strict=False):
            self.register_buffer(f"{side}_covariance", parameter.new_zeros(size, size))
            self.register_buffer(side, torch.eye(size))

    def forward(self, gradient: Tensor) -> Tensor:
        """Return the direction of the next step. Bias vectors get plain Adam."""
        steps = int(self.steps.add_(1))
        mean = self.mean.lerp_(gradient, 1 - self.momentum)
        if is_matrix := gradient.ndim == 2:
            self.left_covariance.addmm_(gradient, gradient.T, beta=_COVARIANCE_DECAY)
            self.right_covariance.addmm_(gradient.T, gradient, beta=_COVARIANCE_DECAY)
            if steps < 4 or steps % _STEPS_PER_BASIS == 0:
                self.left = _eigenbasis(self.left_covariance)
                self.right = _eigenbasis(self.right_covariance)
            gradient, mean = self.left.T @ torch.stack([gradient, mean]) @ self.right
        self.squares.lerp_(gradient.square(), 1 - _SQUARES_DECAY)
        spread = (self.squares / (1 - _SQUARES_DECAY**steps)).sqrt_().add_(1e-8)
        # Clip the step: just after the basis changes, the second moments may be far too small.
        direction = (mean / spread.mul_(1 - self.momentum**steps)).clamp_(-1, 1)
        return self.left @ direction @ self.right.T if is_matrix else direction


def _eigenbasis(covariance: Tensor) -> Tensor:
    if not covariance.isfinite().all():
        raise FloatingPointError
    # Dead units leave rows of zeros, on which the solver may not converge in single precision.
    return torch.linalg.eigh(covariance.double())[1].float().contiguous()
