"""The torch module that trains an Mlp."""

from functools import partial

import numpy as np
import torch
from torch import nn

from trueup.arrays import Floats
from trueup.training.mlp import Mlp

_ACTIVATIONS = {
    "Elu": partial(nn.ELU, inplace=True),  # Its gradient then needs no second exponential.
    "Relu": nn.ReLU,
    "Tanh": nn.Tanh,
    "Selu": nn.SELU,
    "LeakyRelu": nn.LeakyReLU,
    "Softplus": nn.Softplus,
    "Sigmoid": nn.Sigmoid,
    "Silu": nn.SiLU,
}


def tensor(array: np.ndarray) -> torch.Tensor:
    """Convert an array to a float32 tensor."""
    return torch.tensor(array, dtype=torch.float32)


def array(values: torch.Tensor) -> Floats:
    """Convert a tensor to a float64 array."""
    return np.asarray(values.detach().cpu().double().numpy())


class Network(nn.Module):
    """An Mlp with trainable layers. It maps (count, inputs) to actions (count, outputs)."""

    def __init__(self, mlp: Mlp) -> None:
        super().__init__()
        self._clip, self._activation, self._squashed = mlp.clip, mlp.activation, mlp.squashed
        self.register_buffer("mean", tensor(mlp.mean))
        self.register_buffer("deviation", tensor(mlp.deviation))
        self.activate = _ACTIVATIONS[mlp.activation]()
        # On this device a layer draws no weights, and so leaves the learner's random stream alone.
        self.layers = nn.ModuleList(nn.Linear(*w.shape[::-1], device="meta") for w, _ in mlp.layers)
        for layer, (weights, bias) in zip(self.layers, mlp.layers, strict=True):
            layer.weight = nn.Parameter(tensor(weights).contiguous())
            layer.bias = nn.Parameter(tensor(bias))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        values = (inputs - self.mean) / self.deviation
        if np.isfinite(self._clip).any():
            values = values.clamp(*self._clip)
        for index, layer in enumerate(self.layers):
            values = layer(self.activate(values) if index else values)
        return values.tanh() if self._squashed else values

    def update_normaliser(self, inputs: torch.Tensor, fraction: float) -> None:
        """Move the normaliser a fraction of the way to the statistics of a batch."""
        self.mean.lerp_(inputs.mean(dim=0), fraction)
        self.deviation.lerp_((inputs - self.mean).square().mean(dim=0).sqrt() + 0.01, fraction)

    def mlp(self) -> Mlp:
        """Return the present weights as arrays."""
        return Mlp(
            mean=array(self.mean),
            deviation=array(self.deviation),
            clip=self._clip,
            layers=tuple((array(layer.weight), array(layer.bias)) for layer in self.layers),
            activation=self._activation,
            squashed=self._squashed,
        )
