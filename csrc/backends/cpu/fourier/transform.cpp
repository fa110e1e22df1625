#include "backends/cpu/fourier/transform.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/kernel_set.h"
#include "backends/cpu/runtime/thread_pool.h"

namespace nk::cpu {
namespace {

// Strided points are fetched several cache lines at a time, while their blocks fit the L2 cache.
constexpr std::int64_t kMostBlocksAtOnce = 8;
constexpr std::int64_t kGatheredBytes = 512 << 10;
// The columns of a shorter split line come from that cache in any case.
constexpr std::int64_t kLongestCachedLine = 1 << 15;
// Several short blocks fit the L1 cache, and share the cost of a call.
constexpr std::int64_t kShortBlocksBytes = 8 << 10;
// A task of a step over one long strip.
constexpr std::int64_t kStripTaskPoints = 1 << 13;

// The lines from `line` on. `part_bytes` is the size of a real number.
FourierLines lines_from(FourierLines lines, std::int64_t line, std::int64_t part_bytes) {
  const std::int64_t bytes = line * lines.line_stride * part_bytes;
  lines.real += bytes;
  if (lines.imag != nullptr) lines.imag += bytes;
  return lines;
}

// The even and odd elements of a real line, as the parts of points.
FourierLines paired(FourierLines lines, std::int64_t part_bytes) {
  lines.imag = lines.real + lines.stride * part_bytes;
  lines.stride *= 2;
  return lines;
}

}  // namespace

// One call of LineTransform::run.
class LineTransform::Run {
 public:
  Run(const LineTransform& transform, const FourierPlan& plan, std::byte* scratch)
      : transform_(transform),
        routines_(*transform.routines_),
        method_(transform.method_),
        plan_(plan),
        strip_(method_.is_split() ? routines_.on_line : routines_.on_block),
        part_bytes_(itemsize(method_.parts)),
        scratch_(scratch) {}

  void operator()(FourierLines to, FourierLines from, std::int64_t lines) const {
    const std::int64_t half = method_.length / 2 + 1;
    const std::int64_t read = is(Form::to_real) ? half : method_.points;
    const std::int64_t written = is(Form::from_real) ? half : method_.points;
    if (is(Form::inverse) || is(Form::to_real)) {
      from.imag_factor = -1;
      to.imag_factor = -to.imag_factor;
    }
    if (method_.is_halved() && is(Form::to_real)) to = paired(to, part_bytes_);
    if (method_.is_halved() && is(Form::from_real)) {
      from = paired(from, part_bytes_);
      to.real_factor /= 2;
      to.imag_factor /= 2;
    }

    if (!method_.is_split()) {
      const std::int64_t bytes = transform_.block_bytes_;
      routines_.gather({scratch_, bytes, read, lines}, from);
      for (std::int64_t block = 0; block * routines_.lanes < lines; ++block) {
        transform_strip(scratch_ + block * bytes, nullptr, nullptr);
      }
      return routines_.scatter(to, {scratch_, bytes, written, lines});
    }
    // Where the sweeps come first or last, they reach the array themselves.
    const bool reads_directly = !method_.uses_chirp() && !is(Form::to_real);
    const bool writes_directly = !method_.uses_chirp() && !is(Form::from_real);
    if (!reads_directly) {
      in_tasks(0, read,
               [&](auto first, auto last) { routines_.read(scratch_, from, first, last); });
    }
    transform_strip(scratch_, writes_directly ? &to : nullptr, reads_directly ? &from : nullptr);
    if (!writes_directly) {
      in_tasks(0, written,
               [&](auto first, auto last) { routines_.write(to, scratch_, first, last); });
    }
  }

 private:
  using Form = Fourier::Form;

  bool is(Form form) const { return transform_.form_ == form; }

  template <class Body>
  void in_slots(std::int64_t count, const Body& body) const {
    if (transform_.threads_ > 1) return parallel_for(count, transform_.threads_, body);
    for (std::int64_t task = 0; task < count; ++task) body(task, 0);
  }

  template <class Body>
  void in_tasks(std::int64_t first, std::int64_t last, const Body& body) const {
    in_slots(ceil_div(last - first, kStripTaskPoints), [&](std::int64_t task, int) {
      const std::int64_t start = first + task * kStripTaskPoints;
      body(start, std::min(last, start + kStripTaskPoints));
    });
  }

  void transform_strip(std::byte* strip, const FourierLines* to, const FourierLines* from) const {
    const std::int64_t points = method_.points;
    const std::int64_t bytes = strip_.point_bytes;
    const auto make_ends_real = [&] {
      std::memset(strip + bytes / 2, 0, bytes / 2);
      if (method_.is_halved()) std::memset(strip + points * bytes + bytes / 2, 0, bytes / 2);
    };
    const auto untangle = [&](std::int64_t first, std::int64_t last) {
      strip_.untangle(strip, plan_.untangling.data(), points, first, last);
    };
    const auto mirror = [&](std::int64_t first, std::int64_t last) {
      strip_.mirror(strip, points, first, last);
    };
    if (is(Form::to_real)) {
      make_ends_real();
      method_.is_halved() ? in_tasks(0, points / 2 + 1, untangle)
                          : in_tasks(1, points / 2 + 1, mirror);
    }
    method_.uses_chirp() ? convolve_with_chirp(strip) : run_butterflies(strip, to, from);
    if (!is(Form::from_real)) return;
    if (method_.is_halved()) {
      std::memcpy(strip + points * bytes, strip, bytes);
      in_tasks(0, points / 2 + 1, untangle);
    }
    make_ends_real();
  }

