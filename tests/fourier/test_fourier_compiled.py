"""Transforms in replayed graphs, live calls and files."""

import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy.fft
from scipy.fft import rfft
from support.layouts import fetch, put
from support.process import run_interpreter
from support.spectra import assert_near, signal, signal_for
from support.twins import traces, ways

import numkern as nk

EXAMPLE = Path(__file__).parents[2] / "examples/turbulence.py"


def round_trips(x):
    padded = np.fft.fft(x, 17, norm="ortho")
    return np.fft.irfft2(np.fft.rfft2(x)[:, :3], (6, 8)), np.fft.ifft(np.fft.fftshift(padded, -1))


def reads_a_value(x):
    spectrum = np.fft.rfft(x)
    return round_trips(x if spectrum.real[0, 0] > 0 else np.fft.irfft(spectrum)[::-1])


def through_scipy(x):
    spectrum = rfft(x, workers=-1, overwrite_x=False)
    return scipy.fft.irfftn(spectrum, axes=1), scipy.fft.fftshift(scipy.fft.ihfft2(x, norm="ortho"))


def scipy_live(x):
    return through_scipy(x if x[0, 0] > 0 else x[::-1])


def assert_runs_as(function, original, device):
    # A GPU captures a graph once it has run a few times.
    for seed in range(5):
        values = signal((6, 8), "float32", seed)
        exact = original(values.astype(np.float64))
        for got, expected in zip(function(put(values, device)), exact, strict=True):
            assert got.device.kind == device
            assert fetch(got).real.dtype == np.float32
            assert_near(got, expected)


@pytest.mark.parametrize(
    ("function", "way"),
    [
        (round_trips, "replayed"),
        (reads_a_value, "live"),
        (through_scipy, "replayed"),
        (scipy_live, "live"),
    ],
)
def test_stays_on_the_device(device, function, way):
    compiled = nk.compile(function)
    with warnings.catch_warnings():
        warnings.simplefilter("error", nk.FallbackWarning)
        assert_runs_as(compiled, function, device)
    assert ways(compiled) == {way}


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_scipys_arguments_and_dtypes(name):
    along, plane, whole = (getattr(scipy.fft, name + end) for end in ("", "2", "n"))

    def function(x):
        return (
            *(along(x), along(x, 5, 0, "forward"), along(x.real.astype(np.float16))),
            *(plane(x), plane(x, s=(3, -1), norm="ortho")),
            *(whole(x), whole(x, 5), whole(x, axes=(2, 0))),
        )

    values = signal_for(name, (3, 4, 6), "float64")
    for got, expected in zip(
        nk.compile(function, strict=True)(values), function(values), strict=True
    ):
        assert (type(got), got.dtype) == (np.ndarray, expected.dtype)
        assert_near(got, expected)


def test_a_spacing_that_changes_needs_no_new_trace(device):
    def function(grid, step):
        return np.fft.fftfreq(len(grid), grid[1] - grid[0]), np.fft.rfftfreq(6, d=step)

    compiled = nk.compile(function, device=device, strict=True)
    for step in 0.25, 0.5, 2.0:
        grid = np.arange(7.0) * step
        for got, expected in zip(compiled(grid, step), function(grid, step), strict=True):
            assert_near(got, expected)
    assert traces(compiled) == 1


def test_what_scipy_refuses_is_refused():
    with pytest.raises(ValueError, match="unique"):
        nk.compile(lambda x: scipy.fft.fftn(x, axes=(0, 0)))(np.ones((2, 2)))


def test_saved_graphs(device):
    graph = nk.trace(round_trips, signal((6, 8), "float32"))
    assert_runs_as(nk.Graph.from_json(graph.to_json(), device=device), round_trips, device)
    assert_runs_as(pickle.loads(pickle.dumps(graph)), round_trips, "cpu")


@pytest.mark.parametrize(
    ("change", "shape", "words"),
    [
        ({"axes": 0}, None, "0 axes"),
        ({"axes": 3}, None, "3 axes"),
        ({"form": "forward"}, None, "cannot make complex64 of float32"),
        ({"form": "to_real"}, None, "cannot make complex64 of float32"),
        ({}, [6, 6], "has shape"),
        ({}, [6, 1], "length 1"),
    ],
    ids=str,
)
def test_a_damaged_operation_is_refused(change, shape, words):
    document = json.loads(nk.trace(np.fft.rfft, signal((6, 8), "float32")).to_json())
    (node,) = document["graph"]["nodes"]
    node["operation"]["fourier"].update(change)
    node["inputs"][0]["shape"] = shape or [6, 8]
    with pytest.raises(ValueError, match=words):
        nk.Graph.from_json(json.dumps(document))


def test_the_example(device, tmp_path):
    picture = tmp_path / "vorticity.png"
    options = ["--side", "32", "--steps", "10", "--picture", picture]
    done = run_interpreter(EXAMPLE, "--device", device, *options)
    assert (done.returncode, done.stderr) == (0, "")
    assert "of NumPy's" in done.stdout
    assert f"nk.compile on {device}" in done.stdout
    assert picture.read_bytes().startswith(b"\x89PNG")
