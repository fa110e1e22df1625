// Gaussian elimination with partial pivoting, and Cholesky's method, on a vector of matrices at
// once. Single precision is computed in double, as NumPy does.

#include "backends/cpu/linalg/small.h"

#include <algorithm>
#include <array>
#include <bit>

#include "backends/cpu/linalg/numbers.h"
#include "backends/cpu/runtime/workspace.h"
#include "backends/cpu/simd/exports.h"

namespace nk::cpu::NK_ISA {
namespace linalg {
namespace {

using Method = Factorization::Method;

constexpr int kWidth = kLanes<double>;

// The lanes of some vectors, one after another.
[[gnu::always_inline]] inline auto* lanes_of(void* vectors) {
  using Lane [[gnu::may_alias]] = double;
  return static_cast<Lane*>(vectors);
}

template <class Number>
class Solver {
 public:
  explicit Solver(const SmallMatrices& job)
      : job_(job),
        n_(job.order),
        is_single_(real_dtype(job.dtype) == DType::float32),
        memory_((2 * n_ + 1) * n_ * sizeof(Number)),
        a_(reinterpret_cast<Number*>(memory_.data())),
        x_(a_ + n_ * n_),
        rows_(reinterpret_cast<Reals*>(x_ + n_ * n_)) {}

  std::int64_t run() {
    std::int64_t first_failure = -1;
    for (first_ = 0; first_ < job_.count; first_ += kWidth) {
      used_ = static_cast<int>(std::min<std::int64_t>(kWidth, job_.count - first_));
      if (first_ == 0 || job_.a.step != 0) {
        load(job_.a, 0, n_, a_, nullptr);
        job_.method == Method::cholesky ? find_root() : eliminate();
      }
      if (first_failure < 0 && failures_ != 0) first_failure = first_ + std::countr_zero(failures_);
      if (job_.method == Method::cholesky) {
        store(job_.result, 0, n_, a_);
      } else if (job_.method <= Method::inv) {
        solve();
      } else {
        multiply_pivots();
      }
    }
    return first_failure;
  }

 private:
  static constexpr int kParts = std::is_same_v<Number, Reals> ? 1 : 2;

  std::byte* start_of(const MatrixRun& run, int lane) const {
    return run.data + (first_ + lane) * run.step;
  }

  // These two move `count` columns, from `first` on. In a vector of matrices, a row is n_ long.
  // Spare lanes repeat the last matrix. `rows` says which row of the source each row is.
  void load(const MatrixRun& run, std::int64_t first, int count, Number* to, Reals* rows) const {
    const auto load_as = [&]<class T>(T) {
      std::array<const std::byte*, kWidth> starts;
      for (int i = 0; i < n_; ++i) {
        for (int lane = 0; lane < kWidth; ++lane) {
          const int row = rows != nullptr ? static_cast<int>(lanes_of(rows + i)[lane]) : i;
          starts[lane] = start_of(run, std::min(lane, used_ - 1)) + row * run.row_stride;
        }
        for (int j = 0; j < count; ++j) {
          const std::int64_t offset = (first + j) * run.column_stride;
          for (int k = 0; k < kParts * kWidth; ++k) {
            lanes_of(to + i * n_ + j)[k] =
                reinterpret_cast<const T*>(starts[k % kWidth] + offset)[k / kWidth];
          }
        }
      }
    };
    is_single_ ? load_as(0.0F) : load_as(0.0);
  }

  void store(const MatrixRun run, std::int64_t first, int count, Number* from) const {
    const auto store_as = [&]<class T>(T) {
      for (int i = 0; i < n_; ++i) {
        for (int j = 0; j < count; ++j) {
          std::byte* place =
              start_of(run, 0) + i * run.row_stride + (first + j) * run.column_stride;
          const auto* lanes = lanes_of(from + i * n_ + j);
          for (int lane = 0; lane < kWidth && lane < used_; ++lane, place += run.step) {
            for (int part = 0; part < kParts; ++part)
              reinterpret_cast<T*>(place)[part] = static_cast<T>(lanes[part * kWidth + lane]);
          }
        }
      }
    };
    is_single_ ? store_as(0.0F) : store_as(0.0);
  }

  void store_part(const MatrixRun& run, int lane, int part, double value) const {
    if (is_single_) {
      reinterpret_cast<float*>(start_of(run, lane))[part] = static_cast<float>(value);
    } else {
      reinterpret_cast<double*>(start_of(run, lane))[part] = value;
    }
  }

  template <class T>
  static void swap_where(Mask mask, T& a, T& b) {
    const T old = a;
    a = choose(mask, b, a);
    b = choose(mask, old, b);
  }