  // See chirp_table.
  void convolve_with_chirp(std::byte* strip) const {
    const auto multiply = [&](const std::byte* table, bool conjugates, std::int64_t count) {
      in_tasks(0, count, [&](std::int64_t first, std::int64_t last) {
        strip_.multiply(strip, table, conjugates, first, last);
      });
    };
    const std::byte* chirp = plan_.chirp.data();
    multiply(chirp, false, method_.points);
    in_tasks(method_.points, method_.padded, [&](std::int64_t first, std::int64_t last) {
      std::memset(strip + first * strip_.point_bytes, 0, (last - first) * strip_.point_bytes);
    });
    run_butterflies(strip, nullptr, nullptr);
    multiply(chirp + 2 * part_bytes_ * method_.points, true, method_.padded);
    run_butterflies(strip, nullptr, nullptr);
    multiply(chirp, true, method_.points);
  }

  std::byte* blocks_of(int slot) const {
    return scratch_ + transform_.strip_bytes_ + transform_.matrix_bytes_ +
           slot * (transform_.blocks_ + 1) * transform_.block_bytes_;
  }
  std::byte* spare_of(int slot) const { return blocks_of(slot + 1) - transform_.block_bytes_; }

  // A split line is read from `from` and written to `to`, in place of the strip, if they are given.
  void run_butterflies(std::byte* strip, const FourierLines* to, const FourierLines* from) const {
    if (!method_.is_split()) return plan_.along_rows->run(strip, spare_of(0));
    const auto columns_of = [&](const FourierLines* line, std::int64_t width) {
      FourierLines columns = line != nullptr ? *line : FourierLines{strip, strip + part_bytes_, 2};
      columns.line_stride = columns.stride;
      columns.stride *= width;
      return columns;
    };
    // The matrix holds the columns' transforms as its rows, so its own columns come next.
    std::byte* matrix = scratch_ + transform_.strip_bytes_;
    const std::int64_t pitch = 2 * transform_.pitch();
    sweep(true, {matrix, matrix + part_bytes_, 2, pitch}, columns_of(from, method_.columns()));
    sweep(false, columns_of(to, method_.rows), {matrix, matrix + part_bytes_, pitch, 2});
  }

  void sweep(bool is_first, const FourierLines& to, const FourierLines& from) const {
    const Butterflies& butterflies = is_first ? *plan_.down_columns : *plan_.along_rows;
    const std::int64_t points = is_first ? method_.rows : method_.columns();
    const std::int64_t lines = method_.padded / points;
    const std::int64_t at_once = transform_.blocks_ * routines_.lanes;
    in_slots(ceil_div(lines, at_once), [&](std::int64_t task, int slot) {
      const std::int64_t first = task * at_once;
      const FourierBlocks blocks{blocks_of(slot), transform_.block_bytes_, points,
                                 std::min(at_once, lines - first)};
      routines_.gather(blocks, lines_from(from, first, part_bytes_));
      std::byte* block = blocks.data;
      for (std::int64_t line = 0; line < blocks.lines; line += routines_.lanes) {
        butterflies.run(block, spare_of(slot));
        if (is_first) routines_.twiddle(block, points, plan_.twiddles(), first + line);
        block += blocks.block_bytes;
      }
      routines_.scatter(lines_from(to, first, part_bytes_), blocks);
    });
  }

  const LineTransform& transform_;
  const FourierRoutines& routines_;
  const FourierMethod& method_;
  const FourierPlan& plan_;
  const StripRoutines& strip_;
  std::int64_t part_bytes_;
  std::byte* scratch_;
};

LineTransform::LineTransform(const FourierMethod& method, Fourier::Form form, int threads,
                             std::int64_t neighbours)
    : routines_(&kernel_set().find_fourier(method.parts)),
      method_(method),
      form_(form),
      threads_(threads) {
  const auto bytes_of = [](std::int64_t points, const StripRoutines& strip) {
    return in_odd_lines(points * strip.point_bytes, 1);
  };
  block_bytes_ =
      bytes_of(method.is_split() ? method.columns() : method.strip_points(), routines_->on_block);
  // Each thread should have a few tasks.
  if (method.is_split() && method.padded > kLongestCachedLine)
    neighbours = method.rows / threads / 2;
  const std::int64_t strided =
      std::min(ceil_div(kGatheredBytes, block_bytes_), neighbours / routines_->lanes);
  blocks_ =
      std::min(std::max(strided, ceil_div(kShortBlocksBytes, block_bytes_)), kMostBlocksAtOnce);
  if (!method.is_split()) return;
  matrix_bytes_ = bytes_of(method.columns() * pitch(), routines_->on_line);
  if (Fourier::is_real(form) || method.uses_chirp()) {
    strip_bytes_ = bytes_of(method.strip_points(), routines_->on_line);
  }
}

std::int64_t LineTransform::pitch() const {
  return in_odd_lines(method_.rows, routines_->on_line.point_bytes);
}

std::int64_t LineTransform::scratch_bytes() const {
  return strip_bytes_ + matrix_bytes_ + threads_ * (blocks_ + 1) * block_bytes_;
}

void LineTransform::run(const FourierPlan& plan, const FourierLines& to, const FourierLines& from,
                        std::int64_t lines, std::byte* scratch) const {
  Run(*this, plan, scratch)(to, from, lines);
}

}  // namespace nk::cpu
