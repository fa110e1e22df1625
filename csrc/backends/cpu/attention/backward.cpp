#include "backends/cpu/attention/backward.h"

#include "backends/cpu/attention/masks.h"

// A task takes a block of keys at a time through all the queries, and computes the probabilities
// again from the statistics. So it owns its rows of dk and dv, which it sums transposed, and adds
// to all of dq. Where there are few heads, several tasks take the blocks in turn, each with a dq of
// its own, and those are added up in a fixed order.
namespace nk::cpu {
namespace {

template <class T>
class AttentionBackward final : public Kernel {
 public:
  explicit AttentionBackward(const Operation& operation)
      : operation_(operation),
        n_(Attention::extents(operation.inputs[kQ], operation.inputs[kV])),
        rows_(n_.group * n_.queries),
        block_rows_(std::min(rows_, 8 * kStripQueries)),
        // A block holds its gradients too.
        block_keys_(keys_per_block(n_, 2 * sizeof(T), 256)),
        parts_(std::min(ceil_div(kEnoughTasks, n_.batch), ceil_div(n_.keys, block_keys_))),
        score_step_(block_keys_ + products_.lanes()),
        masks_(operation, score_step_, block_keys_),
        load_queries_(RowTransfer::Way::load, operation.inputs[kQ], block_rows_, lanes(), true),
        load_results_(RowTransfer::Way::load, operation.inputs[kY], block_rows_, lanes()),
        load_gradients_(RowTransfer::Way::load, operation.inputs[kDy], block_rows_, lanes()),
        keys_(operation.inputs[kK], block_keys_, lanes()),
        values_(operation.inputs[kV], block_keys_, lanes()),
        store_dq_(RowTransfer::Way::store, operation.outputs[kQ], block_rows_, lanes(), true),
        store_dk_(RowTransfer::Way::store, operation.outputs[kK], block_keys_, lanes()),
        store_dv_(RowTransfer::Way::store, operation.outputs[kV], block_keys_, lanes()),
        key_side_(cut_side(n_.key_width)),
        value_side_(cut_side(n_.value_width)),
        terms_at_(cutter_.take(rows_ * sizeof(QueryTerms<T>) / sizeof(T))),
        dq_size_(rows_ * store_dq_.step()),
        threads_(static_cast<int>(std::min<std::int64_t>(num_threads(), n_.batch * parts_))),
        grains_(attention_grains(operation)) {
    const std::int64_t dq_count = parts_ == 1 ? threads_ : n_.batch * parts_;
    scratch_bytes = {cutter_.bytes(threads_), dq_count * dq_size_ * sizeof(T)};
  }

  void launch(const Arguments& arguments) const override {
    T* dqs = reinterpret_cast<T*>(arguments.scratch[1].address());
    run_attention_tasks(n_.batch * parts_, threads_, grains_, [&](std::int64_t number, int slot) {
      const Task task{arguments, number / parts_, cutter_.start(arguments.scratch[0], slot),
                      dqs + (parts_ == 1 ? slot : number) * dq_size_};
      run(task, number % parts_);
      for (std::int64_t row = 0; parts_ == 1 && row < rows_; row += block_rows_)
        finish_dq(task, row);
    });
    if (parts_ == 1) return;
    const std::int64_t blocks = ceil_div(rows_, block_rows_);
    const double grains = static_cast<double>(n_.batch * parts_ * dq_size_) / kGrainCycles;
    run_attention_tasks(n_.batch * blocks, threads_, grains, [&](std::int64_t number, int) {
      const std::int64_t batch = number / blocks;
      finish_dq({arguments, batch, nullptr, dqs + batch * parts_ * dq_size_},
                number % blocks * block_rows_);
    });
  }

 private:
  // Places among the inputs, and for the first three among the outputs too.
  enum : std::uint8_t { kQ, kK, kV, kY, kDy, kStatistics };
  // Each part costs the memory of one more dq.
  static constexpr std::int64_t kEnoughTasks = 12;

  struct Task {
    const Arguments& arguments;
    std::int64_t batch;
    T* scratch;
    T* dq;
  };

