"""Many threads, many calls, interruptions, and what a process must find as it left it."""

import concurrent.futures
import os

import numpy as np
import pytest
from support.data import sample
from support.graphs import assert_all_match, on
from support.layouts import fetch
from support.process import run_python

import numkern as nk
from numkern import nn


def test_eight_threads_share_arrays_devices_and_a_compiled_function(device):
    images, filters, matrix = on(
        device, [sample((8, 4, 12, 12)), sample((4, 4, 3, 3)), sample((260, 260))]
    )
    on_the_host = sample(1 << 17)
    shared = nk.compile(lambda x, gain: nk.softmax(np.tanh(x * gain) @ x.T))

    def work(job):
        rows = matrix[: 250 + job % 3]
        convolved = nn.conv2d(images[job % 8 :], filters, padding=1)
        results = [shared(rows, job / 7), nk.var(rows, axis=job % 2), nn.max_pool2d(convolved, 2)]
        if job % 5 == 0:
            nk.memory.empty_cache()
        return [*map(fetch, results), nk.sum(nk.exp(on_the_host[job:]))]

    with concurrent.futures.ThreadPoolExecutor(8) as threads:
        together = list(threads.map(work, range(64)))
    assert_all_match(together, [work(job) for job in range(64)], "result")


@pytest.mark.linux
@pytest.mark.resident
def test_a_million_calls_of_changing_shapes_leave_memory_flat(cpu):
    code = """
        import os, random, warnings

        warnings.simplefilter("ignore", RuntimeWarning)
        rng, block = random.Random(0), np.ones((200, 200), np.float32)
        fused = nk.compile(lambda x: np.exp(x).sum(axis=0))
        calls = [nk.exp, nk.sum, nk.softmax, nk.argmax, lambda x: nk.matmul(x[:3], x[:2].T)]

        def measure_after(count):
            for call in range(count):
                x = block[: rng.randrange(1, 9), : rng.randrange(1, 200) : rng.randrange(1, 40)]
                (fused if call % 1000 == 0 else calls[call % len(calls)])(x)
            resident = int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")
            pool = nk.memory.stats()
            return resident, pool.in_use + pool.cached

        print(*np.subtract(*[measure_after(count) for count in (200_000, 800_000)][::-1]))
    """
    resident_growth, pool_growth = map(int, run_python(code).split())
    # Three bytes for each call, so no leak of a block could hide here.
    assert resident_growth < 2_400_000
    assert pool_growth < 100_000


@pytest.mark.linux
def test_an_interrupt_ends_a_loop_and_the_library_goes_on(device):
    code = f"""
        import os, signal, threading

        signal.signal(signal.SIGINT, signal.default_int_handler)
        x = nk.ones((400, 400), dtype=nk.float32, device="{device}")
        for step in (nk.matmul, nk.compile(lambda a, b: np.tanh(a) @ b)):
            try:
                threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
                while True:
                    step(x, x).sum().item()
            except KeyboardInterrupt:
                print(int((x @ x).min().item()))
    """
    assert run_python(code).split() == ["400", "400"]


@pytest.mark.linux
def test_use_prints_nothing_and_leaves_the_floating_point_modes(device):
    code = f"""
        import ctypes, ctypes.util, sys

        def modes():
            libm = ctypes.CDLL(ctypes.util.find_library("m"))
            # Flushing to zero shows in what becomes of a subnormal.
            return libm.fegetround(), libm.fegetexcept(), sys.float_info.min / 4 * 2 > 0

        # The modes of a new process, since numkern is already imported.
        assert modes() == (0, 0, True)
        x = nk.asarray(np.float32([[0, -1, 1e-40, 1e38]] * 50_000), device="{device}")
        nk.compile(lambda x: np.log(x).T @ (1 / x) + np.exp(x).sum())(x).numpy()
        assert modes() == (0, 0, True)
        with np.errstate(all="raise"):
            np.ones(3) + 1
    """
    assert run_python(code) == ""


@pytest.mark.parametrize("gpu", ["wgpu"], indirect=True)
def test_without_a_vulkan_driver_the_remedy_is_named_and_the_cpu_works(gpu):
    code = """
        try:
            nk.ones(1, device="wgpu")
        except nk.DeviceError as error:
            print(error, nk.sum(np.ones(3)))
    """
    absent = dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], os.devnull + "/none.json")
    said = run_python(code, **absent)
    assert "mesa-vulkan-drivers" in said
    assert said.endswith("3.0")
