"""Shared memory lives as long as either side needs it, and no longer."""

import ctypes
import gc
import threading
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch
from support.capsules import HandMade, take_over
from support.process import run_python

import numkern as nk

PREAMBLE = f"""
        import ctypes, sys
        sys.path.append({str(Path(__file__).parents[1])!r})
        from support.capsules import take_over

        libc = ctypes.PyDLL(None)

        def deleter_and_argument(x):
            managed = take_over(x.__dlpack__(max_version=(1, 0)))
            return managed.deleter, ctypes.byref(managed)
"""


@pytest.mark.parametrize(
    "hold",
    [
        np.from_dlpack,
        torch.from_dlpack,
        memoryview,
        lambda x: x.__dlpack__(),
        lambda x: x.__dlpack__(max_version=(1, 0)),
        lambda x: nk.from_dlpack(x.__dlpack__())[1:],
    ],
    ids=["numpy", "torch", "buffer", "unused_legacy", "unused", "ourselves"],
)
def test_export_keeps_its_block_out_of_the_pool(hold):
    gc.collect()
    before = nk.memory.stats().in_use
    holder = hold(nk.ones(1024))
    assert nk.memory.stats().in_use == before + 8192
    del holder
    assert nk.memory.stats().in_use == before


def test_import_lives_until_its_last_view_goes():
    source = HandMade()
    view = nk.from_dlpack(source.capsule)[1:].numpy()
    assert source.deletions == []
    del view
    assert len(source.deletions) == 1


def test_release_leaves_a_rising_exception_alone():
    source = HandMade()
    with pytest.raises(ZeroDivisionError):
        print(nk.from_dlpack(source.capsule), 1 / 0)
    assert len(source.deletions) == 1


@pytest.mark.parametrize("share", [nk.asarray, nk.from_dlpack])
def test_deleter_runs_on_another_thread_without_the_gil(share):
    values = np.ones(3)
    alive = weakref.ref(values)
    managed = take_over(share(values).__dlpack__(max_version=(1, 0)))
    del values
    assert alive() is not None
    thread = threading.Thread(target=managed.deleter, args=(ctypes.addressof(managed),))
    thread.start()
    thread.join()
    assert alive() is None


@pytest.mark.linux
def test_deleters_run_after_the_interpreter_has_gone():
    code = """
        for x in nk.ones(3), nk.asarray(np.ones(3)), nk.from_dlpack(np.ones(3)):
            libc["__cxa_atexit"](*deleter_and_argument(x), None)
    """
    assert run_python(PREAMBLE + code) == ""


@pytest.mark.linux
def test_deleter_on_a_foreign_thread_meets_the_shutdown():
    code = """
        import atexit

        # The thread waits for the GIL from before the shutdown until the interpreter ends it.
        def start():
            sys.setswitchinterval(0.3)
            thread = ctypes.byref(ctypes.c_ulong())
            libc.pthread_create(thread, None, *deleter_and_argument(nk.asarray(np.ones(3))))
            libc.usleep(50_000)

        atexit.register(start)
        libc["__cxa_atexit"](libc.usleep, 600_000, None)
    """
    assert run_python(PREAMBLE + code) == ""


def test_exit_with_live_exports():
    code = """
        import torch

        x = nk.ones(1000)
        chain = torch.from_dlpack(nk.from_dlpack(torch.from_dlpack(nk.asarray(np.ones(3)))))
        live = [x.__dlpack__(), np.from_dlpack(x), torch.from_dlpack(x), memoryview(x), chain]
        live += [live, nk.from_dlpack(torch.ones(3)), nk.profile().__enter__()]
    """
    assert run_python(code) == ""
