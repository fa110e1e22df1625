#include "core/kinds/factorization.h"

#include <algorithm>

namespace nk {

Fault::Kind Factorization::fault_kind() const {
  if (iterates()) return Fault::Kind::no_convergence;
  if (method == Method::cholesky) return Fault::Kind::not_positive_definite;
  const bool divides = method == Method::solve || (method == Method::inv && !quiet);
  return divides ? Fault::Kind::singular : Fault::Kind::none;
}

std::vector<Operand> Factorization::results(std::span<const Operand> inputs) const {
  const Operand& a = inputs[0];
  const Dims batch = slice(a.shape, 0, a.shape.size() - 2);
  const std::int64_t m = a.shape[batch.size()];
  const std::int64_t n = a.shape.back();
  const std::int64_t k = std::min(m, n);
  const bool is_complete = vectors == Vectors::complete;

  std::vector<Operand> outputs;
  const auto add = [&](DType dtype, std::int64_t rows, std::int64_t columns) {
    Dims shape = batch;
    shape.push_back(rows);
    shape.push_back(columns);
    outputs.push_back({dtype, shape});
  };
  const auto add_vectors = [&](DType dtype, std::int64_t rows, std::int64_t columns) {
    if (vectors != Vectors::none) add(dtype, rows, columns);
  };
  switch (method) {
    case Method::solve: add(a.dtype, n, inputs[1].shape.back()); break;
    case Method::inv:
    case Method::cholesky: add(a.dtype, n, n); break;
    case Method::det: add(a.dtype, 1, 1); break;
    case Method::slogdet:
      add(a.dtype, 1, 1);
      add(real_dtype(a.dtype), 1, 1);
      break;
    case Method::qr:
      add(a.dtype, m, n);
      add(a.dtype, 1, k);
      add_vectors(a.dtype, m, is_complete ? m : k);
      break;
    case Method::eigh:
      add(real_dtype(a.dtype), 1, n);
      add_vectors(a.dtype, n, n);
      break;
    case Method::eig:
      add(complex_dtype(a.dtype), 1, n);
      add_vectors(complex_dtype(a.dtype), n, n);
      break;
    case Method::svd:
      add(real_dtype(a.dtype), 1, k);
      add_vectors(a.dtype, m, is_complete ? m : k);
      add_vectors(a.dtype, is_complete ? n : k, n);
      break;
  }
  return outputs;
}

std::string Factorization::name() const {
  return std::string(kSavedNames<Method>[static_cast<std::size_t>(method)]);
}

double Factorization::arithmetic(ConstOperands operands) const {
  const Operand& a = operands.inputs[0];
  const auto order = static_cast<double>(std::min(a.shape[a.shape.size() - 2], a.shape.back()));
  // These run well below the speed of a product, and the iterations far below it.
  return (iterates() ? 100 : 4) * order * (a.size() + operands.outputs.back().size());
}

void Factorization::verify(const Verifier& check) const {
  const std::size_t input_count = method == Method::solve ? 2 : 1;
  require(check.inputs.size() == input_count, "it needs ", input_count, " inputs");
  const Operand& a = check.inputs[0];
  const DType real = real_dtype(a.dtype);
  require(real == DType::float32 || real == DType::float64, "it cannot factorise ", a.dtype);
  for (const Operand& input : check.inputs) {
    require(input.dtype == a.dtype && a.shape.size() >= 2 && input.shape.size() == a.shape.size() &&
                std::equal(a.shape.begin(), a.shape.end() - 1, input.shape.begin()),
            "it cannot take ", input, " with ", a);
  }
  require(method == Method::qr || method == Method::svd ||
              a.shape[a.shape.size() - 2] == a.shape.back(),
          "it needs square matrices");
  require((vectors == Vectors::none || method >= Method::qr) &&
              (!upper || method == Method::eigh) && (!quiet || method == Method::inv),
          "it has an option of another method");

  const std::vector<Operand> expected = results(check.inputs);
  check.counts(input_count, input_count, 0, expected.size());
  check.apart(false);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    require(check.outputs[i].dtype == expected[i].dtype, "it gives ", expected[i].dtype,
            ", but its output is ", check.outputs[i].dtype);
    require_shape(check.outputs[i], expected[i].shape);
  }
}

}  // namespace nk
