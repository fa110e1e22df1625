#include "backends/cpu/tiles/fused.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/math.h"
#include "backends/cpu/simd/streaming.h"
#include "core/dtype_visit.h"

namespace nk::cpu::NK_ISA {
namespace {

using Kind = FusedPlace::Kind;

// Enough to hide an instruction's latency and its dispatch.
constexpr int kVectors = 8;

// The part of a row that the accumulator holds: all it can; at least a vector, in which case the
// last vectors overlap; or less than one.
enum class Chunk : std::uint8_t { full, ragged, partial };

template <class T, Chunk kChunk>
struct Accumulator {
  using V = Vec<T>;
  static constexpr int kCount = kChunk == Chunk::partial ? 1 : kVectors;

  std::byte* const* values;
  std::int64_t row;
  std::int64_t column;
  std::int64_t count;
  V held[kCount]{};

  static void each_vector(auto body) {
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i) body(i);
  }
  T* address(const FusedPlace& place) const {
    return reinterpret_cast<T*>(values[place.value] + row * place.row_bytes) +
           (column & place.column_mask);
  }
  std::int64_t offset(int i) const {
    return kChunk == Chunk::ragged ? std::min(i * kLanes<T>, count - kLanes<T>) : i * kLanes<T>;
  }

  // Calls body(operand), where operand(i) gives a vector of `place`.
  void read(const FusedPlace& place, auto body) const {
    const T* data = address(place);
    if (place.kind == Kind::uniform) return body([value = V(*data)](int) { return value; });
    body([&](int i) {
      return kChunk == Chunk::partial ? load_first(data, count)
                                      : V::load_unaligned(data + offset(i));
    });
  }

  void apply(FusedOp op, auto operand) {
    const auto with = [&](auto function) {
      each_vector([&](int i) { held[i] = function(held[i], operand(i)); });
    };
    // The commonest come first.
    if (op == FusedOp::multiply) [[likely]]
      return with(std::multiplies{});
    if (op == FusedOp::add) return with(std::plus{});
    if (op == FusedOp::subtract) return with(std::minus{});
    switch (op) {
      case FusedOp::subtract_from: return with([](V x, V y) { return y - x; });
      case FusedOp::divide: return with(std::divides{});
      case FusedOp::divide_into: return with([](V x, V y) { return y / x; });
      case FusedOp::maximum: return with([](V x, V y) { return math::maximum(x, y); });
      case FusedOp::minimum: return with([](V x, V y) { return math::minimum(x, y); });
      case FusedOp::less: return with([](V x, V y) { return lanes_of(x.data < y.data); });
      case FusedOp::less_equal: return with([](V x, V y) { return lanes_of(x.data <= y.data); });
      case FusedOp::greater: return with([](V x, V y) { return lanes_of(y.data < x.data); });
      default: return with([](V x, V y) { return lanes_of(y.data <= x.data); });
    }
  }

  static V lanes_of(auto mask) { return load_as<typename V::register_type>(&mask); }

  void select(auto if_set, auto if_clear) {
    each_vector([&](int i) {
      held[i] = (held[i] & if_set(i)) | xsimd::bitwise_andnot(if_clear(i), held[i]);
    });
  }

  // Leaves `code` at the last addition.
  void horner(const FusedInstruction*& code, auto x) {
    const FusedInstruction* last = code + 2 * code->pairs - 1;
    for (++code;; code += 2) {
      const V coefficient(*address(code->operand));
      each_vector([&](int i) { held[i] = held[i] * x(i) + coefficient; });
      if (code == last) return;
    }
  }

  void apply(FusedOp op) {
    switch (op) {
      case FusedOp::square: return each_vector([&](int i) { held[i] = math::square(held[i]); });
      case FusedOp::negative: return each_vector([&](int i) { held[i] = math::negative(held[i]); });
      case FusedOp::abs: return each_vector([&](int i) { held[i] = math::abs(held[i]); });
      case FusedOp::round: return each_vector([&](int i) { held[i] = math::round(held[i]); });
      default: return each_vector([&](int i) { held[i] = math::sqrt(held[i]); });
    }
  }

  void store(const FusedPlace& place, bool streaming) const {
    T* data = address(place);
    if (kChunk == Chunk::partial) return store_first(data, held[0], count);
    if (kChunk == Chunk::full && streaming && place.kind == Kind::output &&
        reinterpret_cast<std::uintptr_t>(data) % kCacheLine == 0) {
      return each_vector([&](int i) {
        const V value = held[i];
        stream_vector(data + offset(i), &value);
      });
    }
    each_vector([&](int i) { held[i].store_unaligned(data + offset(i)); });
  }

  void run(const FusedInstruction* code, bool streaming) {
    do {
      if (code->source.kind != Kind::none) {
        read(code->source, [&](auto source) { each_vector([&](int i) { held[i] = source(i); }); });
      }
      if (code->operand.kind != Kind::none) [[likely]] {
        read(code->operand, [&](auto operand) {
          if (code->op < FusedOp::select) [[likely]]
            return apply(code->op, operand);
          if (code->op == FusedOp::horner) return horner(code, operand);
          read(code->alternative, [&](auto alternative) { select(operand, alternative); });
        });
      } else {
        apply(code->op);
      }
      if (code->target.kind != Kind::none) store(code->target, streaming);
    } while (!code++->is_last);
  }
};

const FusedInstruction& last_of(const FusedInstruction* code) {
  while (!code->is_last) ++code;
  return *code;
}

template <class T>
std::int64_t elements_before_line(const FusedPlace& place, std::byte* const* values,
                                  std::int64_t row) {
  if (place.kind != Kind::output) return 0;
  const auto start = reinterpret_cast<std::uintptr_t>(values[place.value] + row * place.row_bytes);
  return -start % kCacheLine / sizeof(T);
}

template <class T>
[[gnu::flatten]] void run_fused(const FusedInstruction* code, std::byte* const* values,
                                std::int64_t rows, std::int64_t columns, bool streaming) {
  constexpr std::int64_t kFull = kVectors * kLanes<T>;
  const FusedPlace* output = streaming && columns >= 4 * kFull ? &last_of(code).target : nullptr;
  for (std::int64_t row = 0; row < rows; ++row) {
    // Only whole lines can be streamed, so what comes before the first is a stretch of its own.
    std::int64_t end = output != nullptr ? elements_before_line<T>(*output, values, row) : columns;
    for (std::int64_t column = 0; column < columns; column = std::exchange(end, columns)) {
      for (; column + kFull <= end; column += kFull) {
        Accumulator<T, Chunk::full>{values, row, column, kFull}.run(code, streaming);
      }
      if (const std::int64_t rest = end - column; rest >= kLanes<T>) {
        Accumulator<T, Chunk::ragged>{values, row, column, rest}.run(code, false);
      } else if (rest > 0) {
        Accumulator<T, Chunk::partial>{values, row, column, rest}.run(code, false);
      }
    }
  }
}

}  // namespace

FusedFunction find_fused(DType dtype) {
  return visit_as<float, double>(
      "a fused pass on the cpu", dtype,
      []<class T>(std::type_identity<T>) -> FusedFunction { return run_fused<T>; });
}

}  // namespace nk::cpu::NK_ISA
