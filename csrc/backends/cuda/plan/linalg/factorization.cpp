// Fits factorisations to cuSOLVER and cuBLAS, which work in place on column-major matrices.

#include <limits>

#include "backends/cuda/plan/linalg/kernels.h"

namespace nk::cuda {
namespace linalg {
namespace {

using Method = Factorization::Method;
using Routine = SolverCall::Routine;

// Keeps the libraries' grids and workspaces within bounds.
constexpr std::int64_t kMostMatricesAtOnce = 1 << 15;
constexpr std::int64_t kMostElementsAtOnce = 1 << 26;
// Of the matrices that cuSOLVER's Jacobi method takes in batches.
constexpr std::int64_t kLargestJacobiOrder = 32;

class Planner {
 public:
  Planner(Plan& plan, const Factorization& how, const Views& operands)
      : plan_(plan), how_(how), operands_(operands) {
    a_ = operands[operands.size() - (how.method == Method::solve ? 2 : 1)];
    m_ = a_.shape[a_.shape.size() - 2];
    n_ = a_.shape.back();
    count_ = a_.size() / (m_ * n_);
    if (std::max({m_, n_, operands[0].shape.back()}) > std::numeric_limits<std::int32_t>::max())
      fail<UnsupportedError>("cuda: cuSOLVER cannot take a matrix as large as those of ", a_);
    status_ = plan.add_scratch(DType::int32, {count_});
  }

  void add_steps() {
    switch (how_.method) {
      case Method::cholesky: add_cholesky(); break;
      case Method::qr: add_qr(); break;
      case Method::eigh: add_eigh(); break;
      case Method::eig: add_eig(); break;
      case Method::svd: add_svd(); break;
      default: add_lu();
    }
    for (const auto& [output, matrices] : deliveries_)
      plan_.add_copy(output, shaped(matrices, output));
  }

 private:
  // The libraries' matrices are (count, rows, columns).
  static View matrices_at(View x, std::int64_t count, std::int64_t rows, std::int64_t columns) {
    return gpu::reshaped(std::move(x), {count, rows, columns}, {rows * columns, 1, rows});
  }

  // With the batch axes of `like`.
  static View shaped(const View& matrices, const View& like) {
    const std::size_t rank = like.shape.size() - 2;
    Dims shape = slice(like.shape, 0, rank);
    Dims strides = contiguous_strides(shape);
    for (std::int64_t& stride : strides) stride *= matrices.strides[0];
    shape.append(matrices.shape.begin() + 1, matrices.shape.end());
    strides.append(matrices.strides.begin() + 1, matrices.strides.end());
    return gpu::reshaped(matrices, shape, strides);
  }

  View scratch(DType dtype, std::int64_t rows, std::int64_t columns) {
    return matrices_at(plan_.add_scratch(dtype, {count_ * rows * columns}), count_, rows, columns);
  }

  // Where to compute an output: in itself if it is laid out so, or else in scratch.
  View target_for(const View& output) {
    const std::int64_t rows = output.shape[output.shape.size() - 2];
    View matrices = matrices_at(output, count_, rows, output.shape.back());
    const Dims strides = shaped(matrices, output).strides;
    bool fits = output.aligned;
    for (std::size_t axis = 0; axis < strides.size(); ++axis)
      fits = fits && (output.shape[axis] == 1 || output.strides[axis] == strides[axis]);
    if (fits) return matrices;
    return deliveries_.emplace_back(output, scratch(output.dtype, rows, output.shape.back()))
        .second;
  }

  View filled(View matrices, const View& source) {
    plan_.add_copy(shaped(matrices, source), source);
    return matrices;
  }

  // Filled with `a`, for a method that iterates.
  View screened(const View& matrices) {
    const char* part = how_.method != Method::eigh ? "whole" : how_.upper ? "upper" : "lower";
    add_touch_up(plan_, "screen", part, {filled(matrices, a_)});
    return matrices;
  }

  // One matrix keeps the device busy only if it is large, and batched routines give each a block.
  bool is_batched(std::int64_t order_per_matrix) const {
    return count_ > 1 &&
           std::max(m_, n_) <= order_per_matrix * std::min(count_, plan_.target.processors);
  }

  // The same for our kernels, whose time on one matrix goes more by its elements.
  bool suits_blocks(std::int64_t elements_per_matrix) const {
    return m_ * n_ <= elements_per_matrix * std::min(count_, plan_.target.processors);
  }

  void call(SolverCall call) {
    const bool takes_batches = call.routine == Routine::syev_batch || call.routine > Routine::orgqr;
    const std::int64_t most =
        std::min({count_, kMostMatricesAtOnce, kMostElementsAtOnce / (m_ * n_)});
    call.at_once = takes_batches ? std::max<std::int64_t>(most, 1) : 1;
    call.status = status_;
    call.has_vectors = how_.vectors != Factorization::Vectors::none;
    plan_.steps.push_back({std::move(call)});
  }

  void report() { add_report(plan_, status_, how_.fault_kind()); }

  void add_lu() {
    const bool batched = is_batched(48);
    const View factors = filled(scratch(a_.dtype, n_, n_), a_);
    const View pivots = scratch(batched ? DType::int32 : DType::int64, 1, n_);
    SolverCall step{batched ? Routine::getrf_batch : Routine::getrf, factors, pivots};
    if (batched) step.a_addresses = add_addresses(plan_, factors);
    call(step);
    const auto for_each_element = [&](const View& x) {
      return shaped(gpu::reshaped(x, factors.shape, {x.strides[0], 0, 0}), a_);
    };
    add_spread_nan(plan_, a_, for_each_element(gpu::shifted(factors, n_ * n_ - 1)),
                   for_each_element(status_));
    report();
    const View result = target_for(operands_[0]);
    if (how_.method >= Method::det) {
      Views operands{factors, pivots, status_, result};
      if (how_.method == Method::slogdet) operands.push_back(target_for(operands_[1]));
      return add_determinant(plan_, operands);
    }
    if (how_.method == Method::inv) add_touch_up(plan_, "identity", "whole", {result});
    step.routine = batched ? Routine::getrs_batch : Routine::getrs;
    step.b = how_.method == Method::inv ? result : filled(result, operands_.back());
    if (batched) step.b_addresses = add_addresses(plan_, result);
    call(step);
  }

