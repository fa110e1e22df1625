#include "core/array.h"

namespace nk {

Array Array::view(Dims shape, Dims strides, std::int64_t offset) const {
  const Buffer start{buffer_.handle, buffer_.offset + offset * itemsize(dtype_)};
  Array result(device_, dtype_, std::move(shape), std::move(strides), start, owner_, writable_);
  result.traced_ = traced_;
  return result;
}

Array Array::read_only() const {
  Array result = *this;
  result.writable_ = false;
  return result;
}

Array Array::traced(Device device, std::shared_ptr<void> trace) const {
  Array result = *this;
  result.device_ = device;
  result.owner_ = std::move(trace);
  result.traced_ = true;
  return result;
}

Array Array::reinterpreted(DType dtype) const {
  Array result = *this;
  result.dtype_ = dtype;
  return result;
}

bool Array::is_dense() const {
  const Dims dense = dense_strides(shape_, memory_order());
  for (std::size_t axis = 0; axis < ndim(); ++axis) {
    if (shape_[axis] > 1 && strides_[axis] != dense[axis]) return false;
  }
  return true;
}

}  // namespace nk
