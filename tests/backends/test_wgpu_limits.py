"""What a wgpu adapter cannot bind is refused, with the limit."""

import numpy as np
import pytest
from support.compare import assert_same

import numkern as nk

# Shaders count in 32 bits, so no adapter binds this many bytes.
TOO_MANY = 2**32
REFUSAL = r"4 GiB is past the limit of [\d.]+ [MG]iB that .+ can bind on wgpu; split the array"


def ones(shape, device):
    return nk.broadcast_to(nk.asarray(np.ones(1, np.float32), device=device), shape)


CALLS = {
    "empty": lambda device: nk.empty(TOO_MANY, dtype=nk.uint8, device=device),
    "zeros": lambda device: nk.zeros(TOO_MANY // 4, dtype=nk.float32, device=device),
    "map": lambda device: ones((2**15, 1), device) + ones((2**15,), device),
    "product": lambda device: ones((2**15, 2), device) @ ones((2, 2**15), device),
    "convolution": lambda device: nk.nn.conv2d(
        ones((1, 1, 2**10, 2**10), device), ones((2**10, 1, 1, 1), device)
    ),
}


@pytest.mark.parametrize("call", CALLS)
def test_array_past_the_binding_limit(wgpu, call):
    with pytest.raises(nk.UnsupportedError, match=REFUSAL):
        CALLS[call](wgpu)
    assert_same(ones((3,), wgpu) + 1, np.full(3, 2, np.float32))
