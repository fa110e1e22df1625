#!/usr/bin/env bash
# Installs numkern outside the checkout as its users do, and runs it:
#   scripts/check_packages.sh [wheel|sdist|git|cpp]...
# $PYTHON is the interpreter to install for. The cpp step needs CMake, Ninja and pyproject.toml's
# headers group.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
most_wheel_bytes=15000000

new_environment() {
  "${PYTHON:-python3}" -m venv --clear "$work/venv"
  pip install -q build scikit-learn
}

pip() { "$work/venv/bin/pip" --disable-pip-version-check "$@"; }

make_sdist() {
  "$work/venv/bin/python" -m build --sdist --outdir "$work" . >/dev/null
}

install_and_run() (
  cd "$work"
  pip install -q "$1"
  venv/bin/python "$root/examples/digits.py"
  venv/bin/numkern-bench --check | tail -n 1
)

wheel() {
  new_environment
  # The oldest that is supported, since the tests run on the newest.
  pip install -q 'numpy==2.1.*; python_version < "3.14"'
  make_sdist
  mkdir "$work/source"
  tar -xzf "$work"/numkern-*.tar.gz -C "$work/source" --strip-components=1
  # The same relative paths as in the checkout, so that ccache knows most of the objects.
  pip wheel -q --no-deps -w "$work" --config-settings build-dir=build/wheel "$work/source"
  local wheel=("$work"/numkern-*.whl)
  local bytes=$(wc -c <"$wheel")
  echo "the wheel has $bytes bytes, of the $most_wheel_bytes allowed"
  [ "$bytes" -le $most_wheel_bytes ]
  "$work/venv/bin/python" -m zipfile --list "$wheel" >"$work/contents"
  for file in licenses/THIRD_PARTY_NOTICES.md numkern/py.typed numkern/_core/__init__.pyi; do
    grep -qF $file "$work/contents" || { echo "the wheel lacks $file" >&2 && exit 1; }
  done
  install_and_run "$wheel"
}

sdist() {
  new_environment
  make_sdist
  install_and_run "$work"/numkern-*.tar.gz
}

git() {
  new_environment
  install_and_run "git+file://$root"
}

cpp() {
  cmake -B build/native -G Ninja --log-level=WARNING -DNUMKERN_WERROR=ON
  cmake --build build/native -- --quiet
  cmake --install build/native --prefix "$work/staged" >/dev/null
  # Moved, since nothing in it may depend on where it was installed.
  mv "$work/staged" "$work/prefix"
  cmake -S examples/cpp -B "$work/example" -G Ninja --log-level=WARNING \
    -DCMAKE_PREFIX_PATH="$work/prefix" -DCMAKE_CXX_FLAGS='-Wall -Werror'
  cmake --build "$work/example" -- --quiet
  for device in cpu wgpu; do "$work/example/fit_line" $device; done
  cmake -S tests/compatibility/release_0_1/cpp -B "$work/release_0_1" -G Ninja --log-level=WARNING \
    -DCMAKE_PREFIX_PATH="$work/prefix"
  cmake --build "$work/release_0_1" -- --quiet
  "$work/release_0_1/program"
  "$work/prefix/bin/numkern-bench" --check --filter gemm | tail -n 1
}

[ $# -gt 0 ] || set -- wheel sdist git cpp
for step in "$@"; do
  case $step in
    wheel | sdist | git | cpp) $step ;;
    *) echo "unknown step '$step'; use wheel, sdist, git or cpp" >&2 && exit 2 ;;
  esac
done
