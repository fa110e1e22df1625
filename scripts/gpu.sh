#!/usr/bin/env bash
# Builds, tests and benchmarks on a machine with an NVIDIA GPU:
#   scripts/gpu.sh [build|test|sanitize|bench]...
# It uses the current Python, which needs pyproject.toml's build, headers and test groups, and a CUDA
# build of PyTorch as the peer. Nothing is downloaded. Logs go to $LOGS.
set -euo pipefail
cd "$(dirname "$0")/.."
logs=${LOGS:-build/gpu-logs}
mkdir -p "$logs"

build() {
  python -m pip install --no-build-isolation --no-deps . -Cbuild-dir=build/gpu
}

test() {
  python -m numkern
  python -m pytest -q -n auto --dist worksteal --tb=short --require-devices=cpu,cuda,wgpu | tee "$logs/tests.txt"
  for device in cuda wgpu; do numkern-bench --check --device $device | tail -n 1; done
}

# Needs compute-sanitizer, from the CUDA toolkit. The tests reach forms that the benchmark does not.
sanitize() {
  for tool in memcheck racecheck; do
    watch=(compute-sanitizer --tool "$tool" --kernel-name kns=nk_ --error-exitcode 1)
    "${watch[@]}" numkern-bench --check --device cuda | tee "$logs/$tool-bench.txt" | tail -n 2
    "${watch[@]}" python -m pytest -q --require-devices=cuda -k "cuda and each_form" \
      tests/test_softmax.py | tee "$logs/$tool-tests.txt" | tail -n 2
  done
}

bench() {
  for device in cuda wgpu; do
    python bench/compare.py --device $device | tee "$logs/compare-$device.txt"
  done
}

[ $# -gt 0 ] || set -- build test sanitize bench
for step in "$@"; do
  case $step in
    build | test | sanitize | bench) $step ;;
    *) echo "unknown step '$step'; use build, test, sanitize or bench" >&2 && exit 2 ;;
  esac
done
