// What pooling and its gradient share. A thread takes a strip of kStrip rows in one column of the
// result, for kLanes channels. Neighbouring threads follow the result's memory order.
#include "scalar/cast.cuh"
#include "access/pack.cuh"
#include "access/parameters.cuh"

enum class Mode { max, average_with_padding, average };

using Element = ${element};
using Real = Choose<kSame<Element, float64>, float64, float32>;
constexpr Mode kMode = Mode::${mode};
constexpr int kThreads = ${threads};
constexpr int kLanes = ${lanes};
constexpr int kStrip = ${strip};
// A small window is unrolled. Any other has size 0 here, and strips of one row.
constexpr int kHeight = ${height};
constexpr int kWidth = ${width};
constexpr int kRowStride = ${row_stride};
constexpr int kColumnStride = ${column_stride};
constexpr bool kIsUnrolled = kHeight > 0;
// A sum of any length keeps its accuracy in float64.
using Sum = Choose<kIsUnrolled || kMode == Mode::max, Real, float64>;

// The geometry along the rows, or along the columns.
struct Side {
  Index extent;
  Index windows;
  Index size;
  Index padding;
  Divisor stride;
  Offsets<kOperands> strides;

  __forceinline__ bool holds(Index i) const { return Unsigned<Index>(i) < Unsigned<Index>(extent); }
  __forceinline__ bool has_window(Index i) const {
    return Unsigned<Index>(i) < Unsigned<Index>(windows);
  }
  __forceinline__ Index start(Index window) const { return window * stride.value - padding; }
  // This side's factor of an average's divisor.
  __forceinline__ Index counted(Index window) const {
    const Index margin = kMode == Mode::average ? 0 : padding;
    return min(start(window) + size, extent + margin) - max(start(window), -margin);
  }
};

// A strip's first row and its column are located as two more operands.
enum { kRow = kOperands, kColumn };
using Origin = Offsets<kOperands + 2>;

struct Parameters {
  Arguments arguments;
  Index count;
  Side rows;
  Side columns;
  Axes<4, kOperands + 2> axes;

  template <class T>
  __forceinline__ Pack<T, kLanes>& at(int operand, const Origin& origin, Index row,
                                      Index column) const {
    const Index offset =
        origin.of[operand] + row * rows.strides.of[operand] + column * columns.strides.of[operand];
    return *reinterpret_cast<Pack<T, kLanes>*>(static_cast<T*>(arguments.operand(operand)) +
                                               offset);
  }
  __forceinline__ Sum divisor(Index row, Index column) const {
    return Sum(rows.counted(row) * columns.counted(column));
  }
};
static_assert(sizeof(Parameters) == kParameterBytes);
