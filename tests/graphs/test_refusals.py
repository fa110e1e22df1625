"""What cannot be traced or replayed is refused, with the cause and the remedy."""

import numpy as np
import pytest
from support.compare import assert_same
from support.data import whole_numbers
from support.layouts import fetch, put
from support.process import run_python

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
    np.zeros(6)[0] = x[0]


def changes_numpy_after_use(x):
    weights = np.ones(6, np.float32)
    x = x * weights
    weights[0] = 2
    return x * weights


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x if x.sum() > 0 else -x, "where"),
        (lambda x: float(x[0]), "traced"),
        (lambda x: x[0].item(), "traced"),
        (lambda x: x.numpy(), "traced"),
        (lambda x: np.asarray(x), "traced"),
        (lambda x: np.array([x, x]), "traced"),
        (assigns_into_numpy, "traced"),
        (adds_into_numpy, "zeros_like"),
        (sets_one_numpy_element, "traced"),
        (changes_numpy_after_use, "changed a NumPy array"),
        (lambda x: x + np.random.rand(6), "nk.random.default_rng"),  # noqa: NPY002
        (lambda x: np.sort(x), "sort"),
        (lambda x: np.fft.fft(x), "fft"),
        (lambda x: {x.shape}, "gives back a set"),
        (lambda x: nk.trace(abs, x), "another function is being traced"),
    ],
)
def test_untraceable(device, function, words):
    with pytest.raises(TypeError, match=words):
        nk.compile(function, device=device)(X)
    assert_same(put(X, device) + 1, X + 1, "an eager call afterwards")


def test_a_draw_is_refused_when_it_is_the_first_use_of_np_random(cpu):
    code = """
        try:
            nk.compile(lambda x: x + np.random.rand())(np.ones(3))
        except TypeError as error:
            print(error)
    """
    assert "global generator" in run_python(code)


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
    nk.compile(lambda x: escaped.append(x + 1))(put(X, device))
    (array,) = escaped
    uses = [abs, np.asarray, nk.Array.numpy, nk.Array.copy, nk.compile(abs)]
    uses += [lambda x: x.to_device("cpu"), lambda x: x[0].item(), nk.asarray]
    for use in [*uses, lambda x: nk.compile(lambda y: x + y)(put(X, device))]:
        with pytest.raises(TypeError, match="traced"):
            fetch(use(array))
    assert "traced" in repr(array)


def test_arguments_that_cannot_be_a_signature(cpu):
    with pytest.raises(TypeError, match="hashable"):
        nk.compile(lambda x, options: x)(X, {1, 2})
    for bad in (X.astype(complex), np.ma.masked_array(X), np.array(["text"])):
        with pytest.raises(TypeError):
            nk.compile(abs)(bad)
    with pytest.raises(TypeError, match="adds or removes"):
        nk.compile(lambda items: items.append(items[0]))([X])
    with pytest.raises(TypeError, match="needs a function"):
        nk.compile("cuda")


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

    with pytest.raises(ValueError, match="shares memory"):
        nk.compile(function)(closed)
    assert_same(closed, X)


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
