"""The SOAP optimiser (Vyas et al., 2024): Adam, in the eigenbasis of each layer's gradients.

On networks as small as ours, a step costs little more than Adam's and makes more progress.
"""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

_SQUARES_DECAY, _COVARIANCE_DECAY = 0.98, 0.99
"""The decay rates of the running means of the squared gradients and of their covariances."""
_STEPS_PER_BASIS = 25


class Soap(torch.optim.Optimizer):
    """The SOAP optimiser, for a policy's `optimizer_class`.

    With minibatches of thousands of rows, it learns several times as much per step as Adam does.
    It takes a higher learning rate too: start from 1e-2.

    Args:
        params: The parameters to train.
        lr: The learning rate.
        momentum: The decay rate of the running mean of the gradients.
    """

    def __init__(self, params: Iterable[Any], lr: float = 1e-2, momentum: float = 0.9) -> None:
        super().__init__(params, {"lr": lr, "momentum": momentum})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Take one step along the parameters' gradients.

        Args:
            closure: Computes the loss and its gradients first. Its result is returned.
        """
        loss = None if closure is None else closure()
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    if not (state := self.state[parameter]):
                        state.update(_first_state(parameter))
                    _descend(parameter, parameter.grad, state, group["lr"], group["momentum"])
        return loss


class SoapModule(nn.Module):
    """The SOAP optimiser as a torch module, so that its state is in a learner's `state_dict`."""

    def __init__(self, parameters: Iterable[Tensor], momentum: float = 0.9) -> None:
        super().__init__()
        self._trained, self._momentum = list(parameters), momentum
        self._states = nn.ModuleList(nn.Module() for _ in self._trained)
        for state, parameter in zip(self._states, self._trained, strict=True):
            for name, tensor in _first_state(parameter).items():
                state.register_buffer(name, tensor)

    def descend(self, loss: Tensor, rate: float) -> None:
        """Take one gradient step. Raise FloatingPointError if the loss is not finite."""
        if not loss.isfinite():
            raise FloatingPointError
        gradients = torch.autograd.grad(loss, self._trained)
        for parameter, gradient, state in zip(self._trained, gradients, self._states, strict=True):
            _descend(parameter, gradient, dict(state.named_buffers()), rate, self._momentum)


def _first_state(parameter: Tensor) -> dict[str, Tensor]:
    state = {name: torch.zeros_like(parameter) for name in ("mean", "squares")}
    for side, size in zip(("left", "right"), parameter.shape, strict=False):
        state[f"{side}_covariance"] = parameter.new_zeros(size, size)
        state[side] = torch.eye(size).to(parameter)
    return state | {"steps": torch.tensor(0)}


@torch.no_grad()
def _descend(
    parameter: Tensor, gradient: Tensor, state: dict[str, Tensor], rate: float, momentum: float
) -> None:
    """Update a parameter and its state in place. Bias vectors get plain Adam."""
    steps = int(state["steps"].add_(1))
    mean = state["mean"].lerp_(gradient, 1 - momentum)
    if is_matrix := gradient.ndim == 2:
        for side, matrix in (("left", gradient), ("right", gradient.T)):
            state[f"{side}_covariance"].addmm_(matrix, matrix.T, beta=_COVARIANCE_DECAY)
            if steps < 4 or steps % _STEPS_PER_BASIS == 0:
                state[side].copy_(_eigenbasis(state[f"{side}_covariance"]))
        gradient, mean = state["left"].T @ torch.stack([gradient, mean]) @ state["right"]
    squares = state["squares"].lerp_(gradient.square(), 1 - _SQUARES_DECAY)
    spread = (squares / (1 - _SQUARES_DECAY**steps)).sqrt_().add_(1e-8)
    # Clip the step, because Adam's second moments may be too small after the eigenbasis changes.
    direction = (mean / spread.mul_(1 - momentum**steps)).clamp_(-1, 1)
    parameter.sub_(
        state["left"] @ direction @ state["right"].T if is_matrix else direction, alpha=rate
    )


def _eigenbasis(covariance: Tensor) -> Tensor:
    if not covariance.isfinite().all():
        raise FloatingPointError
    # Dead ReLU units give rows of zeros, on which `eigh` may not converge in single precision.
    return torch.linalg.eigh(covariance.double())[1]
