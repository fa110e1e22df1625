"""Records the installed release in a folder, and keeps any file that is already there.

From tests/, with that release's interpreter: PYTHONPATH=. python compatibility/record.py FOLDER
"""

import pickle
import sys
from pathlib import Path

import numpy as np
from graph_cases import CASES, outcome
from public_interface import flags_of, listing

import numkern as nk

ROOT = Path(__file__).parents[2]


def write_lines(path, lines):
    if not path.exists():
        path.write_text("".join(f"{line}\n" for line in lines))


def write_graph(path, function, arguments):
    graph = nk.trace(function, *arguments)
    if not path.with_suffix(".npz").exists():
        np.savez_compressed(path.with_suffix(".npz"), *outcome(graph, arguments))
    if path.exists():
        return
    if path.suffix == ".nkgraph":
        graph.save(path)
    elif path.suffix == ".json":
        path.write_text(graph.to_json())
    else:
        path.write_bytes(pickle.dumps(graph))


def write_arrays(path):
    """One of each dtype, in each protocol, since the fifth stores the elements in its own way."""
    arrays = [nk.asarray(np.arange(6).reshape(2, 3).astype(code).T) for code in "?BHIQbhiqefd"]
    if not path.exists():
        path.write_bytes(b"".join(pickle.dumps(arrays, protocol) for protocol in range(6)))


def write_named(path):
    objects = {
        "device": nk.Device("cpu"),
        "functions": [nk.exp, nk.sum, nk.quantize, nk.blas.gemm, nk.nn.conv2d],
        "classes": [nk.Array, nk.Graph, nk.Quantized, nk.random.Generator],
        "stats": nk.memory.Stats(in_use=1, cached=2, peak=3, system_allocations=4),
        "errors": [nk.DeviceError("a"), nk.UnsupportedError("b")],
    }
    if not path.exists():
        path.write_bytes(pickle.dumps(objects))


def main(folder):
    (folder / "graphs").mkdir(parents=True, exist_ok=True)
    write_lines(folder / "names.txt", listing())
    scripts = sorted([*ROOT.glob("examples/*.py"), *ROOT.glob("bench/*.py")])
    flags = (" ".join([str(s.relative_to(ROOT)), *sorted(flags_of(s))]) for s in scripts)
    write_lines(folder / "flags.txt", flags)
    for name, (function, arguments) in CASES.items():
        write_graph(folder / "graphs" / name, function, arguments)
    write_arrays(folder / "arrays.pickle")
    write_named(folder / "named.pickle")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
