#include "backends/cpu/indexing/transfer.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/cpu/kernel_set.h"
#include "backends/cpu/rules.h"
#include "core/dtype_visit.h"

namespace nk::cpu {
namespace {

// Each of these has `apply(to, from)`, whose parameters give the types of the two sides.
template <class T>
struct Assign {
  static void apply(T& to, T from) { to = from; }
};

template <class Rule, class T>
struct Update {
  static void apply(T& to, T from) { to = Rule::combine(to, from); }
};

template <class To, class From>
struct AddAsDouble {
  static void apply(To& to, From from) { to = static_cast<To>(double{to} + from); }
};

struct CompensatedSum {
  double total = AddRule<double>::kIdentity;
  double excess = 0;
};

struct CollectCompensated {
  // Dekker's fast two-sum. Where the total is the smaller, it misses about a rounding of the value.
  static void apply(CompensatedSum& to, double from) {
    const double sum = to.total + from;
    to.excess += (sum - to.total) - from;
    to.total = sum;
  }
};

struct MergeCompensated {
  static void apply(CompensatedSum& to, CompensatedSum from) {
    add_to(to.total, to.excess, from.total);
    to.excess += from.excess;
  }
};

struct FinishCompensated {
  static void apply(double& to, CompensatedSum from) {
    add_to(from.total, from.excess, to);
    to = corrected(from.total, from.excess);
  }
};

// How many rows ahead a far one is fetched, and how much of it. The processor follows on from
// there.
constexpr std::int64_t kRowsAhead = 16;
constexpr std::int64_t kFetchedBytes = 4 * kCacheLine;

// Copies each row in two moves that may overlap. Needs kPiece <= bytes <= 2 * kPiece.
template <std::int64_t kPiece>
void copy_row_ends(ListedRows to, ListedRows from, std::int64_t rows, std::int64_t item_bytes,
                   std::int64_t bytes) {
  for (std::int64_t i = 0; i < rows; ++i) {
    std::byte* const row = to.data + to.offsets[i] * item_bytes;
    const std::byte* const values = from.data + from.offsets[i] * item_bytes;
    std::memcpy(row, values, kPiece);
    std::memcpy(row + bytes - kPiece, values + bytes - kPiece, kPiece);
  }
}

// So few instructions let the processor itself fetch many rows ahead. Returns whether they were
// short enough.
bool copy_short_rows(const ListedRows& to, const ListedRows& from, std::int64_t rows,
                     std::int64_t item_bytes, std::int64_t width) {
  const std::int64_t bytes = item_bytes * width;
  if (to.step != 1 || from.step != 1 || bytes > 64) return false;
  const auto copy = bytes > 32   ? copy_row_ends<32>
                    : bytes > 16 ? copy_row_ends<16>
                    : bytes > 8  ? copy_row_ends<8>
                    : bytes > 4  ? copy_row_ends<4>
                                 : copy_row_ends<2>;
  copy(to, from, rows, item_bytes, bytes);
  return true;
}

template <class Op, class To, class From>
void transfer_as(void (*)(To&, From), const ListedRows& to, const ListedRows& from,
                 std::int64_t rows, std::int64_t width) {
  // Copies, which the stores below cannot be thought to change.
  To* const target = reinterpret_cast<To*>(to.data);
  const From* const source = reinterpret_cast<const From*>(from.data);
  const std::int64_t* const to_offsets = to.offsets;
  const std::int64_t* const from_offsets = from.offsets;
  const std::int64_t to_step = to.step;
  const std::int64_t from_step = from.step;

  if (width == 1) {
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < rows; ++i)
      Op::apply(target[to_offsets[i]], source[from_offsets[i]]);
    return;
  }
  if constexpr (std::is_same_v<Op, Assign<To>>) {
    if (copy_short_rows(to, from, rows, sizeof(To), width)) return;
  }
  const ListedRows& far = to.is_far ? to : from;
  const std::int64_t far_size = to.is_far ? sizeof(To) : sizeof(From);
  const std::int64_t fetched =
      far.is_far && far.step == 1 ? std::min(width * far_size, kFetchedBytes) : 0;
  for (std::int64_t i = 0; i < rows; ++i) {
    if (i + kRowsAhead < rows) {
      for (std::int64_t byte = 0; byte < fetched; byte += kCacheLine)
        __builtin_prefetch(far.data + far.offsets[i + kRowsAhead] * far_size + byte);
    }
    To* __restrict const row = target + to_offsets[i];
    const From* __restrict const values = source + from_offsets[i];
    if (to_step == 1 && from_step == 1) {
      if constexpr (std::is_same_v<Op, Assign<To>>) {
        std::memcpy(row, values, width * sizeof(To));
      } else {
        for (std::int64_t j = 0; j < width; ++j) Op::apply(row[j], values[j]);
      }
    } else if (to_step == 1 && from_step == 0) {
      const From value = *values;
      for (std::int64_t j = 0; j < width; ++j) Op::apply(row[j], value);
    } else {
#pragma GCC unroll 4
      for (std::int64_t j = 0; j < width; ++j) Op::apply(row[j * to_step], values[j * from_step]);
    }
  }
}

template <class Op>
void transfer(const ListedRows& to, const ListedRows& from, std::int64_t rows, std::int64_t width) {
  transfer_as<Op>(Op::apply, to, from, rows, width);
}

template <class Op, class Index, class To, class From>
std::int64_t scatter_as(void (*)(To&, From), const ElementScatter& given) {
  const ElementScatter scatter = given;
  const auto* positions = reinterpret_cast<const Index*>(scatter.positions);
  const auto* values = reinterpret_cast<const From*>(scatter.values);
  const auto span = static_cast<std::uint64_t>(scatter.span);
  const auto apply = [&](std::int64_t i, std::int64_t copy, From value) {
    To* const target = reinterpret_cast<To*>(scatter.target) + copy * scatter.copy_stride;
    // Read once, so that what is checked is what is used.
    auto place = static_cast<std::uint64_t>(__atomic_load_n(positions + i, __ATOMIC_RELAXED));
    place -= scatter.lowest;
    if (place >= span) [[unlikely]] {
      place += scatter.extent;
      if (place >= span) return false;
    }
    Op::apply(target[place], value);
    return true;
  };
  std::int64_t i = 0;
  const auto apply_in_turns = [&](auto value_at) {
    for (; i + kTargetCopies <= scatter.count; i += kTargetCopies) {
#pragma GCC unroll 4
      for (std::int64_t copy = 0; copy < kTargetCopies; ++copy) {
        if (!apply(i + copy, copy, value_at(i + copy))) {
          i += copy;
          return;
        }
      }
    }
  };
  if (scatter.value_stride == 0) {
    apply_in_turns([value = *values](std::int64_t) { return value; });
  } else if (scatter.value_stride == 1) {
    apply_in_turns([&](std::int64_t at) { return values[at]; });
  }
  while (i < scatter.count && apply(i, 0, values[i * scatter.value_stride])) ++i;
  return i;
}

template <class Op, class Index>
std::int64_t scatter_elements(const ElementScatter& scatter) {
  return scatter_as<Op, Index>(Op::apply, scatter);
}

template <class Op>
ElementFunction find_elements(DType positions) {
  return positions == DType::int32 ? scatter_elements<Op, std::int32_t>
                                   : scatter_elements<Op, std::int64_t>;
}

template <class T>
std::int64_t look_up(std::byte* output, const std::byte* table, std::int64_t extent,
                     const std::byte* positions, std::int64_t count) {
  const auto* places = reinterpret_cast<const std::uint64_t*>(positions);
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < count; ++i) {
    // Read once, so that what is checked is what is used.
    const std::uint64_t place = __atomic_load_n(places + i, __ATOMIC_RELAXED);
    if (place >= static_cast<std::uint64_t>(extent)) [[unlikely]]
      return i;
    reinterpret_cast<T*>(output)[i] = reinterpret_cast<const T*>(table)[place];
  }
  return count;
}

