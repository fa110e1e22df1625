"""Each primitive's rule, against central differences and PyTorch, driven by the tables of cases."""

import functools
import types

import numpy as np
import pytest
import torch
from support.cases import CASES, ROWS
from support.gradients import as_loss, check_gradients, normal, to_numpy, weights_for
from support.graphs import leaves
from support.other_cases import OTHERS
from support.torch_gradients import assert_as_in_torch

import numkern as nk
from numkern import _core
from numkern._gradients.rules import registry, writes

# These take no array, or make the machinery work.
NO_OPERANDS = {
    *("why_unusable", "cuda_libraries"),
    *("devices", "device_details", "synchronize", "set_num_threads", "get_num_threads"),
    *("start_profile", "stop_profile", "indexing.use_numpy_sort"),
    *("exchange.from_capsule", "exchange.from_cuda_address"),
    *("random.default_rng", "random.generator_fields", "random.generator_from"),
    *("random.dropout_fields", "random.dropout_from"),
    *("Array.__array_function__", "Array.__array_ufunc__"),
}


def primitives():
    modules = [name for name, x in vars(_core).items() if isinstance(x, types.ModuleType)]
    machinery = ("calls", "graphs", "functions", "memory")
    scopes = {f"{name}.": vars(_core)[name] for name in modules if name not in machinery}
    scopes |= {"": _core, "Array.": nk.Array, "Generator.": nk.random.Generator}
    for prefix, scope in scopes.items():
        for name in vars(scope):
            if isinstance(getattr(scope, name, None), types.BuiltinFunctionType):
                yield prefix + name


def test_every_primitive_has_a_rule_or_a_reason_for_none():
    tables = (registry.RULES, registry.REWRITES, registry.VIEWS, registry.CONSTANT)
    known = set().union(*tables, registry.REASONS, writes.WRITES)
    unknown = {name for name in primitives() if name not in known and "_pybind" not in name}
    assert {name for name in unknown if name.removeprefix("Array.") not in known} == NO_OPERANDS


def generic(case):
    """Arguments in the shapes of the table's, away from kinks and inside each function's domain."""
    seeds = iter(range(9))

    def moved(x):
        if isinstance(x, list):
            return [moved(item) for item in x]
        if not isinstance(x, np.ndarray):
            return x
        x = x[:24] if case.elementwise else x
        if x.dtype.kind != "f":
            return x % 5 if case.name == "ldexp" else x
        values = np.random.default_rng(next(seeds)).uniform(-0.95, 0.95, x.shape)
        if case.name.startswith(("log", "sqrt", "pow", "acosh", "prod")):
            values += 2 if case.name != "prod" else 1
        return values

    return moved(list(case.arguments("float64")))


def of_floats(function, arguments):
    """The function of its float arrays alone, and those."""

    def is_float(x):
        return isinstance(x, np.ndarray) and x.dtype.kind == "f"

    def bound(*given):
        remaining = iter(given)

        def pick(x):
            if isinstance(x, list):
                return [pick(item) for item in x]
            return next(remaining) if is_float(x) else x

        return function(*map(pick, arguments))

    return bound, list(filter(is_float, leaves(arguments)))


INTEGERS_ONLY = ("bitwise", "gcd", "lcm")
# A difference cannot measure these: they are all steps, a rounding error wide.
STEPS = ("spacing",)
FLOAT_ROWS = [c.name for c in ROWS if not c.name.startswith(INTEGERS_ONLY + STEPS)]


def row(name):
    case = CASES[name]
    return of_floats(functools.partial(case.function, **case.options), generic(case))


@pytest.mark.parametrize("name", FLOAT_ROWS)
def test_row_against_differences(name):
    function, arguments = row(name)
    check_gradients(function, *arguments, second=True)


IN_TORCH = {
    "gelu": torch.nn.functional.gelu,
    "relu": lambda x, negative_slope=0: torch.nn.functional.leaky_relu(x, negative_slope),
    "max": torch.amax,
    "min": torch.amin,
    "var": functools.partial(torch.var, correction=0),
    "std": functools.partial(torch.std, correction=0),
    "softmax": functools.partial(torch.softmax, dim=-1),
    "log_softmax": functools.partial(torch.log_softmax, dim=-1),
    "cumulative_sum": torch.cumsum,
    "blas.gemm": torch.mm,
    "blas.gemv": torch.mv,
    "blas.dot": torch.dot,
    "blas.nrm2": torch.linalg.vector_norm,
    "tril": lambda x, k: torch.tril(x, k),
    "triu": lambda x, k: torch.triu(x, k),
    "ldexp": lambda x, n: x * 2.0**n,
    "permute_dims": torch.permute,
}
NOT_AS_IN_TORCH = {
    *("log-base", "equal", "floor_divide", "nextafter", "heaviside"),
    *("squeeze", "flip", "take", "roll", "full_like"),
}
SHARED_WITH_TORCH = [
    name
    for name in FLOAT_ROWS
    if name not in NOT_AS_IN_TORCH
    and (CASES[name].public_name in IN_TORCH or hasattr(torch, CASES[name].public_name))
    and CASES[name].public_name not in registry.CONSTANT
]