  // Offsets in a thread's scratch, for either q and k, or dy and v.
  struct Side {
    std::int64_t width;
    std::int64_t step;
    // The block of q or dy, and its transpose.
    std::int64_t left;
    std::int64_t left_transposed;
    // The block of k or v, its transpose, and the transpose of its gradient.
    std::int64_t right;
    std::int64_t panels;
    std::int64_t gradient;
    // left @ right^T
    std::int64_t product;
  };

  std::int64_t lanes() const { return products_.lanes(); }

  Side cut_side(std::int64_t width) {
    const std::int64_t step = round_up(width, lanes());
    return {.width = width,
            .step = step,
            .left = cutter_.take(block_rows_ * step),
            .left_transposed = cutter_.take(block_rows_ * step),
            .right = cutter_.take(block_keys_ * step),
            .panels = cutter_.take(block_keys_ * width),
            .gradient = cutter_.take(width * score_step_),
            .product = cutter_.take(block_rows_ * score_step_)};
  }

  GroupMatrix input(const Task& task, std::size_t which) const {
    return {operation_.inputs[which], task.arguments.inputs[which], task.batch};
  }
  GroupMatrix output(const Task& task, std::size_t which) const {
    return {operation_.outputs[which], task.arguments.outputs[which], task.batch};
  }
  Range rows_from(std::int64_t row) const { return {row, std::min(block_rows_, rows_ - row)}; }
  QueryTerms<T>* terms(const Task& task) const {
    return reinterpret_cast<QueryTerms<T>*>(task.scratch + terms_at_);
  }

  void run(const Task& task, std::int64_t part) const {
    std::fill_n(task.dq, dq_size_, T(0));
    for (std::int64_t row = 0; row < rows_; row += block_rows_) find_terms(task, rows_from(row));
    ScoreMasks<T> masks(masks_, products_, task.arguments, task.batch);
    for (std::int64_t first = part * block_keys_; first < n_.keys; first += parts_ * block_keys_) {
      const Range keys{first, std::min(block_keys_, n_.keys - first)};
      const Rows<const T> k =
          keys_.copy(input(task, kK), keys, task.scratch + key_side_.right, task.arguments);
      const Matrix<const T> v = values_.with_any_strides(
          input(task, kV), keys, task.scratch + value_side_.right, task.arguments);
      const std::array transposes{begin_keys(task, key_side_, {k.data, k.step, 1}, keys.count),
                                  begin_keys(task, value_side_, v, keys.count)};
      for (std::int64_t row = 0; row < rows_; row += block_rows_) {
        const Range seen = masks.within_diagonal(rows_from(row), keys);
        if (seen.count > 0) add_block(task, masks, transposes, rows_from(row), seen);
      }
      end_keys(task, key_side_, store_dk_, kK, keys);
      end_keys(task, value_side_, store_dv_, kV, keys);
    }
  }

  void find_terms(const Task& task, Range rows) const {
    const Rows<T> y{task.scratch + value_side_.left_transposed, value_side_.step};
    const Rows<T> dy{task.scratch + value_side_.left, value_side_.step};
    load_results_.run(input(task, kY), rows, y.data, task.arguments);
    load_gradients_.run(input(task, kDy), rows, dy.data, task.arguments);
    const GroupMatrix statistics = input(task, kStatistics);
    for (std::int64_t i = 0; i < rows.count; ++i) {
      terms(task)[rows.first + i] = {*reinterpret_cast<T*>(statistics.at(rows.first + i, 0)),
                                     *reinterpret_cast<T*>(statistics.at(rows.first + i, 1)),
                                     products_.dot(y[i], dy[i], y.step)};
    }
  }

  RightBlock<T> begin_keys(const Task& task, const Side& side, Matrix<const T> block,
                           std::int64_t keys) const {
    std::fill_n(task.scratch + side.gradient, side.width * score_step_, T(0));
    return products_.transposed(task.scratch + side.panels, block, keys, side.width);
  }

  void end_keys(const Task& task, const Side& side, const RowTransfer& store, std::size_t which,
                Range keys) const {
    T* block = task.scratch + side.right;
    products_.routines.pack({block, side.step}, {task.scratch + side.gradient, 1, score_step_},
                            keys.count, side.width);
    store.run(output(task, which), keys, block, task.arguments);
  }

