#include "ops/lowering/fast_path.h"

#include <array>
#include <cstring>

#include "backends/cpu/entry.h"
#include "backends/cpu/fast_path.h"
#include "core/runtime/profile.h"
#include "graph/record/recorder.h"
#include "ops/live/live.h"
#include "ops/lowering/context.h"

namespace nk {
namespace {

// Too few for even the slowest function to gain from a second thread.
constexpr std::int64_t kMostElements = 1 << 12;
// The same for work that is as light as a copy.
constexpr std::int64_t kMostLightBytes = 1 << 17;
// Where there is no second thread, this much work dwarfs the finding of a kernel.
constexpr std::int64_t kMostLoneBytes = 1 << 20;
constexpr std::int64_t kMostFastIndices = 256;

bool is_quick(std::int64_t count, DType dtype, bool is_light) {
  const std::int64_t bytes = count * itemsize(dtype);
  return count <= kMostElements || (is_light && bytes <= kMostLightBytes) ||
         (bytes <= kMostLoneBytes && cpu::num_threads() == 1);
}

// And on the CPU, and not empty.
bool is_row_major_on_host(const Array& x) {
  std::int64_t count = 1;
  for (std::size_t axis = x.ndim(); axis-- > 0;) {
    const std::int64_t extent = x.shape()[axis];
    if (extent == 0 || (extent > 1 && x.strides()[axis] != count)) return false;
    count *= extent;
  }
  return x.device().is_cpu();
}

bool is_small_and_row_major(const Array& x, bool is_light = true) {
  return is_row_major_on_host(x) && is_quick(x.size(), x.dtype(), is_light);
}

// For an `x` that is row-major.
bool is_laid_out_as(const Array& y, const Array& x) {
  return y.shape() == x.shape() && is_row_major_on_host(y);
}

// Whether a result in its memory order is row-major, even where its axes of extent 1 grow.
bool gives_row_major(const Array& x) {
  return x.ndim() == 1 || x.strides() == contiguous_strides(x.shape());
}

// Whether writing `out` from left to right leaves alone what is still to be read of `x`.
bool spares(const Array& out, const Array& x) {
  const auto to = reinterpret_cast<std::intptr_t>(out.data<void>());
  const auto from = reinterpret_cast<std::intptr_t>(x.data<void>());
  return (to == from && out.dtype() == x.dtype()) || to - from >= x.nbytes() ||
         from - to >= out.nbytes();
}

// Whether it is one value that goes with arrays of `dtype`, and leaves their dtype as it is.
bool is_uniform_for(ValueRef value, DType dtype) {
  if (!is_integer(dtype) && !(is_float(dtype) && is_compute_dtype(dtype))) return false;
  if (const Array* x = value.array)
    return x->ndim() == 0 && x->dtype() == dtype && x->device().is_cpu();
  const Scalar& number = *value.scalar;
  if (!number.is_weak()) return number.dtype() == dtype;
  if (is_float(dtype)) return !is_complex(number.dtype());
  return is_integer(number.dtype()) && number.side_of_range(dtype) == 0;
}

// Calls body(bytes), with a constant for the sizes that one instruction can move.
void with_known_size(std::int64_t bytes, auto body) {
  if (bytes == 8) return body(std::integral_constant<std::int64_t, 8>());
  bytes == 4 ? body(std::integral_constant<std::int64_t, 4>()) : body(bytes);
}

ScalarBits uniform_bits(ValueRef value, DType dtype) {
  if (value.array == nullptr) return value.scalar->bits(dtype);
  ScalarBits result;
  with_known_size(itemsize(dtype),
                  [&](auto bytes) { std::memcpy(&result.bits, value.array->data<void>(), bytes); });
  return result;
}

// Whether the launch must be seen, by a trace or by a profile.
bool is_watched() { return graph::Recorder::active() != nullptr || Profile::any_is_open(); }

// To be asked last: a live call then counts the operation as made.
bool may_run_now(std::int64_t elements) {
  Live* live = Live::active();
  return live == nullptr || live->skips_queue(elements);
}

Array new_row_major(const Dims& shape, DType dtype) {
  std::shared_ptr<void> block =
      context(kCpu).pool().allocate(element_count(shape) * itemsize(dtype));
  const Buffer buffer{block.get()};
  return {kCpu, dtype, shape, contiguous_strides(shape), buffer, std::move(block)};
}

DType result_dtype(ScalarOp op, const Array& x) {
  return gives_bool(op) ? DType::bool_ : x.dtype();
}

// The operand that has the result's shape; null if both are numbers.
const Array* leading_operand(const Array* first, const Array* second) {
  return first == nullptr || (second != nullptr && second->ndim() > first->ndim()) ? second : first;
}

using FastPlaces = std::array<std::int64_t, kMostFastIndices>;

// Each gives how many places the vector names, or -1 if they are not all in [0, extent).
template <class T>
std::int64_t list_indices(FastPlaces& places, const Array& index, std::int64_t extent) {
  const std::int64_t count = index.shape()[0];
  const std::int64_t step = index.strides()[0];
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t given = index.data<T>()[i * step];
    places[i] = given < 0 ? given + extent : given;
    if (places[i] < 0 || places[i] >= extent) return -1;
  }
  return count;
}

std::int64_t list_true_places(FastPlaces& places, const Array& mask, std::int64_t extent) {
  if (mask.shape()[0] != extent) return -1;
  const std::int64_t step = mask.strides()[0];
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < extent; ++i) {
    places[count] = i;
    count += mask.data<std::uint8_t>()[i * step] != 0 ? 1 : 0;
  }
  return count;
}

}  // namespace

