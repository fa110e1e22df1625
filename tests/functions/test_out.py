"""`out=`: layouts, casts, overlap with the inputs, and what is refused."""

import itertools

import numpy as np
import pytest
from support import oracles
from support.check import check
from support.compare import assert_close, assert_same
from support.data import DTYPES, ONE_OF_EACH_SIZE, sample, whole_numbers
from support.layouts import WRITABLE_LAYOUTS, Placed, put

import numkern as nk


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize("layout", WRITABLE_LAYOUTS)
def test_each_layout(device, layout, dtype):
    for shape in [(67,), (3, 7, 11)]:
        x = sample(shape, dtype)
        check(
            "subtract", device, x, sample(shape, dtype, 1), out=np.ones_like(x), out_layout=layout
        )


@pytest.mark.parametrize("layout", ["offset", "sliced", "reversed"])
@pytest.mark.parametrize(("name", "dtype"), [("sum", "float16"), ("any", "bool"), ("max", "int16")])
def test_narrow_reduction(device, name, dtype, layout):
    x, out = sample((37, 2, 37), dtype), np.ones((37, 1, 37), dtype)
    check(name, device, x, axis=1, keepdims=True, out=out, out_layout=layout)


@pytest.mark.parametrize("dtype", ["uint8", "int16"])
def test_narrow_elements_that_share_a_word(device, dtype):
    for start, stop in itertools.combinations(range(10), 2):
        expected = np.arange(12, dtype=dtype)
        x = put(expected, device)
        nk.add(x[start:stop], 100, out=x[start:stop])
        expected[start:stop] += 100
        assert_same(x, expected, f"after adding to [{start}:{stop}]")


def test_same_kind_casts_and_no_others(cpu):
    for source, target in itertools.product(DTYPES, repeat=2):
        x, out = sample(37, source), np.ones(37, target)
        if np.can_cast(source, target, "same_kind"):
            check("multiply", cpu, x, x, out=out)
        else:
            with pytest.raises(TypeError, match=f"multiply.*{source}.*{target}"):
                nk.multiply(x, x, out=out)


@pytest.mark.parametrize(
    ("source", "target"),
    [("int8", "int32"), ("int32", "int8"), ("float16", "float32"), ("float32", "float16")],
)
def test_cast_follows_the_operation_in_its_own_dtype(device, source, target):
    x = sample(67, source)
    check("multiply", device, x, x, out=np.ones(67, target), out_layout="sliced")


@pytest.mark.parametrize("target", ["float16", "float64"])
def test_cast_of_other_kernels(device, target):
    x = whole_numbers((9, 9))
    for name, arguments in [("sum", [x]), ("matmul", [x, x]), ("softmax", [x])]:
        check(name, device, *arguments, out=np.ones(() if name == "sum" else x.shape, target))
    check("blas.gemm", device, x, x, alpha=2, beta=3, out=x.astype(target))
    check("take", device, x, np.array([3, 1]), out=np.ones(2, target))


# From one square array to two operands and an output.
OVERLAPS = {
    "in_place": lambda x: (x, x, x),
    "shifted_forward": lambda x: (x[:-1], x[:-1], x[1:]),
    "shifted_back": lambda x: (x[:, 1:], x[:, :-1], x[:, :-1]),
    "reversed": lambda x: (x, x[::-1, ::-1], x),
    "transposed": lambda x: (x, x.T, x),
    "broadcast_row": lambda x: (x, x[1], x),
    "own_element": lambda x: (x, x[2, 2, ...], x),
    "interleaved": lambda x: (x[:, ::2], x[:, ::2], x[:, 1::2]),
    "apart": lambda x: (x[:3], x[3:6], x[-3:]),
}


@pytest.mark.parametrize("dtype", ["int8", "float32"])
@pytest.mark.parametrize("overlap", OVERLAPS)
def test_overlap_reads_the_inputs_first(device, overlap, dtype):
    for side in (10, 402):
        expected = sample((side, side), dtype)
        x = Placed(expected, device)
        a, b, out = OVERLAPS[overlap](x.array)
        nk.add(a, b, out=out)
        a, b, out = OVERLAPS[overlap](expected)
        out[...] = a + b
        assert_same(x.read(), expected, f"side {side}")
        x.assert_guard_intact(overlap)


@pytest.mark.parametrize(
    "call",
    [
        pytest.param(lambda m, x: m.sum(x, 0, out=x[-1]), id="sum"),
        pytest.param(lambda m, x: m.max(x, 1, out=x[0]), id="max"),
        pytest.param(lambda m, x: m.matmul(x, x, out=x), id="matmul"),
        pytest.param(lambda m, x: m.matmul(x[:20, :20], x[:20], out=x[-20:]), id="matmul_apart"),
        pytest.param(lambda m, x: m.matmul(x, x[3], out=x[3]), id="matmul_vector"),
        pytest.param(lambda m, x: m.take(x, range(69, -1, -1), 0, out=x), id="take"),
        pytest.param(lambda m, x: m.take(x[:9], [3, 1], 0, out=x[-2:]), id="take_apart"),
        pytest.param(lambda m, x: m.concat([x[30:], x[:30]], out=x), id="concat"),
        pytest.param(lambda m, x: m.stack([x[1], x[0]], out=x[:2]), id="stack"),
        pytest.param(lambda m, x: m.clip(x, x[0], x.T, out=x), id="clip"),
    ],
)
def test_overlap_in_other_kernels(device, call):
    values = whole_numbers((70, 70))
    x = put(values, device)
    call(nk, x)

    class ReadsFirst:
        def __getattr__(self, name):
            return lambda *args, out: np.copyto(out, getattr(np, name)(*args))

    call(ReadsFirst(), values)
    assert_same(x, values)


def test_overlap_in_softmax(device):
    values = sample((70, 70))
    expected = oracles.softmax(values.astype(np.float64))
    x = put(values, device)
    assert_close(nk.softmax(x, out=x.T), expected, rtol=1e-5)
    x = put(values, device)
    assert_close(nk.softmax(x, beta=1, out=x), expected + values, atol=1e-5)
    x = put(values, device)
    assert_close(nk.softmax(x[:30], out=x[40:]), expected[:30], rtol=1e-5)


def test_overlap_through_another_dtype():
    narrow = np.arange(4000, dtype=np.int16)
    expected = narrow[:2000].astype(np.int32)
    assert_same(nk.copy(narrow[:2000], out=narrow.view(np.int32)), expected)


@pytest.mark.parametrize("shape", [(3,), (1, 3), (2, 2, 3), (3, 2)], ids=str)
def test_shape_must_be_exact(device, shape):
    out = Placed(sample(shape), device)
    with pytest.raises(ValueError, match=r"exp.*\(2, 3\)"):
        nk.exp(put(sample((2, 3)), device), out=out.array)
    out.assert_unchanged("exp")


def test_out_must_not_overlap_itself():
    memory = np.zeros(16)
    for strides in [(0, 8), (8, 8), (16, 16)]:
        out = np.lib.stride_tricks.as_strided(memory, (3, 3), strides)
        with pytest.raises(ValueError, match="overlaps itself"):
            nk.add(np.ones((3, 3)), 1, out=out)
    assert not memory.any()
    interwoven = np.lib.stride_tricks.as_strided(memory, (3, 2), (16, 24))
    assert_same(nk.add(np.ones((3, 2)), 1, out=interwoven), np.full((3, 2), 2.0))


def test_out_must_be_an_array():
    with pytest.raises(TypeError, match="out"):
        nk.exp(np.ones(2), out=[0.0, 0.0])
