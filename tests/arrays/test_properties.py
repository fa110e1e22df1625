"""Shapes, strides and indices drawn by Hypothesis, from a fixed seed."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from hypothesis.extra import numpy as hnp
from support.compare import assert_same
from support.strategies import draw_view

import numkern as nk

SHAPES = hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=6)
FULL_SHAPES = hnp.array_shapes(min_dims=1, max_dims=4, max_side=9)


def elementwise(data, device):
    shapes = data.draw(hnp.mutually_broadcastable_shapes(num_shapes=2, max_dims=4, max_side=6))
    dtype = data.draw(st.sampled_from(["int8", "float32"]))
    (a, a_host, *_), (b, b_host, *_) = (
        draw_view(data, device, s, dtype) for s in shapes.input_shapes
    )
    out, out_host, base, host = draw_view(data, device, shapes.result_shape, dtype)
    nk.subtract(a, b, out=out)
    np.subtract(a_host, b_host, out=out_host)
    assert_same(base.read(), host)
    base.assert_guard_intact("subtract")


def total(data, device):
    shape = data.draw(SHAPES)
    axes, keepdims = data.draw(hnp.valid_tuple_axes(len(shape))), data.draw(st.booleans())
    x, host, *_ = draw_view(data, device, shape)
    assert_same(nk.sum(x, axes, keepdims=keepdims), host.sum(axes, keepdims=keepdims))


def position(data, device):
    shape = data.draw(FULL_SHAPES)
    axis = data.draw(st.none() | st.integers(-len(shape), len(shape) - 1))
    x, host, *_ = draw_view(data, device, shape)
    assert_same(nk.argmax(x, axis), host.argmax(axis))


def product(data, device):
    shapes = data.draw(
        hnp.mutually_broadcastable_shapes(signature=np.matmul.signature, max_dims=2, max_side=9)
    )
    (a, a_host, *_), (b, b_host, *_) = (draw_view(data, device, s) for s in shapes.input_shapes)
    out, out_host, base, host = draw_view(data, device, shapes.result_shape)
    nk.matmul(a, b, out=out)
    out_host[...] = a_host @ b_host
    assert_same(base.read(), host)


def indexing(data, device):
    shape = data.draw(SHAPES)
    index = data.draw(hnp.basic_indices(shape, allow_newaxis=True))
    x, x_host, base, host = draw_view(data, device, shape)
    assert_same(x[index], x_host[index])
    x[index] = x_host[index] = 7
    assert_same(base.read(), host)


def overlapping_assignment(data, device):
    x, host, *_ = draw_view(data, device, (40,))
    count = data.draw(st.integers(1, 12))
    target, source = (
        np.s_[data.draw(st.integers(0, 4)) :: data.draw(st.integers(1, 3))] for _ in range(2)
    )
    direction = data.draw(st.sampled_from([1, -1]))
    x[target][:count] = x[source][:count][::direction]
    host[target][:count] = host[source][:count][::direction].copy()
    assert_same(x, host)


def reshaping(data, device):
    factors = data.draw(st.lists(st.integers(1, 3), min_size=1, max_size=5))

    def grouped():
        cuts = sorted(data.draw(st.lists(st.integers(0, len(factors)), max_size=3)))
        return tuple(int(part.prod()) for part in np.split(np.array(factors), cuts))

    x, host, *_ = draw_view(data, device, grouped())
    shape = grouped()
    result, expected = nk.reshape(x, shape), host.reshape(shape)
    assert_same(result, expected)
    result[...] = expected[...] = 7
    assert_same(x, host, "the base, which changes only if the result is a view")


@pytest.mark.parametrize(
    "agrees", [elementwise, total, position, product, indexing, overlapping_assignment, reshaping]
)
def test_agrees_with_numpy(device, agrees):
    # A new layout may cost a GPU a compilation.
    @settings(max_examples=100 if device == "cpu" else 20)
    @given(st.data())
    def run(data):
        agrees(data, device)

    run()
