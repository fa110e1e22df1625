// The primitive of which Python composes nk.linalg, and the LAPACK that NumPy lends it.

#include <array>

#include "bindings/calls/call.h"
#include "ops/linalg/factorize.h"

namespace nk::python {
namespace {

// The build has no NumPy headers. This is the start of PyUFuncObject, which NumPy's ABI fixes.
struct UfuncHead {
  PyObject object;
  std::array<int, 4> counts;
  const decltype(LentLoops::Loop::run)* loops;
  void* const* contexts;
};

// The CPU's kernel relies on the order of each one's operands and dimensions.
constexpr std::array<std::pair<const char*, const char*>, 17> kSignatures{{
    {"solve", "(m,m),(m,n)->(m,n)"},
    {"inv", "(m,m)->(m,m)"},
    {"det", "(m,m)->()"},
    {"slogdet", "(m,m)->(),()"},
    {"cholesky_lo", "(m,m)->(m,m)"},
    {"qr_r_raw", "(m,n)->(p)"},
    {"qr_reduced", "(m,n),(k)->(m,k)"},
    {"qr_complete", "(m,n),(n)->(m,m)"},
    {"eigvalsh_lo", "(m,m)->(m)"},
    {"eigvalsh_up", "(m,m)->(m)"},
    {"eigh_lo", "(m,m)->(m),(m,m)"},
    {"eigh_up", "(m,m)->(m),(m,m)"},
    {"eigvals", "(m,m)->(m)"},
    {"eig", "(m,m)->(m),(m,m)"},
    {"svd", "(m,n)->(p)"},
    {"svd_s", "(m,n)->(m,p),(p),(p,n)"},
    {"svd_f", "(m,n)->(m,m),(p),(n,n)"},
}};

// Leaves out any function that is not as expected.
LentLapack find_numpy_lapack() {
  const py::object functions =
      py::getattr(py::module_::import("numpy.linalg"), "_umath_linalg", py::none());
  const py::object ufunc_class = py::module_::import("numpy").attr("ufunc");
  LentLapack lapack;
  for (const auto& [name, expected] : kSignatures) {
    const py::object function = py::getattr(functions, name, py::none());
    if (!py::isinstance(function, ufunc_class)) continue;
    std::string signature = py::str(function.attr("signature"));
    std::erase(signature, ' ');
    const auto* head = reinterpret_cast<const UfuncHead*>(function.ptr());
    if (signature != expected || head->loops == nullptr) continue;
    LentLoops loops{};
    std::size_t i = 0;
    for (const py::handle types : function.attr("types")) {
      const LentLoops::Loop loop{head->loops[i], head->contexts ? head->contexts[i] : nullptr};
      const char input = std::string(py::str(types))[0];
      if (input == 'd') loops.float64 = loop;
      if (input == 'D') loops.complex128 = loop;
      ++i;
    }
    if (loops.float64.run != nullptr && loops.complex128.run != nullptr) lapack[name] = loops;
  }
  return lapack;
}

template <class Enum>
Enum by_saved_name(const Argument& argument) {
  const std::string name = py::str(argument.object);
  const auto found = std::ranges::find(kSavedNames<Enum>, name);
  if (found == kSavedNames<Enum>.end()) argument.refuse("the name of a factorisation's option");
  return static_cast<Enum>(found - kSavedNames<Enum>.begin());
}

py::object run_factorization(Call& call) {
  const Array a = call.array("a");
  const std::optional<Array> b = call.optional_array("b");
  const Factorization how{by_saved_name<Factorization::Method>(call["method"]),
                          by_saved_name<Factorization::Vectors>(call["vectors"]),
                          call["upper"].flag(), call["quiet"].flag()};
  if (!how.is_small({a.dtype(), a.ndim() > 0 ? a.shape() : Dims{1}})) call.expect_long_work();
  py::list results;
  for (Array& output : call.run([&] { return factorize(how, a, b); }))
    results.append(call.to_result(std::move(output), false));
  return results;
}

}  // namespace

void bind_factorizations(const py::module_& scope) {
  lend_lapack(new LentLapack(find_numpy_lapack()));
  scope.attr("largest_small_order") = Factorization::kLargestSmallOrder;
  define(scope, "factorize(method, a, b=None, /, *, vectors='none', upper=False, quiet=False)",
         "The outputs of a factorisation, each with two axes after those of the batch.",
         run_factorization);
}

}  // namespace nk::python
