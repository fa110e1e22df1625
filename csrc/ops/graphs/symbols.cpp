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

double calculate_real(Symbol::Kind kind, const Scalar& first, const Scalar& second, DType dtype) {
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

using ComplexNumber = std::complex<double>;

ComplexNumber rounded_parts(const Scalar& x, DType dtype) {
  const DType part = real_dtype(dtype);
  return {rounded(x, part), is_complex(x.dtype()) ? rounded(x.imag_part(), part) : 0};
}

// As in Python and NumPy, small whole powers are products, so that 1j ** 2 is -1.
ComplexNumber host_power(ComplexNumber base, ComplexNumber exponent) {
  const double n = exponent.real();
  if (exponent.imag() != 0 || n != std::round(n) || std::abs(n) > 100)
    return std::pow(base, exponent);
  ComplexNumber product = 1;
  for (int rest = static_cast<int>(std::abs(n)); rest != 0; rest >>= 1, base *= base) {
    if ((rest & 1) != 0) product *= base;
  }
  return n < 0 ? 1.0 / product : product;
}

ComplexNumber calculate_complex(Symbol::Kind kind, ComplexNumber a, ComplexNumber b) {
  switch (kind) {
    case Symbol::Kind::add: return a + b;
    case Symbol::Kind::subtract: return a - b;
    case Symbol::Kind::multiply: return a * b;
    case Symbol::Kind::divide: return a / b;
    case Symbol::Kind::complex: return {a.real(), b.real()};
    default: return host_power(a, b);
  }
}

Scalar calculate(Symbol::Kind kind, const Scalar& a, const Scalar& b, DType dtype) {
  if (kind == Symbol::Kind::real) return rounded_parts(a, dtype).real();
  if (kind == Symbol::Kind::imag) return rounded_parts(a, dtype).imag();
  if (!is_complex(dtype)) return calculate_real(kind, a, b, dtype);
  return rounded_parts(calculate_complex(kind, rounded_parts(a, dtype), rounded_parts(b, dtype)),
                       dtype);
}

// `value`, standing for a new symbol.
Scalar as_symbol(const Scalar& value, const Symbol& symbol) {
  graph::Recorder& recorder = *graph::Recorder::active();
  const std::uint32_t whole = recorder.add_symbol(symbol);
  if (is_complex(symbol.dtype)) {
    for (const Symbol::Kind part : {Symbol::Kind::real, Symbol::Kind::imag})
      recorder.add_symbol({part, real_dtype(symbol.dtype), {whole, whole}});
  }
  return value.with_symbol(whole);
}

std::uint32_t symbol_of(const Scalar& x) {
  if (x.is_symbolic()) return x.symbol();
  graph::Recorder& recorder = *graph::Recorder::active();
  if (!is_complex(x.dtype()))
    return recorder.add_symbol(
        {Symbol::Kind::constant, DType::float64, {}, x.bits(DType::float64).bits});
  return recorder.add_symbol({Symbol::Kind::complex,
                              DType::complex128,
                              {symbol_of(x.real_part()), symbol_of(x.imag_part())}});
}

}  // namespace

Scalar trace_scalar(const Scalar& value, std::size_t position) {
  return as_symbol(value,
                   {Symbol::Kind::argument, value.dtype(), {static_cast<std::uint32_t>(position)}});
}

Scalar trace_arithmetic(Symbol::Kind kind, const Scalar& a, const Scalar& b, const Scalar& like) {
  const DType dtype = like.dtype();
  Scalar value = calculate(kind, a, b, dtype);
  if (!like.is_weak()) value = value.with_dtype(dtype);
  if (!a.is_symbolic() && !b.is_symbolic()) return value;
  return as_symbol(value, {kind, dtype, {symbol_of(a), symbol_of(b)}});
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
