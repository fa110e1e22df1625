#include "bindings/array/subscript.h"

#include <algorithm>

#include "bindings/calls/numpy.h"
#include "bindings/compile/live_call.h"
#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/views.h"
#include "ops/indexing/masks.h"
#include "ops/lowering/axis_views.h"
#include "ops/lowering/shapes.h"

namespace nk::python {
namespace {

// Whether it takes an element out of an axis, as an integer or an array does.
bool picks(py::handle item) {
  return !item.is_none() && item.ptr() != Py_Ellipsis && !PySlice_Check(item.ptr());
}

bool is_mask(const Array& index) { return index.dtype() == DType::bool_; }

std::size_t axes_named_by(const Array& index) { return is_mask(index) ? index.ndim() : 1; }

bool is_array_like(py::handle item) {
  if (as_array(item) != nullptr || is_list(item) || PyBool_Check(item.ptr())) return true;
  if (!is_ndarray(item) && !is_numpy_scalar(item)) return false;
  return PyIndex_Check(item.ptr()) == 0 ||
         (is_ndarray(item) && (item.attr("ndim").cast<int>() > 0 ||
                               item.attr("dtype").attr("kind").cast<char>() == 'b'));
}

}  // namespace

std::int64_t read_true_count(Call& call, const Array& mask) {
  if (mask.size() == 0) return 0;
  Array count = call.run([&] { return count_true(mask); });
  return py::int_(to_python(std::move(count), {.is_scalar = true})).cast<std::int64_t>();
}

AxisSlice slice_of_axis(py::handle slice, std::int64_t extent, std::int64_t stride) {
  Py_ssize_t start = 0;
  Py_ssize_t stop = 0;
  Py_ssize_t step = 0;
  if (PySlice_Unpack(slice.ptr(), &start, &stop, &step) != 0) throw py::error_already_set();
  const Py_ssize_t count = PySlice_AdjustIndices(extent, &start, &stop, step);
  return {count > 0 ? start * stride : 0, count, count > 1 ? step * stride : stride};
}

Subscript::Subscript(Call& call, const Array& x) : call_(call), x_(x) {
  PyObject* key = call["key"].object.ptr();
  const std::span<PyObject* const> items = PyTuple_Check(key) ? items_in(key) : std::span(&key, 1);

  // A mask names several axes, so arrays are converted before the ellipsis can be measured.
  std::vector<std::pair<std::size_t, Array>> converted;
  std::size_t named = 0;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (items[i] == Py_Ellipsis) {
      if (std::exchange(has_ellipsis_, true))
        fail<IndexError>("index: only one ellipsis (...) is allowed");
    } else if (std::optional<Array> array = as_index_array(items[i])) {
      named += axes_named_by(*array);
      converted.emplace_back(i, *std::move(array));
    } else if (items[i] != Py_None) {
      ++named;
    }
  }
  if (named > x.ndim())
    fail<IndexError>("index: ", named, " indices are too many for shape ", x.shape());

  std::size_t unnamed = x.ndim() - named;
  bool has_picked = false;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const py::handle item = items[i];
    if (item.is_none()) {
      add_axis(1, 0);
    } else if (item.ptr() == Py_Ellipsis) {
      keep_axes(std::exchange(unnamed, 0));
    } else if (!picks(item)) {
      slice(item);
    } else {
      // NumPy puts the arrays' axes where they stand, but first if anything else lies between
      // picks.
      if (!std::exchange(has_picked, true)) {
        place_ = shape_.size();
      } else if (!picks(items[i - 1])) {
        place_ = 0;
      }
      const bool is_array =
          arrays_.size() < converted.size() && converted[arrays_.size()].first == i;
      is_array ? add_array(std::move(converted[arrays_.size()].second)) : pick(item);
    }
  }
  keep_axes(unnamed);
  if (shape_.size() > kMaxRank) check_shape("index", shape_, x.dtype());
  view_ = x.view(shape_, strides_, element_count(shape_) > 0 ? offset_ : 0);
}

bool Subscript::is_element() const {
  const auto is_single = [](const IndexArray& index) { return index.array.ndim() == 0; };
  return !has_ellipsis_ && shape_.size() == arrays_.size() &&
         std::ranges::all_of(arrays_, is_single);
}

Array Subscript::read() const {
  if (!has_arrays()) return call_.run([&] { return copy(view()); });
  if (const IndexArray* mask = lone_mask();
      mask != nullptr && mask->array.ndim() == view().ndim()) {
    const std::int64_t count = read_true_count(call_, mask->array);
    return call_.run([&] { return compress(view(), mask->array, count); });
  }
  const Selection chosen = selection();
  return call_.run([&] { return gather(chosen); });
}

void Subscript::assign(const Value& value) const {
  if (!has_arrays()) return call_.run([&] { nk::assign(view(), value); });
  // A value that is the same for all that a mask selects needs no count, and so can be replayed.
  if (const IndexArray* mask = lone_mask()) {
    const std::size_t rank = mask->array.ndim();
    if (value.array() == nullptr || value.array()->ndim() <= view().ndim() - rank - place_) {
      const Dims masked = nk::slice(all_axes(view().ndim()), mask->axis, mask->axis + rank);
      const Array target = select_axes(view(), joined(masked, other_axes(masked, view().ndim())));
      return call_.run([&] { assign_where(target, mask->array, value); });
    }
  }
  const Selection chosen =
      lone_mask() != nullptr && x_.device().is_cpu() ? places_of_mask() : selection();
  call_.run([&] { scatter(chosen, value); });
}

