// Factorisations through the lent LAPACK, in double precision. Its loops copy a matrix one column
// at a time, on one thread, which is slow unless the columns are contiguous. So every operand
// passes through such a block, by a map of ours.

#include "backends/cpu/linalg/lapack.h"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <cmath>
#include <cstring>

#include "backends/cpu/kernels.h"
#include "backends/cpu/runtime/thread_pool.h"

namespace nk::cpu {
namespace {

std::atomic<const LentLapack*> lent_lapack = nullptr;

// OpenBLAS has a fixed number of work areas, one for each thread that calls it.
constexpr int kMostCallers = 32;

// A batch of gapless column-major matrices, in the scratch block of its own position.
struct Staged {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t item_bytes;
  // From the input, or to the output.
  std::unique_ptr<Kernel> copy;

  std::int64_t matrix_bytes() const { return rows * columns * item_bytes; }
};

// One of a loop's operands: which block, and whether it has 0, 1 or 2 axes of its own.
struct LoopOperand {
  std::size_t block;
  int rank;
};

struct LoopCall {
  LentLoops::Loop loop;
  std::vector<std::size_t> blocks;
  // The first is left for the count of matrices.
  SmallVector<std::intptr_t, 4> extents;
  std::vector<std::intptr_t> strides;
};

class LapackKernel final : public Kernel {
 public:
  LapackKernel(const Factorization& how, const Operation& operation)
      : how_(how),
        is_complex_(is_complex(operation.inputs[0].dtype)),
        input_count_(operation.inputs.size()) {
    for (const Operand& input : operation.inputs) stage(input, true);
    for (const Operand& output : operation.outputs) stage(output, false);
    const std::int64_t elements = blocks_[0].rows * blocks_[0].columns;
    count_ = operation.inputs[0].size() / elements;
    // QR works in place, in the block of its first output.
    if (how.method == Factorization::Method::qr) scratch_bytes[0] = 1;
    choose_loops();

    const double cycles = 2000 + arithmetic(operation) / static_cast<double>(count_);
    grains_ = cycles * static_cast<double>(count_) / kGrainCycles;
    is_threaded_ = stays_on_one_thread() && grains_ >= 2;
    run_length_ = is_threaded_ ? 1 + static_cast<std::int64_t>(8 * kGrainCycles / cycles) : count_;
  }

  void launch(const Arguments& arguments) const override {
    const auto scratch = arguments.scratch;
    for (std::size_t i = 0; i < input_count_; ++i) {
      const std::size_t block = how_.method == Factorization::Method::qr ? 1 : i;
      blocks_[i].copy->launch({scratch.subspan(block, 1), arguments.inputs.subspan(i, 1)});
    }
    {
      const ThreadChoice choice(grains_);
      const int threads = is_threaded_ && !choice.is_alone() ? kMostCallers : 1;
      parallel_for(ceil_div(count_, run_length_), threads, [&](std::int64_t task, int) {
        const std::int64_t first = task * run_length_;
        factorize(scratch, first, std::min(run_length_, count_ - first));
      });
    }
    for (std::size_t i = input_count_; i < blocks_.size(); ++i) {
      blocks_[i].copy->launch(
          {arguments.outputs.subspan(i - input_count_, 1), scratch.subspan(i, 1)});
    }
  }

 private:
  void stage(const Operand& x, bool is_input) {
    const std::size_t rows = x.shape.size() - 2;
    Operand block{promote(x.dtype, DType::float64), x.shape, contiguous_strides(x.shape)};
    block.strides[rows] = 1;
    block.strides.back() = x.shape[rows];
    const Operation copy = is_input ? copy_operation(block, x) : copy_operation(x, block);
    blocks_.push_back({x.shape[rows], x.shape.back(), itemsize(block.dtype),
                       prepare_kernel(std::get<Map>(copy.kind), copy)});
    scratch_bytes.push_back(block.size() * itemsize(block.dtype));
  }

  // Whether OpenBLAS leaves its own threads asleep. If not, calls from several of ours would fight
  // over them, and take up to ten times as long as in turn.
  bool stays_on_one_thread() const {
    // Past this, LAPACK divides and conquers.
    constexpr std::int64_t kLargestIteratedOrder = 25;
    constexpr std::int64_t kMostRealElements = std::int64_t{96} * 96;
    const std::int64_t order = std::min(blocks_[0].rows, blocks_[0].columns);
    if (how_.iterates() && (is_complex_ || order > kLargestIteratedOrder)) return false;
    return std::ranges::all_of(blocks_, [&](const Staged& x) {
      return x.rows * x.columns <= kMostRealElements / (is_complex_ ? 4 : 1);
    });
  }

