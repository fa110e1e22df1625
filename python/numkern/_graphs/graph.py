"""nk.Graph and nk.trace."""

from __future__ import annotations

import os
from collections.abc import Callable
from types import MethodType
from typing import Any, final

from .._compile.function import CompiledFunction
from .._compile.host import arrays_in
from .._compile.precision import add_users_line, allowing_float32
from .._core import Device, UnsupportedError
from .._core.calls import call_on_host, live_device
from .._core.graphs import is_tracing
from .._gradients import exits
from . import trees
from .recording import Recording
from .tracing import record

# `files` and `listing` are imported on first use: json and zipfile would slow `import numkern`.


@final
class Graph:
    """A traced function, for arguments of fixed shapes and dtypes. `nk.trace` makes one.

    Two graphs are equal if they hold the same operations and closed-over values, on any devices.
    """

    _recording: Recording

    def __init__(self) -> None:
        raise TypeError("a Graph comes from nk.trace, Graph.load or Graph.from_json")

    @property
    def device(self) -> Device:
        """Where it runs."""
        return self._recording.executable.device

    @property
    def kernel_count(self) -> int:
        """How many operations a call launches, after fusion."""
        return self._recording.executable.kernel_count

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        recording = self._recording
        if exits.tapes:
            closed_over = recording.executable.closed_over()
            for x in (*arrays_in((args, kwargs)), *closed_over):
                exits.note_stray_use(x)
        if live_device() is not None:
            return call_on_host(None, self, args, kwargs)
        arrays: list[Any] = []
        scalars: list[Any] = []
        given = trees.flatten((args, kwargs), arrays, scalars)
        if given != recording.arguments and trees.plain(given) != trees.plain(recording.arguments):
            raise ValueError(
                f"graph: it was traced for the arguments and keywords "
                f"{trees.spell(recording.arguments)}, not {trees.spell(given)}"
            )
        outputs = recording.executable.run(arrays, scalars)
        if outputs is None:
            raise ValueError(
                f"graph: Python looked at a scalar argument's value while tracing, so the graph "
                f"holds for that value alone, not for {scalars}; trace it again, or use nk.compile"
            )
        return recording.deliver(outputs, (args, kwargs))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Graph):
            return NotImplemented
        ours, theirs = self._recording.executable, other._recording.executable
        if ours is theirs:
            return True
        # Graphs that change different arrays or generators differ, whatever those hold now.
        if ours.changes_state or theirs.changes_state:
            return False
        return self._description() == other._description() and ours.contents() == theirs.contents()

    def __hash__(self) -> int:
        # Without the closed-over values, which may change.
        return hash(repr(self._recording.executable.recorded()))

    def _description(self) -> tuple[Any, ...]:
        executable, arguments, results, edits = self._recording
        # Results are spelt out so that a NaN equals itself.
        outputs = [(path, trees.spell(structure)) for path, structure in (((), results), *edits)]
        return executable.recorded(), trees.plain(arguments), outputs

    def __repr__(self) -> str:
        return f"<nk.Graph on {self.device}, kernel_count={self.kernel_count}>"

    def __str__(self) -> str:
        from . import listing

        return listing.as_text(self._recording.executable)

    def to_dot(self) -> str:
        """The kernels and the data between them, for Graphviz."""
        from . import listing

        return listing.as_dot(self._recording.executable)

    def to_json(self) -> str:
        """The operations and the closed-over arrays' present values."""
        from . import files

        return files.to_json(self._recording)

    @staticmethod
    def from_json(text: str | bytes, /, device: str | Device | None = None) -> Graph:
        """The graph that `to_json` described, by default on the device that it was on."""
        from . import files

        return _graph_of(files.from_json(text, device))

    def save(self, path: str | os.PathLike[str], /) -> None:
        """Write it as one file. If that fails, a file already at `path` stays whole."""
        from . import files

        files.save(self._recording, path)

    @staticmethod
    def load(path: str | os.PathLike[str], /, device: str | Device | None = None) -> Graph:
        """Read a saved graph, by default for the device that it was on. The file holds no code."""
        from . import files

        return _graph_of(files.load(path, device))

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph.from_json, (self.to_json(),)


# Pickles name the class, so its home must be the public one.
Graph.__module__ = Graph.from_json.__module__ = "numkern"


def _graph_of(recording: Recording) -> Graph:
    graph = object.__new__(Graph)
    graph._recording = recording
    return graph


def trace(fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Graph:
    """The graph of `fn(*args, **kwargs)`, which is not run.

    For a function from `nk.compile`, its `device`, `freeze` and `allow_float32` apply.
    """
    if is_tracing():
        raise TypeError("trace: cannot be called while another function is being traced")
    if exits.own_tapes():
        exits.refuse("could be closed over by nk.trace")
    compiled = fn.__func__ if isinstance(fn, MethodType) else fn
    if not isinstance(compiled, CompiledFunction):
        return _graph_of(record(fn, (args, kwargs), None, freeze=False))
    plain = compiled._function
    function = MethodType(plain, fn.__self__) if isinstance(fn, MethodType) else plain
    trace_call = allowing_float32(record) if compiled._allow_float32 else record
    try:
        return _graph_of(trace_call(function, (args, kwargs), compiled._device, compiled._freeze))
    except UnsupportedError as error:
        add_users_line(error, function)
        raise
