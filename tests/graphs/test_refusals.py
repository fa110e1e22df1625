"""What cannot be traced or replayed is refused, with the cause and the remedy."""

import numpy as np
import pytest
import scipy.fft
import scipy.special
from support.compare import assert_same
from support.data import whole_numbers
from support.layouts import fetch, put
from support.process import run_python
from support.twins import calls, check_scenario

import numkern as nk

X = whole_numbers(6)


def assigns_into_numpy(x):
    result = np.zeros(6, np.float32)
    result[:] = x
    return result


def adds_into_numpy(x):
    result = np.zeros(6, np.float32)
    result += x
    return result


def sets_one_numpy_element(x):
    result = np.zeros(6)
    result[0] = x[0]
    return result


def changes_numpy_after_use(x):
    weights = np.ones(6, np.float32)
    x = x * weights
    weights[0] = 2
    return x * weights


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x if x.sum() > 0 else -x, "where"),
        (lambda x: float(x[0]), "value"),
        (lambda x: x[0].item(), "value"),
        (lambda x: x.numpy(), "value"),
        (lambda x: x + np.random.rand(), "nk.random.default_rng"),  # noqa: NPY002
        (lambda x: scipy.special.j0(x), "j0"),
        (lambda x: scipy.fft.dct(x), "dct"),
        (lambda x: {x.shape}, "set"),
        (lambda x: nk.trace(abs, x), "being traced"),
    ],
)
def test_untraceable(device, function, words):
    with pytest.raises(TypeError, match=words):
        nk.compile(function, device=device, strict=True)(X)
    with pytest.raises(TypeError, match=words):
        nk.trace(function, put(X, device))
    assert_same(put(X, device) + 1, X + 1, "an eager call afterwards")


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x if x.sum() > 0 else -x,
        lambda x: float(x[0]),
        lambda x: x[0].item(),
        lambda x: scipy.special.j0(x),
        lambda x: scipy.fft.dct(x[:4]),
        lambda x: {x.shape},
    ],
)
def test_untraceable_but_not_strict(device, function):
    check_scenario(calls(function, X), "live", device=device)


def test_a_stand_in_gives_its_values(device):
    compiled = nk.compile(lambda x: (x + 1).numpy(), device=device)
    for step in range(3):
        assert_same(compiled(X + step), X + step + 1)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.asarray(x),
        lambda x: np.array([x, x]),
        assigns_into_numpy,
        adds_into_numpy,
        sets_one_numpy_element,
        changes_numpy_after_use,
    ],
)
def test_numpy_arrays_made_inside_are_not_refused(device, function):
    check_scenario(calls(function, X), "replayed", device=device)
    assert_same(nk.trace(function, put(X, device))(put(X + 1, device)), function(X + 1))


def test_a_draw_is_noticed_when_it_is_the_first_use_of_np_random(cpu):
    code = """
        try:
            nk.compile(lambda x: x + np.random.rand(), strict=True)(np.ones(3))
        except TypeError as error:
            print(error)
    """
    assert "nk.random.default_rng" in run_python(code)
    code = """
        noisy = nk.compile(lambda x: x + np.random.rand(), device="cpu")
        print(len({noisy(np.ones(3))[0] for _ in range(3)}))
    """
    assert run_python(code) == "3"


def test_a_failed_trace_changes_nothing(device):
    def function(x):
        x += 1
        return x + x[:2]

    x = put(X, device)
    with pytest.raises(ValueError, match="broadcast"):
        nk.compile(function)(x)
    assert_same(x, X)


def test_a_traced_array_that_escapes(device):
    escaped = []
    nk.trace(lambda x: escaped.append(x + 1), put(X, device))
    (array,) = escaped
    uses = [abs, np.asarray, nk.Array.numpy, nk.Array.copy, nk.compile(abs)]
    uses += [lambda x: x.to_device("cpu"), lambda x: x[0].item(), nk.asarray]
    for use in [*uses, lambda x: nk.compile(lambda y: x + y)(put(X, device))]:
        with pytest.raises(TypeError, match="traced"):
            fetch(use(array))
    assert "traced" in repr(array)


