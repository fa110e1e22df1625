"""Records the graph that nk.trace gives."""

import contextlib
import enum
import pickle
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .._compile import host, placement, reasons
from .._compile.tracing.guards import constant
from .._compile.tracing.inputs import Inputs
from .._compile.tracing.results import Results
from .._compile.tracing.snapshot import Snapshot
from .._compile.tracing.tracer import Tracer, Untraceable
from .._core import Device, graphs
from . import trees
from .recording import Recording
from .scalars import TracedScalar

Function = Callable[..., Any]
Arguments = tuple[tuple[Any, ...], dict[str, Any]]

# A result that is not an array is handed back again at every call, so it must not be mutable.
_IMMUTABLE = (type(None), int, float, complex, str, bytes, enum.Enum, np.generic, np.dtype, Device)


def record(
    function: Function, arguments: Arguments, device: Device | None, freeze: bool
) -> Recording:
    """Traces a private copy of Python's state, where arrays made inside are traced too.

    A function that changes that state, or reads what cannot be copied, is run once on the real
    state instead, and the graph holds whatever it read then.
    """
    tracer, recording = Tracer(function), None
    with contextlib.suppress(Untraceable, Exception):
        recording = _Recorder(function, arguments, device, freeze).record(tracer)
    if recording is not None:
        tracer.output.held += tracer.output.warnings
        tracer.output.release()
        return recording
    if tracer.genuine_error is not None and tracer.reason is None:
        raise tracer.genuine_error
    try:
        return _record_on_real_state(function, arguments, device, freeze)
    except TypeError as error:
        if tracer.reason is not None:
            error.add_note(f"The first thing that a graph cannot hold is at {tracer.reason}")
        raise


def _record_on_real_state(
    function: Function, arguments: Arguments, device: Device | None, freeze: bool
) -> Recording:
    before = _global_generator_state()
    outer, host.thread.tracer = host.thread.tracer, None
    try:
        recording = _Recorder(function, arguments, device, freeze).record(None)
    except ValueError as error:
        # Assigning to one element, NumPy hides our refusal behind a complaint about sequences.
        if isinstance(error.__cause__, TypeError) and "traced array" in str(error.__cause__):
            raise error.__cause__.with_traceback(error.__traceback__) from None
        raise
    finally:
        host.thread.tracer = outer
    after = _global_generator_state()
    if before is None and after is not None:
        # The function imported np.random, so only a second trace can tell whether it draws.
        return _record_on_real_state(function, arguments, device, freeze)
    if before != after:
        raise TypeError(
            "trace: the function draws from np.random's global generator, which would give the "
            "same numbers at every call; close over nk.random.default_rng(), or use nk.compile"
        )
    return recording


def _global_generator_state() -> bytes | None:
    # Importing np.random would take many times as long as a trace.
    if "numpy.random" not in sys.modules:
        return None
    return pickle.dumps(np.random.get_state(legacy=False))  # noqa: NPY002


class _Recorder:
    def __init__(
        self, function: Function, arguments: Arguments, device: Device | None, freeze: bool
    ) -> None:
        self._function = function
        self._device = device
        self._constants = graphs.Constants() if freeze else None
        self._arrays: list[Any] = []
        self._scalars: list[Any] = []
        self._structure = trees.flatten(arguments, self._arrays, self._scalars)
        self._results: trees.Structure = None
        self._edits: list[tuple[tuple[Any, ...], trees.Structure]] = []

    def record(self, tracer: Tracer | None) -> Recording:
        device = self._device
        if (
            tracer is not None
            and device is None
            and not placement.are_on_several_devices(self._arrays)
        ):
            device = placement.device_for(self._arrays, None, ())

        def work(snapshot: Snapshot) -> list[Any]:
            assert tracer is not None
            outputs = self._call(
                lambda value: snapshot.copy(constant(value), value), snapshot.classes.real_class
            )
            if Results(tracer, snapshot).edits():
                tracer.trip_at_definition("it changes a list or a dict", reasons.CHANGES_STATE)
            return outputs

        def body() -> list[Any]:
            if tracer is None:
                return self._call(lambda value: value, lambda kind: kind)
            return tracer.run(Inputs(device, True, []), device, work)  # type: ignore[no-any-return]

        executable = graphs.record(
            body, device, self._device is not None, self._constants, sys.maxsize
        )
        return Recording(executable, self._structure, self._results, tuple(self._edits))

    def _call(self, copy: Callable[[Any], Any], real_class: Callable[[type], type]) -> list[Any]:
        stand_ins = iter(graphs.add_arguments(self._arrays))
        symbols = (TracedScalar(value, position) for position, value in enumerate(self._scalars))
        structure = trees.mapped(self._structure, copy, lambda kind: kind)
        args, kwargs = traced = trees.build(structure, stand_ins, symbols)
        before = [(path, c, trees.entries(c)) for path, c in trees.containers(traced)]
        returned = copy(self._function)(*args, **kwargs)

        outputs: list[Any] = []

        def flatten(tree: Any) -> trees.Structure:
            return trees.mapped(trees.flatten(tree, outputs, None), _constant_result, real_class)

        self._results = flatten(returned)
        for path, container, old in before:
            new = trees.entries(container)
            if new.keys() != old.keys():
                raise TypeError(
                    f"trace: the function adds or removes items of a {type(container).__name__} "
                    "argument, which a graph cannot repeat; return a new one instead"
                )
            self._edits += [
                ((*path, key), flatten(new[key])) for key in new if new[key] is not old[key]
            ]
        return outputs


def _constant_result(value: Any) -> Any:
    if not issubclass(type(value), _IMMUTABLE):
        raise TypeError(
            f"trace: the function gives back a {type(value).__name__}; results must be arrays, "
            "numbers or strings, in tuples, lists and dicts"
        )
    return value
