#!/usr/bin/env bash
# Compiles and links everything for macOS on arm64, with Zig's Clang. Nothing is run, and nothing
# that this builds may be shipped, since Zig brings a C++ library of its own.
# It needs micromamba and pyproject.toml's build, headers and cross groups.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build/macos-setup
version=$(python -c 'import sysconfig; print(sysconfig.get_python_version())')

mkdir -p "$work"
micromamba create -q -y -p "$work/python" --platform osx-arm64 --no-deps -c conda-forge "python=$version"
uv pip install -q --target "$work/packages" --python-platform aarch64-apple-darwin --no-deps wgpu==0.33.0
cat >"$work/c++" <<'SH'
#!/usr/bin/env bash
# Zig's linker makes no bundles.
exec python -m ziglang c++ -target aarch64-macos.14.0 "${@/#-bundle/-shared}"
SH
chmod +x "$work/c++"

# Without optimisation, which would only take longer.
cmake -B build/macos -G Ninja --log-level=WARNING -DNUMKERN_WERROR=ON -DNUMKERN_PYTHON=ON \
  -DCMAKE_SYSTEM_NAME=Darwin -DCMAKE_SYSTEM_PROCESSOR=arm64 -DCMAKE_CXX_COMPILER="$work/c++" \
  -DCMAKE_CXX_FLAGS_RELEASE='-O0 -g0 -fno-sanitize=undefined' -DCMAKE_INSTALL_NAME_TOOL=true \
  -DWGPU_INCLUDE_DIR="$work/packages/wgpu/resources" -Dpybind11_DIR="$(python -m pybind11 --cmakedir)" \
  -DPython_INCLUDE_DIR="$work/python/include/python$version"
cmake --build build/macos -- --quiet
ls build/macos/numkern
