// Lends NumPy's vectorised sort to the CPU's kernel.

#include "bindings/interop/numpy_sort.h"

#include <algorithm>
#include <array>
#include <optional>

#include "bindings/calls/numpy.h"
#include "ops/indexing/order.h"

namespace nk::python {
namespace {

// The build has no NumPy headers. These are fixed by the ABI of NumPy 2: places in the table of its
// C API, and the start of PyArray_ArrFuncs.
constexpr unsigned kNumpyAbi = 0x02000000;
constexpr int kGetAbiVersion = 0;
constexpr int kGetArrFuncs = 365;

struct ArrFuncs {
  std::array<void*, 21> casts;
  // From getitem to fillwithscalar.
  std::array<void*, 12> others;
  decltype(LentSort::Function::sort) quicksort;
};

// NumPy itself calls it without the GIL. Its last argument is an array of the dtype.
template <class Word>
std::optional<LentSort::Function> find_quicksort(void* const* api) {
  const py::object dtype = to_python(kDTypeOf<Word>);
  const auto* functions =
      reinterpret_cast<const ArrFuncs* (*)(PyObject*)>(api[kGetArrFuncs])(dtype.ptr());
  if (functions == nullptr || functions->quicksort == nullptr) return std::nullopt;
  const LentSort::Function found{functions->quicksort,
                                 numpy().attr("empty")(0, dtype).release().ptr()};

  constexpr Word kTop = ~Word{0};
  std::array<Word, 4> trial{kTop, 1, kTop / 2, 0};
  if (found.sort(trial.data(), trial.size(), found.context) != 0) return std::nullopt;
  return trial == std::array<Word, 4>{0, 1, kTop / 2, kTop} ? std::optional(found) : std::nullopt;
}

std::optional<LentSort> find_numpy_sort() {
  const py::object capsule = py::module_::import("numpy._core.multiarray").attr("_ARRAY_API");
  auto* const* api = py::capsule(capsule).get_pointer<void*>();
  if (reinterpret_cast<unsigned (*)()>(api[kGetAbiVersion])() != kNumpyAbi) return std::nullopt;
  const auto narrow = find_quicksort<std::uint32_t>(api);
  const auto wide = find_quicksort<std::uint64_t>(api);
  if (!narrow || !wide) return std::nullopt;
  return LentSort{*narrow, *wide};
}

}  // namespace

void bind_numpy_sort(py::module_& scope) {
  static std::optional<LentSort> found;
  found = find_numpy_sort();
  const auto use = [](bool wanted) {
    lend_sort(wanted && found ? &*found : nullptr);
    return wanted && found;
  };
  use(true);
  scope.def("use_numpy_sort", use, py::arg("wanted"), py::pos_only(),
            "Chooses between NumPy's sort and C++'s, for tests. Returns whether NumPy's is used.");
}

}  // namespace nk::python