bool takes_fast_path(ScalarOp op, ValueRef x1, ValueRef x2, const Array* out) {
  const Array* x = leading_operand(x1.array, x2.array);
  if (x == nullptr || !cpu::has_fast_loop(op, x->dtype()) || !is_row_major_on_host(*x))
    return false;
  const std::int64_t count = x->size();
  if ((count > kMostElements && !is_quick(count, x->dtype(), cpu::is_light_loop(op))) ||
      is_watched())
    return false;
  if (out != nullptr &&
      !(out->writable() && out->dtype() == result_dtype(op, *x) && is_laid_out_as(*out, *x))) {
    return false;
  }
  const auto goes_with_x = [&](ValueRef value) {
    const Array* y = value.array;
    if (y == nullptr || y->ndim() < x->ndim()) return is_uniform_for(value, x->dtype());
    return (y == x || (y->dtype() == x->dtype() && is_laid_out_as(*y, *x))) &&
           (out == nullptr || spares(*out, *y));
  };
  return goes_with_x(x1) && goes_with_x(x2) && may_run_now(count);
}

Array apply_fast_path(ScalarOp op, ValueRef x1, ValueRef x2, const Array* out) {
  const Array& x = *leading_operand(x1.array, x2.array);
  const auto operand = [&](ValueRef value) -> cpu::FastOperand {
    const Array* y = value.array;
    if (y != nullptr && y->ndim() == x.ndim()) return {y->data<void>()};
    return {nullptr, uniform_bits(value, x.dtype())};
  };
  Array result = out != nullptr ? *out : new_row_major(x.shape(), result_dtype(op, x));
  cpu::apply_fast_path(op, x.dtype(), result.data<void>(), operand(x1), operand(x2), x.size());
  return result;
}

std::optional<Array> cast_fast_path(const Array& x, DType dtype) {
  const DType from = x.dtype();
  const auto is_plain = [](DType t) {
    return is_integer(t) || (is_float(t) && is_compute_dtype(t));
  };
  const bool has_cast = from == dtype ||
                        (is_plain(from) && (is_plain(dtype) || dtype == DType::bool_)) ||
                        (from == DType::bool_ && is_integer(dtype) && itemsize(dtype) == 1);
  if (!has_cast || !is_small_and_row_major(x, itemsize(dtype) <= itemsize(from)) || is_watched() ||
      !may_run_now(x.size())) {
    return std::nullopt;
  }
  Array result = new_row_major(x.shape(), dtype);
  cpu::cast_fast_path(dtype, result.data<void>(), from, x.data<void>(), x.size());
  return result;
}

std::optional<Array> concat_fast_path(std::span<const Array> arrays) {
  const Array& first = arrays.front();
  const DType dtype = first.dtype();
  if (first.ndim() == 0 || !gives_row_major(first)) return std::nullopt;
  Dims shape = first.shape();
  std::int64_t length = 0;
  for (const Array& x : arrays) {
    if (x.dtype() != dtype || x.ndim() != first.ndim() || !is_small_and_row_major(x))
      return std::nullopt;
    shape[0] = x.shape()[0];
    if (x.shape() != shape) return std::nullopt;
    length += shape[0];
  }
  shape[0] = length;
  if (is_watched() || Live::active() != nullptr) return std::nullopt;
  Array result = new_row_major(shape, dtype);
  std::byte* next = result.data<std::byte>();
  for (const Array& x : arrays) {
    cpu::cast_fast_path(dtype, next, dtype, x.data<void>(), x.size());
    next += x.nbytes();
  }
  return result;
}

std::optional<Array> index_fast_path(const Array& x, const Array& index) {
  if (x.ndim() == 0 || index.ndim() != 1 || index.shape()[0] > kMostFastIndices ||
      !x.device().is_cpu() || !index.device().is_cpu() || !gives_row_major(x) || is_watched() ||
      Live::active() != nullptr) {
    return std::nullopt;
  }
  FastPlaces places;
  Dims shape = x.shape();
  switch (index.dtype()) {
    case DType::bool_: shape[0] = list_true_places(places, index, shape[0]); break;
    case DType::int32: shape[0] = list_indices<std::int32_t>(places, index, shape[0]); break;
    case DType::int64: shape[0] = list_indices<std::int64_t>(places, index, shape[0]); break;
    default: return std::nullopt;
  }
  const std::int64_t count = shape[0];
  if (count <= 0 || x.size() == 0) return std::nullopt;
  const std::int64_t row = x.ndim() == 1 ? 1 : x.strides()[0];
  if (row > kMostElements / count) return std::nullopt;
  Array result = new_row_major(shape, x.dtype());
  const std::int64_t size = itemsize(x.dtype());
  with_known_size(row * size, [&, step = x.strides()[0] * size, to = result.data<std::byte>(),
                               from = x.data<const std::byte>()](auto bytes) {
    for (std::int64_t i = 0; i < count; ++i)
      std::memcpy(to + i * bytes, from + places[i] * step, bytes);
  });
  return result;
}

bool assign_fast_path(const Array& target, const Value& value) {
  if (!target.writable() || !is_small_and_row_major(target) || is_watched()) return false;
  const DType dtype = target.dtype();
  const std::int64_t count = target.size();
  if (const Array* x = value.array(); x != nullptr && x->ndim() == target.ndim()) {
    if (x->dtype() != dtype || !is_laid_out_as(*x, target) || !spares(target, *x)) return false;
    if (x->data<void>() == target.data<void>()) return true;
    if (!may_run_now(count)) return false;
    cpu::cast_fast_path(dtype, target.data<void>(), dtype, x->data<void>(), count);
    return true;
  }
  if (!is_uniform_for(value, dtype) || !may_run_now(count)) return false;
  cpu::fill_fast_path(dtype, target.data<void>(), uniform_bits(value, dtype), count);
  return true;
}

}  // namespace nk
