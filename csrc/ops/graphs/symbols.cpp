#include "ops/graphs/symbols.h"

#include <algorithm>
#include <cmath>

#include "core/dtype_visit.h"
#include "core/support/error.h"
#include "graph/record/recorder.h"

namespace nk {
namespace {

using graph::Symbol;

double rounded(const Scalar& x, DType dtype) {
  const ScalarBits bits = x.without_symbol().bits(dtype);
  return visit_as<float, double>(
      "a traced number", compute_dtype(dtype),
      [bits]<class T>(std::type_identity<T>) -> double { return bits.as<T>(); });
}

double calculate(Symbol::Kind kind, const Scalar& first, const Scalar& second, DType dtype) {
  const double a = rounded(first, dtype);
  const double b = rounded(second, dtype);
  switch (kind) {
    case Symbol::Kind::add: return rounded(a + b, dtype);
    case Symbol::Kind::subtract: return rounded(a - b, dtype);
    case Symbol::Kind::multiply: return rounded(a * b, dtype);
    case Symbol::Kind::divide: return rounded(a / b, dtype);
    default: return rounded(std::pow(a, b), dtype);
  }
}

}  // namespace

Scalar trace_scalar(const Scalar& value, std::size_t position) {
  const Symbol symbol{
      Symbol::Kind::argument, value.dtype(), {static_cast<std::uint32_t>(position)}};
  return value.with_symbol(graph::Recorder::active()->add_symbol(symbol));
}

Scalar trace_arithmetic(Symbol::Kind kind, const Scalar& a, const Scalar& b, const Scalar& like) {
  const DType dtype = like.dtype();
  Scalar value = calculate(kind, a, b, dtype);
  if (!like.is_weak()) value = value.with_dtype(dtype);
  if (!a.is_symbolic() && !b.is_symbolic()) return value;

  graph::Recorder& recorder = *graph::Recorder::active();
  const auto symbol_of = [&](const Scalar& x) {
    return x.is_symbolic()
               ? x.symbol()
               : recorder.add_symbol(
                     {Symbol::Kind::constant, DType::float64, {}, x.bits(DType::float64).bits});
  };
  return value.with_symbol(recorder.add_symbol({kind, dtype, {symbol_of(a), symbol_of(b)}}));
}

std::vector<Scalar> evaluate_symbols(const graph::Graph& graph, std::span<const Scalar> arguments) {
  std::vector<Scalar> values;
  values.reserve(graph.symbols.size());
  for (const auto& [kind, dtype, args, bits] : graph.symbols) {
    if (kind == Symbol::Kind::constant) {
      values.emplace_back(ScalarBits{bits}.as<double>());
    } else if (kind != Symbol::Kind::argument) {
      values.emplace_back(calculate(kind, values[args[0]], values[args[1]], dtype));
    } else if (args[0] < arguments.size() && arguments[args[0]].dtype() == dtype) {
      values.push_back(arguments[args[0]]);
    } else {
      fail<TypeError>("graph: scalar argument ", args[0], " must be a ", dtype);
    }
  }
  return values;
}

bool pins_hold(const graph::Graph& graph, std::span<const Scalar> symbols) {
  return std::ranges::all_of(graph.pins, [&](const graph::Pin& pin) {
    return symbols[pin.symbol].bits(graph.symbols[pin.symbol].dtype).bits == pin.bits;
  });
}

}  // namespace nk
