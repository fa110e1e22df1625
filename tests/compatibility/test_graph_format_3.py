"""A saved graph with all that format version 3 adds. Never change the file or its function."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.graphs import assert_all_match, on
from support.saved import ramp

import numkern as nk

PATH = Path(__file__).with_name("format_3") / "spectra.json"
ARGUMENTS = ramp(4, 4), np.array([12, -18, 7, 0], np.int32)

# wgpu factorises on the host what its kernels for small matrices do not cover.
pytestmark = pytest.mark.filterwarnings("ignore::numkern.FallbackWarning")


def spectra(x, i):
    z = x + 0.5j * x.T
    square = x @ x.T + np.eye(4, dtype=x.dtype) * 9
    return [
        *(np.fft.fft(z), np.fft.ifft2(z), np.fft.rfft(x), np.fft.irfft(z, 7, norm="ortho")),
        *(z * z.conj() / (2 - 1j), z.sum(axis=0), z @ z, z[i % 4], np.sort(z)),
        *(np.linalg.solve(square, x), np.linalg.inv(square), np.linalg.cholesky(square)),
        *(np.linalg.slogdet(square)[1], np.linalg.eigvalsh(square), np.linalg.svdvals(square)),
        *(np.abs(np.linalg.qr(square)[1]), np.nextafter(x, 9), np.cbrt(x), np.arcsinh(x)),
        *(i << 2, i >> 1, np.gcd(i, 6), np.fmod(i, 5), np.bitwise_count(i), *np.frexp(x)),
    ]


def instructions(document):
    for node in document["graph"]["nodes"]:
        yield from node["operation"].get("map", {}).get("program", {}).get("instructions", ())


def test_it_runs_as_numpy_does(device):
    graph = nk.Graph.from_json(PATH.read_text(), device=device)
    ours, theirs = graph(*on(device, ARGUMENTS)), spectra(*ARGUMENTS)
    for part in (np.real, np.imag):
        assert_all_match(list(map(part, ours)), list(map(part, theirs)), part.__name__, 1e-5)


def test_it_holds_every_new_kind():
    document = json.loads(PATH.read_text())
    kinds = {kind for node in document["graph"]["nodes"] for kind in node["operation"]}
    steps = {instruction["kind"] for instruction in instructions(document)}
    assert document["version"] == 3
    assert kinds >= {"fourier", "factorization"}
    assert steps >= {"constant", "bitcast", "real", "imag", "complex"}


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("constant", {"dtype": "complex64"}),
        ("constant", {"dtype": "bool", "bits": 2}),
        ("input", {"bits": 1}),
        ("bitcast", {"dtype": "uint8"}),
        ("real", {"dtype": "float64"}),
        ("real", {"kind": "cast"}),
        ("complex", {"dtype": "complex128"}),
    ],
    ids=str,
)
def test_a_damaged_instruction_is_refused(kind, change):
    document = json.loads(PATH.read_text())
    next(step for step in instructions(document) if step["kind"] == kind).update(change)
    with pytest.raises(ValueError, match=r"instruction \d+"):
        nk.Graph.from_json(json.dumps(document))