  void choose_loops() {
    using enum Factorization::Method;
    const std::int64_t m = blocks_[0].rows;
    const std::int64_t n = blocks_[0].columns;
    const std::int64_t k = std::min(m, n);
    const bool has_vectors = how_.vectors != Factorization::Vectors::none;
    const bool is_complete = how_.vectors == Factorization::Vectors::complete;
    const std::string_view triangle = how_.upper ? "_up" : "_lo";
    switch (how_.method) {
      case solve: return add_call("solve", {n, blocks_[1].columns}, {{0, 2}, {1, 2}, {2, 2}});
      case inv: return add_call("inv", {n}, {{0, 2}, {1, 2}});
      case det: return add_call("det", {n}, {{0, 2}, {1, 0}});
      case slogdet: return add_call("slogdet", {n}, {{0, 2}, {1, 0}, {2, 0}});
      case cholesky: return add_call("cholesky_lo", {n}, {{0, 2}, {1, 2}});
      case qr:
        add_call("qr_r_raw", {m, n, k}, {{1, 2}, {2, 1}});
        if (!has_vectors) return;
        return add_call(is_complete && m > n ? "qr_complete" : "qr_reduced", {m, n, k},
                        {{1, 2}, {2, 1}, {3, 2}});
      case eigh:
        if (!has_vectors) return add_call(text("eigvalsh", triangle), {n}, {{0, 2}, {1, 1}});
        return add_call(text("eigh", triangle), {n}, {{0, 2}, {1, 1}, {2, 2}});
      case eig:
        if (!has_vectors) return add_call("eigvals", {n}, {{0, 2}, {1, 1}});
        return add_call("eig", {n}, {{0, 2}, {1, 1}, {2, 2}});
      case svd:
        if (!has_vectors) return add_call("svd", {m, n, k}, {{0, 2}, {1, 1}});
        return add_call(is_complete ? "svd_f" : "svd_s", {m, n, k},
                        {{0, 2}, {2, 2}, {1, 1}, {3, 2}});
    }
  }

  void add_call(const std::string& name, const Dims& extents,
                std::initializer_list<LoopOperand> operands) {
    const LentLapack* lapack = lent_lapack;
    if (lapack == nullptr || !lapack->contains(name)) {
      fail<UnsupportedError>(how_.name(), " of a matrix of shape (", blocks_[0].rows, ", ",
                             blocks_[0].columns, ") needs NumPy's LAPACK, and this NumPy has no ",
                             name, " that numkern knows; upgrade numkern");
    }
    const LentLoops& loops = lapack->at(name);
    LoopCall& call = calls_.emplace_back(LoopCall{is_complex_ ? loops.complex128 : loops.float64});
    call.extents.push_back(0);
    for (const std::int64_t extent : extents) call.extents.push_back(extent);
    for (const auto& [block, rank] : operands) {
      call.blocks.push_back(block);
      call.strides.push_back(blocks_[block].matrix_bytes());
    }
    for (const auto& [block, rank] : operands) {
      if (rank > 0) call.strides.push_back(blocks_[block].item_bytes);
      if (rank > 1) call.strides.push_back(blocks_[block].item_bytes * blocks_[block].rows);
    }
  }

  std::byte* matrix(std::span<const Buffer> scratch, std::size_t block, std::int64_t i) const {
    return scratch[block].address() + i * blocks_[block].matrix_bytes();
  }

  void factorize(std::span<const Buffer> scratch, std::int64_t first, std::int64_t count) const {
    for (std::int64_t i = first; how_.iterates() && i < first + count; ++i) {
      if (!is_finite(matrix(scratch, 0, i))) raise_fault({Fault::Kind::not_finite, i, count_});
    }
    for (const LoopCall& call : calls_) {
      if (succeeds(call, scratch, first, count) || !how_.may_fault()) continue;
      std::int64_t failure = first;
      while (failure + 1 < first + count && succeeds(call, scratch, failure, 1)) ++failure;
      raise_fault({how_.fault_kind(), failure, count_});
    }
  }

  bool succeeds(const LoopCall& call, std::span<const Buffer> scratch, std::int64_t first,
                std::int64_t count) const {
    SmallVector<std::byte*, 4> operands;
    for (const std::size_t block : call.blocks) operands.push_back(matrix(scratch, block, first));
    auto extents = call.extents;
    extents[0] = count;
    // A loop that cannot get its memory writes nothing, and leaves this NaN.
    constexpr std::uint64_t kUnwritten = 0x7ff0'6e75'6d6b'6572;
    std::byte* const mark = operands.back();
    std::memcpy(mark, &kUnwritten, sizeof kUnwritten);
    std::feclearexcept(FE_INVALID);
    call.loop.run(operands.data(), extents.data(), call.strides.data(), call.loop.context);
    const bool has_failed = std::fetestexcept(FE_INVALID) != 0;
    if (std::memcmp(mark, &kUnwritten, sizeof kUnwritten) == 0) {
      fail<MemoryError>("LAPACK cannot get the memory for the ", how_.name(),
                        " of a matrix of shape (", blocks_[0].rows, ", ", blocks_[0].columns, ")");
    }
    return !has_failed;
  }

  // Of the elements that the method reads.
  bool is_finite(const std::byte* matrix) const {
    const bool is_triangle = how_.method == Factorization::Method::eigh;
    const std::int64_t parts = is_complex_ ? 2 : 1;
    const std::int64_t rows = blocks_[0].rows;
    for (std::int64_t j = 0; j < blocks_[0].columns; ++j) {
      const double* column = reinterpret_cast<const double*>(matrix) + j * rows * parts;
      const std::int64_t top = is_triangle && !how_.upper ? j : 0;
      const std::int64_t bottom = is_triangle && how_.upper ? j + 1 : rows;
      if (!std::all_of(column + top * parts, column + bottom * parts,
                       [](double x) { return std::isfinite(x); })) {
        return false;
      }
    }
    return true;
  }

  Factorization how_;
  bool is_complex_;
  std::size_t input_count_;
  // The inputs, then the outputs.
  std::vector<Staged> blocks_;
  std::vector<LoopCall> calls_;
  std::int64_t count_;
  std::int64_t run_length_;
  double grains_;
  bool is_threaded_;
};

}  // namespace

void lend_lapack(const LentLapack* lapack) { lent_lapack = lapack; }

std::unique_ptr<Kernel> prepare_lapack(const Factorization& how, const Operation& operation) {
  return std::make_unique<LapackKernel>(how, operation);
}

}  // namespace nk::cpu
