"""The arguments, dtypes and errors of nk.fft."""

import numpy as np
import pytest
from support.compare import assert_same
from support.layouts import fetch, put
from support.spectra import assert_transforms, signal, signal_for

import numkern as nk

ALONG_ONE = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
OVER_SEVERAL = tuple(name + end for name in ALONG_ONE[:4] for end in "2n")


def check(device, name, values, *args, **options):
    got = getattr(np.fft, name)(put(values, device), *args, **options)
    assert got.device.kind == device
    assert_transforms(name, got, values, *args, **options)


@pytest.mark.parametrize("name", ALONG_ONE)
def test_lengths_and_norms(device, name):
    values = signal_for(name, (4, 6), "float32")
    for n, norm in (None, "ortho"), (1, "forward"), (3, "backward"), (8, "forward"), (8, None):
        check(device, name, values, n, norm=norm)
    check(device, name, values, 6, 0, "ortho")


@pytest.mark.parametrize("name", OVER_SEVERAL)
def test_shapes_and_norms(device, name):
    values = signal_for(name, (3, 6, 4), "float32")
    check(device, name, values)
    check(device, name, values, (4, 3), (0, 1), "ortho")
    check(device, name, values, (-1, 6), (1, -1), "forward")
    check(device, name, values, (6, -1), (0, 2))
    check(device, name, values, (3, 6, 4), (1, 2, 1), "ortho")


def test_lengths_without_axes_are_the_last_ones():
    values = signal((3, 6, 4), "float64")
    assert_transforms("rfftn", nk.fft.rfftn(values, (4, 3)), values, (4, 3), (1, 2))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "int64", "float16", "float64"])
def test_dtypes(device, dtype):
    values = np.abs(3 * signal((4, 3), "float64")).astype(dtype)
    for name in "fft", "rfft", "irfft", "hfft", "irfft2":
        check(device, name, values, norm="forward")


def test_imaginary_parts_that_no_real_signal_has(device):
    spectrum = put(np.complex64([4 + 9j, 0, 8 - 5j]), device)
    assert_same(nk.fft.irfft(spectrum), np.float32([3, -1, 3, -1]))


def test_empty_and_0d(device):
    for name in "fft", "rfft", "irfft":
        check(device, name, np.zeros((0, 4), np.float32))
    assert (
        nk.fft.fft(put(np.zeros((2, 0), np.float32), device), 3).numpy().tolist() == [[0] * 3] * 2
    )
    for function in nk.fft.fftn, nk.fft.fftshift:
        assert_same(function(put(np.float32(3), device)), np.array(3, np.float32))


def test_no_negative_zeros_from_an_inverse(device):
    assert not np.signbit(fetch(nk.fft.ifft(put(np.complex64([-4, 0, 0, 0]), device))).imag).any()


def test_numpy_in_numpy_out():
    values = np.asfortranarray(signal((6, 4), "complex64"))
    got = nk.fft.fft2(values)
    assert type(got) is np.ndarray
    assert got.strides == np.fft.fft2(values).strides
    assert nk.fft.rfft([1, 2, 3, 4]).tolist() == [10, -2 + 2j, -2]


def test_out(device):
    values = signal((3, 8), "float32")
    wide = nk.empty((3, 5), dtype=nk.complex128, device=device)
    assert nk.fft.ihfft(put(values, device), out=wide) is wide
    assert_transforms("ihfft", wide.astype(nk.complex64), values)
    # It overlaps the input, and is longer.
    both = put(values.astype(np.complex64), device)
    nk.fft.fft(both[:, 2:], 8, out=both)
    assert_transforms("fft", both, values[:, 2:], 8)


@pytest.mark.parametrize("n", [1, 2, 7, 8])
@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies(device, name, n):
    ours, expected = getattr(nk.fft, name), getattr(np.fft, name)(n, 0.3)
    assert ours(n, d=0.3, device=device).device.kind == device
    assert_same(ours(n, 0.3, device), expected)
    single = ours(n, d=0.3, dtype=nk.float32, device=device)
    assert single.dtype == np.float32
    np.testing.assert_allclose(single.numpy(), expected, rtol=2e-7)
    assert type(ours(n)) is nk.Array


@pytest.mark.parametrize("axes", [None, 0, -1, (0, 1), (1, 1), ()])
def test_shifts(device, axes):
    values = signal((3, 4, 5), "complex64")
    for function in np.fft.fftshift, np.fft.ifftshift:
        assert (
            fetch(function(put(values, device), axes)).tolist() == function(values, axes).tolist()
        )


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        ("fft(x, 0)", ValueError, r"fft: invalid number of data points \(0\)"),
        ("ifft(x, -1)", ValueError, "at least 1"),
        ("irfft(x[:, :1])", ValueError, "at least 1"),
        ("fft2(x[:0])", ValueError, "along axis 0"),
        ("fft(x, 2**62)", ValueError, "too large"),
        ("fft(x, 2.5)", TypeError, "integer"),
        ("fft(x, axis=2)", IndexError, "axis 2"),
        ("fft(x[0, 0])", IndexError, "axis -1"),
        ("fft2(x[0])", IndexError, "axis -2"),
        ("fftshift(x, 2)", IndexError, "axis 2"),
        ("rfftn(x, axes=())", IndexError, "at least one axis"),
        ("fftn(x, (2, 2), (0,))", ValueError, "different lengths"),
        ("fft(x, norm='unit')", ValueError, "'unit'.*ortho"),
        ("rfft(fft(x))", TypeError, "must be real, not complex64"),
        ("fft(x, out=x)", TypeError, "complex64 result cannot be written to float32"),
        ("irfft(x, out=x)", ValueError, r"out has shape \(3, 4\)"),
        ("fftfreq(2.0)", ValueError, "integer"),
        ("rfftfreq(-2)", ValueError, "-2"),
        ("fftfreq(4, dtype='int32')", TypeError, "int32"),
    ],
)
def test_errors(device, call, error, words):
    values = signal((3, 4), "float32")
    x = put(values, device)
    with pytest.raises(error, match=words):
        eval(call, {**vars(nk.fft), "x": x})
    assert_same(x, values)
