#include <cmath>

#include "backends/cpu/attention/backward.h"
#include "backends/cpu/attention/masks.h"
#include "backends/cpu/kernels.h"

// The online softmax. A task takes a block of queries through the keys, a block at a time, and
// keeps running sums that it rescales whenever a larger score turns up. Where that would make few
// tasks, each takes only a part of the keys, and the parts' sums are merged.
namespace nk::cpu {
namespace {

// How the work is cut. It follows from the shapes alone, so results do not depend on the threads.
struct ForwardCuts {
  ForwardCuts(const Attention::Extents& n, std::int64_t itemsize)
      : rows(n.group * n.queries), has_few_rows(rows <= 4) {
    constexpr std::int64_t kEnoughTasks = 64;
    constexpr std::int64_t kMostRows = 22 * kStripQueries;
    constexpr std::int64_t kFewestRows = 8 * kStripQueries;
    const std::int64_t wanted = ceil_div(kEnoughTasks, n.batch);
    const std::int64_t count =
        std::max(ceil_div(rows, kMostRows), std::min(wanted, rows / kFewestRows));
    block_rows = std::min(rows, round_up(ceil_div(rows, count), kStripQueries));
    blocks = ceil_div(rows, block_rows);
    block_keys = keys_per_block(n, itemsize, has_few_rows ? 512 : 256);
    const std::int64_t fewest_keys = has_few_rows ? 512 : 1024;
    const std::int64_t splits =
        std::max<std::int64_t>(std::min(ceil_div(wanted, blocks), n.keys / fewest_keys), 1);
    part_keys = round_up(ceil_div(n.keys, splits), block_keys);
    parts = ceil_div(n.keys, part_keys);
  }

  std::int64_t rows;
  // Too few to repay copying the keys and values.
  bool has_few_rows;
  std::int64_t block_rows;
  std::int64_t blocks;
  std::int64_t block_keys;
  std::int64_t part_keys;
  std::int64_t parts;
};

template <class T>
class AttentionForward final : public Kernel {
 public:
  explicit AttentionForward(const Operation& operation)
      : operation_(operation),
        n_(Attention::extents(operation.inputs[0], operation.inputs[2])),
        is_literal_(std::get<Attention>(operation.kind).is_literal),
        cuts_(n_, sizeof(T)),
        score_step_(cuts_.block_keys + products_.lanes()),
        masks_(operation, score_step_, cuts_.block_keys),
        load_queries_(RowTransfer::Way::load, operation.inputs[0], cuts_.block_rows,
                      products_.lanes(), true),
        keys_(operation.inputs[1], cuts_.block_keys, products_.lanes()),
        values_(operation.inputs[2], cuts_.block_keys, products_.lanes()),
        multiplies_rows_(cuts_.has_few_rows && keys_.gives_rows()),
        store_(RowTransfer::Way::store, operation.outputs[0], cuts_.block_rows, products_.lanes()),
        sums_size_(round_up<std::int64_t>(cuts_.block_rows * (store_.step() + 2), kCacheLine)),
        queries_at_(cutter_.take(cuts_.block_rows * load_queries_.step())),
        keys_at_(cutter_.take(cuts_.block_keys * keys_.step())),
        panels_at_(cutter_.take(cuts_.block_keys * n_.key_width)),
        values_at_(cutter_.take(cuts_.block_keys * values_.step())),
        scores_at_(cutter_.take(kStripQueries * score_step_)),
        sums_at_(cutter_.take(sums_size_)),
        tasks_(n_.batch * cuts_.blocks * cuts_.parts),
        threads_(static_cast<int>(std::min<std::int64_t>(num_threads(), tasks_))),
        grains_(attention_grains(operation)) {
    scratch_bytes = {cutter_.bytes(threads_)};
    if (cuts_.parts > 1) scratch_bytes.push_back(tasks_ * sums_size_ * sizeof(T));
  }

  void launch(const Arguments& arguments) const override {
    run_attention_tasks(tasks_, threads_, grains_, [&](std::int64_t task, int slot) {
      T* scratch = cutter_.start(arguments.scratch[0], slot);
      const RunningSums<T> sums =
          cuts_.parts > 1 ? partial_sums(arguments, task) : sums_in(scratch + sums_at_);
      const Place place = place_of(task / cuts_.parts);
      attend(arguments, place, task % cuts_.parts, scratch, sums);
      if (cuts_.parts == 1) finish(arguments, place, sums);
    });
    if (cuts_.parts == 1) return;
    const double grains = static_cast<double>(tasks_ * sums_size_) / kGrainCycles;
    run_attention_tasks(tasks_ / cuts_.parts, threads_, grains, [&](std::int64_t block, int) {
      const Place place = place_of(block);
      const RunningSums<T> sums = partial_sums(arguments, block * cuts_.parts);
      for (std::int64_t part = 1; part < cuts_.parts; ++part)
        merge(sums, partial_sums(arguments, block * cuts_.parts + part), place.rows.count);
      finish(arguments, place, sums);
    });
  }

