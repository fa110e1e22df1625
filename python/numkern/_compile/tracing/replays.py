"""One attempt to trace a call, and the replay that it gives."""

import contextlib
import inspect
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from ... import _default_device
from ..._core import Device, UnsupportedError, calls, graphs
from ..._graphs import trees
from .. import precision, reasons
from ..reasons import Reason
from . import guards
from .guards import Check, Path, Step
from .inputs import Inputs
from .results import Edit, Results
from .snapshot import Snapshot
from .tracer import Tracer, Untraceable

Function = Callable[..., Any]

# A longer trace would make the first call slow, and keep much memory. The function runs live
# instead, where the body of its loop is planned once.
MOST_OPERATIONS = 1 << 15
# Each further try knows of more arrays that overlap.
_MOST_TRIES = 3


class Options(NamedTuple):
    requested: Device | None
    # With `freeze=True`, the one copy of the closed-over arrays.
    constants: graphs.Constants | None
    is_strict: bool


class Probe:
    """A trace's guards, whether or not it was kept."""

    def __init__(self, tracer: Tracer) -> None:
        self.written = tracer.guards
        self.guards = tracer.guards.compiled()
        self._slots_in_use = tracer.slots_in_use
        self.fingerprint = self.guards.fingerprint

    def closed_over(self, function: Function, args: Any, kwargs: Any) -> list[Any]:
        """What is now in the places of the closed-over arrays that the trace used."""
        slots = self._slots_in_use
        return self.guards.objects(function, args, kwargs, slots) if slots else []


class Replay:
    def __init__(
        self,
        probe: Probe,
        executable: graphs.Executable,
        inputs: Inputs,
        results: Results,
        shape: "_Shape",
    ) -> None:
        self.probe = probe
        self.executable = executable
        # What the function returns, from what `run` gave. It also makes the function's edits.
        self.deliver = _deliverer(shape, len(results.outputs))
        self.graph = calls.GuardedGraph(
            probe.guards, executable, inputs.arrays, inputs.argument_count, results.wanted
        )
        self.operations = 0


class _Shape(NamedTuple):
    structure: trees.Structure
    edits: list[Edit]
    warnings: list[Callable[[], None]]


def _deliverer(shape: _Shape, output_count: int) -> Callable[[list[Any]], Any]:
    structure, edits, warnings = shape

    def deliver(outputs: list[Any]) -> Any:
        arrays, wanted = iter(outputs), iter(outputs[output_count:])
        result = trees.build(structure, arrays, wanted)
        for key, edited in edits:
            container = next(wanted)
            container[key] = trees.build(edited, arrays, wanted)
        for warn in warnings:
            warn()
        return result

    if edits or warnings:
        return deliver
    # For the usual results, walking the structure would take a third of a small call.
    if structure is trees.ARRAY:
        return operator.itemgetter(0)
    if isinstance(structure, str):
        return deliver
    kind, _, items = structure
    if kind == trees.VALUE:
        return lambda outputs: items
    if kind is tuple and len(items) > 1 and all(item is trees.ARRAY for item in items):
        return operator.itemgetter(*range(len(items)))
    return deliver


class Failure(NamedTuple):
    reason: Reason
    probe: Probe
    # Of the trace as far as it came.
    operations: int
    elements: int
    # An exception of unknown cause, which a live call will raise if the plain function would.
    error: Exception | None


def _parameter_names(function: Function, count: int) -> list[str]:
    code = getattr(function, "__code__", None)
    names = list(code.co_varnames[inspect.ismethod(function) : code.co_argcount]) if code else []
    return names[:count] + [f"args[{i}]" for i in range(len(names), count)]


