#include "graph/live/pattern.h"

#include <algorithm>
#include <tuple>

namespace nk::graph {
namespace {

// More than any wgpu buffer's size.
constexpr int kBitsOfAnOffset = 44;

}  // namespace

std::int64_t Pattern::position_of(const Stretch& stretch, const Stretch::Use& use) const {
  if (device_ == DeviceKind::wgpu)
    return (std::int64_t{use.memory} << kBitsOfAnOffset) + use.offset;
  return reinterpret_cast<std::intptr_t>(stretch.buffer_of(use).address());
}

void Pattern::read(const Stretch& stretch, DeviceKind device, std::int64_t variant) {
  device_ = device;
  key_.assign({variant, std::ssize(stretch.entries), std::ssize(stretch.memories)});
  touches_.clear();
  first_use_at_.clear();
  for (const Stretch::Memory& memory : stretch.memories)
    key_.push_back(memory.is_new() ? 2 * memory.bytes + (memory.is_temporary() ? 1 : 0) : -1);
  for (const Stretch::Entry& entry : stretch.entries) {
    const Description& description = *entry.description;
    key_.push_back(description.id);
    for (std::uint32_t i = 0; i < description.spans.size(); ++i) {
      const std::uint32_t number = entry.first_use + i;
      const Stretch::Use& use = stretch.uses[number];
      if (stretch.memories[use.memory].is_new()) {
        key_.push_back(use.memory);
        key_.push_back(use.offset);
        continue;
      }
      const std::int64_t position = position_of(stretch, use);
      std::uint32_t& first = first_use_at_[position];
      first = std::min(first, number);
      key_.push_back(-1 - std::int64_t{first});
      // GPU kernels are planned for the alignment of each part of an operand, and wgpu's for which
      // operands share a buffer.
      if (device != DeviceKind::cpu) key_.push_back(position % kVectorBytes);
      if (device == DeviceKind::wgpu) key_.push_back(use.memory);
      touches_.push_back(
          {position + description.spans[i].begin, position + description.spans[i].end, number});
    }
    const std::span<const ScalarBits> scalars = stretch.scalars_of(entry);
    for (std::size_t slot = 0; slot < scalars.size(); ++slot) {
      const bool is_fixed = description.shapes_plan(slot, scalars[slot]);
      key_.push_back(is_fixed ? 1 : 0);
      if (is_fixed) key_.push_back(static_cast<std::int64_t>(scalars[slot].bits));
    }
  }
  run_of_.resize(stretch.uses.size());
  overlaps_.assign(stretch.uses.size(), 0);
  describe_overlaps();
  key_.insert(key_.end(), overlaps_.begin(), overlaps_.end());
}

// With the operands in order of address, which pairs overlap follows from each one's predecessor in
// its run, and from how many of those after it begin before it ends.
void Pattern::describe_overlaps() {
  std::ranges::sort(touches_, {}, [](const Touch& t) { return std::pair(t.begin, t.use); });
  runs_.clear();
  for (auto touch = touches_.begin(); touch != touches_.end(); ++touch) {
    const bool continues = !runs_.empty() && touch->begin < runs_.back().end;
    if (!continues) runs_.push_back({touch->begin / kVectorBytes * kVectorBytes, touch->end});
    runs_.back().end = std::max(runs_.back().end, touch->end);
    run_of_[touch->use] = static_cast<std::uint32_t>(runs_.size() - 1);
    const std::int64_t reached =
        std::ranges::lower_bound(touch, touches_.end(), touch->end, {}, &Touch::begin) - touch;
    overlaps_[touch->use] = reached << 32 | (continues ? touch[-1].use + 1 : 0);
  }
}

std::pair<BlockId, std::int64_t> Pattern::place_of(const Stretch& stretch, std::size_t use) const {
  const Stretch::Use& used = stretch.uses[use];
  if (stretch.memories[used.memory].is_new()) return {used.memory, used.offset};
  return {static_cast<BlockId>(stretch.memories.size() + run_of_[use]),
          position_of(stretch, used) - runs_[run_of_[use]].begin};
}

Graph Pattern::graph_of(const Stretch& stretch) const {
  using enum Block::Role;
  Graph graph;
  for (const Stretch::Memory& memory : stretch.memories) {
    graph.blocks.push_back(
        {memory.is_temporary() ? temporary : argument, std::max<std::int64_t>(memory.bytes, 0)});
  }
  for (const Run& run : runs_) graph.blocks.push_back({argument, run.end - run.begin});
  graph.nodes.reserve(stretch.entries.size());
  for (const Stretch::Entry& entry : stretch.entries) {
    const Operation& operation = entry.description->operation;
    Node& node = graph.nodes.emplace_back(Node{operation.kind});
    std::size_t use = entry.first_use;
    const auto view_of = [&](const Operand& operand) {
      const auto [block, offset] = place_of(stretch, use++);
      return View{block, offset, operand.dtype, operand.shape, operand.strides};
    };
    for (const Operand& operand : operation.outputs) node.outputs.push_back(view_of(operand));
    for (const Operand& operand : operation.inputs) node.inputs.push_back(view_of(operand));
    for (std::uint32_t slot = 0; slot < entry.scalar_count; ++slot) {
      const ScalarBits value = stretch.scalars[entry.first_scalar + slot];
      node.scalars.push_back(
          entry.description->shapes_plan(slot, value)
              ? ScalarSource::of(value)
              : ScalarSource{ScalarSource::Kind::symbol, {}, entry.first_scalar + slot});
    }
  }
  return graph;
}

}  // namespace nk::graph