 private:
  struct Place {
    std::int64_t batch;
    Range rows;
  };

  // A block of keys and values, ready for the products.
  struct KeyBlock {
    // Transposed, unless `multiplies_rows_`.
    RightBlock<T> keys;
    RightBlock<T> values;
  };

  // The last queries go first, since they see the most keys.
  Place place_of(std::int64_t block) const {
    const std::int64_t first = (cuts_.blocks - 1 - block % cuts_.blocks) * cuts_.block_rows;
    return {block / cuts_.blocks, {first, std::min(cuts_.block_rows, cuts_.rows - first)}};
  }

  RunningSums<T> sums_in(T* memory) const {
    T* maxima = memory + cuts_.block_rows * store_.step();
    return {maxima, maxima + cuts_.block_rows, {memory, store_.step()}, store_.step()};
  }
  RunningSums<T> partial_sums(const Arguments& arguments, std::int64_t task) const {
    return sums_in(reinterpret_cast<T*>(arguments.scratch[1].address()) + task * sums_size_);
  }

  void attend(const Arguments& arguments, const Place& place, std::int64_t part, T* scratch,
              const RunningSums<T>& sums) const {
    const Range rows = place.rows;
    const Rows<const T> queries{scratch + queries_at_, load_queries_.step()};
    const Rows<T> scores{scratch + scores_at_, score_step_};
    load_queries_.run({operation_.inputs[0], arguments.inputs[0], place.batch}, rows,
                      scratch + queries_at_, arguments);
    // Beside a finite maximum, a hidden score has the weight 0 and not NaN.
    std::fill_n(sums.maxima, rows.count, std::numeric_limits<T>::lowest());
    std::fill_n(sums.totals, rows.count, T(0));
    std::fill_n(sums.values.data, rows.count * sums.width, T(0));

    ScoreMasks<T> masks(masks_, products_, arguments, place.batch);
    const std::int64_t end = std::min(n_.keys, (part + 1) * cuts_.part_keys);
    for (std::int64_t first = part * cuts_.part_keys; first < end; first += cuts_.block_keys) {
      const Range keys =
          masks.within_diagonal(rows, {first, std::min(cuts_.block_keys, end - first)});
      if (keys.count == 0) break;
      std::optional<KeyBlock> block;
      std::optional<T> bound;
      for (std::int64_t row = 0; row < rows.count; row += kStripQueries) {
        const Range strip{rows.first + row, std::min(kStripQueries, rows.count - row)};
        Range seen = masks.within_diagonal(strip, keys);
        if (masks.hides_corner(strip, seen)) {
          if (!cuts_.has_few_rows && !bound) {
            if (!block) block = read_block(arguments, place.batch, keys, scratch);
            bound = score_bound(queries.data, rows.count, *block, keys.count);
          }
          if (const auto threshold = negligible(bound, sums.maxima + row, strip.count))
            seen = masks.trimmed(scores, strip, seen, *threshold);
        }
        if (seen.count == 0) continue;
        if (!block) block = read_block(arguments, place.batch, keys, scratch);

        compute_scores(scores, queries.from(row, 0), block->keys, strip.count, seen.count);
        products_.routines.weigh(masks.apply(scores, strip, seen), sums.from(row));
        products_.multiply(sums.values.from(row, 0), {scores.data, scores.step}, block->values,
                           strip.count, sums.width, seen.count, true);
      }
    }
  }

  KeyBlock read_block(const Arguments& arguments, std::int64_t batch, Range keys,
                      T* scratch) const {
    const GroupMatrix k(operation_.inputs[1], arguments.inputs[1], batch);
    const GroupMatrix v(operation_.inputs[2], arguments.inputs[2], batch);
    const Rows<const T> values = cuts_.has_few_rows
                                     ? values_.in_vectors(v, keys, scratch + values_at_, arguments)
                                     : values_.copy(v, keys, scratch + values_at_, arguments);
    return {key_factor(keys_.with_any_strides(k, keys, scratch + keys_at_, arguments), keys.count,
                       scratch),
            products_.by_rows(values.data, values.step)};
  }

  RightBlock<T> key_factor(Matrix<const T> keys, std::int64_t count, T* scratch) const {
    if (multiplies_rows_) return products_.by_rows(keys.data, keys.row_stride);
    if (cuts_.has_few_rows && keys.row_stride == 1 && count % products_.lanes() == 0)
      return products_.by_rows(keys.data, keys.column_stride);
    return products_.transposed(scratch + panels_at_, keys, count, n_.key_width);
  }

