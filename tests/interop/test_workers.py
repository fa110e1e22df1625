"""threadpoolctl, multiprocessing and joblib."""

import textwrap

import pytest
import threadpoolctl
from support.process import run_interpreter, run_python

import numkern as nk


@pytest.mark.parametrize("order", ["numkern, threadpoolctl", "threadpoolctl, numkern"])
def test_threadpoolctl_lists_and_limits_the_pool(order):
    code = f"""
        import {order}

        (pool,) = [p for p in threadpoolctl.threadpool_info() if p["user_api"] == "numkern"]
        with threadpoolctl.threadpool_limits(1):
            limited = numkern.get_num_threads()
        print(pool["num_threads"], limited, numkern.get_num_threads(), pool["version"])
        print(type(threadpoolctl.__loader__).__name__, type(threadpoolctl.__spec__.loader).__name__)
    """
    done = run_interpreter("-c", textwrap.dedent(code), NUMKERN_NUM_THREADS="3")
    assert done.stdout.split() == ["3", "1", "3", nk.__version__, *["SourceFileLoader"] * 2]


def test_threadpoolctl_is_not_imported_and_may_be_looked_for_first():
    code = """
        import importlib.util, sys

        print(importlib.util.find_spec("threadpoolctl") is not None, "threadpoolctl" in sys.modules)
        import threadpoolctl
        print(len(threadpoolctl.ThreadpoolController().select(user_api="numkern")))
    """
    assert run_python(code).split() == ["True", "False", "1"]


def test_limits_choose_their_library():
    before = nk.get_num_threads()
    for user_api, expected in ("blas", before), ("numkern", before + 1):
        with threadpoolctl.threadpool_limits(before + 1, user_api=user_api):
            assert nk.get_num_threads() == expected
    assert nk.get_num_threads() == before


POOLS = {
    "fork": 'multiprocessing.get_context("fork").Pool(2).map(work, batches)',
    "spawn": 'multiprocessing.get_context("spawn").Pool(2).map(work, batches)',
    "loky": "joblib.Parallel(2)(map(joblib.delayed(work), batches))",
    "threads": 'joblib.Parallel(2, prefer="threads")(map(joblib.delayed(work), batches))',
}


@pytest.mark.parametrize("pool", [pytest.param("fork", marks=pytest.mark.linux), *list(POOLS)[1:]])
def test_workers_run_a_compiled_function_of_the_script(pool, tmp_path):
    script = f"""
        import multiprocessing
        import numpy as np, numkern as nk

        @nk.compile
        def work(x):
            return (x @ x).max() + 1

        if __name__ == "__main__":
            import joblib

            batches = [nk.full((400, 400), float(i)) for i in range(4)]
            # The parent's threads are running before any fork.
            work(batches[0])
            print(*[result.item() for result in {POOLS[pool]}])
    """
    (path := tmp_path / "script.py").write_text(textwrap.dedent(script))
    done = run_interpreter(path, NUMKERN_NUM_THREADS="2")
    assert done.stdout.strip() == "1.0 401.0 1601.0 3601.0", done.stderr


@pytest.mark.linux
def test_gpu_needs_spawn_once_the_parent_has_used_it(gpu):
    code = f"""
        import multiprocessing

        x = nk.ones(4, dtype=nk.float32, device="{gpu}")
        with multiprocessing.get_context("fork").Pool(1) as pool:
            try:
                pool.apply(nk.ones, (4,), {{"device": "{gpu}"}})
            except nk.DeviceError as error:
                print('"spawn"' in str(error))
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            total = pool.apply(nk.sum, (x,))
        print(total.item(), total.device.kind)
    """
    assert run_python(code).split() == ["True", "4.0", gpu]
