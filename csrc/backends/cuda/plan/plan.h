#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "backends/gpu/plan.h"

// A plan says which kernels and library calls make up an operation. Making one needs no GPU.

namespace nk::cuda {

using gpu::power_of_two_above;
using gpu::Slot;
using gpu::View;
using gpu::Views;

struct Extent2 {
  std::int64_t x = 1;
  std::int64_t y = 1;
};

// One launch of a kernel of ours. Its parameter holds the DeviceState's address, the operands'
// addresses, the launch's first `scalar_count` scalars, and then `constants`.
struct KernelCall {
  std::string name;
  // With the text that it includes.
  std::string source;
  Extent2 grid;
  Extent2 block;
  // An empty slot gives a null address.
  std::vector<std::optional<Slot>> operands;
  std::size_t scalar_count = 0;
  std::vector<std::uint64_t> constants;
  // Each block's dynamic shared memory. Calls with one source must ask for the same.
  int shared_bytes = 0;
};

// output = alpha * a @ b + bias + beta * output, through cuBLASLt. The matrices are (batch, rows,
// columns) with a unit stride along one of the last two axes: for the output, along its rows.
struct LibraryProduct {
  // Where alpha and beta come from.
  enum class Blend : std::uint8_t { none, alpha, alpha_and_beta };

  View output;
  View a;
  View b;
  // Contiguous, with one value for each row.
  std::optional<Slot> bias;
  Precision precision;
  Blend blend;
  // The call is made once for each entry, with the output, a and b moved by that many bytes.
  std::vector<std::array<std::int64_t, 3>> repeats;
};

// A float32 sum of this many terms, taken one by one, is still accurate to 1e-5.
inline constexpr std::int64_t kLongestFloat32Sum = 1 << 16;

// One pass of a bare convolution, as cuDNN takes it.
struct ConvolutionProblem {
  Convolution::Pass pass;
  Window window;
  Precision precision;
  // x, w and y, or their gradients: gapless in one memory order, and with no stride of 0.
  std::array<Operand, 3> tensors;

  DType dtype() const { return tensors[0].dtype; }
  auto fields() const { return std::tie(pass, window, precision, tensors); }
  bool operator==(const ConvolutionProblem&) const = default;
};

struct LibraryConvolution {
  ConvolutionProblem problem;
  std::array<Slot, 3> slots;
};

// One pass of attention with no mask, as cuDNN takes it.
struct AttentionProblem {
  // The forward pass has the first five. The last two are float32 scratch.
  enum Role : std::uint8_t { q, k, v, y, log_totals, dy, dq, dk, dv, row_sums, dq_sums };

  Attention::Pass pass;
  Attention::Causal causal;
  // Each is (batch, heads, length, dim), with aligned rows and no stride of 0.
  std::vector<Operand> tensors;

  auto fields() const { return std::tie(pass, causal, tensors); }
  bool operator==(const AttentionProblem&) const = default;
};

// The scale is the launch's first scalar.
struct LibraryAttention {
  AttentionProblem problem;
  std::vector<Slot> slots;
};

// An unscaled transform, as cuFFT takes it. The operands have one batch axis and then the
// transformed ones, which are nested row-major. No stride is 0.
struct FourierProblem {
  Operand output;
  Operand input;

  bool operator==(const FourierProblem&) const = default;
};

// A real output overwrites the input.
struct LibraryFourier {
  FourierProblem problem;
  Slot output;
  Slot input;
  bool is_inverse;
};

// One of LAPACK's routines, through cuSOLVER or cuBLAS, on each matrix of a batch. A view is
// (count, rows, columns), gapless and column-major.
struct SolverCall {
  // From orgqr on, the libraries have a function for each dtype.
  enum class Routine : std::uint8_t {
    getrf,
    getrs,
    potrf,
    geqrf,
    syevd,
    syev_batch,
    geev,
    gesvd,
    gesvdp,
    orgqr,
    syevj_batch,
    getrf_batch,
    getrs_batch,
    potrf_batch,
  };

