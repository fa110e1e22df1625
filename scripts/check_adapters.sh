#!/usr/bin/env bash
# Runs wgpu's tests on adapters unlike the usual one: SwiftShader, which has no 64-bit types, and
# lavapipe with subgroups of 4 and of 16. Then it compiles the CUDA kernels for the oldest card.
# `quick` runs a few of the tests. On Debian it needs chromium-common and mesa-vulkan-drivers,
# `make install` and pyproject.toml's test group.
set -euo pipefail
cd "$(dirname "$0")/.."

swiftshader=/usr/lib/chromium/vk_swiftshader_icd.json
lavapipe=$(echo /usr/share/vulkan/icd.d/lvp_icd*.json)

on() {
  VK_DRIVER_FILES=$1 VK_ICD_FILENAMES=$1 "${@:2}"
}
suite=(.venv/bin/pytest -q -n auto --dist worksteal --require-devices=wgpu -k wgpu)

if [ "${1-}" = quick ]; then
  everything=(tests/backends/test_wgpu_without_float64.py)
  with_subgroups=(tests/indexing/test_scan_kernels.py)
else
  everything=(
    tests/{math,indexing,fourier,random} tests/backends/test_wgpu_without_float64.py
    tests/linalg/test_products.py tests/graphs/test_{rows,product_tails,read_through}.py
    tests/nn/test_{attention,conv_wgpu,layer_norm,pooling,quantized_linear}.py
  )
  with_subgroups=(
    tests/indexing/test_{scan,sort}_kernels.py tests/graphs/test_rows.py
    tests/math/test_{reductions,softmax}.py tests/linalg/test_products.py
    tests/nn/test_{attention,quantized_linear}.py
  )
fi

echo "adapter: SwiftShader"
on "$swiftshader" "${suite[@]}" "${everything[@]}"
for bits in 128 512; do
  echo "adapter: lavapipe with subgroups of $((bits / 32))"
  LP_NATIVE_VECTOR_WIDTH=$bits on "$lavapipe" "${suite[@]}" "${with_subgroups[@]}"
done

if [ "${1-}" != quick ]; then
  echo "card: the oldest of NVIDIA's"
  .venv/bin/pip install -q --upgrade --target build/cuda12 nvidia-cuda-nvrtc-cu12
  "$(find build/editable -name test_cuda_kernels_compile -type f)" --oldest build/cuda12
fi
