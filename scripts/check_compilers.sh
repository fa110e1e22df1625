#!/usr/bin/env bash
# Compiles and links everything with later versions of GCC than the oldest, which .ci/run uses:
#   scripts/check_compilers.sh [VERSION]...
# It needs micromamba and pyproject.toml's build and headers groups.
set -euo pipefail
cd "$(dirname "$0")/.."
machine=$(uname -m)

[ $# -gt 0 ] || set -- 13 16
for version in "$@"; do
  toolchain=$PWD/build/gcc-$version-setup
  micromamba create -q -y -p "$toolchain" -c conda-forge "gxx_linux-${machine/x86_64/64}=$version"
  # Optimisation would only take longer, but with none at all GCC 16.2 crashes.
  cmake -B "build/gcc-$version" -G Ninja --log-level=WARNING -DNUMKERN_WERROR=ON -DNUMKERN_PYTHON=ON \
    -DCMAKE_CXX_COMPILER="$toolchain/bin/$machine-conda-linux-gnu-g++" -DCMAKE_CXX_FLAGS_RELEASE=-Og \
    -DPython_EXECUTABLE="$(command -v python)" -Dpybind11_DIR="$(python -m pybind11 --cmakedir)"
  cmake --build "build/gcc-$version" -- --quiet -k 0
done
