"""Times whole transformers beside PyTorch and ONNX Runtime, after checking everyone's results.

A ratio is the fastest peer's time over numkern's, so above 1 numkern is faster.
The exit status is 1 if a result of numkern's was wrong.
"""

import argparse
import re
import sys
from pathlib import Path

from comparison import bert, libraries, report
from comparison.runner import run_case
from comparison.timing import TURNS

import numkern as nk

# Two of the models are the examples themselves.
sys.path.append(str(Path(__file__).parents[1] / "examples"))

from comparison import character_model, gpt2


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu, cuda, wgpu, cuda:1, ...")
    parser.add_argument("--filter", default="", help="run the rows that this pattern is found in")
    parser.add_argument("--layers", type=int, default=12, help="of BERT and GPT-2, which have 12")
    parser.add_argument("--turns", type=int, default=TURNS, help="of each library")
    arguments = parser.parse_args()
    if arguments.layers < 1 or arguments.turns < 1:
        parser.error("--layers and --turns must be at least 1")
    try:
        device = nk.empty(0, device=arguments.device).device
        pattern = re.compile(arguments.filter)
    except (ValueError, re.error, nk.DeviceError) as error:
        parser.error(str(error))

    layers, threads = arguments.layers, nk.get_num_threads()
    decoding = [gpt2.case(layers, int8) for int8 in (False, True)]
    table = [character_model.CASE, *decoding, bert.case(layers, "float32")]
    # Elsewhere, "split" is the same as "full".
    if device.kind == "cuda":
        table.append(bert.case(layers, "float32", "split"))
    table.append(bert.case(layers, "float16"))
    if not (chosen := [case for case in table if pattern.search(case.name)]):
        parser.error(f"no row's name holds {arguments.filter!r}")

    on_cpu = device.kind == "cpu"
    gpu = device.index if device.kind == "cuda" else 0
    found = libraries.cpu_peers(threads) if on_cpu else libraries.gpu_peers(gpu)
    peers = [library for library in found if library.dialect == "torch"]
    oracles = peers or libraries.cpu_peers(threads)
    if not any(map(chosen[0].runs_on, oracles)):
        sys.exit("models.py: PyTorch checks the results, and it is not installed")
    everyone = [libraries.numkern_on("cpu" if on_cpu else str(device)), *peers]
    names = [library.name for library in everyone]

    print(f"{device}: {device.name}" + (f", {threads} threads" if on_cpu else ""))
    print(", ".join(f"{library.name} {library.module.__version__}" for library in everyone))
    print(f"BERT and GPT-2 have {layers} layers.")
    if character_model.CASE in chosen:
        for library in everyone:
            peak = character_model.peak_bytes(library, str(device))
            print(f"A training step's peak memory in {library.name} is {peak / 1e6:.1f} MB.")
    print("\n" + report.header(names), flush=True)
    is_wrong = False
    for case in chosen:
        outcome = run_case(case, everyone, oracles, arguments.turns)
        if case in decoding:
            outcome.seconds = {name: each / gpt2.TOKENS for name, each in outcome.seconds.items()}
        print(report.line(outcome, names, None), flush=True)
        is_wrong |= "numkern" in outcome.wrong
    return int(is_wrong)


if __name__ == "__main__":
    sys.exit(main())
