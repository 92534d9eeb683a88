"""PyTorch's layers with weights. Arguments are in ATen's order."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from trueup.policy.runtimes.pytorch.arithmetic import add, apply, div, mul, reduce, sub
from trueup.policy.runtimes.pytorch.shapes import chunk, reshape, select, stack, unsqueeze
from trueup.policy.runtimes.pytorch.tensors import SizeError, Tensor, UntranslatableError

Memory = list[Tensor]


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    outputs, inputs = weight.shape
    if x.shape[-1] != inputs:
        raise SizeError(f"a layer of {inputs} inputs gets {x.shape[-1]}", x.shape[-1] - inputs)
    graph, rows = x.graph, x.index.size // inputs
    graph.spend(rows * outputs + rows * weight.index.size // 32)
    operands = [weight, *([] if bias is None else [bias.broadcast([outputs])])]
    known = [graph.weights(each) for each in operands]
    value = graph.node("Gemm", x.rows(inputs), *known, transB=1)
    return graph.from_rows(value, (*x.shape[:-1], outputs), rows == 1)


def recurrent(
    x: Tensor, memory: Memory, weights: Sequence[Tensor], has_biases: bool = True
) -> tuple[Tensor, Memory]:
    """Take one step of stacked LSTM or GRU layers.

    Args:
        x: The input, (batch, inputs).
        memory: The hidden state, then an LSTM's cell state, each (layers, batch, size).
        weights: Each layer's weights for the input and the state, then its two biases.
        has_biases: Whether the biases are there.
    """
    count, after = 4 if has_biases else 2, []
    if len(weights) != count * memory[0].shape[0]:
        raise UntranslatableError("has a recurrent layer with projections")
    for layer in range(memory[0].shape[0]):
        before = [select(each, 0, layer) for each in memory]
        own = weights[count * layer : count * (layer + 1)]
        after.append(_lstm_cell(x, before, *own) if memory[1:] else [_gru_cell(x, *before, *own)])
        x = after[-1][0]
    return x, [stack(each) for each in zip(*after, strict=True)]


def batch_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
    cudnn: bool = False,
) -> Tensor:
    if training:
        raise UntranslatableError("normalises by the statistics of each batch")
    shape = [-1, *[1] * (len(x.shape) - 2)]
    x = div(sub(x, reshape(mean, shape)), apply("Sqrt", add(reshape(variance, shape), eps)))
    return _affine(x, *(each and reshape(each, shape) for each in (weight, bias)))


def rms_norm(
    x: Tensor, shape: Sequence[int], weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    if excess := math.prod(x.shape[-len(shape) :]) - math.prod(shape):
        raise SizeError(f"a normalisation of {tuple(shape)} gets {x.shape}", excess)
    square = reduce("ReduceMean", mul(x, x), range(-len(shape), 0), True)
    floor = float(np.finfo(np.float32).eps) if eps is None else eps
    return _affine(div(x, apply("Sqrt", add(square, floor))), weight, None)


def _layer_norm(
    x: Tensor,
    shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn: bool = True,
) -> Tensor:
    centred = sub(x, reduce("ReduceMean", x, range(-len(shape), 0), True))
    return _affine(rms_norm(centred, shape, None, eps), weight, bias)


def _affine(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    x = x if weight is None else mul(x, weight)
    return x if bias is None else add(x, bias)


def _lstm_cell(
    x: Tensor, memory: Memory, w_x: Tensor, w_h: Tensor, b_x: Any = None, b_h: Any = None
) -> Memory:
    hidden, cell = memory
    keep, forget, new, show = chunk(add(linear(x, w_x, b_x), linear(hidden, w_h, b_h)), 4, -1)
    cell = add(mul(apply("Sigmoid", forget), cell), mul(apply("Sigmoid", keep), apply("Tanh", new)))
    return [mul(apply("Sigmoid", show), apply("Tanh", cell)), cell]


def _gru_cell(
    x: Tensor, hidden: Tensor, w_x: Tensor, w_h: Tensor, b_x: Any = None, b_h: Any = None
) -> Tensor:
    of_x, of_h = chunk(linear(x, w_x, b_x), 3, -1), chunk(linear(hidden, w_h, b_h), 3, -1)
    reset, update = (apply("Sigmoid", add(of_x[gate], of_h[gate])) for gate in (0, 1))
    new = apply("Tanh", add(of_x[2], mul(reset, of_h[2])))
    return add(new, mul(update, sub(hidden, new)))


def _sequence(
    x: Tensor,
    first: Tensor | Memory,
    weights: Sequence[Tensor],
    has_biases: bool,
    layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> tuple[Tensor, ...]:
    if bidirectional:
        raise UntranslatableError("has a bidirectional recurrent layer")
    if train and dropout and layers > 1:
        raise UntranslatableError("was traced in training mode, so its dropout is random")
    memory, time, outputs = [first] if isinstance(first, Tensor) else first, int(batch_first), []
    if excess := x.shape[1 - time] - memory[0].shape[1]:
        raise SizeError(f"memory of shape {memory[0].shape} gets inputs of {x.shape}", excess)
    for step in range(x.shape[time]):
        output, memory = recurrent(select(x, time, step), memory, weights, has_biases)
        outputs.append(output)
    return stack(outputs, time), *memory


def _conv1d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sequence[int] = (1,),
    padding: Sequence[int] = (0,),
    dilation: Sequence[int] = (1,),
    groups: int = 1,
) -> Tensor:
    (outputs, inputs, kernel), (channels, length) = weight.shape, x.shape[-2:]
    if excess := channels - inputs * groups:
        raise SizeError(f"a convolution of {inputs * groups} channels gets {channels}", excess)
    steps = (length + 2 * padding[0] - dilation[0] * (kernel - 1) - 1) // stride[0] + 1
    if steps < 1:
        raise ValueError(f"a convolution of {kernel} steps gets {length}")
    shape = (*x.shape[:-2], outputs, steps)
    x.graph.spend(math.prod(shape) * (1 + inputs * kernel // 32))
    known = [x.graph.weights(each) for each in (weight, bias) if each is not None]
    settings = {"strides": stride, "pads": [*padding] * 2, "dilations": dilation, "group": groups}
    value = x.graph.node("Conv", x.rows(channels, length), *known, **settings)
    return x.graph.from_rows(value, shape)


def _convolution(x: Tensor, weight: Tensor, *arguments: Any) -> Tensor:
    bias, stride, padding, dilation, transposed, _, groups, *_ = arguments
    if transposed or len(weight.shape) != 3:
        raise UntranslatableError("has a convolution that is transposed or over an image")
    return _conv1d(x, weight, bias, stride, padding, dilation, groups)


def _matmul(x: Tensor, y: Tensor) -> Tensor:
    if len(y.shape) == 2 and y.is_known:
        return linear(x, y.view(np.transpose))
    if min(len(x.shape), len(y.shape)) < 2:
        raise TypeError("a vector")
    if excess := x.shape[-1] - y.shape[-2]:
        raise SizeError(f"{x.shape} cannot be multiplied by {y.shape}", excess)
    return reduce("ReduceSum", mul(unsqueeze(x, -1), unsqueeze(y, -3)), -2)


LAYERS: dict[str, Callable[..., Any]] = {
    "linear": linear,
    "matmul": _matmul,
    "mm": _matmul,
    "bmm": _matmul,
    "addmm": lambda bias, x, y, beta=1, alpha=1: add(
        _matmul(x, y) if alpha == 1 else mul(_matmul(x, y), alpha), bias, beta
    ),
    "conv1d": _conv1d,
    "_convolution": _convolution,
    "batch_norm": batch_norm,
    "layer_norm": _layer_norm,
    "rms_norm": rms_norm,
    "lstm": _sequence,
    "gru": _sequence,
    "lstm_cell": lambda *arguments: tuple(_lstm_cell(*arguments)),
    "gru_cell": _gru_cell,
}
