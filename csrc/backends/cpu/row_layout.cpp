#include "backends/cpu/row_layout.h"

#include <algorithm>
#include <utility>

namespace nk::cpu {
namespace {

// Of one value, in a group's stretch. With less, the calls for each stage would begin to count.
constexpr std::int64_t kStretchBytes = 32 << 10;
// Of one value, in a whole group of interleaved rows. A few such fit the L2 cache.
constexpr std::int64_t kInterleavedGroupBytes = 128 << 10;
constexpr std::int64_t kMostGroupedRows = 1024;
// Interleaved rows are read fastest in wide groups, as long as there are enough of those to share.
constexpr std::int64_t kEnoughRowGroups = 16;
constexpr std::int64_t kNarrowGroup = 512;
// The reducers fold this many elements of an interleaved row at once.
constexpr std::int64_t kInterleavedRun = 8;

}  // namespace

RowLayout::RowLayout(const Operation& operation, const RowStages& cut, bool interleaved)
    : interleaved(interleaved), length(operation.outputs[0].shape.back()) {
  const std::size_t last = operation.outputs[0].shape.size() - 1;
  choose_group(cut, operation.outputs[0].shape);
  for (const auto operands : {operation.operands().outputs, operation.operands().inputs}) {
    for (const auto& operand : operands) {
      const std::int64_t along = operand.strides[last];
      places.push_back({operand.dtype, operand.strides[last - 1], along,
                        stretch * along * itemsize(operand.dtype)});
    }
  }
  place_held_values(cut);
}

std::int64_t RowLayout::reserve(std::int64_t bytes) {
  return std::exchange(workspace_bytes, workspace_bytes + round_up(bytes, kWidestVectorBytes));
}

TileLayout RowLayout::tile_of(int value) const {
  const Place& place = places[value];
  return interleaved ? TileLayout{place.dtype, place.along, place.across}
                     : TileLayout{place.dtype, place.across, place.along};
}

bool RowLayout::is_gapless(int value) const {
  return !interleaved && stretch == length && places[value].along == 1 &&
         places[value].across == length;
}

void RowLayout::choose_group(const RowStages& cut, const Dims& shape) {
  std::int64_t widest = 4;
  for (const RowStages::Value& value : cut.values) {
    if (!value.is_per_row) widest = std::max(widest, itemsize(value.dtype));
  }
  const std::int64_t tile = kStretchBytes / widest;
  const std::int64_t side_by_side = shape[shape.size() - 2];
  if (!interleaved) {
    group = std::clamp<std::int64_t>(tile / length, 1, std::min(kMostGroupedRows, side_by_side));
    const std::int64_t stretches = ceil_div(length, tile);
    stretch = std::min(length, round_up(ceil_div(length, stretches), kWidestVectorBytes));
    return;
  }
  const bool is_one_pass = cut.stages.size() == 2;
  const std::int64_t rows = element_count(shape) / length;
  // At least 1, since graph/passes/row_fit.cpp fuses only short rows into several passes.
  const std::int64_t wanted =
      is_one_pass
          ? std::clamp(rows / kEnoughRowGroups, kNarrowGroup, std::max(tile / 2, kNarrowGroup))
          : std::min(kInterleavedGroupBytes / widest / length, kMostGroupedRows);
  const std::int64_t groups = ceil_div(side_by_side, wanted);
  group = std::min(round_up(ceil_div(side_by_side, groups), kWidestVectorBytes), side_by_side);
  stretch = std::min(length, round_up(ceil_div(tile / 2, group), kInterleavedRun));
}

void RowLayout::place_held_values(const RowStages& cut) {
  struct Buffer {
    std::int64_t offset;
    std::int64_t bytes;
    int last_stage;
  };
  std::vector<Buffer> buffers;
  for (const RowStages::Value& value : std::span(cut.values).subspan(cut.operand_count)) {
    const std::int64_t size = itemsize(value.dtype);
    if (value.is_per_row) {
      places.push_back({value.dtype, 1, 0, 0, reserve(group * size)});
      continue;
    }
    const bool is_whole = value.first_stage < value.last_stage;
    const std::int64_t held = is_whole ? length : stretch;
    const std::int64_t bytes = group * held * size;
    auto free = std::ranges::find_if(buffers, [&](const Buffer& buffer) {
      return buffer.bytes >= bytes && buffer.last_stage < value.first_stage;
    });
    if (free == buffers.end()) free = buffers.insert(free, {reserve(bytes), bytes});
    free->last_stage = value.last_stage;
    const std::int64_t along = interleaved ? group : 1;
    places.push_back({value.dtype, interleaved ? 1 : held, along,
                      is_whole ? stretch * along * size : 0, free->offset});
  }
}

}  // namespace nk::cpu
