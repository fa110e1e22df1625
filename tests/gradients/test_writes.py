"""Gradients through views, writes and work arrays."""

import collections

import numpy as np
import pytest
from support.gradients import as_loss, check_gradients, normal, to_numpy

import numkern as nk

START = np.linspace(0, 1, 6)


def test_hard_inputs(device):
    def gradient(function, *values):
        arrays = [nk.asarray(x, dtype=nk.float32, device=device) for x in values]
        plain = nk.grad(function, range(len(arrays)))
        found = [[g.numpy().tolist() for g in f(*arrays)] for f in (plain, nk.compile(plain))]
        assert found[0] == found[1]
        return found[0]

    def assigned(x, v):
        y = x * 1
        y[1:] = v
        return (y * y).sum()

    assert gradient(np.max, [5, 1, 5]) == [[0.5, 0, 0.5]]
    assert gradient(lambda x: x**2, 0) == gradient(abs, 0) == [0]
    assert gradient(lambda x: x[[2, 0, 2, 2]].sum(), [1, 2, 3]) == [[1, 0, 3]]
    assert gradient(assigned, [1, 2, 3], [5]) == [[2, 0, 0], [20]]


def stencil(k, source):
    u = START.copy()
    inside = u[1:-1]
    for _ in range(4):
        inside += 0.1 * k[1:-1] * (u[2:] - 2 * inside + u[:-2])
        u[0], u[-1] = source[0], u[-2]
    return u


def history(k, source):
    u = np.zeros((4, 6))
    u[0] = source
    for t in range(3):
        u[t + 1] = np.sin(u[t]) * k
    return u


def elements(a, b):
    table = np.empty((3, 3))
    for i in range(3):
        for j in range(3):
            table[i, j] = a[i] * b[j] + (table[i - 1, j] ** 2 if i else 0)
    return table


def saved_then_overwritten(a, b):
    work, weights = a.copy(), np.ones(6)
    product = work * b * weights
    exponential = np.exp(work, out=work)
    weights[:] = 7
    total = exponential * weights
    work *= work
    work[::2] = 0
    return product, total, work


def indices_changed_later(a, b):
    places, mask = np.array([0, 2, 2]), b > 0
    picked, chosen = a[places], np.where(mask, a, b)
    places += 1
    mask[:] = False
    return picked, chosen, a[places]


def duplicates(a, b):
    y = a * 1
    y[[2, 0, -1, 0, 2]] = b[:5] ** 2
    y[[1, 1]] += b[:2]
    y[np.array([3, 4])] = a[0]
    np.add.at(y, [1, 1, 3], a[:3] * y[:3])
    return y


def overlapping(a, b):
    y = a * b
    y[1:] = y[:-1]
    y[::-1] += y
    y[[5, 4, 3, 2, 1, 0]] = y
    return y


def masks(a, b):
    y = a * b
    y[a > 0] = b[0]
    y[b < 0] *= a[b < 0]
    y[y > 1] = 0
    return y


def rows_by_value(a, b):
    m = np.outer(a, b)
    row = m[np.argmax(a)]
    row /= b[0]
    m[:, np.argmin(b)] = a
    return m


def through_reshapes(a, b):
    m = np.zeros((2, 3), order="F")
    m.T.reshape(-1)[::-1] = a
    np.einsum("ii->i", m[:, :2])[...] *= b[:2]
    return m.T @ np.flip(b.reshape(3, 2).T, 1), m.ravel() * b[::-1]


def complex_parts(a, b):
    z = np.zeros(6, complex)
    z.real, z.imag[1:] = a, b[1:]
    z *= np.exp(1j * b)
    z[::2].imag += a[:3]
    return z, z.view(float)[1:4] ** 2


def windows(a, b):
    view = np.lib.stride_tricks.sliding_window_view
    return view(a, 3) * b[:3], view(np.outer(a, b).ravel()[:72].repeat(2), 36).max(1) * a[0]


def arguments_written(a, b):
    a *= b
    b[0] = a[1]
    return a * b