// A scatter counts row-major through all the mask's axes, whatever their strides.
Selection Subscript::places_of_mask() const {
  const IndexArray& mask = *lone_mask();
  const std::int64_t count = read_true_count(call_, mask.array);
  Selection chosen{.x = view(), .place = place_};
  chosen.axes = nk::slice(all_axes(view().ndim()), mask.axis, mask.axis + mask.array.ndim());
  chosen.indices.push_back(call_.run([&] { return true_positions(mask.array, count); }));
  chosen.distinct = true;
  return chosen;
}

// A mask of several axes as a mask of one, if strides can merge those axes of the view. That spares
// the divisions by which each true position would become an index for each axis.
std::optional<Selection> Subscript::flat_selection() const {
  const IndexArray* mask = lone_mask();
  // With one index array, the result would take the memory order of the view.
  if (mask == nullptr || mask->array.ndim() < 2 || !std::ranges::is_sorted(view().memory_order()))
    return std::nullopt;
  const Dims length{mask->array.size()};
  const std::optional<Array> flat =
      reshaped_view(view(), spliced(shape_, mask->axis, length, mask->array.ndim()));
  if (!flat) return std::nullopt;
  const std::int64_t count = read_true_count(call_, mask->array);
  Selection chosen{.x = *flat, .place = place_};
  chosen.axes.push_back(static_cast<std::int64_t>(mask->axis));
  chosen.indices.push_back(call_.run([&] { return true_positions(mask->array, count); }));
  chosen.distinct = true;
  return chosen;
}

Selection Subscript::selection() const {
  if (std::optional<Selection> flat = flat_selection()) return *std::move(flat);
  Selection chosen{.x = view(), .place = place_};
  for (const auto& [array, axis] : arrays_) {
    if (!is_mask(array)) {
      chosen.axes.push_back(static_cast<std::int64_t>(axis));
      chosen.indices.push_back(array);
      continue;
    }
    const std::int64_t count = read_true_count(call_, array);
    std::vector<Array> indices =
        call_.run([&, &mask = array] { return true_indices(mask, count); });
    for (std::size_t i = 0; i < indices.size(); ++i) {
      chosen.axes.push_back(static_cast<std::int64_t>(axis + i));
      chosen.indices.push_back(std::move(indices[i]));
    }
  }
  chosen.distinct = lone_mask() != nullptr;
  return chosen;
}

std::optional<Array> Subscript::as_index_array(py::handle item) {
  if (PyLong_CheckExact(item.ptr()) || !picks(item) || !is_array_like(item)) return std::nullopt;
  if (role_of(item).is_scalar && is_integer(as_array(item)->dtype())) {
    if (should_read(*as_array(item))) return std::nullopt;
    ++scalar_count_;
  }
  Array index = call_.indices(item);
  if (!is_integer(index.dtype()) && !is_mask(index))
    fail<IndexError>("index: needs integers or bools, not ", index.dtype());
  // NumPy's arrays may index an array on a GPU.
  if (as_array(item) != nullptr || index.device() == x_.device()) return index;
  return call_.run([&] { return to_device(index, x_.device()); });
}

// A scalar acts as an integer. It is left on its device only where its value is not yet known, or
// where waiting for it would gain nothing, since the result is a copy in any case.
bool Subscript::should_read(const Array& index) const {
  if (index.is_traced()) return is_tracing() && known_values(index).has_value();
  return x_.ndim() > 1 || index.device().is_cpu() || index.device() != x_.device();
}

const Subscript::IndexArray* Subscript::lone_mask() const {
  return arrays_.size() == 1 && is_mask(arrays_[0].array) ? arrays_.data() : nullptr;
}

void Subscript::add_axis(std::int64_t extent, std::int64_t stride) {
  shape_.push_back(extent);
  strides_.push_back(stride);
}

void Subscript::keep_axes(std::size_t count) {
  for (const std::size_t end = axis_ + count; axis_ < end; ++axis_)
    add_axis(x_.shape()[axis_], x_.strides()[axis_]);
}

void Subscript::slice(py::handle item) {
  const AxisSlice kept = slice_of_axis(item, x_.shape()[axis_], x_.strides()[axis_]);
  ++axis_;
  offset_ += kept.offset;
  add_axis(kept.extent, kept.stride);
}

void Subscript::pick(py::handle item) {
  if (PyIndex_Check(item.ptr()) == 0) {
    fail<IndexError>(
        "index: must be an integer, a slice, None, ... or an array of integers or bools, not ",
        type_name(item));
  }
  const Py_ssize_t index = PyNumber_AsSsize_t(item.ptr(), PyExc_IndexError);
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  const std::int64_t extent = x_.shape()[axis_];
  if (index < -extent || index >= extent) {
    fail<IndexError>("index: ", index, " is out of range for an axis of length ", extent);
  }
  offset_ += (index < 0 ? index + extent : index) * x_.strides()[axis_++];
}

void Subscript::add_array(Array array) {
  const std::size_t first = shape_.size();
  keep_axes(axes_named_by(array));
  if (is_mask(array) && array.ndim() == 0) {
    // True and False select from a new axis.
    add_axis(1, 0);
    array = expand_dims(array, {0});
  }
  if (const Dims masked = nk::slice(shape_, first, shape_.size());
      is_mask(array) && array.shape() != masked) {
    fail<IndexError>("index: a mask of shape ", array.shape(), " does not match the axes ", masked,
                     " of shape ", x_.shape());
  }
  arrays_.push_back({std::move(array), first});
}

}  // namespace nk::python