template <class Rule, class T>
void clear_bins(std::byte* bins, std::int64_t count) {
  std::fill_n(reinterpret_cast<T*>(bins), count, Rule::kIdentity);
}

template <class Rule, class T>
Combiner exact_combiner(DType positions) {
  constexpr TransferFunction kRows = transfer<Update<Rule, T>>;
  const ElementFunction elements = find_elements<Update<Rule, T>>(positions);
  return {kRows, elements, kRows, elements, kRows, kRows, clear_bins<Rule, T>, sizeof(T)};
}

template <class Op>
Combiner ordered_combiner(DType positions) {
  return {transfer<Op>, find_elements<Op>(positions)};
}

template <class T, class Collect, class Merge, class Finish, class Bin>
Combiner float_sum_combiner(DType positions, void (*clear)(std::byte*, std::int64_t)) {
  using Add = Update<AddRule<T>, T>;
  return {transfer<Add>,
          find_elements<Add>(positions),
          transfer<Collect>,
          find_elements<Collect>(positions),
          transfer<Merge>,
          transfer<Finish>,
          clear,
          sizeof(Bin)};
}

template <class T>
Combiner sum_combiner(DType positions) {
  if constexpr (std::is_same_v<T, float>) {
    return float_sum_combiner<T, AddAsDouble<double, float>, Update<AddRule<double>, double>,
                              AddAsDouble<float, double>, double>(
        positions, clear_bins<AddRule<double>, double>);
  } else if constexpr (std::is_same_v<T, double>) {
    return float_sum_combiner<T, CollectCompensated, MergeCompensated, FinishCompensated,
                              CompensatedSum>(positions, [](std::byte* bins, std::int64_t count) {
      std::fill_n(reinterpret_cast<CompensatedSum*>(bins), count, CompensatedSum{});
    });
  } else {
    using Wrapping = std::make_unsigned_t<T>;
    return exact_combiner<AddRule<Wrapping>, Wrapping>(positions);
  }
}