  Routine routine;
  // Overwritten.
  View a;
  // The pivots, the reflectors' factors, or the values.
  std::optional<View> list;
  // The right-hand sides, the eigenvectors or U; and the adjoint of V, or for gesvdp V itself.
  std::optional<View> b;
  std::optional<View> c;
  // Vectors, for the routines that take each matrix's address instead of `a` or `b`.
  std::optional<View> a_addresses;
  std::optional<View> b_addresses;
  // A vector of int32, each 0 unless its matrix fails.
  View status;
  bool upper = false;
  bool has_vectors = false;
  // Whether to skip the matrices whose status is 0 already.
  bool retries = false;
  // The most matrices in one call of the library.
  std::int64_t at_once = 1;
};

struct Step {
  // Alpha, the first scalar, is known only at the launch.
  enum class When : std::uint8_t { always, alpha_is_one, alpha_is_not_one };

  std::variant<KernelCall, LibraryFourier, LibraryProduct, LibraryConvolution, LibraryAttention,
               SolverCall>
      action;
  When when = When::always;
  // Unless empty, what it takes in place of the launch's scalars.
  std::vector<ScalarBits> scalars;
};

// What a plan may depend on besides the operation.
struct Target {
  std::int64_t processors;
  bool has_bias_epilogue = true;
  // Whether cuDNN can take a filter's gradient accurately in float32.
  bool splits_long_sums = true;
  // 10 * major + minor.
  int capability = 0;
  // The libraries take it from compute capability 8.0.
  bool libraries_take_bfloat16 = false;
  // cuDNN has it from compute capability 8.0.
  bool has_library_attention = false;

  // What cuBLASLt and cuDNN are given, for operands of `dtype`.
  DType library_dtype(DType dtype) const {
    return dtype == DType::bfloat16 && !libraries_take_bfloat16 ? DType::float32 : dtype;
  }
};

struct Plan final : gpu::Plan {
  explicit Plan(const Target& target) : target(target) {}

  void add_with_scalars(const Operation::Kind& kind, const Views& outputs, const Views& inputs,
                        std::span<const ScalarBits> scalars) override;
  void add_normalized(const Operation::Kind& kind, const Views& operands) override;

  Target target;
  std::vector<Step> steps;
};

Plan make_plan(const Operation& operation, const Target& target);

// Each kind's planner. The operands are normalized, and outputs come first.
void add_steps(Plan& plan, const Map& map, const Views& operands);
void add_steps(Plan& plan, const Reduce& reduce, const Views& operands);
void add_steps(Plan& plan, const Rows& rows, const Views& operands);
void add_steps(Plan& plan, const Softmax& softmax, const Views& operands);
void add_steps(Plan& plan, const Scan& scan, const Views& operands);
void add_steps(Plan& plan, const Sort& sort, const Views& operands);
void add_steps(Plan& plan, const Fourier& fourier, const Views& operands);
void add_steps(Plan& plan, const Gemm& gemm, const Views& operands);
void add_steps(Plan& plan, const Factorization& how, const Views& operands);
void add_steps(Plan& plan, const FusedGemm& fused, const Views& operands);
void add_steps(Plan& plan, const IndirectMap& map, const Views& operands);
void add_steps(Plan& plan, const Gather& gather, const Views& operands);
void add_steps(Plan& plan, const Scatter& scatter, const Views& operands);
void add_steps(Plan& plan, const Compact& compact, const Views& operands);
void add_steps(Plan& plan, const Search& search, const Views& operands);
void add_steps(Plan& plan, const Convolution& convolution, const Views& operands);
void add_steps(Plan& plan, const Attention& attention, const Views& operands);
void add_steps(Plan& plan, const Pooling& pooling, const Views& operands);
void add_steps(Plan& plan, const Random& random, const Views& operands);

// The work of Backend::run_multiply_adds. The kernel takes one positive float32 scalar.
struct MultiplyAdds {
  KernelCall call;
  double operation_count;
};
MultiplyAdds plan_multiply_adds(const Target& target);

}  // namespace nk::cuda
