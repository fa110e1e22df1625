#!/usr/bin/env bash
# Builds with Clang's sanitizers, and runs tests under them:
#   scripts/sanitize.sh thread                       the concurrent C++ tests
#   scripts/sanitize.sh address [PYTEST ARGUMENT]... the Python suite, with UBSan too
# It needs Clang 16 or later ($CXX) with its run-time libraries, and pyproject.toml's build, headers
# and test groups in the current Python.
set -euo pipefail
cd "$(dirname "$0")/.."
export CXX=${CXX:-clang++}

configure() {
  local folder=$1 flags=$2
  shift 2
  cmake -B "$folder" -G Ninja --log-level=WARNING -DNUMKERN_WERROR=ON -DCMAKE_BUILD_TYPE=Sanitized \
    -DCMAKE_CXX_FLAGS_SANITIZED="-gline-tables-only $flags" "$@"
}

thread() {
  configure build/thread '-O0 -fsanitize=thread' -DNUMKERN_TESTS=ON -DNUMKERN_CPU_SETS=baseline
  cmake --build build/thread --target test_concurrency -- --quiet
  TSAN_OPTIONS=halt_on_error=1 build/thread/tests/cpp/test_concurrency
}

address() {
  local build=build/address
  configure $build '-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -shared-libsan' \
    -DNUMKERN_PYTHON=ON -DNUMKERN_CPU_SETS='baseline;avx2' \
    -DPython_EXECUTABLE="$(command -v python)" -Dpybind11_DIR="$(python -m pybind11 --cmakedir)"
  cmake --build $build --target _core -- --quiet
  cp -r python/numkern $build

  # An environment that sees the current packages but runs none of their start-up hooks, with which
  # an editable numkern would take this one's place.
  python -m venv --without-pip $build/venv
  local packages='import site; print(site.getsitepackages()[0])'
  printf '%s\n' "$PWD/$build" "$(python -c "$packages")" >"$($build/venv/bin/python -c "$packages")/paths.pth"

  # Python is not instrumented, so the run-time library must come first, and its leaks are its own.
  LD_PRELOAD="$($CXX -print-file-name=libclang_rt.asan-x86_64.so) $($CXX -print-file-name=libstdc++.so)" \
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1 \
    $build/venv/bin/python -m pytest -q -n auto --dist worksteal --capture=sys \
    -m 'not huge and not resident' "$@"
}

case ${1:-} in
  thread | address) "$@" ;;
  *) echo "usage: $0 thread | address [PYTEST ARGUMENT]..." >&2 && exit 2 ;;
esac
