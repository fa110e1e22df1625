// How split_measure and split_halves walk over both operands. A block takes a piece: a few lines,
// and a part of their depth. Each thread stays in one line.
#include "access/parameters.cuh"
#include "products/split_layout.cuh"

constexpr int kThreads = ${threads};
constexpr int kRank = ${rank};
constexpr int kPieceLines = ${piece_lines};
// The steps that a thread loads before it uses any.
constexpr int kUnroll = ${unroll};
static_assert(kPieceLines * kSlicesPerStep == kThreads);

// Which axis is denser in memory. A packed depth can be read four elements at a time.
enum class Order { lines, depth, packed_depth };
constexpr Order kOrders[] = {Order::${a_order}, Order::${b_order}};

// The buffers. Each but the last is a's, and b's follows it.
enum { kSource = 0, kPeaks = 2, kLines = 4, kSlices = 6, kDoubts = 8 };

struct Side {
  Index lines, padded_lines, line_stride, depth_stride;
  // Over the batch, the parts and the groups of lines.
  enum { kOffset, kMatrix, kPart, kFirstLine, kCount };
  Axes<kRank, kCount> pieces;
};

struct Parameters {
  Arguments arguments;
  Index depth, padded_depth, part_depth, parts;
  // The rest are b's.
  Index pieces_of_a;
  Side sides[2];
};
static_assert(sizeof(Parameters) == kParameterBytes);

// One thread's share of a piece of a (kSide 0) or b (1).
template <int kSide>
struct Piece {
  static constexpr Order kOrder = kOrders[kSide];
  using Values = float32[kUnroll][kRunDepth];

  const Parameters& p;
  const Side& side = p.sides[kSide];
  // The thread's line in the piece, and its run in each step.
  const int member = kOrder == Order::lines ? threadIdx.x % kPieceLines : threadIdx.x / kSlicesPerStep;
  const int run = kOrder == Order::lines ? threadIdx.x / kPieceLines : threadIdx.x % kSlicesPerStep;
  Index offset, part, line, first_depth, end_depth;
  // Counted over all the matrices, with their padding.
  int64 line_number;

  __forceinline__ Piece(const Parameters& p, Index number) : p(p) {
    const Offsets<Side::kCount> corner = side.pieces.locate(number);
    offset = corner.of[Side::kOffset];
    part = corner.of[Side::kPart];
    line = corner.of[Side::kFirstLine] + member;
    line_number = int64(corner.of[Side::kMatrix]) * side.padded_lines + line;
    first_depth = part * p.part_depth + run * kRunDepth;
    end_depth = min((part + 1) * p.part_depth, p.padded_depth);
  }

  template <class T>
  __forceinline__ T* buffer(int which) const {
    return static_cast<T*>(p.arguments.operand(which + kSide));
  }
  // The bits of the largest magnitude in each part of the line.
  __forceinline__ uint32* peaks() const { return buffer<uint32>(kPeaks) + line_number * p.parts; }
  __forceinline__ Line& record() const { return buffer<Line>(kLines)[line_number]; }

  // The thread's runs from `depth` on, with zeros past the matrix's edges.
  __forceinline__ void load(Index depth, Values& values) const {
    const bool is_inside = line < side.lines;
    const float32* source = buffer<float32>(kSource) + offset + (is_inside ? line * side.line_stride : 0);
    const Index end = is_inside ? p.depth : 0;
#pragma unroll
    for (int step = 0; step < kUnroll; ++step) {
#pragma unroll
      for (int i = 0; i < kRunDepth; i += kOrder == Order::packed_depth ? 4 : 1) {
        const Index at = depth + step * kStepDepth + i;
        float32* value = values[step] + i;
        if constexpr (kOrder == Order::packed_depth) {
          const float4 four = at < end ? __ldg(reinterpret_cast<const float4*>(source + at)) : float4{};
          value[0] = four.x, value[1] = four.y, value[2] = four.z, value[3] = four.w;
        } else {
          *value = at < end ? __ldg(source + at * side.depth_stride) : 0;
        }
      }
    }
  }

  // The largest `value` among the line's threads. The whole block calls it, once.
  __forceinline__ uint32 largest_in_line(uint32 value) const {
    __shared__ uint32 values[kPieceLines][kSlicesPerStep + 1];
    values[member][run] = value;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kSlicesPerStep; ++i) value = max(value, values[member][i]);
    return value;
  }
};
