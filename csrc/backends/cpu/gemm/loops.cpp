#include "backends/cpu/gemm/loops.h"

#include <algorithm>
#include <type_traits>

#include "backends/cpu/runtime/thread_pool.h"
#include "core/dims.h"

// From the outside in: blocks of the output, which are the tasks; blocks of depth; passes, for each
// of which the right operand's block stays in the second-level cache; and groups of rows. The
// microkernel goes on with strips, whose left rows stay in the first-level cache, and panels. Each
// thread packs for itself, so that no task waits for another.

namespace nk::cpu {
namespace {

template <class T>
using Total = std::conditional_t<std::is_same_v<T, float>, double, T>;

Range part_of(Range whole, std::int64_t first, std::int64_t size) {
  return {first, std::min(size, whole.end() - first)};
}

// Like part_of, but it leaves no remainder of fewer than `least`.
Range part_of(Range whole, std::int64_t first, std::int64_t size, std::int64_t least) {
  const std::int64_t rest = whole.end() - first;
  return {first, rest < size + least ? rest : size};
}

// Gives index % count, and leaves the quotient. Small products would notice the division.
std::int64_t take_digit(std::int64_t& index, std::int64_t count) {
  if (count == 1) return 0;
  const std::int64_t digit = index % count;
  index /= count;
  return digit;
}

// One block of the output, on one thread.
template <class T>
struct ProductTask {
  const Product<T>& product;
  const Plan& plan;
  const Microkernels<T>& kernels;
  std::byte* scratch;
  std::int64_t batch;
  Range rows;
  Range columns;
  // Where the block's sums wait between blocks of depth.
  Rows<T> sums;

  // Finishes the block if `depth` is all of k, and else leaves its sums.
  void sum_over(Range depth) const {
    const std::int64_t run_depth = kBlocksPerRun * plan.block_depth;
    if (depth.count <= run_depth) return sum_run(depth, plan.segments == 1);

    const Rows<Total<T>> totals{reinterpret_cast<Total<T>*>(scratch + plan.totals_offset),
                                columns.count};
    std::fill_n(totals.data, rows.count * columns.count, 0);
    for (Range run{depth.first, 0}; run.end() < depth.end();) {
      run = part_of(depth, run.end(), run_depth, kernels.tile.lanes);
      sum_run(run, false);
      for (std::int64_t i = 0; i < rows.count; ++i) {
        for (std::int64_t j = 0; j < columns.count; ++j) totals[i][j] += sums[i][j];
      }
    }
    for (std::int64_t i = 0; i < rows.count; ++i) std::copy_n(totals[i], columns.count, sums[i]);
    if (plan.segments == 1) product.finish(batch, rows, columns, sums);
  }

  void sum_run(Range run, bool finishes) const {
    for (Range depth{run.first, 0}; depth.end() < run.end();) {
      depth = part_of(run, depth.end(), plan.block_depth, kernels.tile.lanes);
      for (Range pass{columns.first, 0}; pass.end() < columns.end();) {
        pass = part_of(columns, pass.end(), plan.pass_columns);
        sum_pass(depth, pass, depth.first == run.first, finishes && depth.end() == run.end());
      }
    }
  }

  [[gnu::always_inline]] void sum_pass(Range depth, Range pass, bool is_first,
                                       bool is_final) const {
    const Rows<T> output = is_final ? product.plain_output(batch) : Rows<T>{};
    const Panels<T> right =
        product.right(batch, depth, pass, reinterpret_cast<T*>(scratch + plan.right_offset));
    for (Range group{rows.first, 0}; group.end() < rows.end();) {
      group = part_of(rows, group.end(), plan.group_rows);
      const std::int64_t row = group.first - rows.first;
      T* const packed =
          reinterpret_cast<T*>(scratch) + (pass.count < columns.count ? row * plan.packed_step : 0);
      const Rows<const T> left = pass.first == columns.first
                                     ? product.left(batch, group, depth, packed)
                                     : Rows<const T>{packed, plan.packed_step};

      const Rows<T> own = is_first && is_final ? sums : sums.from(row, pass.first - columns.first);
      const std::int64_t stored = multiply_group(
          {group.count, pass.count, depth.count, left, right.first, right.panel_step,
           is_first ? Rows<T>{} : own, own},
          right.edge, output.data != nullptr ? output.from(group.first, pass.first) : Rows<T>{});
      if (stored > 0) product.note_stored(batch, group, {pass.first, stored});
      if (is_final && stored < pass.count) {
        product.finish(batch, group, {pass.first + stored, pass.count - stored},
                       own.from(0, stored));
      }
    }
  }

