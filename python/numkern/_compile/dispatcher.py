"""Chooses how a call runs when no trace holds for it: trace it, run it live, or call it plain.

Every choice is made by counting, never by timing.
"""

import os
from collections.abc import Callable
from typing import Any

from .._core import Device, UnsupportedError, calls, graphs
from .._gradients import exits
from . import bytecode, host, placement, precision, reasons
from .cases import EAGER_ATTEMPTS, Case, remember
from .entries import as_callee
from .live.arguments import Arguments
from .live.call import LiveCall, could_be_plain, reach_of
from .origins import Origin
from .reasons import Reason
from .retraces import RetraceWatch
from .tracing import replays
from .tracing.replays import Failure, Options, Replay

Function = Callable[..., Any]

_MOST_SIGNATURES = 64
_MOST_REPLAYS_OF_A_SIGNATURE = 32
# In all of a function's traces together.
_MOST_OPERATIONS_KEPT = 4 * replays.MOST_OPERATIONS
# What a live call costs beyond NumPy, as the number of elements whose fusing would repay it.
_ELEMENTS_TO_REPAY_AN_OPERATION = 2048
_ELEMENTS_TO_REPAY_A_CALL = 1 << 16
# It also searches all that the function can reach, a few times.
_SEARCH_WORK_IN_AN_OPERATION = 128
# A dropped trace of so many operations shows how large they are, without a live call.
_OPERATIONS_THAT_TELL = 1024
_TOO_SMALL = "its operations are too small to gain from fusing", "work on larger arrays at a time"


def _is_too_small(operations: int, elements: int) -> bool:
    return elements < operations * _ELEMENTS_TO_REPAY_AN_OPERATION + _ELEMENTS_TO_REPAY_A_CALL