template <class T>
Combiner product_combiner(DType positions) {
  if constexpr (std::is_floating_point_v<T>) {
    // A product of some of the values could overflow where that of all does not.
    return ordered_combiner<Update<MultiplyRule<T>, T>>(positions);
  } else {
    using Wrapping = std::make_unsigned_t<T>;
    return exact_combiner<MultiplyRule<Wrapping>, Wrapping>(positions);
  }
}

Combiner assigning_combiner(DType dtype, DType positions) {
  switch (itemsize(dtype)) {
    case 1: return ordered_combiner<Assign<std::uint8_t>>(positions);
    case 2: return ordered_combiner<Assign<std::uint16_t>>(positions);
    case 4: return ordered_combiner<Assign<std::uint32_t>>(positions);
    case 8: return ordered_combiner<Assign<std::uint64_t>>(positions);
    case 16: return ordered_combiner<Assign<std::array<std::uint64_t, 2>>>(positions);
    default: unhandled_dtype("indexing on the cpu", dtype);
  }
}

}  // namespace

LookupFunction find_lookup(DType dtype) {
  switch (itemsize(dtype)) {
    case 1: return look_up<std::uint8_t>;
    case 2: return look_up<std::uint16_t>;
    case 4: return look_up<std::uint32_t>;
    case 8: return look_up<std::uint64_t>;
    default: return nullptr;
  }
}

TransferFunction find_assignment(DType dtype) {
  return assigning_combiner(dtype, DType::int64).direct;
}

Combiner find_combiner(Scatter::Combine combine, DType dtype, DType positions) {
  using enum Scatter::Combine;
  if (combine == assign) return assigning_combiner(dtype, positions);
  return visit_as<float, double, std::int32_t, std::int64_t, std::uint32_t, std::uint64_t>(
      "scatter on the cpu", dtype, [&]<class T>(std::type_identity<T>) {
        if (combine == add) return sum_combiner<T>(positions);
        if (combine == multiply) return product_combiner<T>(positions);
        return combine == max ? exact_combiner<ExtremeRule<T, true>, T>(positions)
                              : exact_combiner<ExtremeRule<T, false>, T>(positions);
      });
}

}  // namespace nk::cpu
