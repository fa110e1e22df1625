"""nk.profile: where the time goes."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any, NamedTuple, Self, final

from . import _core


class Row(NamedTuple):
    """The calls of one kernel, on operands of one size."""

    kernel: str
    operands: str
    device: str
    calls: int
    seconds: float
    bytes: int


@final
class profile:
    """Records every thread's kernels and transfers, for the length of a `with` block.

    Print it for a table. On a GPU, each kernel is waited for and timed by the host's clock.
    """

    def __init__(self) -> None:
        self._recorder: object = None
        self._events: list[tuple[str, str, str, int, int, int, int]] | None = None

    def __enter__(self) -> Self:
        if self._recorder is not None or self._events is not None:
            raise RuntimeError("profile: it serves one `with` block; make another")
        # Work queued earlier, and its errors, are no part of it.
        _core.synchronize()
        self._recorder = _core.start_profile()
        return self

    def __exit__(self, *exception: object) -> None:
        self._events = _core.stop_profile(self._recorder)
        self._recorder = None

    def _finished_events(self) -> list[tuple[str, str, str, int, int, int, int]]:
        if self._events is None:
            raise RuntimeError("profile: its results are ready only after its `with` block")
        return self._events

    @property
    def rows(self) -> list[Row]:
        """Named tuples `(kernel, operands, device, calls, seconds, bytes)`, the slowest first."""
        totals: dict[tuple[str, str, str], tuple[int, int, int]] = {}
        for kernel, operands, device, size, _, _, nanoseconds in self._finished_events():
            calls, time, moved = totals.get((kernel, operands, device), (0, 0, 0))
            totals[kernel, operands, device] = calls + 1, time + nanoseconds, moved + size
        rows = [Row(*key, calls, time / 1e9, moved) for key, (calls, time, moved) in totals.items()]
        return sorted(rows, key=lambda row: -row.seconds)

    def save_trace(self, path: str | os.PathLike[str], /) -> None:
        """Write a Chrome trace, for Perfetto or chrome://tracing."""
        # Imported here, since it would slow `import numkern`.
        import json

        text = json.dumps({"traceEvents": list(self._trace_events())})
        with open(os.fspath(path), "w", encoding="utf-8") as file:
            file.write(text)

    def _trace_events(self) -> Iterator[dict[str, Any]]:
        """One track for each device and calling thread."""
        events = self._finished_events()
        origin = min((start for *_, start, _ in events), default=0)
        threads: dict[int, int] = {}
        tracks: dict[str, dict[str, int]] = {}
        for kernel, operands, device, size, thread, start, nanoseconds in events:
            name = f"{device}, thread {threads.setdefault(thread, len(threads))}"
            if name not in tracks:
                tracks[name] = {"pid": os.getpid(), "tid": len(tracks) + 1}
                yield {"ph": "M", "name": "thread_name", **tracks[name], "args": {"name": name}}
            yield {
                "ph": "X",
                "name": kernel,
                "cat": device,
                **tracks[name],
                "ts": (start - origin) / 1e3,
                "dur": nanoseconds / 1e3,
                "args": {"operands": operands, "bytes": size},
            }

    def __repr__(self) -> str:
        if self._events is None:
            return "<nk.profile, not finished>"
        rows = self.rows
        calls, seconds = sum(row.calls for row in rows), sum(row.seconds for row in rows)
        total = Row("total", "", "", calls, seconds, sum(row.bytes for row in rows))
        table = [("kernel", "operands", "device", "calls", "ms", "share", "MB", "GB/s")]
        table += [_cells(row, seconds) for row in (*rows, total)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        layout = "  ".join(f"{{:{side}{n}}}" for side, n in zip("<<<>>>>>", widths, strict=True))
        return "\n".join(layout.format(*cells) for cells in table)


def _cells(row: Row, all_seconds: float) -> tuple[str, str, str, str, str, str, str, str]:
    return (
        row.kernel,
        row.operands,
        row.device,
        str(row.calls),
        f"{row.seconds * 1e3:.3f}",
        f"{row.seconds / all_seconds:.0%}" if all_seconds else "",
        f"{row.bytes / 1e6:.2f}",
        f"{row.bytes / row.seconds / 1e9:.1f}" if row.seconds else "",
    )
