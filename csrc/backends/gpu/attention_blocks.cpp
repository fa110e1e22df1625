#include <algorithm>
#include <array>

#include "backends/gpu/attention.h"
#include "backends/gpu/attention_programs.h"
#include "core/dtype_visit.h"

// A block is some queries of some heads, with all the keys that they see. Its scores lie in scratch
// memory, in the compute dtype, between the operations that work on them.
namespace nk::gpu {
namespace {

// Scores of this size stay in a large card's L2 cache.
constexpr std::int64_t kUsualScoreBytes = 32 << 20;
// But a block takes at least this many queries, which bounds the number of steps.
constexpr std::int64_t kFewestBlockQueries = 1024;
// Shorter blocks skip more of what the diagonal hides, and make less efficient products.
constexpr std::int64_t kCausalBlockQueries = 256;
constexpr std::int64_t kCausalBlocks = 8;

// A range along each of some consecutive axes.
struct AxisRanges {
  Dims first;
  Dims count;
};

// Covers `shape` with ranges of at most `most` along each axis.
template <class Visit>
void for_each_range(const Dims& shape, const Dims& most, const Visit& visit) {
  Dims counts = shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    counts[axis] = ceil_div(shape[axis], most[axis]);
  for (std::int64_t number = 0; number < element_count(counts); ++number) {
    AxisRanges ranges{shape, shape};
    std::int64_t rest = number;
    for (std::size_t axis = shape.size(); axis-- > 0; rest /= counts[axis]) {
      ranges.first[axis] = rest % counts[axis] * most[axis];
      ranges.count[axis] = std::min(most[axis], shape[axis] - ranges.first[axis]);
    }
    visit(ranges);
  }
}

View within(View view, std::size_t first_axis, const AxisRanges& ranges) {
  for (std::size_t i = 0; i < ranges.first.size(); ++i)
    view = narrowed(std::move(view), first_axis + i, ranges.first[i], ranges.count[i]);
  return view;
}

// One value for each row, repeated along the rows of `like`.
View along_rows(View per_row, const View& like) {
  per_row.shape = like.shape;
  per_row.strides.push_back(0);
  return per_row;
}

View column_of(const View& view, std::int64_t column) {
  const std::size_t last = view.shape.size() - 1;
  return reshaped(narrowed(view, last, column, 1), slice(view.shape, 0, last),
                  slice(view.strides, 0, last));
}

// Row-major scratch of (..., group, queries, columns), as one matrix for the whole group.
View stacked(View scratch) {
  const std::size_t group = scratch.shape.size() - 3;
  scratch.shape[group + 1] *= std::exchange(scratch.shape[group], 1);
  scratch.strides = contiguous_strides(scratch.shape);
  return scratch;
}

class AttentionBlocks {
 public:
  AttentionBlocks(Plan& plan, const Attention& attention, const AttentionViews& views)
      : plan_(plan),
        attention_(attention),
        views_(views),
        n_(views.extents),
        real_(compute_dtype(views.q.dtype)),
        group_axis_(views.q.shape.size() - 3),
        diagonal_(attention.diagonal(n_)) {
    if (attention.causal == Attention::Causal::none) return;
    positions_ = plan.add_scratch(DType::uint32, {n_.queries + n_.keys});
    Program count;
    count.outputs.push_back(count.index(DType::uint32));
    plan.add(Map{std::move(count)}, {*positions_}, {});
  }

