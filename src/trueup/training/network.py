"""An Mlp in torch."""

import numpy as np
import torch
from torch import nn

from trueup.arrays import Floats
from trueup.training.mlp import Mlp

_ACTIVATIONS = {
    "Elu": nn.ELU,
    "Relu": nn.ReLU,
    "Tanh": nn.Tanh,
    "Selu": nn.SELU,
    "LeakyRelu": nn.LeakyReLU,
    "Softplus": nn.Softplus,
    "Sigmoid": nn.Sigmoid,
    "Silu": nn.SiLU,
}


def tensor(array: np.ndarray) -> torch.Tensor:
    return torch.tensor(array, dtype=torch.float32)


def array(values: torch.Tensor) -> Floats:
    return np.asarray(values.detach().cpu().double().numpy())


class Network(nn.Module):
    def __init__(self, mlp: Mlp) -> None:
        super().__init__()
        self._clip, self._activation, self._squashed = mlp.clip, mlp.activation, mlp.squashed
        self.register_buffer("mean", tensor(mlp.mean))
        self.register_buffer("deviation", tensor(mlp.deviation))
        self.activate = _ACTIVATIONS[mlp.activation]()
        self.layers = nn.ModuleList(nn.Linear(*weights.shape[::-1]) for weights, _ in mlp.layers)
        for layer, (weights, bias) in zip(self.layers, mlp.layers, strict=True):
            layer.weight.data, layer.bias.data = tensor(weights).contiguous(), tensor(bias)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        values = (inputs - self.mean) / self.deviation
        if np.isfinite(self._clip).any():
            values = values.clamp(*self._clip)
        for index, layer in enumerate(self.layers):
            values = layer(self.activate(values) if index else values)
        return values.tanh() if self._squashed else values

    def follow(self, inputs: torch.Tensor, share: float) -> None:
        """Move the normaliser some of the way to a batch's statistics."""
        self.mean.lerp_(inputs.mean(dim=0), share)
        self.deviation.lerp_((inputs - self.mean).square().mean(dim=0).sqrt() + 0.01, share)

    def mlp(self) -> Mlp:
        return Mlp(
            mean=array(self.mean),
            deviation=array(self.deviation),
            clip=self._clip,
            layers=tuple((array(layer.weight), array(layer.bias)) for layer in self.layers),
            activation=self._activation,
            squashed=self._squashed,
        )
