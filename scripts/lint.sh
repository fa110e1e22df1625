#!/usr/bin/env bash
# Runs every linter. The argument is a build folder, for clang-tidy's compile commands.
set -euo pipefail
build=$1
cd "$(dirname "$0")/.."

ruff check .
ruff format --check .
mypy
python -m mypy.stubtest numkern._core --mypy-config-file pyproject.toml \
  --allowlist scripts/stubtest_allowlist.txt --ignore-unused-allowlist
git ls-files -z '*.h' '*.cpp' '*.cu' '*.cuh' | xargs -0 clang-format --dry-run --Werror

# Includes point down only: bindings, then ops, then graph, then each back end, then core.
forbid() {
  if grep -rnE "#include [\"<]($2)" "csrc/$1"; then
    echo "csrc/$1 must not include the files above" >&2
    exit 1
  fi
}
forbid core 'backends/|graph/|ops/|bindings/|pybind11'
forbid backends 'graph/|ops/|bindings/|pybind11'
forbid backends/cpu 'backends/(cuda|wgpu|gpu)'
forbid backends/gpu 'backends/(cpu|cuda|wgpu)'
forbid backends/cuda 'backends/(cpu|wgpu)'
forbid backends/wgpu 'backends/(cpu|cuda)'
forbid graph 'backends/|ops/|bindings/|pybind11'
forbid ops 'bindings/|pybind11'
forbid bindings 'backends/'

# The CPU kernels are compiled once for each instruction set; reading one of those builds is enough.
mkdir -p "$build/tidy"
python - "$build" <<'PYTHON' | xargs -P "$(nproc)" -n 1 clang-tidy --quiet -p "$build/tidy"
import json, pathlib, re, sys
build = pathlib.Path(sys.argv[1])
entries = json.loads((build / "compile_commands.json").read_text())
commands = {re.sub(r"numkern_cpu_\w+\.dir", "", entry["file"]): entry for entry in entries}
only_gcc = " -f(no-gnu-unique|no-code-hoisting|schedule-insns|sched-pressure)"
for_clang = re.sub(only_gcc, "", json.dumps(list(commands.values())))
(build / "tidy/compile_commands.json").write_text(for_clang)
print(*(entry["file"] for entry in commands.values()), sep="\n")
PYTHON