  void compute_scores(Rows<T> scores, Rows<const T> queries, const RightBlock<T>& keys,
                      std::int64_t rows, std::int64_t count) const {
    if (multiplies_rows_)
      return products_.multiply_rows(scores, queries, keys.first_panel, rows, count, n_.key_width);
    products_.multiply(scores, queries, keys, rows, round_up(count, products_.lanes()),
                       n_.key_width, false);
  }

  // More than any score's magnitude, by Cauchy and Schwarz. Not finite unless all the queries, keys
  // and values are.
  T score_bound(const T* queries, std::int64_t rows, const KeyBlock& block,
                std::int64_t keys) const {
    const auto norm = [&](const T* x, std::int64_t count) {
      return std::sqrt(products_.dot(x, x, count));
    };
    const T values = norm(block.values.first_panel.data, keys * values_.step());
    if (!std::isfinite(values)) return values;
    const std::int64_t padded_keys = round_up(keys, products_.panel_width());
    return 2 * norm(queries, rows * load_queries_.step()) *
           norm(block.keys.first_panel.data, padded_keys * n_.key_width);
  }

  // The mask value at or below which a key is sure to have the weight 0, so that skipping it
  // changes nothing. This is what lets a mask of -1e9 save as much as a causal one.
  std::optional<T> negligible(std::optional<T> bound, const T* maxima, std::int64_t rows) const {
    constexpr T kUnderflow = 1000;
    constexpr T kRounding = 0x1p-20;
    if (!bound || !std::isfinite(*bound))
      return is_literal_ ? std::nullopt : std::optional(ScoreMasks<T>::kHidden);
    const T least = *std::min_element(maxima, maxima + rows);
    return least - kRounding * std::abs(least) - kUnderflow - *bound;
  }

  static void merge(const RunningSums<T>& sums, const RunningSums<T>& more, std::int64_t rows) {
    for (std::int64_t row = 0; row < rows; ++row) {
      const T maximum = std::max(sums.maxima[row], more.maxima[row]);
      const T ours = std::exp(sums.maxima[row] - maximum);
      const T theirs = std::exp(more.maxima[row] - maximum);
      sums.maxima[row] = maximum;
      sums.totals[row] = ours * sums.totals[row] + theirs * more.totals[row];
      for (std::int64_t i = 0; i < sums.width; ++i)
        sums.values[row][i] = ours * sums.values[row][i] + theirs * more.values[row][i];
    }
  }

  void finish(const Arguments& arguments, const Place& place, const RunningSums<T>& sums) const {
    for (std::int64_t row = 0; row < place.rows.count; ++row) {
      T* values = sums.values[row];
      if (sums.totals[row] == 0 && !is_literal_) {
        std::fill_n(values, sums.width, T(0));
        sums.totals[row] = 1;
      }
      const T total = sums.totals[row];
      for (std::int64_t i = 0; i < sums.width; ++i) values[i] /= total;
    }
    store_.run({operation_.outputs[0], arguments.outputs[0], place.batch}, place.rows,
               sums.values.data, arguments);
    if (operation_.outputs.size() == 1) return;
    const GroupMatrix statistics(operation_.outputs[1], arguments.outputs[1], place.batch);
    for (std::int64_t row = 0; row < place.rows.count; ++row) {
      *reinterpret_cast<T*>(statistics.at(place.rows.first + row, 0)) = sums.maxima[row];
      *reinterpret_cast<T*>(statistics.at(place.rows.first + row, 1)) = std::log(sums.totals[row]);
    }
  }

  Operation operation_;
  Attention::Extents n_;
  bool is_literal_;
  BlockProducts<T> products_;
  ForwardCuts cuts_;
  std::int64_t score_step_;
  MaskPlan masks_;
  RowTransfer load_queries_;
  KeyReader<T> keys_;
  KeyReader<T> values_;
  // Whether each score is a product of two rows, so that the keys are not transposed.
  bool multiplies_rows_;
  RowTransfer store_;
  std::int64_t sums_size_;
  BlockCutter<T> cutter_;
  std::int64_t queries_at_;
  std::int64_t keys_at_;
  std::int64_t panels_at_;
  std::int64_t values_at_;
  std::int64_t scores_at_;
  std::int64_t sums_at_;
  std::int64_t tasks_;
  int threads_;
  double grains_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const Attention& attention, const Operation& operation) {
  if (attention.pass == Attention::Pass::backward) return prepare_attention_backward(operation);
  if (compute_dtype(operation.inputs[0].dtype) == DType::float32)
    return std::make_unique<AttentionForward<float>>(operation);
  return std::make_unique<AttentionForward<double>>(operation);
}

}  // namespace nk::cpu
