#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "core/array.h"
#include "ops/value.h"

namespace nk {

// The array that an operation is about to compute.
struct Result {
  std::string_view op;
  Device device;
  DType dtype;
  Dims shape;
  // The memory order of a new array, slowest axis first. Empty for row-major.
  Dims order;

  Array allocate() const;
  // Refuses an `out` that cannot take this result.
  void check_out(const Array& out) const;
};

// Refuses an array that is read-only or overlaps itself.
void check_writable(std::string_view op, std::string_view name, const Array& x);
// Refuses a factor that `dtype` cannot hold, rather than truncating it.
void check_factor(std::string_view op, std::string_view name, const Scalar& factor, DType dtype);

// What a kernel reads while it writes, which decides whether it can write straight into `out`.
struct Reads {
  SmallVector<const Array*, 4> arrays;
  // Whether the target may be exactly the same elements as one of them.
  bool in_place = false;
  // Whether the kernel can raise a Fault, which on the CPU must leave `out` as it was.
  bool may_fault = false;
};

// Checks the devices, `out` and `blend`, then has `compute` blend the result into a target of its
// dtype and shape that overlaps nothing read. That is `out` itself where possible.
Array deliver(const Result& result, const Reads& reads, const Out& out, const Blend& blend,
              const std::function<void(const Array& target, const Blend& blend)>& compute);
Array deliver(const Result& result, const Reads& reads, const Out& out,
              const std::function<void(const Array& target)>& compute);

}  // namespace nk
