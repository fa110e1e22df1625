"""The functions made of factorisations, empty matrices, and all of them compiled and saved."""

import json
import warnings

import numpy as np
import pytest
from numpy.linalg import LinAlgError
from support.compare import assert_same
from support.layouts import fetch, put
from support.matrices import ALLOWS_HOST, assert_near, definite, general, regular
from support.process import run_python

import numkern as nk

pytestmark = ALLOWS_HOST

LINES = """
la.pinv(tall), la.pinv(tall.mT), la.pinv(batch), la.pinv(low), la.pinv(positive, hermitian=True)
la.pinv(batch, 0.6), la.pinv(batch, rtol=[0.1, 0.6, 0.9]), la.pinv(low, rtol=None)
la.matrix_rank(low), la.matrix_rank(batch), la.matrix_rank(batch, [0, 1.2, 3])
la.matrix_rank(0 * low), la.matrix_rank(batch, rtol=0.6), la.matrix_rank(positive, hermitian=True)
[la.cond(batch, p) for p in (None, 2, -2, 1, -1, np.inf, -np.inf, "fro", "nuc")], la.cond(tall)
[la.norm(tall, p) for p in (2, -2, "nuc")], la.norm(batch, 2, (2, 0), True)
la.matrix_norm(batch, ord="nuc", keepdims=True)
[la.matrix_power(batch, n) for n in (0, 1, 2, 3, 6, -1, -3)]
la.tensorsolve(square.reshape(2, 3, 3, 2), tall[:2]), la.tensorinv(square.reshape(6, 2, 3), 1)
la.tensorsolve(square.reshape(2, 6, 3), square[0], axes=(0, 2))
la.multi_dot([tall.mT, square, tall]), la.multi_dot([square[0], square, square, tall, tall[1]])
la.multi_dot([square, tall]), la.multi_dot([square[0], square, tall])
""".strip().splitlines()
LEAST_SQUARES = """
la.lstsq(tall, square), la.lstsq(tall, square[0]), la.lstsq(tall.mT, tall[0])
la.lstsq(square, tall)
la.lstsq(low, square[0]), la.lstsq(square, tall, 0.6), la.lstsq(tall, square[0], -1)
la.lstsq(tall[:0], tall[:0]), la.lstsq(tall[:, :0], square[0]), la.lstsq(tall, square[:, :0])
""".strip().splitlines()
EMPTY = """
[f(batch[:0]) for f in (la.inv, la.det, la.slogdet, la.cholesky, la.qr, la.eigh, la.svd, la.pinv)]
[f(batch[:, :0, :0]) for f in (la.inv, la.det, la.slogdet, la.cholesky, la.eigh, la.eigvalsh)]
[(la.qr(x), la.qr(x, "complete"), la.qr(x, "r"), la.pinv(x)) for x in (tall[:0], batch[..., :0])]
[(la.svd(x), la.svd(x, False), la.svdvals(x)) for x in (tall[:0], batch[..., :0])]
la.solve(square, tall[:, :0]), la.solve(square[:0, :0], tall[:0])
la.matrix_power(square[:0, :0], 0)
""".strip().splitlines()


def operands(dtype):
    return {
        "tall": general((6, 3), dtype),
        "square": regular((6, 6), dtype),
        "batch": regular((3, 4, 4), dtype),
        "positive": definite((4, 4), dtype),
        "low": np.outer(np.arange(1, 7), [1, 2, 4]).astype(dtype),
    }


def assert_all_near(got, expected, what):
    if isinstance(expected, tuple | list):
        assert type(got) is type(expected), what
        for position, pair in enumerate(zip(got, expected, strict=True)):
            assert_all_near(*pair, f"{what}[{position}]")
    elif expected.dtype.kind == "i":
        assert_same(got, expected, what)
    else:
        assert_near(got, expected, what=what)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("line", LINES + LEAST_SQUARES + EMPTY)
def test_as_numpy(device, line, dtype):
    values = operands(dtype)
    function = eval(f"lambda {', '.join(values)}: ({line})", {"np": np, "la": np.linalg})
    expected = function(**values)
    placed = {name: put(x, device) for name, x in values.items()}
    assert_all_near(function(**placed), expected, "eager")
    if dtype == "float32":
        compiled = nk.compile(function, strict=line in LINES)
        assert_all_near(compiled(**placed), expected, "compiled")


