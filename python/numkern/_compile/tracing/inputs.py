"""The arrays and floats that a trace meets, which become its graph's run-time inputs."""

from typing import Any

import numpy as np

from ..._core import Array, Device, calls, graphs
from ..._dtypes import is_bfloat16_type
from ..._graphs.scalars import TracedScalar
from .. import placement

_RUN_TIME_SCALARS = frozenset(
    {float, complex, *(np.dtype(code).type for code in "?bBhHiIlLqQefdFD")}
)


def is_run_time_scalar(kind: type) -> bool:
    """Whether an argument of this type is an input too, so that a new value needs no new trace."""
    return kind in _RUN_TIME_SCALARS or is_bfloat16_type(kind)


class Inputs:
    """Closed-over arrays are further arguments, so rebinding one needs no new trace.

    With `captures` the graph keeps them instead.
    """

    def __init__(self, device: Device | None, captures: bool, known: list[Any]) -> None:
        """`known` are arrays to take at the start, as one group, since they may overlap."""
        self._device = device
        self._captures = captures
        self.arrays: list[Any] = list(known)
        self.argument_count = 0
        # By the slot of each closed-over array: its position in `arrays`, if it is there.
        self.closed_over: dict[int, int | None] = {}
        self._scalar_count = 0
        self._waiting = {
            id(array): (stand_in, position)
            for position, (array, stand_in) in enumerate(
                zip(known, graphs.add_arguments(known), strict=True)
            )
        }

    def scalar(self, value: Any) -> TracedScalar:
        self._scalar_count += 1
        return TracedScalar(value, self._scalar_count - 1)

    def can_take(self, array: Any, is_argument: bool) -> bool:
        if self._device is not None and placement.device_of(array) not in (
            self._device,
            placement.CPU,
        ):
            return False
        if is_argument or not self._captures or type(array) is Array:
            return True
        return bool(array.dtype.isnative and array.flags.aligned)

    def array(self, array: Any, is_argument: bool) -> tuple[Array, int | None]:
        """Its stand-in, and its position among the graph's arguments if it is one."""
        if not is_argument and type(array) is Array and not calls.role(array)[0]:
            graphs.note_closed_over_nk_array()
        if self._captures and not is_argument:
            return graphs.capture(array), None
        self.argument_count += is_argument
        if id(array) in self._waiting:
            return self._waiting.pop(id(array))
        self.arrays.append(array)
        return graphs.add_arguments([array])[0], len(self.arrays) - 1

    @property
    def has_met_all_known(self) -> bool:
        return not self._waiting

    def slots_in_use(self) -> list[int]:
        """Those of the closed-over arrays that operations have used so far."""
        is_touched = graphs.touched_arguments()
        return [
            s
            for s, position in self.closed_over.items()
            if position is None or is_touched[position]
        ]
