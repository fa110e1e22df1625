"""The steps on a tape, and the backward pass over them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from .. import _core as core
from .._core import Array, functions
from .adjoints import Adjoint
from .memory import Memory, View

# From the gradient at the result to that at an operand.
Pullback = Callable[[Any], Any]
# An operand and its pullback; or a tuple of operands, and one that gives a gradient for each.
Partial = tuple[Any, Pullback]


class Step(NamedTuple):
    """An operation that made, or wrote to, its outputs."""

    # One view; or for an operation with several results, a list with None for the constant ones.
    outputs: Any
    partials: Sequence[Partial]
    # False if it added to its output, whose earlier values then have the same gradient.
    overwrites: bool = True


class Update(NamedTuple):
    """A write to scattered elements. Its pullbacks get the target's gradient as a view."""

    target: View
    partials: Sequence[Partial]
    # Turns that, in place, into the gradient before the write.
    undo: Pullback | None


class BackwardPass:
    def __init__(self, seeds: Iterable[tuple[View, Array]]) -> None:
        self._adjoints: dict[Memory, Adjoint] = {}
        for view, gradient in seeds:
            self._add(view, gradient)

    def run(self, steps: list[Step | Update]) -> None:
        """Empties the list, so that what a step has saved is freed as soon as it has been used."""
        while steps:
            step = steps.pop()
            if type(step) is Update:
                self._undo_update(step, len(steps))
            elif type(step) is Step:
                self._undo_step(step, len(steps))

    def gradients(self, leaves: Iterable[View]) -> list[Array]:
        """Each has its leaf's layout, and memory of its own."""
        taken, found = functions.MemoryTable(), []
        for view in leaves:
            adjoint = self._adjoints.pop(view.memory, None) or Adjoint(view.memory)
            g = adjoint.read(view, clears=True)
            if g is None or taken.get(g) or not _has_layout(g, view):
                own = Adjoint(view.memory)
                if g is not None:
                    own.add(view, g)
                g = own.writable(view)
            taken.set(g, True)
            found.append(g)
        return found

    def _undo_step(self, step: Step, place: int) -> None:
        views = [step.outputs] if type(step.outputs) is View else step.outputs
        found = [view and self._read(view, step.overwrites) for view in views]
        for view in views:
            if view and view.memory.first_step == place:
                # What the memory held before was constant.
                self._adjoints.pop(view.memory, None)
        if any(g is not None for g in found):
            g = found if views is step.outputs else found[0]
            for operands, pullback in step.partials:
                self._add(operands, pullback(g))

    def _undo_update(self, step: Update, place: int) -> None:
        memory = step.target.memory
        if memory not in self._adjoints:
            return
        g = self._adjoints[memory].writable(step.target)
        # An operand may lie in the target's memory, so its gradient is added only afterwards.
        found = [(operands, pullback(g)) for operands, pullback in step.partials]
        if memory.first_step == place:
            del self._adjoints[memory]
        elif step.undo is not None:
            step.undo(g)
        for operands, gradient in found:
            self._add(operands, gradient)

    def _read(self, view: View, clears: bool) -> Any:
        adjoint = self._adjoints.get(view.memory)
        return None if adjoint is None else adjoint.read(view, clears)

    def _add(self, view: Any, gradient: Any) -> None:
        if view is None or gradient is None:
            return
        if type(view) is not View:
            for pair in zip(view, gradient, strict=True):
                self._add(*pair)
            return
        if view.memory not in self._adjoints:
            self._adjoints[view.memory] = Adjoint(view.memory)
        self._adjoints[view.memory].add(view, gradient)


def _has_layout(g: Array, view: View) -> bool:
    axes = zip(view.shape, view.strides, g.strides, strict=True)
    return core.calls.is_writable(g) and all(n == 1 or ours == its for n, ours, its in axes)
