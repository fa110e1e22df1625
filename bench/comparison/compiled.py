"""The rows of nk.compile. Other compilers of array code run them too."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from comparison import resnet, training
from comparison.case import Case, Input
from comparison.libraries import jitted, torch_compiled


def gelu(xp: Any, x: Any) -> Any:
    return 0.5 * x * (1 + xp.tanh(0.79788456 * (x + 0.044715 * x**3)))


def normal_cdf(xp: Any, d: Any) -> Any:
    """Abramowitz and Stegun's formula 26.2.17, since numexpr has no erf."""
    k = 1 / (1 + 0.2316419 * abs(d))
    series = 0.31938153 + k * (
        -0.356563782 + k * (1.781477937 + k * (k * 1.330274429 - 1.821255978))
    )
    tail = 0.39894228 * xp.exp(-0.5 * d * d) * k * series
    return xp.where(d > 0, 1 - tail, tail)


def black_scholes(xp: Any, spot: Any, strike: Any, years: Any) -> Any:
    rate, volatility = 0.02, 0.3
    spread = volatility * xp.sqrt(years)
    d = (xp.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
    return spot * normal_cdf(xp, d) - strike * xp.exp(-rate * years) * normal_cdf(xp, d - spread)


def squared_distance(xp: Any, a: Any, b: Any) -> Any:
    return ((a - b) ** 2).sum()


def numexpr_call(numexpr: Any, text: str, **arrays: Any) -> Any:
    """Numbers go in as float32 variables, since numexpr takes a literal for a float64."""
    numbers: dict[str, Any] = {}

    def name(match: re.Match[str]) -> str:
        numbers[f"c{len(numbers)}"] = np.float32(match[0])
        return f"c{len(numbers) - 1}"

    return numexpr.evaluate(re.sub(r"\d+\.\d+", name, text), numbers | arrays)


def numexpr_black_scholes(numexpr: Any, spot: Any, strike: Any, years: Any) -> Any:
    """In stages, since one expression cannot name a value that it uses twice."""
    run = partial(numexpr_call, numexpr, spot=spot, strike=strike, years=years)

    def cdf(d: Any) -> Any:
        series = "0.31938153+k*(k*(1.781477937+k*(k*1.330274429-1.821255978))-0.356563782)"
        tail = f"0.39894228*exp(-0.5*d*d)*k*({series})"
        return run(f"abs(where(d>0, 1, 0)*1.0-{tail})", d=d, k=run("1/(1+0.2316419*abs(d))", d=d))

    d = run("(log(spot/strike)+0.065*years)/(0.3*sqrt(years))")
    return run("spot*a-strike*exp(-0.02*years)*b", a=cdf(d), b=cdf(run("d-0.3*sqrt(years)", d=d)))


NUMEXPR: dict[Callable[..., Any], Callable[..., Any]] = {
    gelu: lambda ne, x: numexpr_call(ne, "0.5*x*(1+tanh(0.79788456*(x+0.044715*x**3)))", x=x),
    black_scholes: numexpr_black_scholes,
    # Its own sum() runs on one thread and is less accurate.
    squared_distance: lambda ne, a, b: numexpr_call(ne, "(a-b)**2", a=a, b=b).sum(),
}


def row(formula: Callable[..., Any], size: str, *inputs: Input, outputs: int = 1) -> Case:
    def plain(module: Any, *arrays: Any) -> Any:
        return partial(formula, module, *arrays)

    compilers = {
        "numexpr": lambda numexpr, *arrays: partial(NUMEXPR[formula], numexpr, *arrays),
        "jax.jit": lambda jax, *arrays: partial(jitted(formula), jax, *arrays),
        "torch.compile": torch_compiled(formula),
    }
    is_small = inputs[0].nbytes < 1 << 10
    return Case(
        f"compile {formula.__name__} {size}",
        inputs,
        lambda nk, *arrays: partial(nk.compile(partial(formula, np)), *arrays),
        plain,
        plain,
        bytes_moved=0 if is_small else inputs[0].nbytes * (len(inputs) + outputs),
        staged=True,
        compilers=compilers,
    )


def cases(power: int, *, resnet_batches: tuple[int, ...]) -> Iterator[Case]:
    shape, size = (2**power,), f"2^{power}"
    x = Input(shape, low=-4, high=4)
    prices = [Input(shape, low=10, high=50, seed=seed) for seed in (0, 1)]
    yield row(gelu, size, x)
    yield row(black_scholes, size, *prices, Input(shape, low=0.25, high=5, seed=2))
    yield row(squared_distance, size, x, Input(shape, seed=1), outputs=0)
    yield row(gelu, "16, cached call", Input((16,), low=-4, high=4))
    yield from map(resnet.case, resnet_batches)
    yield training.case(64)
    yield training.case(64, by_grad=True)
