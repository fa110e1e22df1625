#include "bindings/calls/function.h"
#include "bindings/calls/numpy.h"
#include "bindings/calls/python.h"
#include "bindings/interop/numpy_sort.h"
#include "core/platform/platform.h"
#include "core/support/shared_library.h"

PYBIND11_MODULE(_core, module) {
  using namespace nk::python;

  module.attr("__version__") = NUMKERN_VERSION;
  const py::object encode = py::module_::import("os").attr("fsencode");
  for (const py::handle root : py::module_::import("sys").attr("path")) {
    if (py::isinstance<py::str>(root) && py::len(root) > 0) {
      nk::package_roots().push_back(nk::platform::path_from(encode(root).cast<std::string>()));
    }
  }

  bind_errors(module);
  bind_device_class(module);
  bind_array_class(module);
  bind_functions(module.def_submodule("functions"));
  bind_devices(module);
  bind_creation(module);
  bind_views(module);
  bind_rearrangements(module);
  bind_elementwise(module);
  bind_formulas(module);
  bind_reductions(module);
  bind_products(module);
  bind_factorizations(module.def_submodule("linalg"));
  bind_nn(module);
  bind_attention(module.attr("nn"));
  bind_random(module);
  bind_fourier(module);
  bind_quantize(module);
  bind_graphs(module);
  bind_array_methods(module);
  bind_operators(module);
  bind_indexing(module);
  py::module_ indexing = module.def_submodule("indexing");
  bind_indexing_primitives(indexing);
  bind_numpy_sort(indexing);
  bind_exchange(module);
  bind_profile(module);
  bind_interrupt();
}
