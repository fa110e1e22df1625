"""Each way in which a back end transforms: by length, by layout and by the number of lines."""

import numpy as np
import pytest
from support.compare import assert_same
from support.layouts import LAYOUTS, WRITABLE_LAYOUTS, Placed, fetch, put
from support.process import run_python
from support.spectra import WHOLE_NAMES, assert_near, assert_transforms, signal, signal_for

import numkern as nk


def check_forms(device, shape, axes, dtype, names=WHOLE_NAMES):
    lengths = [shape[axis] for axis in axes]
    for name in names:
        given = list(shape)
        if name == "irfftn":
            given[axes[-1]] = lengths[-1] // 2 + 1
        values = signal_for(name, given, dtype)
        x = put(values, device)
        assert_transforms(name, getattr(nk.fft, name)(x, lengths, axes), values, lengths, axes)
        assert_same(x.numpy().view(np.uint8), values.view(np.uint8), f"the input of {name}")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_short_length(cpu, dtype):
    for n in (*range(1, 70), 97, 127, 128, 130, 194, 211, 254, 257, 1000, 1009):
        for shape, axis in ((n,), 0), ((11, n), 1), ((n, 19), 0), ((2, n, 3), 1):
            check_forms(cpu, shape, [axis], dtype)


# One butterfly, each radix, a whole workgroup, two passes, and Bluestein's algorithm.
@pytest.mark.parametrize("n", [2, 13, 60, 77, 4096, 9000, 17, 2 * 2053])
def test_lengths(device, n):
    # Each form is a shader of its own, and the real ones run all that the complex ones do.
    is_slow = device == "wgpu" and n > 1000
    check_forms(device, (3, n), [1], "float32", WHOLE_NAMES[2 * is_slow :])


@pytest.mark.parametrize("n", [3, 16])
def test_many_short_lines(device, n):
    check_forms(device, (50001, n), [1], "float32", ["fftn"])


@pytest.mark.parametrize("n", [45, 4096, 23])
def test_lengths_in_double_precision(device, n):
    check_forms(device, (3, n), [1], "float64", WHOLE_NAMES[1:])


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((2048, 9), [0]),
        ((3, 34, 5), [1]),
        ((1500, 6), [1]),
        ((6, 8), [0, 1]),
        ((3, 5, 6), [2, 1]),
        ((4, 3, 2, 5), [0, 1, 3]),
        ((2, 3, 4, 2, 3), [4, 1, 0, 2, 3]),
        ((4, 1, 3), [0, 2, 1]),
        ((1, 1), [0, 1]),
    ],
    ids=str,
)
def test_axes(device, shape, axes):
    check_forms(device, shape, axes, "float32")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_prime_length_past_65536(device, dtype):
    check_forms(device, (65537,), [0], dtype, ["fftn"])


def test_a_line_of_three_passes(device):
    values = signal((5 * 2**18,), "complex64")
    assert_near(nk.fft.ifft(put(values, device)), np.fft.ifft(values.astype(complex)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(2**17,), (3**9,), (2, 2 * 20011), (9, 25000)], ids=str)
def test_long_lines(cpu, shape, dtype):
    check_forms(cpu, shape, [-1], dtype)


@pytest.mark.parametrize("name", WHOLE_NAMES)
def test_layouts(device, name):
    function = getattr(nk.fft, name)
    for index, layout in enumerate(LAYOUTS):
        x = Placed(signal_for(name, (9, 6, 4), "float32"), device, layout)
        for axes in [2], [0], [1, 2]:
            expected = getattr(np.fft, name)(x.values, axes=axes)
            out_layout = WRITABLE_LAYOUTS[(index + axes[0]) % len(WRITABLE_LAYOUTS)]
            out = Placed(np.ones_like(expected), device, out_layout)
            assert function(x.array, axes=axes, out=out.array) is out.array
            assert_transforms(name, out.read(), x.values, axes=axes)
            out.assert_guard_intact(f"{layout} to {out_layout}")
        x.assert_unchanged(layout)


@pytest.mark.parametrize("shape", [(3, 60), (3, 9000), (3, 17), (6, 8)], ids=str)
def test_in_place(device, shape):
    values = signal(shape, "complex64")
    x = put(values, device)
    assert nk.fft.ifftn(x, out=x) is x
    assert_transforms("ifftn", x, values)


def test_overlapping_windows(device):
    values = signal((200,), "float32")
    for hop in 1, 2, 7:
        frames = [
            np.lib.stride_tricks.sliding_window_view(x, 60)[::hop]
            for x in (put(values, device), values)
        ]
        assert_transforms("rfft", nk.fft.rfft(frames[0]), frames[1])


@pytest.mark.parametrize("n", [60, 17])
def test_a_row_keeps_its_nan_to_itself(device, n):
    for name in "fft", "rfft":
        values = signal_for(name, (3, n), "float32")
        values[1, 5] = np.nan
        got = fetch(getattr(nk.fft, name)(put(values, device)))
        assert np.isnan(got[1]).all()
        assert_transforms(name, got[::2], values[::2])


@pytest.mark.parametrize("n", [60, 17, 2 * 2053])
def test_the_ends_of_a_real_spectrum(device, n):
    """They are exactly real going out, and their imaginary parts are ignored coming back."""
    ends = [0, n // 2] if n % 2 == 0 else [0]
    spectrum = nk.fft.rfft(put(signal((3, n), "float32"), device)).numpy()
    if device != "cuda":
        assert not spectrum.imag[:, ends].any()
    spoiled = spectrum.copy()
    spoiled.imag[:, ends] = 1e20
    spectrum.imag[:, ends] = 0
    assert_same(*(nk.fft.irfft(put(x, device), n).numpy() for x in (spoiled, spectrum)))


def test_the_same_bits_at_every_thread_count(cpu):
    shapes = (301, 200), (2**16,), (3, 2**16), (2**19,), (40009,), (100, 1009)
    cases = [(name, signal_for(name, s, "float32")) for name in WHOLE_NAMES for s in shapes]
    results, before = [], nk.get_num_threads()
    try:
        for threads in 1, 2, 5:
            nk.set_num_threads(threads)
            results.append([getattr(nk.fft, name)(x).tobytes() for name, x in cases])
    finally:
        nk.set_num_threads(before)
    assert results[0] == results[1] == results[2]


@pytest.mark.linux
@pytest.mark.resident
def test_the_plans_of_many_lengths_are_not_all_kept(cpu):
    """These have a large prime factor, and over 250 MB of tables."""
    growth = run_python("""
        import ctypes
        def resident():
            # Else it counts freed tables that malloc keeps, and how many varies between runs.
            ctypes.CDLL(None).malloc_trim(0)
            with open("/proc/self/statm") as file:
                return int(file.read().split()[1]) * 4096
        x = np.ones(2**17, complex)
        nk.fft.fft(x)
        before = resident()
        for k in range(50):
            nk.fft.fft(x[: 1009 * (80 + k)])
        nk.memory.empty_cache()
        print((resident() - before) >> 20)
    """)
    assert int(growth) < 190


@pytest.mark.parametrize("gpu", ["cuda"], indirect=True)
def test_plans_come_back_after_many_others(gpu):
    values = signal((3, 1009), "complex64")
    x = put(values, gpu)
    replayed = nk.compile(lambda x: nk.fft.ifft(x), strict=True)
    for _ in range(2):
        for _ in range(4):
            assert_transforms("ifft", replayed(x), values)
        assert_transforms("fft", nk.fft.fft(x[:2]), values[:2])
        for rows in range(1, 80):
            nk.fft.fft(nk.ones((rows, 8), dtype=nk.complex64, device=gpu))