def test_nk_names_take_and_give_numpys_arrays():
    values = operands("float64")
    for line in LINES + LEAST_SQUARES:
        got, expected = (eval(line, {"np": np, "la": m.linalg, **values}) for m in (nk, np))
        assert "nk.Array" not in repr(got)
        assert_all_near(got, expected, line)


def test_every_function_of_numpys_is_there():
    assert set(nk.linalg.__all__) >= set(np.linalg.__all__)
    assert nk.linalg.LinAlgError is LinAlgError


def test_the_condition_of_a_singular_matrix_is_infinite(device):
    for order in (2, 20):
        a = np.stack([np.eye(order), np.ones((order, order)), np.full((order, order), np.nan)])
        for p in (1, -1, np.inf):
            assert_same(np.linalg.cond(put(a, device), p), [1, np.inf, np.nan])
        assert_same(np.linalg.cond(put(0 * a[0], device)), np.inf)


def test_integers(device):
    a = np.array([[1, 1], [1, 0]], np.int32)
    assert_same(np.linalg.matrix_power(put(a, device), 20), np.linalg.matrix_power(a, 20))
    assert_near(np.linalg.matrix_power(put(a, device), -2), np.linalg.matrix_power(a, -2))
    assert [int(np.linalg.matrix_rank(put(x, device))) for x in (a, a[0], 0 * a[0])] == [2, 1, 0]


def test_a_first_power_is_a_new_array():
    a = np.eye(2)
    assert not np.shares_memory(nk.linalg.matrix_power(a, 1), a)


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("la.pinv(square, 0.1, rtol=0.1)", ValueError),
        ("la.matrix_rank(square, 0.1, rtol=0.1)", ValueError),
        ("la.lstsq(batch, square)", LinAlgError),
        ("la.lstsq(tall, batch[0])", LinAlgError),
        ("la.cond(tall, 1)", LinAlgError),
        ("la.cond(tall[:0])", LinAlgError),
        ("la.matrix_power(tall, 2)", LinAlgError),
        ("la.matrix_power(square, 0.5)", TypeError),
        ("la.tensorsolve(tall, square[0])", LinAlgError),
        ("la.tensorinv(tall, 1)", LinAlgError),
        ("la.tensorinv(square, 0)", ValueError),
        ("la.multi_dot([square])", ValueError),
        ("la.multi_dot([square, square[0], square])", LinAlgError),
        ("la.qr(square, 'thin')", ValueError),
        ("la.eigh(square, 'X')", ValueError),
        ("la.svd(square[0])", LinAlgError),
    ],
)
def test_refusals_are_numpys(line, error):
    for module in (np, nk):
        with pytest.raises(error, match="linalg" if module is nk else None):
            eval(line, {"la": module.linalg, **operands("float32")})


def test_multi_dot_takes_the_cheapest_order():
    column = np.ones((500, 1))
    graph = nk.trace(nk.linalg.multi_dot, [column, column.T, column, column.T, column])
    assert max(block["bytes"] for block in json.loads(graph.to_json())["graph"]["blocks"]) <= 4000


def everything(small, large):
    la = np.linalg
    results = [la.svdvals(large), la.eigvalsh(large), abs(la.qr(large).R), la.eigh(small)[0]]
    results += [la.svd(small).S, nk.linalg.eigvals(small).real.max(axis=-1)]
    for x in (small, large):
        results += [la.solve(x, x + 1), la.inv(x), la.det(x), *la.slogdet(x), la.cholesky(2 * x)]
    return results


@pytest.mark.parametrize("way", ["replayed", "live", "saved"])
def test_compiled(device, way):
    def live(small, large):
        return everything(small, large) if small.sum() else None

    def arguments(seed):
        return definite((5, 3, 3), "float32", seed), definite((20, 20), "float32", seed)

    function = {
        "replayed": lambda: nk.compile(everything, device=device, strict=True),
        "live": lambda: nk.compile(live, device=device),
        "saved": lambda: nk.Graph.from_json(nk.trace(everything, *arguments(0)).to_json(), device),
    }[way]()
    # A GPU captures what it has replayed before.
    for seed in range(3):
        assert_all_near(function(*arguments(seed)), everything(*arguments(seed)), f"call {seed}")
    small, large = arguments(0)
    with pytest.raises(LinAlgError, match="positive definite"):
        fetch(function(-small, large)[0])