def test_an_array_that_a_compiled_function_stores_is_real(device):
    kept = []
    compiled = nk.compile(lambda x: kept.append(x + 1))
    for step in range(3):
        compiled(put(X + step, device))
    assert_same(nk.stack(kept), [X + 1, X + 2, X + 3])


def test_arguments_that_cannot_be_a_signature(cpu):
    graph = nk.trace(lambda x, options: x * len(options), X, {1, 2})
    with pytest.raises(ValueError, match="traced for"):
        graph(X, {1, 2, 3})
    for bad in (X.astype(object), np.ma.masked_array(X), np.array(["text"])):
        with pytest.raises(TypeError):
            nk.trace(abs, bad)
    with pytest.raises(TypeError, match="adds or removes"):
        nk.trace(lambda items: items.append(items[0]), [X])
    with pytest.raises(TypeError, match="needs a function"):
        nk.compile("cuda")


def test_compile_takes_those_arguments(cpu):
    def scenario(jit):
        yield jit(lambda x, options: x * len(options))(X, {1, 2})
        yield jit(abs)(X.astype(complex)), jit(abs)(np.ma.masked_array(X, X > 0))
        yield jit(np.char.upper)(np.array(["text"]))
        items = [X]
        jit(lambda items: items.append(items[0]))(items)
        yield items, items[1] is X

    check_scenario(scenario)


def test_a_read_only_argument_is_not_written(cpu):
    compiled = nk.compile(lambda x: nk.negative(x, out=x))
    compiled(X.copy())
    locked = X.copy()
    locked.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        compiled(locked)
    assert_same(locked, X)


def test_two_devices(gpu):
    with pytest.raises(ValueError, match=f"cpu and {gpu}"):
        nk.compile(lambda x, y: x + y)(X, put(X, gpu))


def test_frozen_arrays_are_not_written(device):
    closed = put(X, device)
    with pytest.raises(ValueError, match="freeze"):
        nk.compile(lambda x: nk.add(closed, x, out=closed), freeze=True)(put(X, device))


def test_an_argument_that_is_also_closed_over_and_written(device):
    closed = put(X, device)

    def function(x):
        x += 1
        return x + closed

    graph = nk.trace(function, put(X, device))
    with pytest.raises(ValueError, match="shares memory"):
        graph(closed)
    assert_same(closed, X)
    assert_same(nk.compile(function)(closed), 2 * (X + 1))
    assert_same(closed, X + 1)


def test_a_graph_refuses_other_arguments(device):
    x = put(X, device)
    graph = nk.trace(lambda x, rate, n: x * n if rate > 0 else x, x, 0.5, 2)
    for arguments, error, words in [
        ((x[1:], 0.5, 2), ValueError, r"\(5,\).*\(6,\)"),
        ((x.astype("int32"), 0.5, 2), TypeError, "int32.*float32"),
        ((x, 0.5, 3), ValueError, "traced for"),
        ((x, 0.25, 2), ValueError, "that value alone"),
        ((x,), ValueError, "traced for"),
    ]:
        with pytest.raises(error, match=words):
            graph(*arguments)
    assert_same(graph(x, 0.5, 2), X * 2)


def test_a_graph_that_writes_refuses_a_new_overlap(device):
    graph = nk.trace(lambda a, b: nk.add(a, b, out=a), put(X[1:], device), put(X[1:], device))
    x = put(X, device)
    with pytest.raises(ValueError, match="overlap"):
        graph(x[1:], x[:-1])
    assert_same(x, X)


def test_bad_data_is_an_error_and_the_next_call_works(device):
    take = nk.compile(lambda x, indices: x[indices] + 1)
    x = put(X, device)
    with pytest.raises(IndexError):
        fetch(take(x, put(np.int32([1, 6]), device)))
    assert_same(take(x, put(np.int32([1, -1]), device)), X[[1, -1]] + 1)


def test_a_float_is_checked_at_every_call(device):
    rng = nk.random.default_rng(0, device=device)
    drop = nk.compile(lambda x, p: nk.nn.dropout(x, p, rng=rng)[0])
    assert_same(drop(put(X, device), 0.0), X)
    assert_same(drop(put(X, device), 1.0), np.zeros_like(X))
    with pytest.raises(ValueError, match=r"1\.5"):
        drop(put(X, device), 1.5)
