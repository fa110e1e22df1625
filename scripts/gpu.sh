#!/usr/bin/env bash
# Builds, tests and benchmarks on a machine with an NVIDIA GPU:
#   scripts/gpu.sh [build|test|sanitize|bench]...
# It uses the current Python, which needs pyproject.toml's build, headers and test groups, in the
# versions asked for there, and a CUDA build of PyTorch as the peer.
# With HF_HUB_OFFLINE=1, nothing is downloaded. Logs go to $LOGS.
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

# Needs compute-sanitizer, from the CUDA toolkit.
sanitize() {
  local jobs=()
  for tool in memcheck racecheck; do
    watch_kernels $tool bench numkern-bench --check --device cuda &
    jobs+=($!)
    # These reach the kernels and the forms that the benchmark does not.
    watch_kernels $tool tests python -m pytest -q --require-devices=cuda -k cuda \
      tests/math/test_softmax.py::test_each_form tests/arrays/test_rearranging.py::test_take \
      tests/nn/test_quantized_linear.py::test_every_form \
      tests/math/test_moments.py::test_values_unlike_the_first_few tests/nn/test_large_3x3.py::test_layouts &
    jobs+=($!)
    watch_kernels $tool split python -m pytest -q --require-devices=cuda -k 'cuda and eager' \
      tests/linalg/test_split_precision.py::test_{infinity_and_nan_reach_only_their_own_results,columns_and_rows_scaled_inversely} &
    jobs+=($!)
    watch_kernels $tool linalg python -m pytest -q --require-devices=cuda -k 'cuda and offset' \
      tests/linalg/test_{solving,decompositions}.py::test_layouts &
    jobs+=($!)
    watch_kernels $tool fused python -m pytest -q --require-devices=cuda -k cuda \
      tests/graphs/test_{random_rows,fused_gathers}.py tests/nn/test_attention.py::test_{shapes,masks} &
    jobs+=($!)
    watch_kernels $tool layers python -m pytest -q --require-devices=cuda -k cuda \
      tests/nn/test_conv_depthwise.py tests/graphs/test_product_tails.py::test_{few_rows,int8_weights} &
    jobs+=($!)
    watch_kernels $tool attention python -m pytest -q --require-devices=cuda -k cuda \
      tests/nn/test_attention_on_gpus.py::test_{16_bit_floats,masks_that_keep_or_hide_whole_tiles} &
    jobs+=($!)
    for kind in sort search scatter compact; do
      watch_kernels $tool $kind python -m pytest -q --require-devices=cuda -k cuda \
        tests/indexing/test_${kind}_kernels.py &
      jobs+=($!)
    done
  done
  for job in "${jobs[@]}"; do wait "$job"; done
}

watch_kernels() {
  local tool=$1 name=$1-$2
  shift 2
  compute-sanitizer --tool "$tool" --kernel-name kns=nk_ --error-exitcode 1 "$@" 2>&1 |
    tee "$logs/$name.txt" | tail -n 2 | sed "s/^/$name: /"
}

bench() {
  for device in cuda wgpu; do
    python bench/compare.py --device $device --save "$logs/compare-$device.json" | tee "$logs/compare-$device.txt"
    python bench/models.py --device $device | tee "$logs/models-$device.txt"
    python bench/programs.py --device $device --peers everyday | tee "$logs/programs-$device.txt"
  done
}

[ $# -gt 0 ] || set -- build test sanitize bench
for step in "$@"; do
  case $step in
    build | test | sanitize | bench) $step ;;
    *) echo "unknown step '$step'; use build, test, sanitize or bench" >&2 && exit 2 ;;
  esac
done
