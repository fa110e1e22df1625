#!/usr/bin/env bash
# Builds the Windows wheel with MinGW, into dist/, and tests it under Wine:
#   scripts/check_windows.sh [setup|wheel|bench|test]...
# On Debian it needs g++-mingw-w64-x86-64-posix, wine, wine64, xvfb and mesa-vulkan-drivers, besides
# micromamba and pyproject.toml's build, headers and cross groups. $PYTEST_FLAGS go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build/windows-setup
packages=$work/python/Lib/site-packages
mingw=x86_64-w64-mingw32
# CMake wants the target's Python to have the version of the one that runs the build.
version=$(python -c 'import sysconfig; print(sysconfig.get_python_version())')
tag=cp${version/./}

# NumPy and PyTorch need Microsoft's libraries, which come with Python, in place of Wine's.
export WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe=;ucrtbase,msvcp140,vcruntime140,vcruntime140_1=n,b'
export WINEPREFIX=$work/wine WINEDEBUG=-all
# PyTorch's OpenMP would ask Wine about the processors, which it cannot answer.
export KMP_AFFINITY=disabled

# pip would judge each requirement's condition by this system, and not by Windows.
install() { uv pip install -q --target "$packages" --python-platform windows "$@"; }

# Under Wine, Python fails on output that is a file.
windows() { xvfb-run -a wine "$@" </dev/null 2>&1 | cat; }

setup() {
  mkdir -p "$work"
  micromamba create -q -y -p "$work/python" --platform win-64 -c conda-forge "python=$version"
  # Windows would take this folder and Lib for one.
  rm -rf "$work/python/lib"
  install --no-deps wgpu==0.33.0
  install --group test
  # The server that this starts never closes its output, so that must not be a pipe.
  wine reg add 'HKCU\Software\Wine' /v Version /d win10 /f >"$work/wine.log" 2>&1
  # Rust's library seeds its hashes from a DLL that Wine 8 lacks.
  $mingw-gcc-posix -shared -x c - -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll" <<'C'
unsigned char SystemFunction036(void* bytes, unsigned long count);
int ProcessPrng(void* bytes, unsigned long long count) { return SystemFunction036(bytes, count); }
C
}

wheel() {
  local defines=(
    CMAKE_SYSTEM_NAME=Windows CMAKE_SYSTEM_PROCESSOR=AMD64 CMAKE_CXX_COMPILER=$mingw-g++-posix
    NUMKERN_WERROR=ON WGPU_INCLUDE_DIR="$packages/wgpu/resources"
    Python_INCLUDE_DIR="$work/python/include" Python_LIBRARY="$work/python/libs/python${tag#cp}.lib"
    PYBIND11_USE_CROSSCOMPILING=ON
  )
  rm -f dist/numkern-*-win_amd64.whl
  SETUPTOOLS_EXT_SUFFIX=.$tag-win_amd64.pyd \
    pip wheel -q --no-deps --no-build-isolation -w dist . -Cbuild-dir=build/windows \
    -Cwheel.tags=$tag-$tag-win_amd64 "${defines[@]/#/-Ccmake.define.}"
  install --no-deps --reinstall dist/numkern-*-win_amd64.whl
}

bench() {
  for device in cpu wgpu; do
    windows "$packages/numkern/numkern-bench.exe" --check --device $device | tail -n 1
  done
}

test() {
  windows "$work/python/python.exe" -m pytest -q -n auto --dist worksteal -p no:cacheprovider \
    -k 'not cuda and not wgpu' ${PYTEST_FLAGS:-}
}

[ $# -gt 0 ] || set -- setup wheel bench test
for step in "$@"; do
  case $step in
    setup | wheel | bench | test) $step ;;
    *) echo "unknown step '$step'; use setup, wheel, bench or test" >&2 && exit 2 ;;
  esac
done