  void add_cholesky() {
    const bool batched = is_batched(256);
    // The upper triangle would need no transposition, but takes cuSOLVER twice as long.
    const View factor = filled(target_for(operands_[0]), a_);
    SolverCall step{batched ? Routine::potrf_batch : Routine::potrf, factor};
    if (batched) step.a_addresses = add_addresses(plan_, factor);
    call(step);
    report();
    add_touch_up(plan_, "clear", "lower", {factor});
  }

  void add_qr() {
    const bool batched = suits_blocks(1 << 14);
    const View packed = filled(target_for(operands_[0]), a_);
    const View factors = target_for(operands_[1]);
    batched ? add_householder(plan_, packed, factors) : call({Routine::geqrf, packed, factors});
    if (how_.vectors == Factorization::Vectors::none) return;
    const View q = target_for(operands_[2]);
    if (batched) return add_reflect(plan_, q, packed, factors, false);
    const std::int64_t k = std::min(m_, n_);
    if (q.shape[2] > k) add_touch_up(plan_, "identity", "whole", {q});
    plan_.add_copy(gpu::narrowed(q, 2, 0, k), gpu::narrowed(packed, 2, 0, k));
    call({Routine::orgqr, q, factors});
  }

  void add_eigh() {
    const bool has_vectors = how_.vectors != Factorization::Vectors::none;
    const View matrices =
        screened(has_vectors ? target_for(operands_[1]) : scratch(a_.dtype, n_, n_));
    const Routine routine = n_ <= kLargestJacobiOrder ? Routine::syevj_batch
                            : count_ == 1             ? Routine::syevd
                                                      : Routine::syev_batch;
    call(
        {.routine = routine, .a = matrices, .list = target_for(operands_[0]), .upper = how_.upper});
    report();
    if (has_vectors && routine != Routine::syevj_batch) add_orthonormalize(plan_, matrices);
  }

  void add_eig() {
    const View matrices = screened(scratch(a_.dtype, n_, n_));
    const View values = target_for(operands_[0]);
    Views vectors;
    if (how_.vectors != Factorization::Vectors::none) vectors.push_back(target_for(operands_[1]));
    if (!vectors.empty() && !is_complex(a_.dtype)) vectors.push_back(scratch(a_.dtype, n_, n_));
    call({Routine::geev, matrices, values,
          vectors.empty() ? std::nullopt : std::optional(vectors.back())});
    report();
    if (vectors.size() == 2)
      add_touch_up(plan_, "unpack", "whole", {vectors[0], vectors[1], values});
  }

  void add_svd() {
    const bool has_vectors = how_.vectors != Factorization::Vectors::none;
    // A wide matrix is factorised as its transpose, whose U and V change places.
    if (m_ < n_) {
      std::swap(m_, n_);
      a_ = gpu::transposed(a_);
      if (has_vectors)
        operands_ = {operands_[0], gpu::transposed(operands_[2]), gpu::transposed(operands_[1])};
    }
    const View matrices = screened(scratch(a_.dtype, m_, n_));
    const View values = target_for(operands_[0]);
    const bool is_ours = n_ <= kMostJacobiColumns && suits_blocks(1 << 13);
    if (!has_vectors) {
      if (is_ours) return add_jacobi(plan_, {matrices, values});
      call({Routine::gesvd, matrices, values});
      return report();
    }
    const View u = target_for(operands_[1]);
    const View vh = target_for(operands_[2]);
    const View v = scratch(a_.dtype, n_, n_);
    if (!is_ours) {
      // The polar method is several times faster, but fails on a matrix that is nearly singular.
      call({Routine::gesvdp, matrices, values, u, v});
      if (is_complex(a_.dtype)) add_touch_up(plan_, "conjugate", "whole", {v});
      plan_.add_copy(vh, gpu::transposed(v));
      call({.routine = Routine::gesvd,
            .a = screened(matrices),
            .list = values,
            .b = u,
            .c = vh,
            .retries = true});
      return report();
    }
    // The directions' QR makes them exactly orthogonal, and supplies those that are missing.
    const View directions = scratch(a_.dtype, m_, n_);
    const View factors = scratch(a_.dtype, 1, n_);
    add_jacobi(plan_, {matrices, values, v, directions, vh});
    add_householder(plan_, directions, factors);
    add_reflect(plan_, u, directions, factors, true);
  }

  Plan& plan_;
  const Factorization& how_;
  Views operands_;
  View a_;
  std::int64_t m_;
  std::int64_t n_;
  std::int64_t count_;
  View status_;
  // Outputs, each with the scratch in which it is computed.
  std::vector<std::pair<View, View>> deliveries_;
};

}  // namespace
}  // namespace linalg

void add_steps(Plan& plan, const Factorization& how, const Views& operands) {
  const View& a = operands[operands.size() - (how.method == Factorization::Method::solve ? 2 : 1)];
  if (how.is_small(a)) return linalg::add_small(plan, how, operands);
  linalg::Planner(plan, how, operands).add_steps();
}

}  // namespace nk::cuda