  void add(std::int64_t most_bytes) {
    const std::int64_t width = std::max(n_.key_width, n_.value_width);
    const std::int64_t row_bytes = std::max(n_.keys, width) * itemsize(real_);
    const std::int64_t bytes =
        std::min(std::max(kUsualScoreBytes, kFewestBlockQueries * row_bytes), most_bytes);
    std::int64_t room = std::max<std::int64_t>(bytes / row_bytes, 1);
    const auto take = [&](std::int64_t extent) {
      const std::int64_t count = std::min(extent, room);
      room /= count;
      return count;
    };
    const std::int64_t causal_queries =
        round_up(ceil_div(n_.queries, kCausalBlocks), kCausalBlockQueries);
    const std::int64_t queries =
        take(positions_ ? std::min(n_.queries, causal_queries) : n_.queries);
    const Dims most_rows{take(n_.group), queries};
    // Copies of the keys, and their gradients, must fit as well.
    if (is_backward() || views_.q.dtype != real_)
      room = std::clamp<std::int64_t>(bytes / (n_.keys * width * itemsize(real_)), 1, room);
    const Dims batch = slice(views_.q.shape, 0, group_axis_);
    Dims most_batch = batch;
    for (std::size_t axis = batch.size(); axis-- > 0;) most_batch[axis] = take(batch[axis]);
    for_each_range(batch, most_batch, [&](const AxisRanges& part) { add_batch(part, most_rows); });
  }

 private:
  // The keys and values of some heads, in the compute dtype, and the sums of their gradients.
  struct Keys {
    View k;
    View v;
    View dk;
    View dv;
  };

  bool is_backward() const { return attention_.pass == Attention::Pass::backward; }

  void add_batch(const AxisRanges& batch, const Dims& most_rows) {
    batch_ = batch;
    // Marks where this batch's scratch begins.
    const View first = plan_.add_scratch(real_, {1});
    const auto in_real = [&](const View& x) { return x.dtype == real_ ? x : dense_copy(x); };
    Keys keys{in_real(within(views_.k, 0, batch)), in_real(within(views_.v, 0, batch))};
    if (is_backward()) {
      keys.dk = zeros_like(keys.k);
      keys.dv = zeros_like(keys.v);
    }
    for_each_range({n_.group, n_.queries}, most_rows, [&](const AxisRanges& rows) {
      rows_ = rows;
      seen_ = std::clamp<std::int64_t>(rows.first[1] + rows.count[1] + diagonal_, 1, n_.keys);
      const View q = dense_copy(rows_of(views_.q));
      const View scores = scratch_like(q, seen_);
      multiply(stacked(scores), stacked(q), transposed(seen_rows(keys.k)));
      is_backward() ? add_backward(keys, q, scores) : add_forward(keys, scores);
      plan_.release_scratch(q);
    });
    if (is_backward()) {
      plan_.add_copy(within(views_.outputs[1], 0, batch), keys.dk);
      plan_.add_copy(within(views_.outputs[2], 0, batch), keys.dv);
    }
    plan_.release_scratch(first);
  }

  void add_forward(const Keys& keys, const View& scores) {
    const View largest = per_row(scores);
    const View total = per_row(scores);
    Views inputs = score_inputs(scores);
    plan_.add(largest_score(attention_, views_.masks, real_), {largest}, inputs);
    inputs.push_back(along_rows(largest, scores));
    plan_.add(exponential_of_score(attention_, views_.masks, real_, 1), {scores}, inputs);
    plan_.add(sum_of_products(real_, std::array{real_}), {total}, {scores});

    const View sums = scratch_like(scores, n_.value_width);
    multiply(stacked(sums), stacked(scores), seen_rows(keys.v));
    plan_.add(weighted_mean(attention_, views_.q.dtype), {rows_of(views_.outputs[0])},
              {sums, along_rows(total, sums)});
    if (views_.outputs.size() == 1) return;
    const View statistics = rows_of(views_.outputs[1]);
    plan_.add(attention_statistics(real_), {column_of(statistics, 0), column_of(statistics, 1)},
              {largest, total});
  }

