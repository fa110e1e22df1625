#!/usr/bin/env bash
# Builds the Windows wheel with MinGW, into dist/, and tests it under Wine:
#   scripts/check_windows.sh [setup|wheel|bench|cuda|test]...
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
# Outside the checkout, since making an sdist would follow its link to the root folder.
export WINEPREFIX=${XDG_CACHE_HOME:-$HOME/.cache}/numkern-wine WINEDEBUG=-all
# PyTorch's OpenMP would ask Wine about the processors, which it cannot answer.
export KMP_AFFINITY=disabled
# Wine only pretends to make symbolic links.
export HF_HUB_DISABLE_SYMLINKS=1

# pip would judge each requirement's condition by this system, and not by Windows.
install() { uv pip install -q --target "$packages" --python-platform windows "$@"; }

# Under Wine, Python fails on output that is a file. Notepad starts Wine's desktop, which would else
# keep open the pipes of the first program that needs it. Both must end before the display does.
windows() {
  xvfb-run -a bash -c 'trap "wineserver -k" EXIT; wine notepad &>/dev/null & wine "$@"' - "$@" \
    </dev/null 2>&1 | cat
}

setup() {
  mkdir -p "$work" "$WINEPREFIX"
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
  # If two functions overlap in the table that exceptions are unwound by, a throw can crash.
  $mingw-objdump -p "$packages/numkern/libnumkern.dll" | sed -n '/^The Function Table/,/^$/p' |
    awk '/^ [0-9a-f]+:/ { overlaps += ("" $2 < end); end = "" $3 } END { exit overlaps || !end }'
}

bench() {
  for device in cpu wgpu; do
    windows "$packages/numkern/numkern-bench.exe" --check --device $device | tail -n 1
  done
}

# NVIDIA's own DLLs, from each pair of extras, over a stand-in for the driver that runs no kernel.
cuda() {
  local source=tests/support/stand_in_driver.c wheel=(dist/numkern-*-win_amd64.whl) name
  mkdir -p "$work/driver"
  for name in $(strings "$packages/numkern/libnumkern.dll" | grep -xE 'cu[A-Z]\w+' | sort -u); do
    grep -qF " $name(" $source || echo "int $name(void) { return 0; }"
  done | cat $source - | $mingw-gcc-posix -shared -x c - -o "$work/driver/nvcuda.dll"
  export WINEPATH=$work/driver CARDS=90 NUMKERN_CACHE_DIR=$work/driver/cache
  for major in 13 12; do
    local extra=${major/13/} && rm -rf "$NUMKERN_CACHE_DIR"
    packages=$work/cuda$major install --reinstall-package numkern "$wheel[cuda$extra,cusolver$extra]"
    export DRIVER=${major}030 PYTHONPATH=$work/cuda$major
    windows "$work/python/python.exe" -m numkern | tee "$work/report"
    [ "$(grep -cE "cuda$major.nvidia.*\.dll\s*$" "$work/report")" = 5 ]
    windows "$work/python/python.exe" -c '
import numkern as nk
x, f = nk.ones((99, 99), device="gpu"), nk.compile(lambda x: nk.cumulative_sum(x * 2, axis=0).sum())
for _ in range(9): f(x)' | grep -c ELF
  done
}

test() {
  windows "$work/python/python.exe" -m pytest -q -n auto --dist worksteal -p no:cacheprovider \
    -k 'not cuda and not wgpu' ${PYTEST_FLAGS:-}
}

[ $# -gt 0 ] || set -- setup wheel bench cuda test
for step in "$@"; do
  case $step in
    setup | wheel | bench | cuda | test) ($step) ;;
    *) echo "unknown step '$step'; use setup, wheel, bench, cuda or test" >&2 && exit 2 ;;
  esac
done
