"""One trace, many calls. CUDA records a stretch of four or more kernels from the second call on."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.compare import assert_same
from support.data import sample, whole_numbers
from support.graphs import assert_all_match, counted, on
from support.layouts import Placed, fetch, put
from support.process import run_python

import numkern as nk
from numkern import nn

CALLS = 8


def layers(x, w, rate):
    """Kernels that touch arguments or `rate` at the start, the middle and the end."""
    y = x * rate
    for _ in range(2):
        square = y @ y.T
        for _ in range(3):
            square = nk.softmax(square @ square.T * 0.125)
        y = square @ y + w
        nk.softmax(y @ w.T @ w * 0.01, alpha=rate, beta=0.5, out=y)
    return y, y.sum(axis=0)


def inputs(call):
    return sample((12, 16), seed=call) / 4, sample((12, 16), seed=100 + call) / 4, 0.5 + call / 8


@pytest.mark.parametrize("layouts", [["contiguous"], ["contiguous", "offset"]], ids="_".join)
def test_new_addresses_and_floats_at_every_call(device, layouts):
    compiled, traces = counted(layers)
    kept = []
    for call in range(CALLS):
        x, w, rate = inputs(call)
        x = Placed(x, device, layouts[call % len(layouts)]).array
        w = Placed(w, device, layouts[call // 2 % len(layouts)]).array
        kept.append((compiled(x, w, rate), x, w))
    for call, (results, _, _) in enumerate(kept):
        assert_all_match(results, layers(*inputs(call)), f"call {call}, result", 1e-4)
    assert len(traces) == 1


@pytest.mark.parametrize("changing", ["values", "address", "float", "results"])
def test_one_thing_changes_after_many_equal_calls(device, changing):
    compiled = nk.compile(layers)
    x, w, rate = on(device, inputs(0))
    kept = []
    for call in range(2 * CALLS):
        if call >= CALLS and changing == "values":
            w[...] = put(inputs(call)[1], device)
        elif call >= CALLS and changing == "address":
            kept.append(w)
            w = put(inputs(call)[1], device)
        elif call >= CALLS and changing == "float":
            rate = inputs(call)[2]
        results = compiled(x, w, rate)
        expected = layers(fetch(x), fetch(w), rate)
        assert_all_match(results, expected, f"call {call}, result", 1e-4)
        if call >= CALLS and changing == "results":
            kept.append(results)
        del results


def training_step(parameters, x, labels, rate, rng):
    w, scale, shift, running_mean, running_var, weight, bias = parameters
    convolved = nn.conv2d(x, w, padding=1)
    normalized, mean, inv_std = nn.batch_norm_train(
        convolved, scale, shift, running_mean, running_var
    )
    active = nk.relu(normalized)
    pooled = nn.max_pool2d(active, 2)
    features, mask = nn.dropout(pooled.reshape(len(x), -1), 0.25, rng=rng)
    logits = nn.linear(features, weight, bias)

    d_logits = nn.cross_entropy_backward(1, logits, labels)
    dy = nn.dropout_backward(nn.linear_backward_input(d_logits, weight), mask)
    nn.linear_backward_weight(d_logits, features, alpha=-rate, beta=1, out=weight)
    nn.linear_backward_bias(d_logits, alpha=-rate, beta=1, out=bias)
    dy = nn.max_pool2d_backward(dy.reshape(pooled.shape), active, 2) * nk.relu_mask(active)
    dy, d_scale, d_shift = nn.batch_norm_backward(dy, convolved, scale, mean, inv_std)
    nn.conv2d_backward_filter(dy, x, w.shape, padding=1, alpha=-rate, beta=1, out=w)
    scale -= rate * d_scale
    nk.blas.axpy(-rate, d_shift, shift)
    return nn.cross_entropy(logits, labels)


@pytest.mark.parametrize("closed_over", [False, True], ids=["arguments", "closed_over"])
def test_training_with_new_batches_and_a_new_rate(device, closed_over):
    ones, zeros = np.ones(4, np.float32), np.zeros(4, np.float32)
    start = [sample((4, 2, 3, 3)) / 8, ones, zeros, zeros, ones, sample((5, 36)) / 16, sample(5)]
    ours, theirs = on(device, start), on(device, start)
    rng, plain_rng = (nk.random.default_rng(3, device=device) for _ in range(2))
    if closed_over:
        step, traces = counted(lambda _, *batch: training_step(ours, *batch, rng))
    else:
        step, traces = counted(lambda *arguments: training_step(*arguments, rng))
    for call in range(CALLS):
        labels = np.random.default_rng(call).integers(0, 5, 8)
        batch = (*on(device, (sample((8, 2, 6, 6), seed=call), labels)), 0.1 / (1 + call))
        loss = step(None if closed_over else ours, *batch)
        assert_all_match(loss, training_step(theirs, *batch, plain_rng), f"step {call}, loss", 1e-4)
        assert_all_match(ours, theirs, f"step {call}, parameter", 1e-4)
    assert len(traces) == 1


def test_kernels_that_run_side_by_side_keep_the_order_of_their_memory(device):
    def function(parts, slow, totals):
        for i, x in enumerate(parts):
            # Long sums, whose blocks count their arrivals, of what is then written at once.
            totals[i] += x.sum()
            totals[i, 1:] += (slow @ x[: len(slow)]).max()
            x[::-1][:100] = x[:100] + 1

    # Only cuda runs them so, and only large ones overlap.
    size = 1 << (21 if device == "cuda" else 10)
    parts = [np.arange(size, dtype=np.float32) % (2 + i) for i in range(10)]
    expected = parts, np.ones((512, 512), np.float32), np.zeros((10, 3))
    placed, compiled = on(device, expected), nk.compile(function, strict=True)
    for _ in range(6):
        compiled(*placed)
        function(*expected)
    assert_all_match(placed, expected, "argument")


def test_a_loop_that_reads_at_each_turn_sees_each_change(device):
    """On wgpu, the kernels that were as in the last turn are encoded ahead."""

    def function(x, w, rate):
        for _ in range(15):
            x[...] = (x @ w + rate) % 7
        return x.sum()

    compiled, w = nk.compile(function, strict=True), whole_numbers((8, 8))
    expected, placed = [sample((8, 8), "float32").round(), w], None
    for turn in range(16):
        # New arrays, then other values in the old ones, then a new number, each after equal turns.
        if turn in (0, 4):
            placed = on(device, expected)
        for arrays in (expected, placed) if turn == 8 else ():
            arrays[1][...] *= -1
        rate = 1.0 + (turn >= 12)
        assert float(compiled(*placed, rate)) == function(*expected, rate)
    assert_all_match(placed, expected, "argument")


def test_results_are_fresh(device):
    closed = put(whole_numbers(5), device)

    def function(x):
        y = x + 1
        return x, x[1:], y, y, y[::-1], closed, np.ones_like(x)

    x = put(whole_numbers(5, seed=1), device)
    expected = [fetch(result).copy() for result in function(x)]
    compiled = nk.compile(function)
    for _ in range(3):
        for result, values in zip(compiled(x), expected, strict=True):
            assert_same(result, values)
            result[...] = 99


def test_generators_advance_as_in_eager_calls(device):
    def draws(x, first, second):
        noise = first.random(x.shape) + second.random(x.shape)
        first.normal(size=7)
        dropped, state = nn.dropout(x, 0.5, rng=first)
        again = nn.dropout_backward(x, state)
        return noise, first.random(x.shape), second.integers(0, 99, 5), dropped, again

    x = put(whole_numbers(67), device)
    ours, theirs = ([nk.random.default_rng(s, device=device) for s in (1, 2)] for _ in range(2))
    compiled = nk.compile(lambda x: draws(x, *ours))
    masks = set()
    for call in range(CALLS):
        results = compiled(x)
        assert_all_match(results, draws(x, *theirs), f"call {call}, result")
        assert_same(ours[0].random(call), fetch(theirs[0].random(call)), "an eager draw between")
        masks.add(fetch(results[3]).tobytes())
    assert len(masks) == CALLS


def test_tracing_draws_nothing(device):
    rng = nk.random.default_rng(1, device=device)
    nk.trace(lambda: rng.random(100))
    assert_same(rng.random(9), nk.random.default_rng(1).random(9))


def test_threads_share_one_function(device):
    compiled = nk.compile(layers)

    def work(call):
        return [fetch(x) for x in compiled(*on(device, inputs(call)))]

    with ThreadPoolExecutor(4) as pool:
        for call, results in enumerate(pool.map(work, range(32))):
            assert_all_match(results, layers(*inputs(call)), f"call {call}, result", 1e-4)


def test_threads_never_draw_the_same_numbers(device):
    rng = nk.random.default_rng(0, device=device)
    draw = nk.compile(lambda: rng.random(20_000))
    with ThreadPoolExecutor(4) as pool:
        got = sorted(pool.map(lambda _: fetch(draw()).tobytes(), range(16)))
    plain = nk.random.default_rng(0)
    assert got == sorted(plain.random(20_000).tobytes() for _ in range(16))


def test_another_thread_runs_eagerly_during_a_trace(device):
    closed = put(whole_numbers(5), device)

    def function(x):
        with ThreadPoolExecutor(1) as pool:
            return x + pool.submit(lambda: closed.sum().item()).result()

    assert_same(nk.compile(function)(closed), fetch(closed) + fetch(closed).sum())


def test_a_new_thread_count_after_tracing(cpu):
    a = whole_numbers((300, 300))
    compiled, threads = nk.compile(lambda a: (a @ a + 1).sum(axis=0)), nk.get_num_threads()
    try:
        for count in (1, 5, 2):
            nk.set_num_threads(count)
            assert_same(compiled(a), (a @ a + 1).sum(axis=0))
    finally:
        nk.set_num_threads(threads)


def test_a_graph_keeps_alive_what_it_uses(device):
    def make():
        w, rng = put(whole_numbers((64, 64)), device), nk.random.default_rng(0, device=device)
        return nk.trace(lambda x: (x @ w[::2], rng.random(3)), put(x, device))

    x = whole_numbers((4, 32), seed=1)
    graph, dropped = make(), make()
    for _ in range(3):
        dropped(put(x, device))
    del dropped
    gc.collect()
    nk.memory.empty_cache(device)
    litter = [nk.full((64, 64), np.nan, dtype=nk.float32, device=device) for _ in range(8)]
    expected = x @ whole_numbers((64, 64))[::2], nk.random.default_rng(0).random(3)
    assert_all_match(graph(put(x, device)), expected, "result")
    del litter


def test_closed_over_arrays_live_as_long_as_the_trace_and_arguments_no_longer(cpu):
    holder, x = [np.ones(3)], np.ones(3)
    closed, argument = weakref.ref(holder[0]), weakref.ref(x)
    compiled = nk.compile(lambda x: x + holder[0], strict=True)
    compiled(x)
    graph = nk.trace(lambda x: x + holder[0], x)
    del x
    assert argument() is None
    holder.clear()
    compiled.clear_cache()
    assert_same(graph(np.ones(3)), np.full(3, 2.0))
    del graph
    assert closed() is None


def test_calls_and_dropped_graphs_leak_no_memory(device):
    arguments = on(device, inputs(0))
    gc.collect()
    before = nk.memory.stats(device).in_use
    compiled = nk.compile(layers)
    for _ in range(CALLS):
        compiled(*arguments)
    del compiled
    assert nk.memory.stats(device).in_use == before


def test_exit_with_live_graphs(device):
    code = f"""
        w, host = nk.ones((9, 9), dtype=nk.float32, device="{device}"), np.ones(3)
        chain = nk.compile(lambda x: x @ w @ w @ w @ w @ w @ w @ w)
        cycle = [chain, nk.trace(lambda x: x + host, host), [chain(w) for _ in range(4)]]
        cycle.append(cycle)
    """
    assert run_python(code) == ""


@pytest.mark.linux
def test_a_forked_child_calls_a_compiled_function(cpu):
    code = """
        import os

        total = nk.compile(lambda x: (x + 1).sum())
        x = np.ones(1 << 20)
        total(x)
        if os.fork() == 0:
            os._exit(int(total(x) != 2 << 20))
        print(os.wait()[1])
    """
    assert run_python(code) == "0"
