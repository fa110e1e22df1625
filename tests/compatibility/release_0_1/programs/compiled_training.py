"""Fit a line with release 0.1's idioms for nk.compile, on the device that the argument names."""

import sys

import numpy as np

import numkern as nk

device = sys.argv[1]
truth = np.float32([2, -3, 0.5])
target = nk.asarray(truth, device=device)
rng = nk.random.default_rng(0, device=device)
# State is closed over as an nk.Array, and updated in place.
velocity = nk.zeros(3, dtype=nk.float32, device=device)
traces = []


@nk.compile
def step(parameters, rate, *, batch):
    traces.append(batch)
    x = rng.normal(size=(batch, 3))
    error = x @ parameters["w"] - x @ target
    velocity[...] = 0.5 * velocity + nk.blas.gemv(x, error, trans=True) / batch
    parameters["w"] = parameters["w"] - rate * velocity
    return (error**2).mean()


parameters = {"w": nk.zeros_like(target)}
losses = [step(parameters, 0.3 / (1 + t / 100), batch=64).item() for t in range(60)]
assert losses[-1] < 1e-6 < 1 < losses[0]
assert np.allclose(parameters["w"].numpy(), truth, atol=1e-3)
# A new rate traces nothing.
assert traces == [64]

weights = parameters["w"].numpy().copy()
predict = nk.compile(lambda x: (x * weights).sum(), device=device, freeze=True)
before = predict(np.ones(3, np.float32))
assert isinstance(before, np.float32)
weights *= 2
assert predict(np.ones(3, np.float32)) == before
predict.clear_cache()
print(f"{before:.2f} {predict(np.ones(3, np.float32)):.2f}")
