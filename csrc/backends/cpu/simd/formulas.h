#pragma once

#include <algorithm>
#include <array>

#include "backends/cpu/simd/streaming.h"
#include "backends/cpu/simd/vector.h"
#include "backends/cpu/tiles/fused.h"

// A normalisation and its gradient are common, and so light that dispatching their steps would set
// their pace. Code of these two forms runs as a plain loop instead, with the same roundings.
namespace nk::cpu::NK_ISA {

// What a FusedInstruction does, and which of its places it has besides the operand.
struct FormulaStep {
  FusedOp op;
  bool loads = false;
  bool stores = false;
};

// A formula names the steps whose sources are its data, and whose operands are its parameters.
struct Normalization {
  static constexpr std::array<FormulaStep, 3> kSteps{
      {{FusedOp::subtract, true}, {FusedOp::multiply}, {FusedOp::add, false, true}}};
  static constexpr std::array kData{0};
  static constexpr std::array kParameters{0, 1, 2};

  static bool is_wired(const FusedInstruction*) { return true; }
  static auto value(auto x, auto p) { return (x(0) - p(0)) * p(1) + p(2); }
};

struct NormalizationGradient {
  static constexpr std::array<FormulaStep, 5> kSteps{{{FusedOp::subtract, true, true},
                                                      {FusedOp::subtract, true},
                                                      {FusedOp::multiply},
                                                      {FusedOp::subtract_from},
                                                      {FusedOp::multiply, false, true}}};
  static constexpr std::array kData{0, 1};
  static constexpr std::array kParameters{0, 1, 2, 4};

  // The first result is a temporary, which the fourth step reads.
  static bool is_wired(const FusedInstruction* code) {
    return code[0].target.column_mask == 0 && code[0].target.value == code[3].operand.value;
  }
  static auto value(auto x, auto p) { return ((x(0) - p(0)) - (x(1) - p(1)) * p(2)) * p(3); }
};

// The parameters must be all uniform, or all vectors.
template <class Formula>
bool has_form(const FusedInstruction* code) {
  using Kind = FusedPlace::Kind;
  for (std::size_t i = 0; i < Formula::kSteps.size(); ++i) {
    const FormulaStep step = Formula::kSteps[i];
    if (code[i].op != step.op || code[i].is_last != (i + 1 == Formula::kSteps.size()) ||
        (code[i].source.kind != Kind::none) != step.loads ||
        (code[i].target.kind != Kind::none) != step.stores) {
      return false;
    }
  }
  const auto is_in_memory = [](const FusedPlace& place) { return place.column_mask != 0; };
  const bool is_uniform = code->operand.kind == Kind::uniform;
  const auto is_data = [&](int i) { return is_in_memory(code[i].source); };
  const auto is_parameter = [&](int i) {
    return is_uniform ? code[i].operand.kind == Kind::uniform : is_in_memory(code[i].operand);
  };
  return Formula::is_wired(code) && std::ranges::all_of(Formula::kData, is_data) &&
         std::ranges::all_of(Formula::kParameters, is_parameter);
}

// Rows hold at least a vector, and whole lines if they are streamed.
template <class Formula, class T, bool kIsUniform>
[[gnu::noinline, gnu::flatten]] void run_formula(const FusedInstruction* code,
                                                 std::byte* const* values, std::int64_t rows,
                                                 std::int64_t columns, bool streaming) {
  using V = Vec<T>;
  constexpr std::size_t kParameters = Formula::kParameters.size();
  const FusedPlace& target = code[Formula::kSteps.size() - 1].target;
  streaming = streaming && target.kind == FusedPlace::Kind::output;
  for (std::int64_t row = 0; row < rows; ++row) {
    const auto start = [&](const FusedPlace& place) {
      return reinterpret_cast<T*>(values[place.value] + row * place.row_bytes);
    };
    std::array<const T*, Formula::kData.size()> data;
    std::array<const T*, kParameters> parameters;
    std::array<T, kParameters> uniforms;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kParameters; ++i) {
      if (i < data.size()) data[i] = start(code[Formula::kData[i]].source);
      parameters[i] = start(code[Formula::kParameters[i]].operand);
      uniforms[i] = *parameters[i];
    }
    const auto at = [&](std::int64_t column) {
      return Formula::value([&](int i) { return V::load_unaligned(data[i] + column); },
                            [&](int i) {
                              return kIsUniform ? V(uniforms[i])
                                                : V::load_unaligned(parameters[i] + column);
                            });
    };
    T* results = start(target);
    if (streaming && reinterpret_cast<std::uintptr_t>(results) % kCacheLine == 0) {
      for (std::int64_t i = 0; i < columns; i += kLanes<T>) {
        const V value = at(i);
        stream_vector(results + i, &value);
      }
      continue;
    }
    // A ragged row's last vector overlaps the one before, so it is read before anything is written.
    // That waits for memory which the processor has not yet fetched, and other rows are spared it.
    const std::int64_t end = columns - kLanes<T>;
    const bool is_ragged = columns % kLanes<T> != 0;
    const V last = is_ragged ? at(end) : V(0);
#pragma GCC unroll 2
    for (std::int64_t i = 0; i <= end; i += kLanes<T>) at(i).store_unaligned(results + i);
    if (is_ragged) last.store_unaligned(results + end);
  }
}

// Runs the code and returns true, if it has the formula's form and the rows suit.
template <class Formula, class T>
bool try_formula(const FusedInstruction* code, std::byte* const* values, std::int64_t rows,
                 std::int64_t columns, bool streaming) {
  const bool has_whole_lines = columns * sizeof(T) % kCacheLine == 0;
  if (!has_form<Formula>(code) || columns < kLanes<T> || (streaming && !has_whole_lines)) {
    return false;
  }
  const bool is_uniform = code->operand.kind == FusedPlace::Kind::uniform;
  const auto run = is_uniform ? run_formula<Formula, T, true> : run_formula<Formula, T, false>;
  run(code, values, rows, columns, streaming);
  return true;
}

}  // namespace nk::cpu::NK_ISA
