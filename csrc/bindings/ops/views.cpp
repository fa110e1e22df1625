#include "ops/arrays/views.h"

#include "bindings/calls/call.h"
#include "bindings/calls/real_cast.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/parts.h"

namespace nk::python {
namespace {

// A function of x and one list of axes or extents.
template <class Convert, class View>
void define_view(py::module_& module, std::string_view signature, std::string_view doc,
                 std::string_view parameter, Convert convert, View view) {
  define(module, signature, doc, [=](Call& call) {
    const Array x = call.owned_array("x");
    return call.to_result(view(x, (call[parameter].*convert)()), false);
  });
}

py::object copy_array(Call& call, bool is_method) {
  const Array x = call.array("x");
  const Role role = role_of(call["x"].object);
  auto order = call["order"].choice<Order>(
      {{"K", Order::keep}, {"C", Order::row_major}, {"F", Order::column_major}});
  // NumPy's method is row-major by default.
  if (is_method && role.is_stand_in && !call.has_keyword("order")) order = Order::row_major;
  const Out out = call.out();
  return call.to_result(call.run([&] { return copy(x, order, out); }), role.is_scalar);
}

py::object cast_array(Call& call) {
  const DType dtype = call["dtype"].dtype();
  const Out out = call.out();
  const bool may_share = !call["copy"].flag() && !out;
  const Array x = may_share ? call.owned_array("x") : call.array("x");
  const Role role = role_of(call["x"].object);
  if (may_share && role.is_stand_in && x.dtype() == dtype)
    return py::reinterpret_borrow<py::object>(call["x"].object);
  const Array source = source_of_cast(x, dtype);
  return call.to_result(
      call.run([&] { return may_share && x.dtype() == dtype ? x : astype(source, dtype, out); }),
      role.is_scalar);
}

void bind_copies(py::module_& module) {
  const py::object array_class = module.attr("Array");
  for (const py::handle scope : {py::handle(module), py::handle(array_class)}) {
    define(scope, "copy(x, /, *, order='K', out=None)",
           "A copy, in x's memory order ('K'), row-major ('C') or column-major ('F').",
           [is_method = scope.is(array_class)](Call& call) { return copy_array(call, is_method); });
  }
  define(module, "astype(x, /, dtype, *, copy=True, out=None)",
         "x cast to dtype. A float cast to an integer truncates and saturates; NaN gives 0.",
         cast_array);
  define(module, "concat(arrays, /, axis=0, *, out=None)",
         "The arrays joined along an existing axis, or flattened and joined if axis is None.",
         [](Call& call) {
           const std::vector<Array> arrays = call.arrays("arrays");
           const std::optional<std::int64_t> axis = call["axis"].optional(&Argument::integer);
           const Out out = call.out();
           return call.compute([&] { return concat(arrays, axis, out); });
         });
  define(module, "stack(arrays, /, axis=0, *, out=None)", "The arrays joined along a new axis.",
         [](Call& call) {
           const std::vector<Array> arrays = call.arrays("arrays");
           const std::int64_t axis = call["axis"].integer();
           const Out out = call.out();
           return call.compute([&] { return stack(arrays, axis, out); });
         });
  define(module, "take(x, indices, /, axis=None, *, out=None)",
         "The elements at indices along axis, or of the flattened array if axis is None.",
         [](Call& call) {
           const Array x = call.array("x");
           const py::handle given = call["indices"].object;
           Array indices = call.indices(given);
           // NumPy's arrays may index an array on a GPU.
           if (as_array(given) == nullptr && indices.device() != x.device())
             indices = call.run([&] { return to_device(indices, x.device()); });
           const std::optional<std::int64_t> axis = call["axis"].optional(&Argument::integer);
           const Out out = call.out();
           return call.compute([&] { return take(x, indices, axis, out); });
         });
}

}  // namespace

void bind_views(py::module_& module) {
  define(module, "reshape(x, /, shape, *, copy=None)",
         "The same elements in a new shape: a view where one exists, else a copy.", [](Call& call) {
           const Array x = call.owned_array("x");
           const Dims shape = call["shape"].dims();
           const std::optional<bool> copy = call["copy"].optional(&Argument::flag);
           return call.compute_array([&] { return reshape(x, shape, copy); });
         });
  define(module, "matrix_transpose(x, /)", "A view with the last two axes swapped.",
         [](Call& call) { return call.to_result(matrix_transpose(call.owned_array("x")), false); });
  define_view(module, "permute_dims(x, /, axes=None)",
              "A view with the axes in the given order, by default reversed.", "axes",
              &Argument::axes, permute_dims);
  define_view(module, "expand_dims(x, /, axis=0)", "A view with new axes of extent 1.", "axis",
              &Argument::dims, expand_dims);
  define_view(module, "squeeze(x, /, axis=None)", "A view without the given axes of extent 1.",
              "axis", &Argument::axes, squeeze);
  define_view(module, "flip(x, /, axis=None)", "A view with the given axes reversed.", "axis",
              &Argument::axes, flip);
  define_view(module, "broadcast_to(x, /, shape)", "A read-only view that repeats x to shape.",
              "shape", &Argument::dims, broadcast_to);
  for (const auto& [name, part] : {std::pair("real_part", &real_part), {"imag_part", &imag_part}}) {
    define(
        module, text(name, "(x, /)"), "A view of one part of a complex array.", [part](Call& call) {
          return call.to_result(part(call.owned_array("x")), role_of(call["x"].object).is_scalar);
        });
  }
  bind_copies(module);
}

}  // namespace nk::python
