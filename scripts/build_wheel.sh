#!/usr/bin/env bash
# Builds a manylinux_2_28 wheel for the current Python, into dist/.
# It needs micromamba and pyproject.toml's build, headers and cross groups.
set -euo pipefail
cd "$(dirname "$0")/.."
toolchain=$PWD/build/manylinux-setup
machine=$(uname -m)
conda_name=${machine/x86_64/64}

micromamba create -q -y -p "$toolchain" -c conda-forge "gxx_linux-$conda_name=14" \
  "sysroot_linux-$conda_name=2.28" patchelf
# Such old systems have too old a C++ library, so it is linked in, out of other modules' sight. The
# unwinder stays the system's, which is the one that ends threads.
rm -rf build/manylinux-wheel
LDFLAGS='-static-libstdc++ -Wl,--exclude-libs,ALL' \
  pip wheel -q --no-deps --no-build-isolation -w build/manylinux-wheel . -Cbuild-dir=build/manylinux \
  -Ccmake.define.CMAKE_CXX_COMPILER="$toolchain/bin/$machine-conda-linux-gnu-g++"

# The compiler has added its own folder to each program's search path.
cd build/manylinux-wheel
PATH=$PATH:$toolchain/bin
wheel unpack numkern-*.whl >/dev/null && rm numkern-*.whl
patchelf --set-rpath '$ORIGIN' numkern-*/numkern/{_core.*.so,libnumkern.so,numkern-bench}
wheel pack numkern-*/ >/dev/null
auditwheel repair --plat "manylinux_2_28_$machine" --only-plat -w ../../dist numkern-*.whl
