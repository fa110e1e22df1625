"""The table of cases. A new kernel adds a row here."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from comparison import (
    attention,
    bfloat16,
    compiled,
    complex_formulas,
    einsum,
    factorizations,
    fourier,
    indexing,
    layers,
    row_formulas,
    sampling,
    special_functions,
    split,
    transfers,
)
from comparison.case import Case, Input, Spelling
from comparison.forms import both_forms, with_jit, with_out
from comparison.libraries import jitted, special


def call(name: str, **options: object) -> Spelling:
    return lambda module, *inputs, **out: getattr(module, name)(*inputs, **options, **out)


def numpy_gelu(xp: Any, x: Any, **out: Any) -> Any:
    y = special(xp).ndtr(x, **out)
    y *= x
    return y


# Each function with an interval on which it is finite.
UNARY = {
    **dict.fromkeys(["abs", "negative", "sign", "square", "floor", "ceil", "round"], (-8, 8)),
    **dict.fromkeys(["trunc", "exp", "expm1", "sin", "cos", "atan", "sinh", "cosh"], (-8, 8)),
    **dict.fromkeys(["tanh", "erf", "sigmoid", "gelu"], (-4, 4)),
    **dict.fromkeys(["sqrt", "reciprocal", "log", "log1p", "log2", "log10"], (0.01, 100)),
    **dict.fromkeys(["tan", "asin", "acos"], (-1, 1)),
}
NUMPY_UNARY: dict[str, Spelling] = {
    "erf": lambda xp, x, **out: special(xp).erf(x, **out),
    "sigmoid": lambda xp, x, **out: special(xp).expit(x, **out),
    "gelu": numpy_gelu,
    **{name: call(f"arc{name[1:]}") for name in ("asin", "acos", "atan")},
}
TORCH_UNARY: dict[str, Spelling] = {
    "gelu": lambda torch, x, **out: torch.nn.functional.gelu(x, **out)
}


def transposed(x: Any) -> Any:
    return x.T


def unary(name: str, power: int, dtype: str = "float32") -> Case:
    x = Input((2**power,), dtype, *UNARY[name])
    spellings = call(name), NUMPY_UNARY.get(name), TORCH_UNARY.get(name)
    return Case(f"{name} {dtype} 2^{power}", (x,), *spellings, bytes_moved=2 * x.nbytes)


def copy(side: int) -> Case:
    x = Input((side, side))
    return Case("copy", (x,), call("copy"), torch=call("clone"), bytes_moved=2 * x.nbytes)


def elementwise(side: int) -> Iterator[Case]:
    x, y = Input((side, side)), Input((side, side), seed=1)

    def row(
        name: str,
        inputs: tuple[Input, ...],
        passes: float,
        numkern: Spelling,
        numpy: Spelling | None = None,
        torch: Spelling | None = None,
    ) -> Case:
        return Case(f"{name} {side}x{side}", inputs, numkern, numpy, torch, int(passes * x.nbytes))

    every_other = tuple(replace(operand, view=lambda a: a[:, ::2]) for operand in (x, y))
    yield from both_forms(row("add", (x, y), 3, call("add")))
    yield from both_forms(row("add stride 2", every_other, 2.5, call("add")))
    yield from both_forms(row("add broadcast row", (x, Input((side,))), 2, call("add")))
    yield from both_forms(row("add broadcast column", (x, Input((side, 1))), 2, call("add")))
    yield from both_forms(row("clip", (x,), 2, lambda m, x, **out: m.clip(x, -0.5, 0.5, **out)))
    relu = row(
        "relu",
        (x,),
        2,
        call("relu"),
        lambda xp, x, **out: xp.maximum(x, 0, **out),
        # What torch.relu calls, which itself takes no `out`.
        lambda torch, x, **out: torch.clamp_min(x, 0, **out),
    )
    yield from both_forms(relu)
    relu_mask = row(
        "relu_mask",
        (x,),
        2,
        call("relu_mask"),
        lambda _, x: (x > 0).astype(x.dtype),
        lambda torch, x: torch.gt(x, 0, out=torch.empty_like(x)),
    )
    clip_mask = row(
        "clip_mask",
        (x,),
        2,
        lambda nk, x: nk.clip_mask(x, -0.5, 0.5),
        lambda _, x: ((x >= -0.5) & (x <= 0.5)).astype(x.dtype),
        lambda _, x: ((x >= -0.5) & (x <= 0.5)).to(x.dtype),
    )
    yield from map(with_jit, (relu_mask, clip_mask))
    yield row("greater", (x, y), 2.25, call("greater"))
    yield row("where", (Input(x.shape, "bool"), x, y), 3.25, call("where"))
    half = row(
        "astype float16",
        (x,),
        1.5,
        lambda nk, x: nk.astype(x, nk.float16),
        lambda xp, x: x.astype(xp.float16),
        lambda _, x: x.half(),
    )
    yield replace(half, tolerance=1e-3)
    transposing = row(
        "transposing copy",
        (x,),
        2,
        lambda nk, x: nk.copy(x.T, order="C"),
        lambda xp, x: xp.ascontiguousarray(x.T),
        lambda _, x: x.T.contiguous(),
    )
    yield replace(transposing, compilers={"jax.jit": jitted(lambda _, x: x.T)})


def nchw_to_nhwc(batch: int) -> Case:
    x = Input((batch, 256, 56, 56))
    return Case(
        f"NCHW to NHWC {batch}x256x56x56",
        (x,),
        lambda nk, x: nk.copy(nk.permute_dims(x, (0, 2, 3, 1)), order="C"),
        lambda xp, x: xp.ascontiguousarray(x.transpose(0, 2, 3, 1)),
        lambda _, x: x.permute(0, 2, 3, 1).contiguous(),
        bytes_moved=2 * x.nbytes,
        compilers={"jax.jit": jitted(lambda _, x: x.transpose(0, 2, 3, 1))},
    )


def reductions(side: int) -> Iterator[Case]:
    # Values that do not cancel, so that a relative error means something.
    x = Input((side, side), low=0)
    for name, in_torch, options in [
        ("sum", "sum", {}),
        ("max", "amax", {}),
        ("argmax", "argmax", {}),
        ("var", "var", {"correction": 0}),
    ]:
        for axis in (None, 0, 1):
            yield Case(
                f"{name} {'all' if axis is None else f'axis {axis}'} {side}x{side}",
                (x,),
                call(name, axis=axis),
                torch=call(in_torch, **options, **({} if axis is None else {"dim": axis})),
                bytes_moved=x.nbytes,
                only_reads=True,
            )
    asum = Case(
        f"asum all {side}x{side}",
        (Input(x.shape, view=lambda a: a.reshape(-1)),),
        lambda nk, x: nk.blas.asum(x),
        lambda xp, x: xp.abs(x).sum(),
        lambda torch, x: torch.linalg.vector_norm(x, 1),
        bytes_moved=x.nbytes,
        only_reads=True,
    )
    yield with_jit(asum)
    yield from (asum_along(side, axis) for axis in (0, 1))


def asum_along(side: int, axis: int) -> Case:
    """BLAS takes no axis, so numkern compiles NumPy's spelling."""
    x = Input((side, side))

    def formula(x: Any) -> Any:
        return abs(x).sum(axis)

    return Case(
        f"asum axis {axis} {side}x{side}",
        (x,),
        lambda nk, x: partial(nk.compile(formula), x),
        lambda _, x: partial(formula, x),
        lambda torch, x: partial(torch.linalg.vector_norm, x, 1, axis),
        bytes_moved=x.nbytes,
        only_reads=True,
        staged=True,
        compilers={"jax.jit": lambda jax, x: partial(jitted(lambda _, x: formula(x)), jax, x)},
    )


