"""The graph file format, which docs/graphs.md describes."""

import base64
import contextlib
import copy
import io
import json
import os
import pathlib
import uuid
import zipfile
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from .._compile import precision
from .._core import Device, DeviceError, UnsupportedError, graphs
from .._functions.factorizations import runs_on_host, warn_of_host
from . import structures
from .recording import Recording

_FORMAT = "numkern.graph"
_ZIP_SIGNATURE = b"PK"
_OPERATIONS = "graph.json"
_MOST_OPERATION_BYTES = 256 << 20
_MOST_JSON_BYTES = 2 << 30

Document = dict[str, Any]
Contents = dict[int, bytes]


class _Migration(NamedTuple):
    """What makes a document of one version into one of the next."""

    defaults: Mapping[str, Mapping[str, Any]]
    """For each record, its new fields and the values that an older file means by lacking them."""
    rewrite: Callable[[Document, Contents], None] | None = None
    """Any other change, made in place before the defaults are filled in."""


# The first leads from version 1 to 2. Once released, an entry never changes: the next new field
# starts another, and with it a new version.
_MIGRATIONS: list[_Migration] = [
    _Migration({"scan": {"reduction": "sum"}}),
    _Migration({"instructions": {"bits": 0}}),
]

# A record is named by the key that holds it ("graph", "nodes", "gemm", "window"), but for these.
_RECORD_NAMES = {
    **dict.fromkeys(("arguments", "results", "inputs", "outputs", "verdict"), "view"),
    **dict.fromkeys(("element", "finish"), "program"),
}


def to_json(recording: Recording) -> str:
    document, contents = _describe(recording)
    document["contents"] = {key: base64.b64encode(data).decode() for key, data in contents.items()}
    return _dump(document, _MOST_JSON_BYTES)


def from_json(text: str | bytes, device: str | Device | None) -> Recording:
    if not isinstance(text, str | bytes):
        raise TypeError(f"from_json: needs a str, not {type(text).__name__}")
    return _read_json(text, None if device is None else Device(device), "the graph's JSON")


def _read_json(text: str | bytes, device: Device | None, source: str) -> Recording:
    with _blaming(source):
        document = _parse(text, _MOST_JSON_BYTES)
        contents = {
            int(key): base64.b64decode(data, validate=True)
            for key, data in document["contents"].items()
        }
        return _restore(document, contents, device)


