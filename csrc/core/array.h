#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "core/buffer.h"
#include "core/device.h"
#include "core/dims.h"
#include "core/dtype.h"

namespace nk {

// A strided view of memory on one device. Copies share the memory, and `const` protects the view,
// not the elements.
class Array {
 public:
  // `owner` keeps the memory alive; without one, the caller must. Strides are in elements.
  Array(Device device, DType dtype, Dims shape, Dims strides, Buffer buffer,
        std::shared_ptr<void> owner = nullptr, bool writable = true)
      : shape_(std::move(shape)),
        strides_(std::move(strides)),
        buffer_(buffer),
        owner_(std::move(owner)),
        device_(device),
        dtype_(dtype),
        writable_(writable) {}

  Device device() const { return device_; }
  DType dtype() const { return dtype_; }
  const Dims& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }
  std::size_t ndim() const { return shape_.size(); }
  std::int64_t size() const { return element_count(shape_); }
  std::int64_t nbytes() const { return size() * itemsize(dtype_); }
  Buffer buffer() const { return buffer_; }
  const std::shared_ptr<void>& owner() const { return owner_; }
  bool writable() const { return writable_; }

  // The first element. Not for wgpu, whose memory has no address.
  template <class T>
  T* data() const {
    return reinterpret_cast<T*>(buffer_.address());
  }

  // Unchecked views of the same memory. `offset` is in elements.
  Array view(Dims shape, Dims strides, std::int64_t offset = 0) const;
  Array read_only() const;
  // `dtype` has this array's item size.
  Array reinterpreted(DType dtype) const;

  // The axes from the slowest in memory to the fastest.
  Dims memory_order() const { return nk::memory_order(shape_, strides_); }
  // Whether the elements fill one run of memory, forward, in some order of the axes.
  bool is_dense() const;

  // Internal from here on.

  // Whether it belongs to a trace, and so has no memory. The owner then stands for the trace.
  bool is_traced() const { return traced_; }
  Array traced(Device device, std::shared_ptr<void> trace) const;

 private:
  Dims shape_;
  Dims strides_;
  Buffer buffer_;
  std::shared_ptr<void> owner_;
  Device device_;
  DType dtype_;
  bool writable_;
  bool traced_ = false;
};

}  // namespace nk
