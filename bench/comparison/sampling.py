"""The rows of random numbers and quantization."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from comparison.case import Case, Input, Spelling
from comparison.libraries import jitted


def draws(power: int) -> Iterator[Case]:
    size = 2**power

    def row(name: str, itemsize: int, numkern: Spelling, numpy: Spelling, torch: Spelling) -> Case:
        """Each spelling is given a generator, or for PyTorch the module and a device."""

        def in_numkern(nk: Any, x: Any) -> Callable[[], Any]:
            device = x.device if isinstance(x, nk.Array) else None
            return partial(numkern, nk.random.default_rng(0, device=device))

        return Case(
            f"random {name} 2^{power}",
            # Only to say which device.
            (Input((1,)),),
            in_numkern,
            lambda xp, _: partial(numpy, xp.random.default_rng(0)),
            lambda module, x: partial(torch, module, x.device),
            bytes_moved=size * itemsize,
            staged=True,
            random=True,
        )

    def uniform(rng: Any) -> Any:
        return rng.random(size, dtype="float32")

    def normal(rng: Any) -> Any:
        return rng.standard_normal(size, dtype="float32")

    def integers(rng: Any) -> Any:
        return rng.integers(0, 1000, size)

    yield row("uniform", 4, uniform, uniform, lambda torch, on: torch.rand(size, device=on))
    yield row("normal", 4, normal, normal, lambda torch, on: torch.randn(size, device=on))
    yield row(
        "integers", 8, integers, integers, lambda torch, on: torch.randint(1000, (size,), device=on)
    )
    yield row(
        "bernoulli",
        1,
        lambda rng: rng.bernoulli(0.75, size),
        lambda rng: uniform(rng) < 0.75,
        lambda torch, on: torch.empty(size, dtype=torch.bool, device=on).bernoulli_(0.75),
    )


def quantizations(side: int) -> Iterator[Case]:
    x, levels = Input((side, side)), Input((side, side), "int8", -128, 128)
    scales = Input((side,), low=0.01)

    def numpy_given_scale(xp: Any, x: Any) -> Any:
        return xp.clip(xp.rint(x * 2**7) + 3, -128, 127).astype("int8")

    def scaled(_: Any, levels: Any, scales: Any) -> Any:
        return levels * scales[:, None]

    def numpy_by_row(xp: Any, x: Any) -> Any:
        return xp.rint(x / (xp.abs(x).max(1, keepdims=True) / 127)).astype("int8")

    yield Case(
        f"quantize given scale {side}x{side}",
        (x,),
        lambda nk, x: nk.quantize(x, scale=2**-7, zero_point=3).values,
        numpy_given_scale,
        lambda torch, x: (x * 2**7).round_().add_(3).clamp_(-128, 127).to(torch.int8),
        bytes_moved=x.nbytes + levels.nbytes,
        compilers={"jax.jit": jitted(numpy_given_scale)},
    )
    yield Case(
        f"quantize symmetric by row {side}x{side}",
        (x,),
        lambda nk, x: nk.quantize(x, scheme="symmetric", axis=0).values,
        numpy_by_row,
        lambda torch, x: (x / (x.abs().amax(1, True) / 127)).round_().to(torch.int8),
        bytes_moved=x.nbytes + levels.nbytes,
        # A few values lie so near a half that float32 and float64 round them apart.
        tolerance=2e-4,
        compilers={"jax.jit": jitted(numpy_by_row)},
    )
    yield Case(
        f"dequantize by row {side}x{side}",
        (levels, scales),
        lambda nk, levels, scales: nk.dequantize(nk.Quantized(levels, scales, 0, axis=0)),
        scaled,
        scaled,
        bytes_moved=x.nbytes + levels.nbytes,
        compilers={"jax.jit": jitted(scaled)},
    )
