"""The mapping from seed and position to numbers, which never changes."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.compare import assert_close, assert_same
from support.data import FLOATS, INTEGERS, lengths_around, uniform
from support.layouts import WRITABLE_LAYOUTS, Placed, put
from support.philox import WORD, Stream, philox

import numkern as nk

SEED = 0x0123456789ABCDEF_FEDCBA9876543210
# Counter, key and block, as published with Random123 (Salmon, Moraes, Dror and Shaw, 2011).
KNOWN_ANSWERS = [
    ([0] * 4, [0] * 2, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
    ([WORD] * 4, [WORD] * 2, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    (
        [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
        [0xA4093822, 0x299F31D0],
        [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
    ),
]
# One draw for each number of words that an element takes.
DRAWS = {
    "one_word": lambda rng, size, **out: rng.random(size, **out),
    "two_words": lambda rng, size, **out: rng.integers(-5, 1000, size, dtype="int16", **out),
    "four_words": lambda rng, size, **out: rng.integers(-5, 2**40, size, **out),
    "bytes": lambda rng, size, **out: rng.bernoulli(0.3, size, **out),
}
NORMAL_ERROR = {"float16": 3e-3, "float32": 1e-5, "float64": 2e-14}


def pair(device, seed=SEED):
    return nk.random.default_rng(seed, device=device), Stream(seed)


@pytest.mark.parametrize(("counter", "key", "block"), KNOWN_ANSWERS, ids=["zeros", "ones", "pi"])
def test_reference_gives_the_known_answers(counter, key, block):
    assert philox(counter, key).tolist() == block


def test_seed_zero_starts_with_the_known_answer(device):
    block = np.uint32(KNOWN_ANSWERS[0][2])
    assert_same(pair(device, 0)[0].random(4), np.float32((block >> 8) * 2.0**-24))
    assert_same(pair(device, 0)[0].integers(2**32, size=2, dtype="uint32"), block[::2])


@pytest.mark.parametrize("seed", [1, 2**32, 2**64 - 1, 2**64, 2**96, 2**128 - 1], ids=hex)
def test_every_word_of_the_seed(device, seed):
    rng, stream = pair(device, seed)
    assert_same(rng.random(67), stream.random(67))


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_successive_draws_of_every_length(device, draw):
    rng, stream = pair(device)
    lengths = lengths_around(2, 4, 8, 16, 32, 64, 256, 1024) if device == "cpu" else (1, 3, 4, 1025)
    for size in (*lengths, 0, (), (3, 0), (3, 5, 7), 70001):
        assert_same(draw(rng, size), draw(stream, size), f"size {size}")


@pytest.mark.parametrize("layout", WRITABLE_LAYOUTS)
@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_elements_are_numbered_in_c_order_in_any_layout(device, draw, layout):
    rng, stream = pair(device)
    for shape in [(2, 5, 3, 7), (4, 36, 4, 8), (3, 1031)][: 3 if device == "cpu" else 2]:
        expected = draw(stream, shape)
        out = Placed(np.zeros_like(expected), device, layout)
        assert draw(rng, None, out=out.array) is out.array
        assert_same(out.read(), expected, f"shape {shape}")
        out.assert_guard_intact(f"shape {shape}")


@pytest.mark.parametrize("dtype", FLOATS)
def test_floats(device, dtype):
    rng, stream = pair(device)
    assert_same(rng.random(4099, dtype=dtype), stream.random(4099, dtype))
    expected = -3 + 8 * stream.random(4099, dtype).astype(np.float64)
    got = rng.uniform(-3, 5, 4099, dtype=dtype).numpy()
    # A value that rounds to the open end becomes the closed one.
    expected[expected.astype(dtype) == 5] = -3
    assert got.dtype == dtype
    assert_close(got, expected, atol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", FLOATS)
def test_normal(device, dtype):
    rng, stream = pair(device)
    got = rng.standard_normal(40001, dtype=dtype)
    assert got.dtype == dtype
    assert_close(got, stream.standard_normal(40001, dtype), atol=NORMAL_ERROR[dtype])
    expected = 1 + 0.5 * stream.standard_normal(40001, dtype)
    assert_close(rng.normal(1, 0.5, 40001, dtype=dtype), expected, atol=NORMAL_ERROR[dtype])


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_of_each_dtype(device, dtype):
    rng, stream = pair(device)
    least, end = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max) + 1
    for low, high in [(least, end), (least + 1, end), (end - 3, end), (least, least + 1), (3, 100)]:
        expected = stream.integers(low, high, 1001, dtype)
        assert_same(rng.integers(low, high, 1001, dtype=dtype), expected, f"[{low}, {high})")


@pytest.mark.parametrize("count", [2**31 + 1, 2**32 - 1, 2**32, 2**32 + 1, 3 * 2**61 + 1])
def test_integers_around_the_widths(device, count):
    rng, stream = pair(device)
    for low in (0, -(2**31), -(2**62)):
        assert_same(rng.integers(low, low + count, 1001), stream.integers(low, low + count, 1001))


def test_forms_of_the_integer_range(device):
    rng, stream = pair(device)
    assert_same(rng.integers(7, size=99), stream.integers(0, 7, 99))
    assert_same(rng.integers(np.int8(-2), 7, 99, endpoint=True), stream.integers(-2, 8, 99))
    assert_same(rng.integers(2, size=99, dtype=bool), stream.integers(0, 2, 99, bool))


def test_bernoulli(device):
    rng, stream = pair(device)
    for p in (0, 1e-12, 0.25, 0.9, 1 - 1e-12, 1):
        assert_same(rng.bernoulli(p, 1001), stream.bernoulli(p, 1001), f"p={p}")
    expected = stream.bernoulli(0.5, 1001).astype(np.float32)
    assert_same(rng.bernoulli(0.5, 1001, dtype="float32"), expected)


def test_bernoulli_compares_every_bit_of_the_word(device):
    word = KNOWN_ANSWERS[0][2][0]
    for threshold, expected in [(word, False), (word + 0.75, False), (word + 1, True)]:
        assert pair(device, 0)[0].bernoulli(threshold * 2.0**-32).item() is expected


@pytest.mark.parametrize("dtype", FLOATS)
def test_parameters_may_be_arrays(device, dtype):
    rng, stream = pair(device)
    p = uniform(0, 1, (5, 1, 7), dtype)
    p[0, 0, :2] = 0, 1
    for size in (None, (5, 33, 7)):
        expected = stream.bernoulli(p, size or p.shape)
        assert_same(rng.bernoulli(Placed(p, device, "transposed").array, size), expected)
    low, scale = np.arange(7, dtype=dtype), uniform(0, 1, (5, 1), dtype)
    expected = low + (8 - low) * stream.random((5, 7)).astype(np.float64)
    assert_close(rng.uniform(put(low, device), 8, (5, 7)), expected, atol=2e-6)
    expected = low + scale * stream.standard_normal((5, 7))
    assert_close(rng.normal(put(low, device), put(scale, device)), expected, atol=1e-5)


def test_without_a_device_results_are_numpys():
    rng, stream = pair(None)
    for draw in DRAWS.values():
        got = draw(rng, (2, 3))
        assert type(got) is np.ndarray
        assert_same(got, draw(stream, (2, 3)))
    got = rng.random()
    assert type(got) is np.float32
    assert got == stream.random(())


def test_unseeded_generators_differ():
    assert len({nk.random.default_rng().random(4).tobytes() for _ in range(5)}) == 5


def test_threads_that_share_a_generator_get_separate_blocks():
    rng, stream = pair(None)
    with ThreadPoolExecutor(4) as threads:
        draws = list(threads.map(lambda _: rng.random(40000).tobytes(), range(16)))
    assert set(draws) == {stream.random(40000).tobytes() for _ in range(16)}


def test_misused_generator_or_state_is_refused():
    rng = nk.random.default_rng(0)
    _, state = nk.nn.dropout(np.ones(0), 0.5, rng=rng)
    for instance in (rng, state):
        kind = type(instance)
        with pytest.raises(TypeError, match=kind.__name__):
            kind.__new__(kind)
    with pytest.raises(TypeError, match="Generator"):
        nk.random.Generator.random(state)