def numpy_softmax(xp: Any, x: Any, *, axis: int, out: Any = None) -> Any:
    """In place, where SciPy's makes three arrays and takes no `out`."""
    y = xp.subtract(x, x.max(axis, keepdims=True), out=out)
    xp.exp(y, out=y)
    y /= y.sum(axis, keepdims=True)
    return y


def softmax(rows: int, columns: int, axis: int) -> Case:
    x = Input((rows * columns,), "float32", -4, 4, view=lambda a: a.reshape(rows, columns))
    return Case(
        f"softmax axis {axis} {rows}x{columns}",
        (x,),
        call("softmax", axis=axis),
        partial(numpy_softmax, axis=axis),
        call("softmax", dim=axis),
        bytes_moved=2 * x.nbytes,
    )


def cumulative_sum(rows: int, columns: int, axis: int) -> Case:
    x = Input((rows * columns,), "float32", -1, 1, view=lambda a: a.reshape(rows, columns))
    return Case(
        f"cumulative_sum axis {axis} {rows}x{columns}",
        (x,),
        call("cumulative_sum", axis=axis),
        call("cumsum", axis=axis),
        call("cumsum", dim=axis),
        bytes_moved=2 * x.nbytes,
    )


def gemm(m: int, n: int, k: int, dtype: str = "float32", form: str = "NN", batch: int = 0) -> Case:
    """`form` says whether each operand is transposed."""
    limit = 100 if dtype.startswith("int") else 1

    def operand(shape: tuple[int, int], seed: int) -> Input:
        if form[seed] == "T":
            return Input(shape[::-1], dtype, -limit, limit, seed, transposed)
        return Input((batch, *shape) if batch else shape, dtype, -limit, limit, seed)

    return Case(
        f"gemm {dtype} {form} {f'{batch} of ' if batch else ''}{m}x{n}x{k}",
        (operand((m, k), 0), operand((k, n), 1)),
        call("matmul"),
        flops=(8 if "complex" in dtype else 2) * max(batch, 1) * m * n * k,
        tolerance=2e-3 if dtype == "float16" else 1e-5,
    )