  // Returns how many columns went to `output`, which may be null, instead of group.sums.
  [[gnu::always_inline]] std::int64_t multiply_group(Group<T> group, Rows<const T> edge,
                                                     Rows<T> output) const {
    const Rows<T> own = group.sums;
    const std::int64_t width = group.columns;
    const bool stores = output.data != nullptr;
    if (stores) group.sums = output;
    if (plan.method == Method::dots || plan.method == Method::thin) {
      (plan.method == Method::dots ? kernels.multiply_dots : kernels.multiply_thin)(group);
      return stores ? width : 0;
    }

    // Both widths are powers of two.
    const std::int64_t whole = width & -kernels.tile.columns;
    const std::int64_t padded = (width + kernels.tile.lanes - 1) & -kernels.tile.lanes;
    const std::int64_t stored = !stores ? 0 : padded == width ? padded : whole;
    if (whole > 0) {
      group.columns = whole;
      kernels.multiply_tiles(group);
    }
    if (padded > whole) {
      group.columns = padded - whole;
      group.right = edge;
      if (group.addend.data != nullptr) group.addend.data += whole;
      group.sums = (stored > whole ? output : own).from(0, whole);
      kernels.multiply_tiles(group);
    }
    return stored;
  }
};

constexpr std::int64_t kChunkColumns = 256;

// Adds up the segments of a chunk of one row, and finishes it.
template <class T>
void finish_chunk(const Product<T>& product, const Plan& plan, Rows<T> partials, std::int64_t batch,
                  std::int64_t row, Range columns) {
  const Rows<T> segments{partials[batch * plan.segments * plan.shape.m + row] + columns.first,
                         plan.shape.m * partials.step};
  Total<T> totals[kChunkColumns];
  std::copy_n(segments[0], columns.count, totals);
  for (std::int64_t segment = 1; segment < plan.segments; ++segment) {
    for (std::int64_t j = 0; j < columns.count; ++j) totals[j] += segments[segment][j];
  }
  std::copy_n(totals, columns.count, segments[0]);
  product.finish(batch, {row, 1}, columns, segments);
}

// Calls body(item, slot) for each of `count` items, in jobs of `per_job`.
template <class Body>
void share_out(std::int64_t count, std::int64_t per_job, int threads, const Body& body) {
  parallel_for(ceil_div(count, per_job), threads, [&](std::int64_t job, int slot) {
    const Range items = part_of({0, count}, job * per_job, per_job);
    for (std::int64_t item = items.first; item < items.end(); ++item) body(item, slot);
  });
}

}  // namespace

template <class T>
void multiply(const Product<T>& product, const Plan& plan, const Microkernels<T>& kernels,
              std::byte* scratch) {
  const auto [batches, m, n, k] = plan.shape;
  const Rows<T> partials{reinterpret_cast<T*>(scratch), plan.partials_step};
  const std::int64_t down = ceil_div(m, plan.block_rows);
  const std::int64_t across = ceil_div(n, plan.block_columns);

  const auto run_task = [&](std::int64_t task, int slot) {
    const ProductShape& shape = plan.shape;
    const Range columns =
        part_of({0, shape.n}, take_digit(task, across) * plan.block_columns, plan.block_columns);
    const Range rows =
        part_of({0, shape.m}, take_digit(task, down) * plan.block_rows, plan.block_rows);
    std::byte* own = scratch + plan.partials_bytes + slot * plan.thread_bytes;
    const Rows<T> sums = plan.segments == 1
                             ? Rows<T>{reinterpret_cast<T*>(own + plan.sums_offset), plan.sums_step}
                             : partials.from(task * shape.m + rows.first, columns.first);
    const std::int64_t segment = take_digit(task, plan.segments);
    const std::int64_t first = segment * plan.segment_depth;
    const ProductTask<T> work{product, plan, kernels, own, task, rows, columns, sums};
    work.sum_over({first, segment + 1 == plan.segments ? shape.k - first : plan.segment_depth});
  };
  share_out(batches * plan.segments * down * across, plan.tasks_per_job, plan.threads, run_task);
  if (plan.segments == 1) return;

  // Few, since they lie in other cores' caches.
  constexpr std::int64_t kSumsPerJob = 1 << 12;
  const std::int64_t chunks = ceil_div(n, kChunkColumns);
  const auto finish = [&](std::int64_t item, int) {
    const Range columns =
        part_of({0, plan.shape.n}, take_digit(item, chunks) * kChunkColumns, kChunkColumns);
    const std::int64_t row = take_digit(item, plan.shape.m);
    finish_chunk(product, plan, partials, item, row, columns);
  };
  share_out(batches * m * chunks, ceil_div(kSumsPerJob, plan.segments * std::min(n, kChunkColumns)),
            plan.threads, finish);
}

#define NK_INSTANTIATE(T) \
  template void multiply(const Product<T>&, const Plan&, const Microkernels<T>&, std::byte*)
NK_INSTANTIATE(float);
NK_INSTANTIATE(double);
NK_INSTANTIATE(std::uint32_t);
NK_INSTANTIATE(std::uint64_t);

}  // namespace nk::cpu
