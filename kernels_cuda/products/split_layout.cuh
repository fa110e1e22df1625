// A float32 product on float16 tensor cores: what its four kernels share.
//
// A line is a row of a or a column of b. Each is scaled by a power of two that puts its largest
// magnitude in [2^14, 2^15), and each element is then high + low / 2^11, in two float16 halves.
// They hold it to 2^-23 of its size, unless it is faint: not zero, yet under 2^-13 once scaled.
//
// split_measure finds each line's peak, split_halves writes the halves, and split_product
// multiplies them. It leaves out each result that is not finite or that faint elements could have
// spoiled, and split_repair computes those from the operands themselves.
#include "library/prelude.cuh"

constexpr int kTile = ${tile};
constexpr int kStepDepth = ${step_depth};

constexpr int kPeakExponent = 14;
constexpr float32 kLowScale = 0x1p11f;
constexpr float32 kFaint = 0x1p-13f;

// Eight neighbours in a line, as float16: the unit in which tensor cores read shared memory.
constexpr int kRunDepth = 8;
using Run = uint4;

// A matrix is stored as slices, by tile of lines and then by depth, and padded with zeros to whole
// tiles and steps. So a step's operand is one block of memory, in the order that wgmma reads.
struct Slice {
  Run high[kTile];
  Run low[kTile];
};
constexpr int kSlicesPerStep = kStepDepth / kRunDepth;

struct alignas(8) Line {
  // The halves stand for the line divided by 2^exponent.
  int32 exponent;
  uint32 faint_count;
};

// The results that one tile leaves to split_repair, with a bit for each of a thread's sums.
constexpr int kTileThreads = 256;
struct Doubts {
  uint64 of_thread[kTileThreads];
  int64 tile;
};
struct DoubtList {
  uint64 count;
  Doubts entries[1];
};
static_assert(sizeof(Doubts) == ${doubts_bytes});

// For exponents in [-126, 127].
__forceinline__ float32 power_of_two(int exponent) { return __int_as_float((exponent + 127) << 23); }
