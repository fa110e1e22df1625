#pragma once

#include "core/operations/fault.h"
#include "core/operations/verifier.h"

namespace nk {

// Factorises each matrix of a batch, with LAPACK's conventions. Every operand is (batch..., rows,
// columns), with at least one batch axis, and those are ordered and merged as a map's. The input
// `a` is (m, n), of float32, float64, complex64 or complex128, and k is min(m, n). Other operands
// have its dtype, or the real or complex one of its precision. Only qr and svd take m != n.
//
//   solve     a second input b (n, r); gives x (n, r), with a x = b
//   inv       (n, n)
//   det       (1, 1)
//   slogdet   the sign (1, 1); the real logarithm of the magnitude (1, 1)
//   cholesky  the lower factor (n, n), with zeros above, from the lower triangle of `a`
//   qr        R with Householder's reflectors below it (m, n); their factors (1, k); optionally Q,
//             (m, k) or (m, m)
//   eigh      the real eigenvalues, ascending (1, n); optionally the vectors, as columns (n, n)
//   eig       the complex eigenvalues (1, n); optionally the complex vectors, as columns (n, n)
//   svd       the real singular values, descending (1, k); optionally U and the adjoint of V, which
//             are (m, k) and (k, n), or (m, m) and (n, n)
//
// A matrix that fails raises a Fault, and its results are unspecified. The last three methods also
// fail on a value that is not finite, on which an iteration might never end.
struct Factorization {
  static constexpr std::string_view kSavedAs = "factorization";
  static constexpr std::int64_t kLargestSmallOrder = 16;

  enum class Method : std::uint8_t { solve, inv, det, slogdet, cholesky, qr, eigh, eig, svd };
  // Which of the optional outputs there are.
  enum class Vectors : std::uint8_t { none, reduced, complete };

  Method method = Method::solve;
  Vectors vectors = Vectors::none;
  // For eigh: it reads the upper triangle, and not the lower.
  bool upper = false;
  // For inv: a singular matrix raises nothing, and some of its result is not finite.
  bool quiet = false;

  // Whether every back end has a kernel of its own for it. The rest is left to libraries.
  bool is_small(const Operand& a) const {
    return method <= Method::cholesky && a.shape.back() <= kLargestSmallOrder;
  }
  bool iterates() const { return method >= Method::eigh; }
  // What a matrix that fails raises, if its values are finite. It may be `none`.
  Fault::Kind fault_kind() const;
  // The dtypes and shapes of the outputs, from those of the inputs.
  std::vector<Operand> results(std::span<const Operand> inputs) const;

  std::string name() const;
  std::string main_operands(ConstOperands operands) const { return to_text(operands.inputs[0]); }
  bool may_fault() const { return fault_kind() != Fault::Kind::none; }
  double arithmetic(ConstOperands operands) const;

  void normalize(MutableOperands operands) const { merge_leading_axes(operands, 2); }
  void verify(const Verifier& check) const;

  auto fields() const { return std::tie(method, vectors, upper, quiet); }
  bool operator==(const Factorization&) const = default;
};

NK_SAVED_NAMES(Factorization, "method", "vectors", "upper", "quiet");
NK_SAVED_NAMES(Factorization::Method, "solve", "inv", "det", "slogdet", "cholesky", "qr", "eigh",
               "eig", "svd");
NK_SAVED_NAMES(Factorization::Vectors, "none", "reduced", "complete");

}  // namespace nk
