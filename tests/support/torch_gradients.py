"""Checks a gradient against PyTorch's, in float64."""

import numpy as np
import torch

import numkern as nk

from .gradients import as_loss, weights_for


def torch_gradients(function, arguments):
    tensors = [torch.tensor(x, requires_grad=True) for x in arguments]
    result = function(*tensors)
    weights = torch.tensor(weights_for(result.detach().numpy(), 0))
    found = torch.autograd.grad((result * weights).real.sum(), tensors, materialize_grads=True)
    return [x.numpy() for x in found]


def assert_as_in_torch(ours, theirs, *arguments):
    got = nk.grad(as_loss(ours), tuple(range(len(arguments))))(*arguments)
    for pair in zip(got, torch_gradients(theirs, arguments), strict=True):
        np.testing.assert_allclose(*pair, rtol=1e-11, atol=1e-12)