@pytest.mark.parametrize("name", SHARED_WITH_TORCH)
def test_row_against_torch(name):
    case = CASES[name]
    twin = IN_TORCH.get(case.public_name) or getattr(torch, case.public_name)

    def theirs(*arguments):
        tensors = [torch.tensor(x) if isinstance(x, np.ndarray) else x for x in arguments]
        return twin(*tensors, **case.options)

    function, arguments = row(name)
    assert_as_in_torch(function, of_floats(theirs, generic(case))[0], *arguments)


COMPLEX = """negative square reciprocal sqrt exp exp2 expm1 log log1p log2 log10 sin cos tan asin
acos atan sinh cosh tanh asinh acosh atanh abs sign conj angle sum prod mean var std cumsum cumprod
sort""".split()  # noqa: SIM905


@pytest.mark.parametrize("name", COMPLEX)
def test_complex_function(name):
    check_gradients(
        lambda a, b: getattr(np, name)(a + 1j * b), normal(5), normal(5, 1), second=True
    )


@pytest.mark.parametrize(
    "name", ["multiply", "divide", "power", "dot", "vdot", "vecdot", "outer", "convolve"]
)
def test_complex_function_of_two(name):
    def function(a, b):
        z, w = a + 1j * b, b - 2j * a * a
        return getattr(np, name)(z, w), getattr(np, name)(z, b), getattr(np, name)(a + 9, w)

    check_gradients(function, normal(5), normal(5, 1))


def layer(name):
    function, *arguments = OTHERS[name]
    is_float = [isinstance(x, np.ndarray) and x.dtype.kind == "f" for x in arguments]
    if name == "batch_norm_train":
        arguments = arguments[:3]
    wide = [
        x.astype(float) if wanted else x for x, wanted in zip(arguments, is_float, strict=False)
    ]
    return of_floats(function, wide)


WITHOUT_DERIVATIVE = ("max_pool2d_backward", "quantize", "quantize-rows")
IN_FLOAT32_ONLY = ("tf32",)


@pytest.mark.parametrize("name", sorted(OTHERS.keys() - {*WITHOUT_DERIVATIVE, *IN_FLOAT32_ONLY}))
def test_other_operation(name):
    function, arguments = layer(name)
    check_gradients(function, *arguments, second=name not in ("attention", "max_pool2d"))


def test_a_kernel_with_no_second_derivative_says_so():
    function, arguments = layer("max_pool2d")
    with pytest.raises(TypeError, match=r"_backward, which has no second derivative"):
        nk.grad(as_loss(nk.grad(as_loss(function))))(*arguments)


def test_norms_over_several_axes():
    def norms(x, scale, bias):
        return nk.nn.layer_norm(x, scale, bias, axis=(3, 0, 1)), nk.nn.rms_norm(x, axis=1, eps=0.5)

    check_gradients(norms, normal((2, 3, 2, 4)), normal((4, 2, 3), 1), normal((4, 2, 3), 2))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_narrow_floats(dtype):
    def loss(x, w, rate):
        hidden = nk.gelu(nk.nn.layer_norm(x, w[0]) @ w.T * rate)
        return nk.nn.cross_entropy(hidden, [0, 1, 2]) + hidden.max() + hidden.var()

    x, w = (normal((3, 8), seed).astype(getattr(nk, dtype)) for seed in (0, 1))
    gradient = nk.grad(loss, (0, 1))
    for got, expected in zip(
        gradient(x, w, 0.5), gradient(x.astype("f8"), w.astype("f8"), 0.5), strict=True
    ):
        assert got.dtype == x.dtype
        np.testing.assert_allclose(got.astype("f8"), expected, atol=0.03 * np.abs(expected).max())


def test_draws_are_shifted_and_stretched():
    def draws(a, b):
        rng = nk.random.default_rng(1)
        dropped = nk.nn.dropout(a, 0.4, rng=rng)[0]
        return dropped, rng.normal(a, b * b, dtype="f8"), rng.uniform(a, b + 9, (2, 6), dtype="f8")

    check_gradients(draws, normal(6), normal(6, 1))


def test_scale_of_quantized_values():
    q = nk.quantize(normal((3, 4)).astype("f4"), axis=0)
    got = nk.grad(lambda s: nk.dequantize(nk.Quantized(q.values, s, q.zero_point, 0)).sum())(
        q.scale
    )
    np.testing.assert_allclose(got, (q.values - q.zero_point[:, None]).sum(1))


ON_GPUS = "multiply pow maximum gelu max prod var cumulative_sum softmax matmul take pad-reflect"


@pytest.mark.parametrize("name", [*ON_GPUS.split(), "conv2d", "batch_norm_train", "cross_entropy"])
def test_in_float32_on_each_device(device, name):
    function, arguments = row(name) if name in CASES else layer(name)

    def loss(*arguments):
        result = leaves(function(*arguments))[0]
        return (result * weights_for(result, 0).astype(np.float32)).sum()

    gradient = nk.grad(loss, range(len(arguments)))
    got = gradient(*(nk.asarray(x, dtype=nk.float32, device=device) for x in arguments))
    for ours, expected in zip(got, gradient(*arguments), strict=True):
        assert (ours.device.kind, ours.dtype) == (device, np.float32)
        np.testing.assert_allclose(to_numpy(ours), expected, atol=1e-4 * np.abs(expected).max())
