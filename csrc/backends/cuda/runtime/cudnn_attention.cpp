#include "backends/cuda/runtime/cudnn_attention.h"

#include <limits>

#include "backends/cuda/runtime/cudnn_graph.h"
#include "core/support/error.h"

// cuDNN finds its fused kernels by matching a graph of plain operations. So the operations, their
// order and their dtypes are the library's choice, even where fewer would do.
namespace nk::cuda::dnn {
namespace {

using Role = AttentionProblem::Role;
using Tensor = GraphWriter::Tensor;

constexpr std::size_t kOldestForAttention = 91200;
// Earlier backward passes may be wrong unless the keys fill whole tiles.
constexpr std::size_t kOldestForPartialTiles = 91600;
constexpr std::int64_t kLibraryTileKeys = 128;

class AttentionGraph {
 public:
  explicit AttentionGraph(const AttentionProblem& problem)
      : problem_(problem), dtype_(library_dtype(problem.tensors[Role::q].dtype)) {
    const bool is_forward = problem.pass == Attention::Pass::forward;
    for (Operand x : problem.tensors) {
      // The right factors of the first products are given transposed.
      if (tensors_.size() == Role::k || (tensors_.size() == Role::v && !is_forward)) {
        std::swap(x.shape[2], x.shape[3]);
        std::swap(x.strides[2], x.strides[3]);
      }
      tensors_.push_back(graph_.operand(x));
    }
    const Tensor scale = graph_.host_number(kFloat32);
    const Tensor& q = tensors_[Role::q];
    const Tensor& k = tensors_[Role::k];
    score_shape_ = {q.shape[0], q.shape[1], q.shape[2], k.shape[3]};
    is_forward ? add_forward(scale) : add_backward(scale);
  }

  Descriptor finish(Handle handle) const { return graph_.finish(handle); }

 private:
  Tensor per_score(int dtype = kFloat32) { return graph_.value(score_shape_, dtype); }
  Tensor per_query() { return graph_.value(tensors_[Role::log_totals].shape); }

  Tensor scores(const Tensor& scale) {
    const Tensor products = graph_.multiply(tensors_[Role::q], tensors_[Role::k], per_score());
    return graph_.map(kMultiply, {products, scale});
  }

  Tensor masked(const Tensor& x) {
    if (problem_.causal == Attention::Causal::none) return x;
    const Tensor hidden = graph_.host_number(kFloat32);
    Tensor last_seen = graph_.positions(x, 2);
    const Tensor key = graph_.positions(x, 3);
    if (problem_.causal == Attention::Causal::bottom_right) {
      // Plus the number of keys, less that of queries.
      for (const int function : {kAdd, kSubtract}) {
        last_seen = graph_.map(function, {last_seen, graph_.host_number(kInt32)}, per_score(kInt32),
                               kInt32);
      }
    }
    const Tensor is_seen = graph_.map(kGreaterEqual, {last_seen, key}, per_score(kBool), kBool);
    return graph_.map(kSelect, {x, hidden, is_seen});
  }

  void add_forward(const Tensor& scale) {
    const Tensor x = masked(scores(scale));
    const Tensor largest = graph_.reduce(kMax, x, per_query());
    const Tensor powers = graph_.map(kExp, {graph_.map(kSubtract, {x, largest})});
    const Tensor total = graph_.reduce(kSum, powers, per_query());
    graph_.map(kAdd, {largest, graph_.map(kLog, {total})}, tensors_[Role::log_totals]);
    const Tensor weights = graph_.map(kDivide, {powers, total}, per_score(dtype_));
    graph_.multiply(weights, tensors_[Role::v], tensors_[Role::y]);
  }

  void add_backward(const Tensor& scale) {
    const Tensor& dy = tensors_[Role::dy];
    const Tensor sums =
        graph_.reduce(kSum, graph_.map(kMultiply, {dy, tensors_[Role::y]}), per_query());
    // The factor is the share that dropout keeps.
    graph_.map(kMultiply, {sums, graph_.host_number(kFloat32)}, tensors_[Role::row_sums]);

    const Tensor shifted = graph_.map(kSubtract, {scores(scale), tensors_[Role::log_totals]});
    const Tensor weights = graph_.map(kExp, {masked(shifted)});
    add_key_gradient(weights, dy, tensors_[Role::dv]);

    const Tensor at_weights = graph_.multiply(dy, tensors_[Role::v], per_score());
    const Tensor excess = graph_.map(kSubtract, {at_weights, tensors_[Role::row_sums]});
    const Tensor at_products =
        graph_.map(kMultiply, {graph_.map(kMultiply, {excess, weights}), scale});
    add_key_gradient(at_products, tensors_[Role::q], tensors_[Role::dk]);
    graph_.multiply(at_products, graph_.transpose(tensors_[Role::k], dtype_),
                    tensors_[Role::dq_sums]);
    graph_.map(kIdentity, {tensors_[Role::dq_sums]}, tensors_[Role::dq]);
  }

  // factors^T @ rows, summed over the heads of each group.
  void add_key_gradient(const Tensor& factors, const Tensor& rows, const Tensor& gradient) {
    const Tensor by_key = graph_.transpose(factors, dtype_);
    Dims shape = gradient.shape;
    shape[1] = rows.shape[1];
    if (shape == gradient.shape) {
      graph_.multiply(by_key, rows, gradient);
    } else {
      graph_.reduce(kSum, graph_.multiply(by_key, rows, graph_.value(shape, dtype_)), gradient);
    }
  }

  const AttentionProblem& problem_;
  int dtype_;
  GraphWriter graph_;
  std::vector<Tensor> tensors_;
  Dims score_shape_;
};

}  // namespace

Descriptor describe_attention(Handle handle, const AttentionProblem& problem) {
  const bool has_partial_tile = problem.pass == Attention::Pass::backward &&
                                problem.tensors[Role::k].shape[2] % kLibraryTileKeys != 0;
  const std::size_t version = api().get_version();
  if (version < (has_partial_tile ? kOldestForPartialTiles : kOldestForAttention))
    fail<UnsupportedError>("cuda: cuDNN ", version, " is too old for this attention");
  return AttentionGraph(problem).finish(handle);
}

std::vector<ScalarBits> attention_numbers(const AttentionProblem& problem) {
  std::vector<ScalarBits> numbers(1);
  if (problem.pass == Attention::Pass::backward) numbers.push_back(ScalarBits::of(1.0F));
  if (problem.causal == Attention::Causal::none) return numbers;
  numbers.push_back(ScalarBits::of(-std::numeric_limits<float>::infinity()));
  if (problem.causal == Attention::Causal::top_left) return numbers;
  for (const Role role : {Role::k, Role::q})
    numbers.push_back(ScalarBits::of(static_cast<std::int32_t>(problem.tensors[role].shape[2])));
  return numbers;
}

}  // namespace nk::cuda::dnn
