"""Checks and times one case."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comparison.case import Case, Input
from comparison.libraries import Library, compiler
from comparison.reading import read_loop
from comparison.timing import time_in_turn

# A result is compared at about this many places, spread evenly over it.
CHECKED_VALUES = 2**18
# Peers promise less than numkern does: NumPy adds along a leading axis one row at a time.
PEER_TOLERANCE_FACTOR = 10
# Between the moments of two samples of CHECKED_VALUES: several times what chance gives.
MOMENT_TOLERANCE = 0.02


@dataclass
class Outcome:
    case: Case
    # By library. One whose result was wrong, or that refused the call, is not timed.
    seconds: dict[str, float] = field(default_factory=dict)
    wrong: dict[str, str] = field(default_factory=dict)
    unsupported: dict[str, str] = field(default_factory=dict)
    # Further peers that raised an error, such as torch.compile with no C++ compiler.
    failed: dict[str, str] = field(default_factory=dict)
    # In bytes per second, for a case that only reads.
    read_rate: float | None = None

    @property
    def ratio(self) -> float | None:
        """The fastest peer's time over ours."""
        peers = [seconds for name, seconds in self.seconds.items() if name != "numkern"]
        return min(peers) / self.seconds["numkern"] if peers and "numkern" in self.seconds else None


@lru_cache(maxsize=4)
def _on_host(description: Input) -> NDArray[Any]:
    return description.generate()


@lru_cache(maxsize=12)
def _on_device(library: Library, description: Input) -> Any:
    return library.upload(_on_host(description))


def _as_reference(library: Library, array: Any) -> Any:
    """In float64, and row-major: PyTorch 2.11 has a wrong channels-last pooling kernel on CUDA."""
    if "complex" in str(array.dtype):
        return array.cdouble() if library.dialect == "torch" else array.astype(np.complex128)
    if "float" not in str(array.dtype):
        return array
    if library.dialect == "torch":
        return array.double().contiguous()
    return array.astype(np.float64, order="C")


def _bind(case: Case, library: Library, *, in_float64: bool = False) -> Callable[[], Any]:
    inputs = []
    for description in case.inputs:
        array = _on_device(library, replace(description, view=None))
        array = description.view(array) if description.view else array
        inputs.append(_as_reference(library, array) if in_float64 else array)
    function = partial(case.spelling(library), library.module, *inputs)
    return function() if case.staged else function


@dataclass
class _Sample:
    shape: tuple[int, ...]
    values: NDArray[np.float64]


def _samples(case: Case, library: Library, result: Any) -> list[_Sample]:
    samples = []
    for array in result if isinstance(result, tuple) else (result,):
        size = prod(array.shape)
        # An odd step visits every column of a matrix, and this start ends on its last element.
        step = size // CHECKED_VALUES | 1
        values = array.reshape(-1)[(size - 1) % step :: step]
        if str(values.dtype) == "torch.bfloat16":
            # PyTorch gives NumPy no array of it.
            values = values.float()
        on_host = isinstance(values, np.ndarray)
        values = values if on_host else library.download(values)
        values = np.ascontiguousarray(values, np.result_type(values, np.float64)).view(np.float64)
        if case.random:
            values = np.array([values.mean(), np.abs(values).mean(), values.std()])
        samples.append(_Sample(tuple(array.shape), values))
    return samples


def _mismatch(actual: list[_Sample], expected: list[_Sample], tolerance: float) -> str | None:
    for got, want in zip(actual, expected, strict=True):
        if got.shape != want.shape:
            return f"shape {got.shape}, not {want.shape}"
        # Not through linalg.norm, which would wake the threads of NumPy's BLAS.
        error = np.sqrt(np.square(got.values - want.values).sum() / np.square(want.values).sum())
        if not error <= tolerance:
            return f"relative error {error:.1e}, over {tolerance:.0e}"
    return None


def _expected(case: Case, oracle: Library) -> list[_Sample]:
    if oracle.dialect != "torch" or oracle.gpu is None:
        return _samples(case, oracle, _bind(case, oracle, in_float64=True)())
    # The search for the fastest float64 convolution would take longer than the rest of the row.
    oracle.module.backends.cudnn.benchmark = False
    samples = _samples(case, oracle, _bind(case, oracle, in_float64=True)())
    oracle.module.backends.cudnn.benchmark = True
    return samples


def fastest_reader(peers: list[Library]) -> Library:
    """PyTorch if it is there, since NumPy sums on one thread."""
    return next((peer for peer in peers if peer.dialect == "torch"), peers[0])


def run_case(case: Case, libraries: list[Library], oracles: list[Library], turns: int) -> Outcome:
    """The first of `oracles` that has the kernel checks the results."""
    outcome = Outcome(case)
    expected = _expected(case, next(filter(case.runs_on, oracles)))
    ours = next(library for library in libraries if library.dialect == "numkern")
    compilers = filter(None, (compiler(name, ours.gpu) for name in case.compilers))
    functions = {}
    for library in (*filter(case.runs_on, libraries), *compilers):
        try:
            function = _bind(case, library)
            actual = _samples(case, library, function())
        except NotImplementedError as error:
            outcome.unsupported[library.name] = str(error)
            continue
        except Exception as error:
            if library in libraries:
                raise
            outcome.failed[library.name] = f"{type(error).__name__}: {error}"
            continue
        factor = 1 if library.dialect == "numkern" else PEER_TOLERANCE_FACTOR
        tolerance = MOMENT_TOLERANCE if case.random else case.tolerance * factor
        if mismatch := _mismatch(actual, expected, tolerance):
            outcome.wrong[library.name] = mismatch
        else:
            functions[library] = function
    peers = [library for library in libraries if library is not ours]
    if case.only_reads and peers:
        # Timed again for each row, since a shared host's bandwidth drifts within seconds.
        reader = fastest_reader(peers)
        plain_sum = Case("read", case.inputs, lambda module, x: module.sum(x))
        functions[replace(reader, name="read")] = _bind(plain_sum, reader)
    if case.only_reads and ours.gpu is None:
        array = _on_host(replace(case.inputs[0], view=None))
        functions[replace(ours, name="read loop")] = read_loop(array, ours.module.get_num_threads())
    outcome.seconds = time_in_turn(functions, turns)
    reads = [outcome.seconds.pop(name) for name in ("read", "read loop") if name in outcome.seconds]
    if reads:
        outcome.read_rate = case.bytes_moved / min(reads)
    return outcome
