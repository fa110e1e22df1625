"""One live call, from handing out stand-ins to taking the last of them back."""

import gc
import itertools
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ..._core import Array, Device, calls
from ..._gradients import exits
from .. import bytecode, origins, placement
from . import frameworks, gateways
from .arguments import Arguments, can_have_stand_in
from .holders import Replacer

Function = Callable[..., Any]

# A stand-in has these, and NumPy's arrays do not, so code that names them cannot run plain.
_OWN_MEMBERS = ("numpy", "logsumexp")
# Of the arrays that a differentiated function can reach, and may never use.
_MOST_ARRAYS_LENT = 4096
_MOST_BYTES_UPLOADED = 1 << 28


class Tally(NamedTuple):
    """What a live call did."""

    operations: int
    elements: int
    kernels: int
    # Whether the function could as well have been called as it is.
    could_be_plain: bool


def reach_of(function: Function, arguments: Arguments, sought: Iterable[Any] = ()) -> calls.Reach:
    """What the function can get at other than through its array and container arguments."""
    return calls.Reach([function, *arguments.others], sought)


def could_be_plain(arguments: Arguments, reach: calls.Reach) -> bool:
    has_ours = Array in map(type, arguments.arrays.values())
    return not has_ours and not any(map(reach.names, _OWN_MEMBERS))


def _is_numpys_own(array: Any) -> bool:
    """Whether its memory is no other object's, such as a file's or a bytearray's."""
    while type(array) is np.ndarray:
        array = array.base
    return array is None or type(array).__name__ == "PyCapsule"


def _is_alone() -> bool:
    """Whether no other thread is running the user's code, and so could look at shared objects."""
    frames = sys._current_frames()
    del frames[threading.get_ident()]
    return all(origins.user_frame(frame) is None for frame in frames.values())


def _differentiates(reach: calls.Reach) -> bool:
    return reach.names(bytecode.DIFFERENTIATES) or any(map(reach.has, exits.TRANSFORMS))


def _arrays_for_tape(reach: calls.Reach, device: Device) -> list[Any]:
    """A tape cannot follow a write to a real array, such as a copy of one that is closed over."""
    arrays = sorted(reach.ndarrays[:_MOST_ARRAYS_LENT], key=lambda x: x.nbytes)
    if device == placement.CPU:
        return arrays
    totals = itertools.accumulate(x.nbytes for x in arrays)
    return arrays[: sum(total <= _MOST_BYTES_UPLOADED for total in totals)]