def complex_products() -> Iterator[Case]:
    yield from (gemm(2048, 2048, 2048, "complex64", form) for form in ("NN", "TN"))
    yield gemm(1024, 1024, 1024, "complex128")
    yield from (gemm(m, n, 4096, "complex64") for m, n in ((1, 4096), (4096, 1)))


def small_calls() -> Iterator[Case]:
    x, y = Input((16,), low=0), Input((16,), seed=1)
    yield Case("small add 16", (x, y), lambda m, x, y: m.add(x, y))
    yield Case("small exp 16", (x,), lambda m, x: m.exp(x))
    yield Case("small sum 16", (x,), lambda m, x: m.sum(x))


def memory_bound(side: int) -> Iterator[Case]:
    yield from elementwise(side)
    yield from reductions(side)
    for case in (
        *(softmax(side * side // length, length, 1) for length in (128, 1024, 32768)),
        softmax(side, side, 0),
        *(cumulative_sum(side * side // length, length, 1) for length in (128, side * side)),
        cumulative_sum(side, side, 0),
    ):
        yield from both_forms(case)


def cpu_cases() -> Iterator[Case]:
    for dtype in ("float32", "float64"):
        yield from (unary(name, power, dtype) for name in UNARY for power in (16, 24))
        yield from special_functions.cases(16, dtype)
    yield from special_functions.cases(22, "float32")
    yield from (with_out(unary(name, 24)) for name in UNARY)
    yield from memory_bound(4096)
    yield nchw_to_nhwc(8)
    for dtype in ("float32", "float64"):
        yield from (gemm(n, n, n, dtype) for n in (256, 512, 1024, 2048))
        yield from (gemm(1024, 1024, 1024, dtype, form) for form in ("NT", "TN", "TT"))
        yield from (gemm(*shape, dtype) for shape in [(257, 259, 261), (1001, 1003, 997)])
    yield gemm(4096, 4096, 4096)
    yield from (gemm(n, n, n, batch=batch) for n in (16, 32, 64) for batch in (0, 512))
    yield from (gemm(m, 2048, 2048, form=form) for m in (1, 4, 16) for form in ("NN", "NT"))
    yield from (gemm(2048, n, 2048) for n in (1, 4, 16))
    yield gemm(64, 64, 65536, form="TN")
    yield gemm(512, 512, 512, "int32")
    yield from bfloat16.cases(4096, product_side=1024)
    yield from einsum.cases(4096)
    yield from complex_products()
    yield from layers.cases(conv_batches=(1, 8))
    yield from attention.cases((1, 12, 1024, 64), ("float32",))
    yield from factorizations.cases()
    yield from indexing.cases(24)
    yield from fourier.cases()
    yield from sampling.draws(24)
    yield from sampling.quantizations(4096)
    yield from complex_formulas.cases(23, small_power=14)
    yield from row_formulas.cases(24)
    yield from compiled.cases(24, resnet_batches=(1, 8))
    yield from small_calls()


def gpu_cases() -> Iterator[Case]:
    yield from (unary(name, 26) for name in ("tanh", "erf", "sigmoid", "exp", "sin", "log"))
    yield from special_functions.cases(26, "float32")
    # Every GPU library has a pool, so two rows are enough to show that `out=` changes little.
    yield with_out(unary("tanh", 26))
    yield from (
        case
        for case in memory_bound(8192)
        if not case.name.endswith("out=") or case.name == "add 8192x8192 out="
    )
    yield nchw_to_nhwc(64)
    yield from (gemm(n, n, n) for n in (1024, 4096))
    yield from (gemm(4096, 4096, 4096, form=form) for form in ("NT", "TN"))
    yield gemm(3001, 3003, 2997)
    yield gemm(64, 64, 64, batch=4096)
    yield from (gemm(m, 4096, 4096) for m in (1, 16))
    yield gemm(4096, 4096, 4096, "float16")
    yield from bfloat16.cases(8192, product_side=4096)
    yield from complex_products()
    yield from split.cases()
    yield from einsum.cases(8192)
    yield from layers.cases(conv_batches=(64,))
    yield from attention.cases((4, 12, 2048, 64), ("float32", "bfloat16"))
    yield from factorizations.cases()
    yield from indexing.cases(26)
    yield from fourier.cases()
    yield from sampling.draws(26)
    yield from sampling.quantizations(8192)
    yield from complex_formulas.cases(25)
    yield from row_formulas.cases(26)
    yield from compiled.cases(26, resnet_batches=(1, 8, 64))
    yield from small_calls()
    yield from transfers.cases(256)
