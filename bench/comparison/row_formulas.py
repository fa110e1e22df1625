"""Formulas along rows, written in plain NumPy and compiled."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from comparison.case import Case, Input, Spelling
from comparison.libraries import jitted, torch_compiled


def softmax(xp: Any, x: Any) -> Any:
    powers = xp.exp(x - xp.amax(x, axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def layer_norm(xp: Any, x: Any, scale: Any, bias: Any) -> Any:
    centred = x - x.mean(axis=-1, keepdims=True)
    variance = (centred * centred).mean(axis=-1, keepdims=True)
    return centred / xp.sqrt(variance + 1e-5) * scale + bias


def staged(kernel: Callable[..., Any]) -> Spelling:
    return lambda module, *arrays: partial(kernel, module, *arrays)


def row(formula: Callable[..., Any], torch_kernel: Callable[..., Any], *inputs: Input) -> Case:
    """PyTorch's eager form is its own kernel for the formula."""
    rows, length = inputs[0].shape
    return Case(
        f"compile {formula.__name__} {rows}x{length}",
        inputs,
        lambda nk, *arrays: partial(nk.compile(partial(formula, np)), *arrays),
        staged(formula),
        staged(torch_kernel),
        bytes_moved=2 * inputs[0].nbytes,
        staged=True,
        compilers={
            "jax.jit": staged(jitted(formula)),
            "torch.compile": torch_compiled(formula),
        },
    )


def own_softmax(x: Input) -> Case:
    """`nk.softmax` on the same data, to read beside the formula."""
    return Case(
        "softmax {}x{}".format(*x.shape),
        (x,),
        lambda nk, x: nk.softmax(x),
        softmax,
        lambda torch, x: torch.softmax(x, -1),
        bytes_moved=2 * x.nbytes,
    )


def torch_layer_norm(torch: Any, x: Any, scale: Any, bias: Any) -> Any:
    return torch.nn.functional.layer_norm(x, scale.shape, scale, bias)


def cases(power: int) -> Iterator[Case]:
    for length in (128, 1024, 8192):
        x = Input((2**power // length, length), low=-4, high=4)
        yield own_softmax(x)
        yield row(softmax, lambda torch, x: torch.softmax(x, -1), x)
        weights = [Input((length,), seed=seed) for seed in (1, 2)]
        yield row(layer_norm, torch_layer_norm, x, *weights)