def scalars(a, b):
    total = old = a[0]
    for x in b:
        total += x * old
        total *= 0.5
    return (
        total,
        old,
        np.sum([total, old * a[1]]),
        np.array([[a[0], 1], [b[0], a[1]]]),
        a[:2] * [old, 2],
    )


def newton(a, b):
    target, root = a * a + 1, np.ones(6)
    while np.abs(root * root - target).max() > 1e-13:
        root = (root + target / root) / 2
    return root if b[0] > 0 else -root


def products_by_index(a, b):
    y, z = a.copy(), a.copy()
    np.multiply.at(y, [0, 0, 1], b[:3] * [0, 1, 1] + [0, 0, 1])
    np.maximum.at(z, [0, 0, 5], b[:3])
    return y, z


def options_in_arrays(a, b):
    sizes = np.array([2, 3])
    first, second, _ = np.split(a, np.cumsum(sizes))
    m = np.transpose(b.reshape(sizes), np.argsort(-sizes))
    padded = np.pad(np.roll(m, sizes, (0, 1)), sizes[None] - 1)
    return (
        second @ m * first,
        padded * a[0],
        np.tile(a, sizes).sum(tuple(sizes - 2)),
        np.repeat(first, sizes),
    )


def other_sequences(a, b):
    pair = collections.namedtuple("Pair", "first second")
    ends = pair(a[0], b[0])
    return nk.concat(pair(a, b)), nk.stack(collections.deque([a, b])), nk.multiply(a[:2], ends)


PROGRAMS = [
    *(stencil, history, elements, saved_then_overwritten, indices_changed_later, duplicates),
    *(overlapping, masks, rows_by_value, through_reshapes, complex_parts, windows),
    *(arguments_written, scalars, newton, products_by_index, options_in_arrays, other_sequences),
]
ARGUMENTS = normal(6), normal(6, 1)


@pytest.mark.parametrize("program", PROGRAMS)
def test_program(program):
    check_gradients(program, *ARGUMENTS, second=True)
    assert (ARGUMENTS[0] == normal(6)).all()


@pytest.mark.parametrize("program", PROGRAMS)
def test_program_compiled(program):
    gradient = nk.grad(as_loss(program), (0, 1))
    compiled = nk.compile(gradient)
    for arguments in (ARGUMENTS, ARGUMENTS[::-1]):
        np.testing.assert_allclose(compiled(*arguments), gradient(*arguments), atol=1e-12)


@pytest.mark.parametrize("program", [stencil, duplicates, masks, complex_parts])
def test_program_on_a_gpu(gpu, program):
    check_gradients(program, *ARGUMENTS, device=gpu)


def test_a_closed_over_work_array():
    work = np.zeros(6)
    tail = work[3:]

    def function(a):
        work[:] = a * a
        return tail * a[:3]

    check_gradients(function, normal(6))
    assert type(work) is np.ndarray


def test_an_array_that_numpy_changes_after_its_use():
    # Memory that is not NumPy's own gets no stand-in.
    weights = np.frombuffer(bytearray(24))

    def function(x):
        total = 0
        for value in (1, 1, 5):
            weights[:] = value
            total = total + (x * weights).sum()
        return total

    assert nk.grad(function)(np.ones(3)).tolist() == [7] * 3


def test_an_array_that_a_library_changes_after_its_use():
    def function(x):
        weights = np.arange(4.0)
        total = (x * weights).sum()
        np.random.default_rng(0).shuffle(weights)
        return total

    assert nk.grad(function)(np.ones(4)).tolist() == [0, 1, 2, 3]


def test_a_loop_of_slice_writes_moves_only_the_slices():
    def function(x):
        table = np.zeros((50, 2000))
        table[0] = x
        for t in range(49):
            table[t + 1] = table[t] * x
        return table[-1].sum()

    with nk.profile() as profile:
        gradient = nk.grad(function)(np.ones(2000))
    assert (to_numpy(gradient) == 50).all()
    assert sum(row.bytes for row in profile.rows) < 40 * 50 * 2000 * 8
