#pragma once

#include <optional>
#include <vector>

#include "bindings/calls/call.h"
#include "ops/indexing/selection.h"

namespace nk::python {

// The number of true elements of a mask. It waits for the device, and is a read of a traced value.
std::int64_t read_true_count(Call& call, const Array& mask);

// What a slice leaves of an axis. The offset of its first element is in elements, as its stride is.
struct AxisSlice {
  std::int64_t offset;
  std::int64_t extent;
  std::int64_t stride;
};

AxisSlice slice_of_axis(py::handle slice, std::int64_t extent, std::int64_t stride);

// The subscript `key` of a call, applied as far as a view can go. Integer arrays and masks remain.
class Subscript {
 public:
  Subscript(Call& call, const Array& x);

  // With the axes that arrays index left whole.
  const Array& view() const { return *view_; }
  bool has_arrays() const { return !arrays_.empty(); }
  // Whether those are all scalars, which in NumPy would have given a view.
  bool has_only_scalars() const { return scalar_count_ == arrays_.size(); }
  // Whether NumPy gives a scalar for it.
  bool is_element() const;

  // A copy of what it selects.
  Array read() const;
  void assign(const Value& value) const;
  Selection selection() const;

 private:
  struct IndexArray {
    Array array;
    // The first axis of the view that it indexes.
    std::size_t axis;
  };

  std::optional<Array> as_index_array(py::handle item);
  bool should_read(const Array& index) const;
  // Null unless the only array is a mask.
  const IndexArray* lone_mask() const;
  std::optional<Selection> flat_selection() const;
  Selection places_of_mask() const;

  void add_axis(std::int64_t extent, std::int64_t stride);
  void keep_axes(std::size_t count);
  void slice(py::handle item);
  void pick(py::handle item);
  void add_array(Array array);

  Call& call_;
  const Array& x_;
  std::optional<Array> view_;
  Dims shape_;
  Dims strides_;
  std::int64_t offset_ = 0;
  // The next axis of `x_`.
  std::size_t axis_ = 0;
  std::vector<IndexArray> arrays_;
  std::size_t scalar_count_ = 0;
  // As in Selection.
  std::size_t place_ = 0;
  bool has_ellipsis_ = false;
};

}  // namespace nk::python
