#!/usr/bin/env bash
# Builds for several versions of Python, since nk.compile reads bytecode, and runs the CPU's tests
# on each, with other versions of NumPy:
#   scripts/check_pythons.sh [INTERPRETER]...
# By default, those of python3.11 to python3.14 that are on PATH. Run `make install` first: with
# ccache, only the bindings are then compiled again.
set -euo pipefail
cd "$(dirname "$0")/.."
cache=build/editable/CMakeCache.txt
[ -f $cache ] || { echo 'run `make install` first' >&2 && exit 2; }

setting() { sed -n "s/^$1:[A-Z]*=//p" $cache; }

# ccache hits only with the same compiler, flags and headers, in a build folder of the same depth.
packages=$(.venv/bin/python -c 'import site; print(site.getsitepackages()[0])')
like_editable=(
  -Ccmake.define.CMAKE_CXX_COMPILER="$(setting CMAKE_CXX_COMPILER)"
  -Ccmake.define.NUMKERN_WERROR="$(setting NUMKERN_WERROR)"
  -Ccmake.define.XSIMD_INCLUDE_DIR="$packages/pythran"
  -Ccmake.define.WGPU_INCLUDE_DIR="$packages/wgpu/resources"
)

declare -A numpys_for=([311]=2.1 [312]=2.2 [313]=2.3 [314]='2.5 2.6')

check() (
  build=build/$("$1" -c 'import sys; print(sys.implementation.cache_tag)')
  echo "$("$1" --version), in $build"
  "$1" -m venv "$build-venv"
  PATH=$PWD/$build-venv/bin:$PATH
  pip install -q 'pip>=25.1'
  pip install -q --group build --group test
  pip install -q --no-deps --no-build-isolation -e . -Cbuild-dir="$build" "${like_editable[@]}"
  for version in ${numpys_for[${build#*-}]-2}; do
    pip install -q --group test "numpy==$version.*"
    pytest -q -n auto --dist worksteal -k 'not cuda and not wgpu'
  done
)

if [ $# = 0 ]; then
  for python in python3.{11..14}; do
    # It is run, since a version manager puts names on PATH that lead nowhere.
    if $python -c '' 2>/dev/null; then set -- "$@" $python; else echo "skipped: no $python"; fi
  done
  [ $# -gt 0 ] || { echo 'no interpreter was found; name one' >&2 && exit 2; }
fi
for python in "$@"; do check "$python"; done
