#include "graph/live/stretch.h"

#include <algorithm>
#include <atomic>

#include "graph/replay/throttle.h"

namespace nk::graph {
namespace {

std::atomic<std::int64_t> descriptions_made = 0;

bool applies(const Program& program, ScalarOp op) {
  return std::ranges::any_of(program.instructions, [op](const Instruction& instruction) {
    return instruction.kind == Instruction::Kind::apply && instruction.op == op;
  });
}

}  // namespace

Description::Description(Operation described, DeviceKind device)
    : operation(std::move(described)),
      id(++descriptions_made),
      work(estimate_work(operation, device)) {
  const std::optional<IndexedAxis> axis = indexed_axis(operation.kind);
  const auto add_span = [&](const Operand& operand) {
    auto [lowest, highest] = reach(operand.shape, operand.strides);
    if (axis && &operand == &operation.inputs[axis->input])
      (axis->stride < 0 ? lowest : highest) += (axis->extent - 1) * axis->stride;
    const std::int64_t size = itemsize(operand.dtype);
    spans.push_back({lowest * size, (highest + 1) * size});
    elements = std::max(elements, element_count(operand.shape));
  };
  std::ranges::for_each(operation.outputs, add_span);
  std::ranges::for_each(operation.inputs, add_span);
  may_fault = nk::may_fault(operation.kind);
}

bool Description::shapes_plan(std::size_t slot, ScalarBits value) const {
  // A whole exponent becomes products, and a maximum with 0 may be a product's ReLU.
  if (const auto* map = std::get_if<Map>(&operation.kind)) {
    if (applies(map->program, ScalarOp::pow)) return !operation.inputs.empty();
    return value.bits == 0 && applies(map->program, ScalarOp::maximum);
  }
  // Its divisor tells a mean from a sum.
  if (std::holds_alternative<Reduce>(operation.kind)) return true;
  // Only a product whose alpha is 1 takes an epilogue.
  return slot == 0 && !std::holds_alternative<Random>(operation.kind) &&
         (value.bits == ScalarBits::of(1.0F).bits || value.bits == ScalarBits::of(1.0).bits);
}

void Stretch::run_unplanned(Context& context) {
  std::vector<std::size_t> last_use(memories.size());
  for (std::size_t i = 0; i < uses.size(); ++i) last_use[uses[i].memory] = i;
  for (const Entry& entry : entries) {
    Operation operation = entry.description->operation;
    const std::size_t end = entry.first_use + entry.description->spans.size();
    SmallVector<Buffer, 8> buffers;
    for (std::size_t i = entry.first_use; i < end; ++i) {
      Memory& memory = memories[uses[i].memory];
      if (memory.is_temporary()) {
        // Its own block went back to the pool when the last array of it died.
        memory.owner = context.pool().allocate(memory.bytes);
        memory.handle = memory.owner.get();
      }
      buffers.push_back(buffer_of(uses[i]));
    }
    const std::span<const Buffer> all = buffers;
    const std::size_t outputs = operation.outputs.size();
    context.launch(operation, all.first(outputs), all.subspan(outputs), scalars_of(entry));
    for (std::size_t i = entry.first_use; i < end; ++i) {
      if (last_use[uses[i].memory] == i) memories[uses[i].memory].owner = nullptr;
    }
  }
}

void Stretch::clear() {
  entries.clear();
  memories.clear();
  uses.clear();
  scalars.clear();
}

}  // namespace nk::graph
