"""Threads, fork and Ctrl-C beside compiled calls."""

import concurrent.futures
import contextlib
import signal
import sys
import threading
import types

import numpy as np
import pytest
from support.compare import assert_same
from support.process import run_python
from support.twins import check_scenario, describe, ways

import numkern as nk

X = np.float32([1, -2, 3, 4])
SECONDS_UNTIL_HUNG = 60


@pytest.fixture
def eager_switching():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def in_threads(work, count=4):
    with concurrent.futures.ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


@pytest.mark.usefixtures("eager_switching")
@pytest.mark.parametrize("way", ["replayed", "live"])
def test_several_threads_call_one_function(device, way):
    w, real_numpy = X + 1, np

    def function(x):
        made = np.zeros(100, np.float32)
        made[:4] = x * w
        x += 1
        return made if way == "replayed" or x[0] > 20 else -made

    f, barrier = nk.compile(function, device=device), threading.Barrier(4)

    def work(thread, call):
        barrier.wait(SECONDS_UNTIL_HUNG)
        x = X + thread
        return [describe([call(x), x]) for _ in range(40)]

    assert in_threads(lambda k: work(k, f)) == in_threads(lambda k: work(k, function))
    assert ways(f) == {way}
    assert np is real_numpy is sys.modules["numpy"]


@pytest.mark.usefixtures("eager_switching")
def test_live_calls_that_start_and_end_together_leave_the_globals_as_they_were():
    f = nk.compile(lambda x: np.ones(4) if x[0] > 0 else x, device="cpu")
    for _ in range(40):
        in_threads(lambda _: [f(X) for _ in range(50)], count=6)
        assert np is sys.modules["numpy"]


@pytest.mark.usefixtures("eager_switching")
def test_threads_change_their_own_objects(device):
    class Model:
        def __init__(self, seed):
            self.w, self.t, self.rng = X.copy(), 0, np.random.default_rng(seed)

        def step(self):
            self.t += 1
            self.w = self.w + self.rng.integers(9, size=4).astype("f4")

    def train(seed, step):
        model = Model(seed)
        for _ in range(30):
            step(model)
        return describe(model)

    f = nk.compile(Model.step, device=device)
    assert in_threads(lambda k: train(k, f)) == [train(k, Model.step) for k in range(4)]


@contextlib.contextmanager
def paused(call):
    """Runs `call(pause)` in a thread, which stays in `pause` until the block ends."""
    arrived, resume = threading.Event(), threading.Event()

    def pause():
        arrived.set()
        resume.wait(SECONDS_UNTIL_HUNG)

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        future = pool.submit(call, pause)
        try:
            assert arrived.wait(SECONDS_UNTIL_HUNG)
            yield future
        finally:
            resume.set()


def test_another_thread_has_real_numpy_and_right_values(device):
    box = types.SimpleNamespace(w=X + 1, rng=np.random.default_rng(0))

    def function(x, pause):
        y = np.zeros(100, np.float32)
        y[:4] = x * box.w + box.rng.integers(1)
        pause()
        return y[:4] + box.w

    f = nk.compile(function, device=device)
    with paused(lambda pause: f(X, pause)) as future:
        made = [np.zeros(100), np.asarray(X), box.w * 2, np.sort(box.w), box.rng.random(2)]
        read = box.w.tolist(), float(box.w.sum())
        assert_same(f(X, lambda: None), function(X, lambda: None))
    assert [type(x) for x in made] == [np.ndarray] * 5
    assert read == ([2, -1, 4, 5], 10)
    assert_same(future.result(), X * (X + 1) + X + 1)
    assert (type(box.w), type(box.rng)) == (np.ndarray, np.random.Generator)


def test_what_another_thread_stores_meanwhile_is_kept(device):
    box = types.SimpleNamespace(w=X + 1, other=X + 2)

    def function(x, pause):
        y = x * box.w + box.other
        pause()
        return y

    f, fresh = nk.compile(function, device=device), X + 3
    with paused(lambda pause: f(X, pause)) as future:
        box.other = fresh
    assert box.other is fresh
    assert_same(future.result(), X * (X + 1) + X + 2)


def test_a_function_hands_its_arrays_to_threads(device):
    def scenario(jit):
        @jit
        def f(x):
            y = x * 2
            parts = in_threads(lambda k: y[k] + y, 2)
            return parts[0] * parts[1]

        yield f(X), f(X + 1)

    check_scenario(scenario, device=device)


@pytest.mark.linux
@pytest.mark.parametrize("stage", ["trace", "live call"])
def test_a_child_forked_during_another_threads_call(cpu, stage):
    code = f"""
        import os, signal, threading

        arrived, resume, w = threading.Event(), threading.Event(), np.arange(100.0)

        def function(x, waits):
            y = np.zeros(100) + x * w
            if waits:
                arrived.set()
                resume.wait()
            return y + 1

        f = nk.compile(function, device="cpu")
        # nk.trace lets the function wait, where a compiled call would go live.
        call = {"(lambda *args: nk.trace(f, *args))" if stage == "trace" else "f"}
        thread = threading.Thread(target=call, args=(np.ones(100), True))
        thread.start()
        arrived.wait()
        if (child := os.fork()) == 0:
            signal.alarm({SECONDS_UNTIL_HUNG})
            resume = threading.Event()
            resume.set()
            results = [f(np.ones(100), waits) for waits in (False, True, False)]
            is_right = all(type(y) is np.ndarray and y.sum() == 5050 for y in results)
            os._exit(0 if is_right and type(np.zeros(100) + w) is np.ndarray else 1)
        status = os.waitpid(child, 0)[1]
        resume.set()
        thread.join()
        print(status)
    """
    assert run_python(code) == "0"


def test_ctrl_c_leaves_what_the_plain_function_would(device):
    def scenario(jit):
        box = types.SimpleNamespace(w=X.copy(), t=0)

        @jit
        def f(x):
            for _ in range(5):
                box.t += 1
                box.w = box.w + x
                x += 1
                if box.t == 3:
                    signal.raise_signal(signal.SIGINT)

        x = X.copy()
        with pytest.raises(KeyboardInterrupt):
            f(x)
        yield x, box
        yield f(x), x, box

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        check_scenario(scenario, "live", device=device)
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.linux
def test_ctrl_c_at_any_moment_leaves_valid_state(device):
    code = f"""
        import signal, sys

        class Model:
            w, t = np.zeros(1000, np.float32), 0

        model = Model()

        @nk.compile(device={device!r})
        def train(delay):
            model.t += 1
            signal.setitimer(signal.ITIMER_REAL, delay)
            while delay:
                model.w = (model.w + np.ones(1000, np.float32)) % 7

        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for attempt in range(1, 21):
            try:
                train(attempt / 1500)
            except KeyboardInterrupt:
                pass
            assert type(model.w) is np.ndarray and model.t == attempt, (type(model.w), model.t)
            assert np.unique(model.w).tolist() in [[k] for k in range(7)], model.w
            assert np is sys.modules["numpy"]
        train(0.0)
        print(model.t)
    """
    assert run_python(code) == "21"