  // Leaves L below the diagonal, and U on and above it.
  void eliminate() {
    const int n = n_;
    Mask is_singular(false);
    Mask is_odd(false);
    for (int i = 0; i < n; ++i) rows_[i] = Reals(i);
    for (int k = 0; k < n; ++k) {
      Number* const top = a_ + k * n;
      Reals largest = size_of(top[k]);
      Reals pivot(k);
      for (int i = k + 1; i < n; ++i) {
        // NaN wins, so that it spreads and is not taken for a column of zeros.
        const Reals size = size_of(a_[i * n + k]);
        const Mask wins = (size > largest) | xsimd::isnan(size);
        largest = choose(wins, size, largest);
        pivot = choose(wins, Reals(i), pivot);
      }
      for (int i = k + 1; i < n; ++i) {
        const Mask is_pivot = pivot == Reals(i);
        if (xsimd::none(is_pivot)) continue;
        for (int j = 0; j < n; ++j) swap_where(is_pivot, top[j], a_[i * n + j]);
        swap_where(is_pivot, rows_[k], rows_[i]);
        is_odd = is_odd ^ is_pivot;
      }
      is_singular = is_singular | (largest == Reals(0.0));
      for (Number* row = top + n; row != a_ + n * n; row += n) {
        // Unlike a product with the reciprocal, a quotient cancels a repeated row exactly.
        const Number factor = row[k] = row[k] / top[k];
        for (int j = k + 1; j < n; ++j) row[j] = row[j] - factor * top[j];
      }
    }
    failures_ = is_singular.mask();
    odd_permutations_ = is_odd.mask();
  }

  void solve() {
    const int n = n_;
    for (std::int64_t first = 0; first < job_.columns; first += n) {
      const auto count = static_cast<int>(std::min<std::int64_t>(n, job_.columns - first));
      if (job_.method == Method::solve) load(job_.other, first, count, x_, rows_);
      for (int i = 0; i < n; ++i) {
        for (int j = 0; j < count; ++j) {
          Number sum = job_.method == Method::solve
                           ? x_[i * n + j]
                           : Number(choose(rows_[i] == Reals(j), Reals(1.0), Reals(0.0)));
          for (int k = 0; k < i; ++k) sum = sum - a_[i * n + k] * x_[k * n + j];
          x_[i * n + j] = sum;
        }
      }
      for (int i = n - 1; i >= 0; --i) {
        for (int j = 0; j < count; ++j) {
          Number sum = x_[i * n + j];
          for (int k = n - 1; k > i; --k) sum = sum - a_[i * n + k] * x_[k * n + j];
          x_[i * n + j] = sum / a_[i * n + i];
        }
      }
      store(job_.result, first, count, x_);
    }
  }

  void multiply_pivots() {
    for (int lane = 0; lane < used_; ++lane) {
      Scaled product{(odd_permutations_ >> lane & 1) != 0 ? -1.0 : 1.0, 0};
      for (int k = 0; k < n_; ++k) {
        const auto* parts = lanes_of(a_ + k * n_ + k) + lane;
        product.multiply<kParts == 2>({parts[0], kParts == 2 ? parts[kWidth] : 0});
      }
      const bool is_singular = (failures_ >> lane & 1) != 0;
      if (is_singular) product = {0, 0};
      if (job_.method == Method::slogdet) {
        const double size =
            kParts == 2 ? std::hypot(product.real, product.imag) : std::abs(product.real);
        store_part(job_.other, lane, 0, std::log(size) + product.exponent * std::numbers::ln2);
        if (!is_singular) {
          product = kParts == 2 ? Scaled{product.real / size, product.imag / size}
                                : Scaled{product.real < 0 ? -1.0 : 1.0, 0};
        }
      }
      store_part(job_.result, lane, 0, product.part(product.real));
      if (kParts == 2) store_part(job_.result, lane, 1, product.part(product.imag));
    }
  }

  // Leaves Cholesky's factor.
  void find_root() {
    const int n = n_;
    Mask has_failed(false);
    for (int k = 0; k < n; ++k) {
      Number* const top = a_ + k * n;
      for (Number* row = top; row != a_ + n * n; row += n) {
        Number sum = row[k];
        for (int j = 0; j < k; ++j) sum = sum - row[j] * conjugate_of(top[j]);
        if (row == top) has_failed = has_failed | (real_of(sum) <= Reals(0.0));
        row[k] = row == top ? Number(xsimd::sqrt(real_of(sum))) : sum / real_of(top[k]);
      }
      for (int j = k + 1; j < n; ++j) top[j] = Number(Reals(0.0));
    }
    failures_ = has_failed.mask();
  }

  const SmallMatrices job_;
  const int n_;
  const bool is_single_;
  const Workspace memory_;
  Number* const a_;
  // Up to n_ columns of the solutions.
  Number* const x_;
  // Which of the matrix's rows each row of `a_` was.
  Reals* const rows_;

  // The matrices in the lanes.
  std::int64_t first_ = 0;
  int used_ = 0;
  // A bit for each lane.
  std::uint64_t failures_ = 0;
  std::uint64_t odd_permutations_ = 0;
};

}  // namespace
}  // namespace linalg

std::int64_t factorize_small(const SmallMatrices& job) {
  return is_complex(job.dtype) ? linalg::Solver<linalg::Complexes>(job).run()
                               : linalg::Solver<linalg::Reals>(job).run();
}

}  // namespace nk::cpu::NK_ISA