class Dispatcher:
    """It takes no lock: threads that race may repeat a trace, but never wait for one another."""

    _numkern_origin = Origin.OPAQUE

    def __init__(
        self, device: Device | None, freeze: bool, strict: bool, allow_float32: bool
    ) -> None:
        self.cases: dict[int | None, Case] = {}
        self._options = Options(device, graphs.Constants() if freeze else None, strict)
        self._strict = strict
        self._allow_float32 = allow_float32
        self._watch = RetraceWatch()
        self._plans: dict[Device, calls.Plans] = {}
        # Of the latest attempt, if the last few all failed.
        self._failures = 0
        self._last_failure: Failure | None = None
        # The rough sizes for which calls run plain.
        self._small: dict[int, bool] = {}

    def call(
        self, function: Function, key: int | None, case: Case | None, args: Any, kwargs: Any
    ) -> Any:
        call = precision.allowing_float32(self._call) if self._allow_float32 else self._call
        try:
            return call(function, key, case, args, kwargs)
        except UnsupportedError as error:
            precision.add_users_line(error, function)
            raise

    def _call(
        self, function: Function, key: int | None, case: Case | None, args: Any, kwargs: Any
    ) -> Any:
        if key is None:
            return self._call_inside(function, args, kwargs)
        if case is None:
            case = self._new_case(key, args, kwargs)
            if os.environ.get("NUMKERN_COMPILE") == "0":
                case.attempts = -1
        if case.attempts < 0:
            reason = "NUMKERN_COMPILE is 0", "unset it"
            return self._call_as_it_is(
                function, case, Arguments(args, kwargs), reason, args, kwargs
            )

        values, floats, sizes = (
            case.probe.fingerprint(function, args, kwargs) if case.probe else (0, 0, 0)
        )
        if case.states.get(values) is not True and self._should_trace(case, values, floats):
            traced = self._trace(function, case, args, kwargs)
            if traced and (outputs := traced.graph.run(function, args, kwargs)) is not None:
                case.note_way("replayed", traced.executable.kernel_count)
                return traced.deliver(outputs)
            if case.probe is not None:
                sizes = case.probe.fingerprint(function, args, kwargs)[2]
        elif case.replays and not case.reasons:
            self._note_changing(function, case, args, kwargs)
        if self._small.get(sizes):
            case.note_way("plain", 0)
            return calls.deliver([function(*args, **kwargs)], None)
        return self._call_live(function, case, sizes, args, kwargs)

    def _call_inside(self, function: Function, args: Any, kwargs: Any) -> Any:
        """It joins the call that is running, unless it asks for another device."""
        requested, running = self._options.requested, calls.live_device()
        if requested is None or running is None or requested == running:
            return as_callee(function)(*args, **kwargs)
        if any(map(exits.is_differentiated, host.arrays_in((args, kwargs)))):
            # It imports this module.
            from .._gradients.devices import call_on_device

            return call_on_device(function, requested, args, kwargs)

        def call_apart(*args: Any, **kwargs: Any) -> Any:
            key = calls.signature(args, kwargs)
            for replay in case.replays if (case := self.cases.get(key)) else ():
                if (outputs := replay.graph.run(function, args, kwargs)) is not None:
                    return replay.deliver(outputs)
            return self.call(function, key, case, args, kwargs)

        return calls.call_on_host(None, call_apart, args, kwargs)

    def _new_case(self, key: int, args: Any, kwargs: Any) -> Case:
        case = Case(args, kwargs)
        if self._failures >= EAGER_ATTEMPTS and self._last_failure is not None:
            # Whatever has stopped every trace will most likely stop this one.
            case.attempts, case.probe = EAGER_ATTEMPTS, self._last_failure.probe
            case.note_reason(self._last_failure.reason)
        remember(self.cases, key, case, _MOST_SIGNATURES)
        return case

    def _should_trace(self, case: Case, values: int, floats: int) -> bool:
        if self._strict or case.attempts < EAGER_ATTEMPTS:
            return True
        # A float that Python looks at is traced for each value, until the user has been warned.
        state = (values, floats) if self._watch.has_warned else values
        if state in case.states:
            return True
        remember(case.states, state, False)
        return False

    def _trace(self, function: Function, case: Case, args: Any, kwargs: Any) -> Replay | None:
        arguments, requested = Arguments(args, kwargs), self._options.requested
        arrays = arguments.arrays.values()
        if requested is None and placement.are_on_several_devices(arrays):
            self._refuse_if_strict(function, _at(function, *_SEVERAL_DEVICES))
            return None
        device = placement.device_for(arrays, requested, reach_of(function, arguments).devices)
        if device is not None and not self._allow_float32 and calls.narrows_float64(device):
            # That leave is a caller's, and a replay would keep it for ever.
            return None
        before = case.probe.fingerprint(function, args, kwargs)[0] if case.probe else None
        traced = replays.trace(function, args, kwargs, device, self._options)
        case.attempts += 1
        case.probe = traced.probe
        if isinstance(traced, Replay):
            self._keep(case, traced)
            self._watch.note_trace(
                function, args, kwargs, sum(c.replayed for c in list(self.cases.values()))
            )
            return traced

        if self._strict and traced.error is not None:
            raise traced.error
        case.note_reason(traced.reason)
        self._refuse_if_strict(function, traced.reason)
        self._failures += 1
        self._last_failure = traced._replace(error=None)
        values, _, sizes = traced.probe.fingerprint(function, args, kwargs)
        for state in (before, values):
            remember(case.states, state, True)
        tells = traced.operations >= _OPERATIONS_THAT_TELL
        if tells and _is_too_small(traced.operations, traced.elements) and requested is None:
            reach = reach_of(function, arguments)
            if could_be_plain(arguments, reach) and not reach.devices:
                self._note_small(function, case, sizes)
        return None

    def _refuse_if_strict(self, function: Function, reason: Reason) -> None:
        if self._strict:
            name = getattr(function, "__name__", "the function")
            raise TypeError(f"compile: strict=True, but {name} cannot be replayed. {reason}")

    def _keep(self, case: Case, replay: Replay) -> None:
        self._failures = 0
        case.traces += 1
        case.reasons.clear()
        case.replays = (replay, *case.replays)[:_MOST_REPLAYS_OF_A_SIGNATURE]
        excess = -_MOST_OPERATIONS_KEPT
        for other in reversed(list(self.cases.values())):
            kept = []
            for known in other.replays:
                excess += known.operations
                if excess <= 0 or known is replay:
                    kept.append(known)
            other.replays = tuple(kept)

    def _note_changing(self, function: Function, case: Case, args: Any, kwargs: Any) -> None:
        probe = case.replays[0].probe
        slot = probe.guards.first_failure(function, args, kwargs)
        what = probe.written.spell(slot) if slot >= 0 else "a shape, or a float that it looks at,"
        case.note_reason(_at(function, f"{what} keeps changing", reasons.KEEPS_CHANGING))

    def _note_small(self, function: Function, case: Case, sizes: int) -> None:
        remember(self._small, sizes, True)
        case.note_reason(_at(function, *_TOO_SMALL))

    def _call_live(self, function: Function, case: Case, sizes: int, args: Any, kwargs: Any) -> Any:
        arguments, requested = Arguments(args, kwargs), self._options.requested
        arrays = arguments.arrays.values()
        if requested is None and placement.are_on_several_devices(arrays):
            return self._call_as_it_is(function, case, arguments, _SEVERAL_DEVICES, args, kwargs)
        reach = reach_of(function, arguments, arrays)
        if reach.names(bytecode.NEEDS_REAL_ARRAYS):
            if requested not in (None, placement.CPU):
                host.warn_of_fallback(
                    "a function that needs real arrays (see explain())", requested
                )
            return self._call_as_it_is(function, case, arguments, _NEEDS_REAL_ARRAYS, args, kwargs)
        device = placement.device_for(arrays, requested, reach.devices) or placement.CPU
        plans = self._plans.get(device) or self._plans.setdefault(device, calls.Plans(device))
        closed_over = case.probe.closed_over(function, args, kwargs) if case.probe else []
        case.note_way("live", 0)
        searching = reach.work // _SEARCH_WORK_IN_AN_OPERATION
        reaches = [reach]
        del reach
        result, tally = LiveCall(function, arguments, plans).run(
            requested, device, reaches, closed_over
        )
        case.note_way("live", tally.kernels)
        if tally.could_be_plain and _is_too_small(tally.operations + searching, tally.elements):
            self._note_small(function, case, sizes)
            case.note_way("plain", 0)
        return result

    def _call_as_it_is(
        self,
        function: Function,
        case: Case,
        arguments: Arguments,
        reason: tuple[str, str],
        args: Any,
        kwargs: Any,
    ) -> Any:
        case.note_way("plain", 0)
        case.note_reason(_at(function, *reason))
        arrays, outer = arguments.arrays.values(), reach_of(function, arguments).devices
        devices = [*map(placement.device_of, arrays), *outer]
        device = next((d for d in devices if d != placement.CPU), placement.CPU)
        home = placement.home_of_results(arrays, self._options.requested, device, bool(outer))
        return calls.deliver([function(*args, **kwargs)], home)


_SEVERAL_DEVICES = (
    "its arguments are on several devices",
    "move them to one, or give compile a device",
)
_NEEDS_REAL_ARRAYS = (
    "it needs real arrays: for id(), resize, setflags, an unbound method of np.ndarray, or a C "
    "extension that it imports itself",
    "key state by name, use the array's own methods, and import at the top of the file",
)


def _at(function: Function, text: str, remedy: str) -> Reason:
    return Reason(text, remedy, *reasons.definition_of(function))