def save(recording: Recording, path: str | os.PathLike[str]) -> None:
    document, contents = _describe(recording)
    members = {_OPERATIONS: _dump(document, _MOST_OPERATION_BYTES).encode()}
    members |= {f"blocks/{key}": data for key, data in contents.items()}
    target = pathlib.Path(os.path.realpath(path))
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                for name, data in members.items():
                    # With no date, so that one graph always gives the same bytes.
                    archive.writestr(zipfile.ZipInfo(name), data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def load(path: str | os.PathLike[str], device: str | Device | None) -> Recording:
    target = None if device is None else Device(device)
    data = pathlib.Path(path).read_bytes()
    if not data.startswith(_ZIP_SIGNATURE):
        return _read_json(data, target, os.fspath(path))
    with _blaming(os.fspath(path)), zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        # Together these bound the memory that reading takes by the size of the file.
        if any(member.compress_type != zipfile.ZIP_STORED for member in members):
            raise ValueError("its members must not be compressed")
        if sum(member.compress_size for member in members) > len(data):
            raise ValueError("its members overlap")
        document = _parse(archive.read(_OPERATIONS), _MOST_OPERATION_BYTES)
        contents = {
            int(member.filename.removeprefix("blocks/")): archive.read(member)
            for member in members
            if member.filename != _OPERATIONS
        }
        return _restore(document, contents, target)


@contextlib.contextmanager
def _blaming(source: str) -> Iterator[None]:
    """Turns whatever malformed data causes into a ValueError that names its source."""
    try:
        yield
    except (DeviceError, MemoryError):
        raise
    except KeyError as error:
        raise ValueError(f"{source} is not a usable graph: {error} is missing") from error
    except RecursionError as error:
        raise ValueError(f"{source} is not a usable graph: it is nested too deeply") from error
    except Exception as error:
        if precision.is_refusal(error):
            raise UnsupportedError(
                f"{source} computes in float64, which this wgpu adapter cannot; load it on the "
                "cpu, or trace its function again, compiled with allow_float32=True"
            ) from None
        raise ValueError(f"{source} is not a usable graph: {error}") from error


def _dump(document: Document, most_bytes: int) -> str:
    text = json.dumps(document, separators=(",", ":"))
    if len(text) > most_bytes:
        raise ValueError(f"graph: its {len(text)} bytes of JSON are over the limit of {most_bytes}")
    return text


def _parse(text: str | bytes, most_bytes: int) -> Document:
    if len(text) > most_bytes:
        raise ValueError(f"its {len(text)} bytes of JSON are over the limit of {most_bytes}")
    document = json.loads(text)
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise ValueError(f'it lacks "format": "{_FORMAT}"')
    version = document["version"]
    if type(version) is not int or version < 1:
        raise ValueError(f"its format version must be a positive integer, not {version!r:.60}")
    if version > _newest_version():
        raise ValueError(
            f"it has format version {version}, and this release reads up to version "
            f"{_newest_version()}; upgrade numkern"
        )
    return document


def _newest_version() -> int:
    return len(_MIGRATIONS) + 1


def _migrate(document: Document, contents: Contents) -> None:
    for defaults, rewrite in _MIGRATIONS[document["version"] - 1 :]:
        if rewrite is not None:
            rewrite(document, contents)
        _fill(document["graph"], "graph", defaults)


def _fill(data: Any, key: str, defaults: Mapping[str, Mapping[str, Any]]) -> None:
    if isinstance(data, list):
        for item in data:
            _fill(item, key, defaults)
    elif isinstance(data, dict):
        for name, item in data.items():
            _fill(item, name, defaults)
        for name, value in defaults.get(_RECORD_NAMES.get(key, key), {}).items():
            # A copy, since a later migration may change it.
            data.setdefault(name, copy.deepcopy(value))


def _describe(recording: Recording) -> tuple[Document, Contents]:
    executable = recording.executable
    if executable.changes_state:
        raise ValueError(
            "graph: it changes closed-over state (an array that it writes to, or a generator), so "
            "it cannot be saved; pass such arrays, and the random numbers, as arguments"
        )
    document = {
        "format": _FORMAT,
        "version": _newest_version(),
        "device": str(executable.device),
        "arguments": structures.encode(recording.arguments),
        "results": structures.encode(recording.results),
        "edits": [
            [structures.encode_keys(path), structures.encode(structure)]
            for path, structure in recording.edits
        ],
        "graph": executable.recorded(),
    }
    return document, executable.contents()


def _restore(document: Document, contents: Contents, device: Device | None) -> Recording:
    _migrate(document, contents)
    arguments = structures.decode(document["arguments"])
    results = structures.decode(document["results"])
    edits = tuple(
        (structures.decode_keys(path), structures.decode(structure))
        for path, structure in document["edits"]
    )
    try:
        device = device or Device(document["device"])
    except DeviceError as error:
        raise DeviceError(
            f"the graph was saved on {document['device']}, which is not available here, so name "
            f'another, as in device="cpu": {error}'
        ) from None
    executable = graphs.from_data(document["graph"], contents, device)
    structures.check_against(document["graph"], arguments, results, edits)
    for node in document["graph"]["nodes"]:
        how = node["operation"].get("factorization")
        if how and runs_on_host(how["method"], node["inputs"][0]["shape"][-1], device):
            warn_of_host(how["method"], device)
    return Recording(executable, arguments, results, edits)