class LiveCall:
    def __init__(
        self,
        function: Function,
        arguments: Arguments,
        plans: calls.Plans,
        differentiates: bool = False,
    ) -> None:
        self._differentiates = differentiates
        self._function = function
        self._arguments = arguments
        self._call = calls.LiveCall(plans)
        self._installed: list[gateways.Slot] = []
        # By the id of each of NumPy's generators, so that it has one gateway.
        self._generators: dict[int, Any] = {}
        self._makes_generators = False
        self._meets_frameworks = False

    def run(
        self,
        requested: Device | None,
        device: Device,
        reaches: list[calls.Reach],
        closed_over: list[Any],
    ) -> tuple[Any, Tally]:
        """Empties both lists, which would keep arrays alive that the function lets go."""
        call = self._call
        call.may_be_plain = requested is None and could_be_plain(self._arguments, reaches[0])
        if self._differentiates or _differentiates(reaches[0]):
            self._differentiates, call.keeps_stand_ins, call.may_be_plain = True, True, False
            closed_over += _arrays_for_tape(reaches[0], device)
        box: list[Any] = []
        try:
            try:
                args, kwargs = self._enter(reaches.pop(), closed_over)
                if self._meets_frameworks:
                    with frameworks.Watch():
                        box = call.run(self._function, args, kwargs)
                else:
                    box = call.run(self._function, args, kwargs)
                del args, kwargs
            finally:
                gateways.remove(self._installed)
            home = placement.home_of_results(
                self._arguments.arrays.values(), requested, device, call.uses_outer_arrays
            )
            box.append(calls.deliver(box, home))
        except BaseException as error:
            # It may carry arrays too.
            self._leave([error])
            raise
        self._leave(box)
        return box.pop(), Tally(*call.counts, call.may_be_plain and home is None)

    def _enter(
        self, reach: calls.Reach, closed_over: list[Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        arguments = self._arguments
        # NumPy would work on these by itself, on the host and unfused, were they left in place.
        lent = {id(x): x for x in closed_over if can_have_stand_in(x) and _is_numpys_own(x)}
        closed_over.clear()
        # The holders are those of arguments that it can also reach under another name.
        self._meets_frameworks = reach.meets_frameworks or reach.names(bytecode.IMPORTS_FRAMEWORK)
        may_be_seen = reach.meets_threads or self._meets_frameworks
        swaps = bool(lent or reach.holders) and not may_be_seen and _is_alone()
        lent = lent if swaps else {}
        arrays = arguments.arrays | lent
        if reach.names("flush"):
            arrays = {key: x for key, x in arrays.items() if type(x) is not np.memmap}
        replacements = dict(zip(arrays, self._call.enter(list(arrays.values())), strict=True))
        if swaps:
            swap = Replacer(lambda x: replacements.get(id(x), x), replaces_ndarrays=True)
            for holder in reach_of(self._function, arguments, arrays.values()).holders:
                swap.edit(holder)
            reach = reach_of(self._function, arguments)
        self._call.share_aliases(reach)

        self._makes_generators = reach.names("default_rng")
        for x in arguments.others:
            if gateways.is_generator(x):
                replacements[id(x)] = self._gateway_for(x)
        gateways.install(reach, self._gateway_for, self._installed)
        if holders := reach.generator_holders:
            swap = Replacer(lambda x: self._gateway_for(x) if gateways.is_generator(x) else x)
            for holder in holders:
                swap.edit(holder)
        return arguments.replaced(replacements, reach.has)

    def _gateway_for(self, value: Any) -> Any:
        if not gateways.is_generator(value):
            return gateways.gateway_for(value, self._differentiates)
        if id(value) not in self._generators:
            self._generators[id(value)] = gateways.gateway_for(value)
        return self._generators[id(value)]

    def _real(self, value: Any) -> Any:
        if type(value) is Array:
            return self._call.real_object(value)
        copied = self._arguments.copies.get(id(value))
        return gateways.behind_gateway(value) if copied is None else copied[1]

    def _leave(self, box: list[Any]) -> None:
        """Puts real objects wherever the function has left ours."""
        call, arguments = self._call, self._arguments
        try:
            if arguments.copies or self._generators or self._makes_generators or call.transients():
                self._replace_reachable(box)
                if call.transients():
                    self._replace_the_rest()
        finally:
            call.close()

    def _replace_reachable(self, box: list[Any]) -> None:
        arguments, real = self._arguments, Replacer(self._real)
        self._call.download_transients()
        arguments.carry_back(real)
        roots = [self._function, box, *arguments.others, *arguments.containers.values()]
        for holder in calls.Reach(roots, [c[0] for c in arguments.copies.values()]).holders:
            real.edit(holder)
        arguments.copies.clear()

    def _replace_the_rest(self) -> None:
        # Most often they lie in young garbage, such as a closure that calls itself.
        gc.collect(1)
        sought = tuple(self._call.transients())
        if not sought:
            return
        holders = [holder for holder in gc.get_referrers(*sought) if holder is not sought]
        # A tuple cannot be changed, so it is replaced in whatever holds it.
        if tuples := tuple(holder for holder in holders if isinstance(holder, tuple)):
            holders += gc.get_referrers(*tuples)
        real = Replacer(self._real)
        for holder in holders:
            real.edit(holder)
        # Any that is still out of reach, as in a generator's frame, now shares the real memory.
        real(sought)