  void add_backward(const Keys& keys, const View& q, const View& scores) {
    const View y = rows_of(views_.inputs[3]);
    const View dy = dense_copy(rows_of(views_.inputs[4]));
    const View statistics = rows_of(views_.inputs[5]);
    Views inputs = score_inputs(scores);
    for (const int column : {0, 1})
      inputs.push_back(along_rows(column_of(statistics, column), scores));
    plan_.add(exponential_of_score(attention_, views_.masks, real_, 2), {scores}, inputs);
    multiply(seen_rows(keys.dv), transposed(stacked(scores)), stacked(dy), true);

    const View expected = per_row(scores);
    plan_.add(sum_of_products(real_, std::array{real_, y.dtype}), {expected}, {dy, y});
    const View gradients = scratch_like(scores, seen_);
    multiply(stacked(gradients), stacked(dy), transposed(seen_rows(keys.v)));
    plan_.add(gradient_at_product(real_), {gradients},
              {scores, gradients, along_rows(expected, scores)});
    multiply(seen_rows(keys.dk), transposed(stacked(gradients)), stacked(q), true);
    const View dq = scratch_like(scores, n_.key_width);
    multiply(stacked(dq), stacked(gradients), seen_rows(keys.k));
    plan_.add_copy(rows_of(views_.outputs[0]), dq);
  }

  // As attention_programs.h lists them.
  Views score_inputs(const View& scores) const {
    Views inputs{scores};
    const std::size_t last = group_axis_ + 2;
    for (const View& mask : views_.masks) inputs.push_back(narrowed(rows_of(mask), last, 0, seen_));
    if (!positions_) return inputs;
    const auto add_positions = [&](std::size_t axis, std::int64_t first) {
      Dims strides(scores.shape.size(), 0);
      strides[axis] = 1;
      inputs.push_back(reshaped(shifted(*positions_, first), scores.shape, strides));
    };
    // They are unsigned, so a negative diagonal moves the keys instead.
    add_positions(last, std::max<std::int64_t>(-diagonal_, 0));
    add_positions(last - 1, rows_.first[1] + std::max<std::int64_t>(diagonal_, 0));
    return inputs;
  }

  void multiply(const View& product, const View& a, const View& b, bool adds = false) {
    // TF32 holds every value of a narrower dtype, and as many digits of a weight as that would.
    const Precision precision = views_.q.dtype == real_ ? attention_.precision : Precision::tf32;
    const std::array scalars{float_bits(real_, 1), float_bits(real_, adds ? 1 : 0)};
    plan_.add_with_scalars(Gemm{.precision = precision, .accumulate = adds}, {product}, {a, b},
                           scalars);
  }

  View rows_of(const View& x) const { return within(within(x, 0, batch_), group_axis_, rows_); }
  View seen_rows(const View& keys) const { return narrowed(keys, group_axis_ + 1, 0, seen_); }

  View scratch_like(const View& x, std::int64_t columns) {
    Dims shape = x.shape;
    shape.back() = columns;
    return plan_.add_scratch(real_, shape);
  }
  View per_row(const View& x) {
    return plan_.add_scratch(real_, slice(x.shape, 0, x.shape.size() - 1));
  }
  View dense_copy(const View& x) {
    View copy = plan_.add_scratch(real_, x.shape);
    plan_.add_copy(copy, x);
    return copy;
  }
  View zeros_like(const View& x) {
    View zeros = plan_.add_scratch(real_, x.shape);
    Program zero;
    zero.outputs.push_back(zero.constant({}, real_));
    plan_.add(Map{std::move(zero)}, {zeros}, {});
    return zeros;
  }

  Plan& plan_;
  const Attention& attention_;
  const AttentionViews& views_;
  Attention::Extents n_;
  DType real_;
  std::size_t group_axis_;
  std::int64_t diagonal_;
  // 0, 1, 2, ..., if the attention is causal.
  std::optional<View> positions_;

  // The present block: its batch, its heads in the group and its queries, and the keys they see.
  AxisRanges batch_;
  AxisRanges rows_;
  std::int64_t seen_ = 0;
};

}  // namespace

void add_attention_blocks(Plan& plan, const Attention& attention, const AttentionViews& views,
                          std::int64_t most_bytes) {
  AttentionBlocks(plan, attention, views).add(most_bytes);
}

}  // namespace nk::gpu
