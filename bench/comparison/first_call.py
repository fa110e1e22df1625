"""The first call of a compiled function: tracing it, and compiling its kernel on a GPU."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

import numkern as nk
from comparison.case import Case, Input
from comparison.compiled import gelu
from comparison.libraries import numkern_on
from comparison.runner import Outcome

CASE = Case("compile gelu 1024, first call in a process", (Input((1024,), low=-4, high=4),), gelu)


def _measure(device: str, cache_folder: str) -> tuple[float, float]:
    """The seconds, from the moment that the input is on the device, and the relative error."""
    os.environ["NUMKERN_CACHE_DIR"] = cache_folder
    library, values = numkern_on(device), CASE.inputs[0].generate()
    x = library.upload(values)
    library.synchronize(x)
    start = perf_counter()
    result = library.download(nk.compile(partial(gelu, np))(x))
    seconds = perf_counter() - start
    expected = gelu(np, values.astype(np.float64))
    return seconds, float(np.linalg.norm(result - expected) / np.linalg.norm(expected))


def run(device: str) -> Outcome:
    """In a new process with an empty kernel cache. A Vulkan driver keeps a cache of its own."""
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as process:
        seconds, error = process.submit(_measure, device, folder).result()
    if not error <= CASE.tolerance:
        return Outcome(CASE, wrong={"numkern": f"relative error {error:.1e}"})
    return Outcome(CASE, {"numkern": seconds})