  void add_block(const Task& task, ScoreMasks<T>& masks,
                 const std::array<RightBlock<T>, 2>& transposes, Range rows, Range keys) const {
    T* scratch = task.scratch;
    load_queries_.run(input(task, kQ), rows, scratch + key_side_.left, task.arguments);
    load_gradients_.run(input(task, kDy), rows, scratch + value_side_.left, task.arguments);
    const std::int64_t all_columns = round_up(keys.count, lanes());
    std::int64_t widest = 0;
    for (std::int64_t row = 0; row < rows.count; row += kStripQueries) {
      const Range strip{rows.first + row, std::min(kStripQueries, rows.count - row)};
      const Rows<T> scores{scratch + key_side_.product + row * score_step_, score_step_};
      const Rows<T> gradients{scratch + value_side_.product + row * score_step_, score_step_};
      Range seen = masks.within_diagonal(strip, keys);
      if (masks.hides_corner(strip, seen))
        seen = masks.trimmed(scores, strip, seen, ScoreMasks<T>::kHidden);
      const std::int64_t columns = round_up(seen.count, lanes());
      widest = std::max(widest, columns);
      for (std::int64_t i = 0; i < strip.count && columns < all_columns; ++i) {
        std::fill(scores[i] + columns, scores[i] + all_columns, T(0));
        std::fill(gradients[i] + columns, gradients[i] + all_columns, T(0));
      }
      if (seen.count == 0) continue;

      const auto multiply = [&](Rows<T> product, const Side& side, const RightBlock<T>& right) {
        products_.multiply(product, {scratch + side.left + row * side.step, side.step}, right,
                           strip.count, columns, side.width, false);
      };
      multiply(scores, key_side_, transposes[0]);
      multiply(gradients, value_side_, transposes[1]);
      products_.routines.differentiate(masks.apply(scores, strip, seen), gradients,
                                       terms(task) + strip.first);
      products_.multiply({task.dq + strip.first * key_side_.step, key_side_.step},
                         {gradients.data, gradients.step},
                         products_.by_rows(scratch + key_side_.right, key_side_.step), strip.count,
                         key_side_.step, seen.count, true);
    }
    if (widest == 0) return;
    add_key_gradient(scratch, key_side_, scratch + value_side_.product, rows.count, widest);
    add_key_gradient(scratch, value_side_, scratch + key_side_.product, rows.count, widest);
  }

  // gradient^T += left^T @ factor
  void add_key_gradient(T* scratch, const Side& side, const T* factor, std::int64_t rows,
                        std::int64_t columns) const {
    T* transposed = scratch + side.left_transposed;
    products_.routines.pack({transposed, rows}, {scratch + side.left, 1, side.step}, side.width,
                            rows);
    products_.multiply({scratch + side.gradient, score_step_}, {transposed, rows},
                       products_.by_rows(factor, score_step_), side.width, columns, rows, true);
  }

  // Adds up the parts of one block of rows, and stores it.
  void finish_dq(const Task& task, std::int64_t row) const {
    const Range rows = rows_from(row);
    T* sums = task.dq + row * key_side_.step;
    for (std::int64_t part = 1; part < parts_; ++part) {
      const T* more = sums + part * dq_size_;
      for (std::int64_t i = 0; i < rows.count * key_side_.step; ++i) sums[i] += more[i];
    }
    store_dq_.run(output(task, kQ), rows, sums, task.arguments);
  }

  Operation operation_;
  Attention::Extents n_;
  BlockProducts<T> products_;
  std::int64_t rows_;
  std::int64_t block_rows_;
  std::int64_t block_keys_;
  std::int64_t parts_;
  std::int64_t score_step_;
  MaskPlan masks_;
  RowTransfer load_queries_;
  RowTransfer load_results_;
  RowTransfer load_gradients_;
  KeyReader<T> keys_;
  KeyReader<T> values_;
  RowTransfer store_dq_;
  RowTransfer store_dk_;
  RowTransfer store_dv_;
  BlockCutter<T> cutter_;
  Side key_side_;
  Side value_side_;
  std::int64_t terms_at_;
  std::int64_t dq_size_;
  int threads_;
  double grains_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_attention_backward(const Operation& operation) {
  if (compute_dtype(operation.inputs[0].dtype) == DType::float32)
    return std::make_unique<AttentionBackward<float>>(operation);
  return std::make_unique<AttentionBackward<double>>(operation);
}

}  // namespace nk::cpu