@pytest.mark.parametrize("order", [3, 20])
def test_a_handler_sees_the_error_on_any_device(device, order):
    def root(x):
        try:
            return np.linalg.cholesky(x)
        except np.linalg.LinAlgError:
            return np.linalg.cholesky(-x)

    identity = np.eye(order, dtype=np.float32)
    for function in (root, nk.compile(root)):
        for sign in (1, -1, 1):
            assert_same(function(put(sign * 4 * identity, device)), 2 * identity)


def test_a_handler_need_not_name_the_error(device):
    errors = (LinAlgError, FloatingPointError)

    def near(x):
        try:
            return np.linalg.cholesky(x)
        except errors:
            return x

    def factor(x):
        return np.linalg.cholesky(x)

    def far(x):
        try:
            return factor(x)
        except ValueError:
            return x

    identity = np.eye(3, dtype=np.float32)
    for function in (near, nk.compile(near), nk.compile(far)):
        assert_same(function(put(4 * identity, device)), 2 * identity)
        assert_same(function(put(-identity, device)), -identity)


@pytest.mark.parametrize("freeze", [False, True])
def test_an_error_in_constant_work_comes_at_every_call(device, freeze):
    singular, places = np.zeros((3, 3), np.float32), np.int32([0, 1, 7])
    for function, error in (
        (lambda x: x @ np.linalg.inv(np.zeros((3, 3), np.float32)), LinAlgError),
        (lambda x: x @ np.linalg.inv(singular), LinAlgError),
        (lambda x: x + np.ones(3, np.float32)[places], IndexError),
    ):
        compiled = nk.compile(function, device=device, freeze=freeze)
        for _ in range(3):
            with pytest.raises(error):
                compiled(np.ones(3, np.float32))


def test_a_distant_handler_of_anything_does_not_make_a_call_wait(device, monkeypatch):
    def invert(x):
        return np.linalg.inv(x)

    waits = []
    monkeypatch.setattr(nk._core, "synchronize", waits.append)
    try:
        invert(nk.eye(3, device=device))
    except KeyboardInterrupt:
        pytest.exit("interrupted")
    assert not waits


def test_lists_of_traced_arrays_are_operands(device):
    def function(u, v):
        matrix = [[u[0], 1], [v[1], u[1]]]
        return (
            np.linalg.solve(matrix, (u[0], v[0])),
            np.linalg.det([u, v]),
            np.linalg.norm([u, v], axis=0),
            np.linalg.multi_dot([u, np.outer(u, v), v]),
            np.fft.fft([u, v]),
        )

    u, v = np.float32([3, 4]), np.float32([4, -3])
    compiled = nk.compile(function, device=device, strict=True)
    for arguments in ((u, v), (v, u)):
        for got, expected in zip(compiled(*arguments), function(*arguments), strict=True):
            assert (type(got), got.dtype) == (type(expected), expected.dtype)
            np.testing.assert_allclose(got, expected, rtol=1e-6)


def test_only_what_leaves_wgpu_warns(device):
    def warned(function):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            function()
        return [(w.category, w.filename) for w in caught]

    x = put(definite((17, 17), "float32"), device)
    expected = [(nk.FallbackWarning, __file__)] if device == "wgpu" else []
    assert warned(lambda: np.linalg.inv(x[:16, :16])) == []
    assert warned(lambda: np.linalg.inv(x)) == expected
    assert warned(lambda: np.linalg.svd(x[:2, :2])) == expected
    assert (
        warned(lambda: nk.compile(lambda x: np.linalg.inv(x), device=device)(fetch(x))) == expected
    )
    saved = nk.trace(nk.linalg.inv, fetch(x)).to_json()
    assert warned(lambda: nk.Graph.from_json(saved, device)) == expected


@pytest.mark.parametrize(
    "change",
    [
        {"method": "solve"},
        {"method": "qr"},
        {"method": "det"},
        {"vectors": "reduced"},
        {"upper": True},
    ],
    ids=str,
)
def test_a_damaged_file_is_refused(change):
    document = json.loads(nk.trace(nk.linalg.inv, np.eye(3)).to_json())
    document["graph"]["nodes"][0]["operation"]["factorization"] |= change
    with pytest.raises(ValueError, match="operation 0"):
        nk.Graph.from_json(json.dumps(document))


@pytest.mark.linux
@pytest.mark.parametrize("gpu", ["cuda"], indirect=True)
def test_small_matrices_need_no_cusolver(gpu):
    code = """
        np.linalg.inv(nk.asarray(np.eye(16), device="cuda")).numpy()
        print("libcusolver" in open("/proc/self/maps").read())
    """
    assert run_python(code) == "False"
