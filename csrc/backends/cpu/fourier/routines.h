#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

// A transform works on a *strip*: an array of points, each a real part followed by an imaginary
// one. In a *block*, a part is a vector whose lanes belong to different lines, so that arithmetic
// needs no shuffles. The strip of a single long line has plain numbers for parts. Every transform
// is a forward one, since the inverse is its conjugate, of the conjugate.
namespace nk::cpu {

// Lines of complex numbers in an array. Strides count parts.
struct FourierLines {
  std::byte* real;
  // Null for parts that are read as 0, and not written.
  std::byte* imag;
  std::int64_t stride;
  std::int64_t line_stride = 0;
  // Imaginary parts are multiplied by their factor when read, and both parts when written.
  double real_factor = 1;
  double imag_factor = 1;
};

// Blocks that follow each other in memory, and hold `points` points of each of `lines` lines.
struct FourierBlocks {
  std::byte* data;
  std::int64_t block_bytes;
  std::int64_t points;
  std::int64_t lines;
};

// The transform of a block, in place. `spare` has room for another.
class Butterflies {
 public:
  virtual ~Butterflies() = default;
  virtual void run(std::byte* block, std::byte* spare) const = 0;
};

// Each works on points [first, last) of a strip.
struct StripRoutines {
  std::int64_t point_bytes;
  // strip[k] = table[k] * strip[k], or times its conjugate.
  void (*multiply)(std::byte* strip, const std::byte* table, bool conjugates, std::int64_t first,
                   std::int64_t last);
  // A real line is transformed as half as many points, made of its even and odd elements. This step
  // leads from their transform to twice the line's, and back between their conjugates. It changes
  // points k and half - k together, with table[k] = -i exp(-pi i k / half).
  void (*untangle)(std::byte* strip, const std::byte* table, std::int64_t half, std::int64_t first,
                   std::int64_t last);
  // strip[length - k] = the conjugate of strip[k].
  void (*mirror)(std::byte* strip, std::int64_t length, std::int64_t first, std::int64_t last);
};

// The factors between the two sweeps of a long transform, which are powers of one root.
struct Twiddles {
  // See split_table.
  const std::byte* split;
  int fine_bits;
  // A block whose point k has the power k * lane.
  const std::byte* by_lane;
};

struct FourierRoutines {
  std::int64_t lanes;
  std::unique_ptr<Butterflies> (*plan)(std::int64_t points);

  StripRoutines on_block;
  void (*gather)(const FourierBlocks& to, const FourierLines& from);
  void (*scatter)(const FourierLines& to, const FourierBlocks& from);
  // Multiplies point k of each line by the power k * line, where lines count from `first_line`.
  void (*twiddle)(std::byte* block, std::int64_t points, const Twiddles& twiddles,
                  std::int64_t first_line);

  StripRoutines on_line;
  void (*read)(std::byte* strip, const FourierLines& from, std::int64_t first, std::int64_t last);
  void (*write)(const FourierLines& to, const std::byte* strip, std::int64_t first,
                std::int64_t last);
};

}  // namespace nk::cpu
