#!/usr/bin/env bash
# Cross-builds for 64-bit Arm, and checks the NEON kernels under emulation. On Debian it needs
# g++-aarch64-linux-gnu and qemu-user, besides CMake, Ninja and pyproject.toml's headers group.
set -euo pipefail
cd "$(dirname "$0")/.."

# Light optimisation shortens the build. The NEON kernels themselves keep the release's.
cmake -B build/neon -G Ninja --log-level=WARNING -DNUMKERN_WERROR=ON -DCMAKE_CXX_FLAGS_RELEASE=-Og \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++
cmake --build build/neon -- --quiet
NUMKERN_CPU_ISA=neon qemu-aarch64 -L /usr/aarch64-linux-gnu build/neon/numkern/numkern-bench --check
