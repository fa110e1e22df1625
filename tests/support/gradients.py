"""Checks a gradient against central differences of the plain function, in float64."""

import numpy as np

import numkern as nk


def results_in(value):
    if isinstance(value, tuple | list):
        return [x for item in value for x in results_in(item)]
    return [value] if getattr(value, "dtype", np.dtype(int)).kind in "fc" else []


def weights_for(x, seed):
    parts = np.random.default_rng(seed).uniform(0.5, 1.5, (2, *x.shape))
    return parts[0] + 1j * parts[1] if x.dtype.kind == "c" else parts[0]


def as_loss(function):
    """One number, to which each finite element of each result adds with a weight of its own."""

    def loss(*arguments):
        total = np.float64(0)
        for seed, x in enumerate(results_in(function(*arguments))):
            total = total + (np.where(np.isfinite(x), x, 0) * weights_for(x, seed)).real.sum()
        return total

    return loss


def to_numpy(x):
    return x.numpy() if isinstance(x, nk.Array) else x


def assert_matches_differences(loss, arguments, gradients, step=1e-6, rtol=1e-6, what=""):
    """Along one random direction for each argument."""
    for i, (x, gradient) in enumerate(zip(arguments, map(to_numpy, gradients), strict=True)):
        assert (gradient.shape, gradient.dtype) == (x.shape, x.dtype), what
        direction = np.random.default_rng(i).normal(size=x.shape)

        def moved(distance, i=i, direction=direction):
            copies = [np.array(x) for x in arguments]
            copies[i] += distance * direction
            with np.errstate(all="ignore"):
                return float(loss(*copies))

        expected = (moved(step) - moved(-step)) / (2 * step)
        terms = gradient * direction
        bound = rtol * (1 + np.abs(terms).sum())
        assert abs(terms.sum() - expected) <= bound, f"{what}: argument {i}"


def check_gradients(function, *arguments, device="cpu", second=False, what=""):
    """With `second`, also the gradient of the gradient."""
    loss, places = as_loss(function), tuple(range(len(arguments)))
    placed = [x if device == "cpu" else nk.asarray(x, device=device) for x in arguments]
    value, gradients = nk.value_and_grad(loss, places)(*placed)
    np.testing.assert_allclose(to_numpy(value), loss(*map(np.array, arguments)), rtol=1e-9)
    assert_matches_differences(loss, arguments, gradients, what=what)
    if second:
        slope = as_loss(nk.grad(loss, places))
        assert_matches_differences(slope, arguments, nk.grad(slope, places)(*placed), rtol=1e-5)


def normal(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)