class _Attempt:
    def __init__(self, function: Function, args: Any, kwargs: Any, known: list[Any]) -> None:
        self._call = function, args, kwargs
        self._known = known
        self.tracer = Tracer(function)

    def record(self, device: Device | None, options: Options) -> graphs.Executable:
        def body() -> list[Any]:
            self.inputs = Inputs(device, options.constants is not None, self._known)
            return self.tracer.run(self.inputs, device, self._work)  # type: ignore[no-any-return]

        self.tracer.may_run_live = not options.is_strict
        is_requested = options.requested is not None
        return graphs.record(body, device, is_requested, options.constants, MOST_OPERATIONS)

    def _work(self, snapshot: Snapshot) -> list[Any]:
        function, args, kwargs = self._call
        snapshot.guards.add(guards.itself(guards.ARGS), Check.LENGTH, tuple, len(args))
        snapshot.guards.add(guards.itself(guards.KWARGS), Check.KEYS, dict, tuple(kwargs))
        settings = snapshot.guards.add(guards.constant(vars(_default_device)), Check.NONE)
        snapshot.copy(Path(settings, Step.ITEM, "gpu", "the default device"), _default_device.gpu)
        names = _parameter_names(function, len(args))
        positional = [
            snapshot.copy_argument(Path(guards.ARGS, Step.INDEX, i, names[i]), value)
            for i, value in enumerate(args)
        ]
        keywords = {
            key: snapshot.copy_argument(Path(guards.KWARGS, Step.ITEM, key, key), value)
            for key, value in kwargs.items()
        }
        returned = snapshot.copy(guards.itself(guards.FUNCTION), function)(*positional, **keywords)
        self.results = Results(self.tracer, snapshot)
        self.shape = _Shape(
            self.results.structure_of(returned), self.results.edits(), snapshot.output.warnings
        )
        arrays = self.inputs.arrays
        if len(arrays) > max(len(self._known), 1) and graphs.any_overlap(arrays):
            raise _OverlapError
        if not self.inputs.has_met_all_known:
            self.tracer.trip_at_definition("it takes another course at each trace", reasons.REWRITE)
        return self.results.outputs

    def failure(self, error: Exception | None) -> Failure:
        tracer = self.tracer
        if tracer.reason is None:
            text = f"tracing it raises {type(error).__name__}: {error}"
            place = (error and reasons.raised_at(error)) or reasons.definition_of(self._call[0])
            return Failure(
                Reason(text, reasons.REWRITE, *place), Probe(tracer), *tracer.size, error
            )
        return Failure(tracer.reason, Probe(tracer), *tracer.size, None)


class _OverlapError(Exception):
    """Arrays that were met one by one, and so were taken to lie apart, do not."""


def trace(
    function: Function, args: Any, kwargs: Any, device: Device | None, options: Options
) -> Replay | Failure:
    try:
        return _trace(function, args, kwargs, device, options)
    except UnsupportedError as error:
        if not precision.is_refusal(error):
            raise
        # The graph may have no use for that float64 work, as when Python alone reads its result.
        with contextlib.suppress(UnsupportedError):
            traced = precision.allowing_float32(_trace)(function, args, kwargs, device, options)
            if isinstance(traced, Replay):
                traced.executable.check_precision()
                return traced
        raise


def _trace(
    function: Function, args: Any, kwargs: Any, device: Device | None, options: Options
) -> Replay | Failure:
    known: list[Any] = []
    for _ in range(_MOST_TRIES):
        attempt = _Attempt(function, args, kwargs, known)
        try:
            executable = attempt.record(device, options)
        except _OverlapError:
            known = attempt.inputs.arrays
            continue
        except Untraceable:
            return attempt.failure(None)
        except Exception as error:
            is_genuine = error is attempt.tracer.genuine_error or _is_misuse_of_freeze(error)
            # A live call would meet it too, after changing what came before.
            is_genuine = is_genuine or precision.is_refusal(error)
            if is_genuine or not hasattr(attempt.tracer, "guards"):
                raise
            return attempt.failure(error)
        replay = Replay(
            Probe(attempt.tracer), executable, attempt.inputs, attempt.results, attempt.shape
        )
        replay.operations = attempt.tracer.size[0]
        attempt.tracer.output.release()
        return replay
    return attempt.failure(RuntimeError("it meets other overlapping arrays at each trace"))


def _is_misuse_of_freeze(error: Exception) -> bool:
    return isinstance(error, ValueError) and str(error).startswith("compile: freeze=True")
