"""The rule for Fourier transforms, each of whose adjoints is another."""

from typing import Any

from ... import _core as core
from ..._dispatch.operands import along
from .registry import Partials, rule


def _resized(g: Any, shape: tuple[int, ...]) -> Any:
    """Undoes the cropping or the padding of the operand."""
    g = g[tuple(map(slice, shape))]
    if g.shape == shape:
        return g
    return core.pad(g, [(0, n - have) for n, have in zip(shape, g.shape, strict=True)])


@rule("fourier")
def fourier(
    result: Any,
    name: str,
    x: Any,
    form: str,
    divisor: Any,
    axes: Any,
    lengths: Any,
    *,
    conjugates: bool = False,
) -> Partials:
    shape = x.shape

    def transform(g: Any, form: Any) -> Any:
        return core.fourier(name, g, form, divisor, axes, lengths, conjugates=conjugates)

    def paired(spectrum: Any) -> Any:
        """The frequencies that also stand for their negatives."""
        return along(spectrum, axes[-1], 1, (lengths[-1] + 1) // 2)

    def pullback(g: Any) -> Any:
        if form == "from_real":
            g = core.copy(g)
            core.multiply(paired(g), 0.5, out=paired(g))
            found = transform(g, "to_real")
        elif form == "to_real":
            found = transform(g, "from_real")
            core.multiply(paired(found), 2, out=paired(found))
        else:
            found = transform(g, "inverse" if form == "forward" else "forward")
        return _resized(found, shape)

    yield x, pullback
