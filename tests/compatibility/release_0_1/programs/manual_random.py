"""The examples of release 0.1's docs/random.md."""

import numpy as np

import numkern as nk

rng = nk.random.default_rng(0)  # results are NumPy arrays
assert rng.integers(100, size=4).tolist() == [39, 73, 97, 69]
noise = rng.normal(0, 0.1, (3, 4))  # float32

for device in nk.devices():  # results stay on the device
    x = nk.random.default_rng(7, device=device).random(1000)
    assert np.array_equal(x.numpy(), nk.random.default_rng(7).random(1000))
