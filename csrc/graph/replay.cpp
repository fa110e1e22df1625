#include "graph/replay.h"

#include <algorithm>
#include <limits>

#include "core/error.h"
#include "core/profile.h"

namespace nk::graph {
namespace {

// A recording of fewer launches saves no time.
constexpr std::size_t kFewestRecorded = 4;
constexpr std::size_t kNoSlot = std::numeric_limits<std::size_t>::max();

// Hands out numbered slots, growing and reusing those that were given back.
class SlotPlanner {
 public:
  explicit SlotPlanner(std::vector<std::size_t>& bytes) : bytes_(bytes) {}

  std::size_t take(std::size_t bytes) {
    // The smallest that fits, else the largest, which then grows least.
    const auto best = std::ranges::min_element(free_, {}, [&](std::size_t slot) {
      return bytes_[slot] >= bytes ? std::pair(0, bytes_[slot])
                                   : std::pair(1, bytes - bytes_[slot]);
    });
    if (best == free_.end()) {
      bytes_.push_back(bytes);
      return bytes_.size() - 1;
    }
    const std::size_t slot = *best;
    free_.erase(best);
    bytes_[slot] = std::max(bytes_[slot], bytes);
    return slot;
  }
  void give_back(std::size_t slot) { free_.push_back(slot); }

 private:
  std::vector<std::size_t>& bytes_;
  std::vector<std::size_t> free_;
};

template <class Visit>
void for_each_view(const Node& node, Visit visit) {
  std::ranges::for_each(node.outputs, visit);
  std::ranges::for_each(node.inputs, visit);
}

Operation describe(const Node& node, DeviceKind device, const std::vector<Buffer>& starts) {
  Operation operation{node.kind};
  const auto add = [&](auto& operands, const std::vector<View>& views) {
    std::vector<Buffer> buffers;
    for (const View& view : views) {
      operands.push_back({view.dtype, view.shape, view.strides});
      buffers.push_back({starts[view.block].handle, starts[view.block].offset + view.offset});
    }
    return buffers;
  };
  const std::vector<Buffer> outputs = add(operation.outputs, node.outputs);
  describe_addresses(operation, device, outputs, add(operation.inputs, node.inputs));
  return operation;
}

}  // namespace

Replay::Replay(Context& context, const std::vector<Block>& blocks, const std::vector<Node>& nodes,
               const std::vector<Buffer>& example)
    : context_(context) {
  std::vector<bool> is_constant(blocks.size());
  for (std::size_t i = 0; i < blocks.size(); ++i)
    is_constant[i] = blocks[i].role == Block::Role::constant;
  std::vector<std::size_t> last_use(blocks.size());
  for (std::size_t i = 0; i < nodes.size(); ++i)
    for_each_view(nodes[i], [&](const View& v) { last_use[v.block] = i; });

  SlotPlanner planner(slot_bytes_);
  std::vector<std::size_t> slot_of(blocks.size(), kNoSlot);
  std::vector<Buffer> starts = example;
  std::size_t late_count = 0;
  for (const Node& node : nodes) {
    for_each_view(node, [&](const View& view) {
      if (starts[view.block].handle != nullptr) return;
      const std::size_t slot = slot_of[view.block] = planner.take(blocks[view.block].bytes);
      placed_.emplace_back(view.block, slot);
      // Stands for the slot's handle: aligned, and like no other.
      starts[view.block].handle = reinterpret_cast<void*>((slot + 1) * kVectorBytes);
    });

    operations_.push_back(describe(node, context.device().kind, starts));
    Step step{context.kernel_for(operations_.back())};
    for (const View& view : node.outputs) {
      step.outputs.push_back({view.block, view.offset});
      is_constant[view.block] = false;
    }
    for (const View& view : node.inputs) step.inputs.push_back({view.block, view.offset});
    for (const ScalarSource& scalar : node.scalars) {
      if (!scalar.is_constant()) step.late_scalars.push_back({step.scalars.size(), late_count++});
      step.scalars.push_back({scalar.bits});
    }
    for (const std::size_t bytes : step.kernel->scratch_bytes)
      step.scratch_slots.push_back(planner.take(bytes));

    for (const std::size_t slot : step.scratch_slots) planner.give_back(slot);
    for_each_view(node, [&](const View& view) {
      if (slot_of[view.block] != kNoSlot && last_use[view.block] == steps_.size()) {
        planner.give_back(std::exchange(slot_of[view.block], kNoSlot));
      }
    });
    steps_.push_back(std::move(step));
  }
  digest_constants(is_constant, example);
}

void Replay::digest_constants(const std::vector<bool>& is_constant,
                              const std::vector<Buffer>& blocks) {
  Workspace workspace;
  try {
    for (Step& step : steps_) {
      const Kernel& kernel = *step.kernel;
      if (kernel.digest_bytes == 0) continue;
      const auto [block, offset] = step.inputs[kernel.digested_input];
      if (!is_constant[block]) continue;
      if (workspace.empty()) workspace = allocate_workspace();
      step.digest = context_.pool().allocate(kernel.digest_bytes);
      kernel.digest({step.digest.get()}, {blocks[block].handle, blocks[block].offset + offset},
                    scratch_of(step, workspace));
    }
  } catch (const MemoryError&) {
    // Digests only save time, so they must not take the memory that a run needs.
    for (Step& step : steps_) step.digest = nullptr;
  }
}

Replay::Workspace Replay::allocate_workspace() const {
  Workspace workspace;
  for (const std::size_t bytes : slot_bytes_) workspace.push_back(context_.pool().allocate(bytes));
  return workspace;
}

SmallVector<Buffer, 4> Replay::scratch_of(const Step& step, const Workspace& workspace) {
  SmallVector<Buffer, 4> scratch;
  for (const std::size_t slot : step.scratch_slots) scratch.push_back({workspace[slot].get()});
  return scratch;
}

void Replay::place_in_workspace(const Workspace& workspace, Bindings& bindings) const {
  for (const auto& [block, slot] : placed_) bindings.blocks[block] = {workspace[slot].get()};
}

void Replay::launch(std::size_t begin, std::size_t end, const Bindings& bindings,
                    const Workspace& workspace, bool is_profiled) const {
  const auto buffers_at = [&](const auto& places) {
    SmallVector<Buffer, 8> buffers;
    for (const auto& [block, offset] : places) {
      buffers.push_back({bindings.blocks[block].handle, bindings.blocks[block].offset + offset});
    }
    return buffers;
  };
  for (const Step& step : std::span(steps_).subspan(begin, end - begin)) {
    SmallVector<ScalarBits, 8> scalars = step.scalars;
    for (const auto& [position, source] : step.late_scalars)
      scalars[position] = bindings.scalars[source];
    const auto scratch = scratch_of(step, workspace);
    const auto outputs = buffers_at(step.outputs);
    const auto inputs = buffers_at(step.inputs);
    const Arguments arguments{outputs, inputs, scalars, scratch, {step.digest.get()}};
    if (is_profiled) {
      Profile::launch(context_, operations_[&step - steps_.data()], *step.kernel, arguments);
    } else {
      step.kernel->launch(arguments);
    }
  }
}

void Replay::run(Bindings& bindings, const std::function<void()>& bind_scalars) {
  // A profile waits for each step, so they cannot be recorded or submitted together.
  const bool is_profiled = Profile::any_is_open();
  if (!is_profiled && steps_.size() >= kFewestRecorded && context_.backend().can_record()) {
    run_recorded(bindings, bind_scalars);
    return;
  }
  const Workspace workspace = allocate_workspace();
  place_in_workspace(workspace, bindings);
  bind_scalars();
  if (is_profiled) return launch(0, steps_.size(), bindings, workspace, true);
  const auto launch_all = [&] { launch(0, steps_.size(), bindings, workspace); };
  context_.backend().submit_together(std::cref(launch_all));
}

// The first run launches every step, which lets libraries set themselves up. From the second on, a
// step whose addresses or scalars have ever differed from the first run's is launched by itself,
// and the stretches between such steps are recorded. Steps only ever join that set, so recording
// stops.
void Replay::run_recorded(Bindings& bindings, const std::function<void()>& bind_scalars) {
  const std::scoped_lock lock(mutex_);
  if (!first_bindings_) kept_workspace_ = allocate_workspace();
  place_in_workspace(kept_workspace_, bindings);
  bind_scalars();
  if (!first_bindings_) {
    launch(0, steps_.size(), bindings, kept_workspace_);
    first_bindings_ = bindings;
    step_has_changed_.resize(steps_.size());
    return;
  }
  if (mark_changed_steps(bindings) || segments_.empty()) record_segments(bindings);
  for (const Segment& segment : segments_) {
    if (segment.recording) {
      segment.recording->launch();
    } else {
      launch(segment.begin, segment.end, bindings, kept_workspace_);
    }
  }
}

bool Replay::mark_changed_steps(const Bindings& bindings) {
  const auto has_moved = [&](const Place& place) {
    return bindings.blocks[place.block].address() != first_bindings_->blocks[place.block].address();
  };
  const auto has_new_value = [&](const std::pair<std::size_t, std::size_t>& late) {
    return bindings.scalars[late.second].bits != first_bindings_->scalars[late.second].bits;
  };
  bool found_more = false;
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const Step& step = steps_[i];
    if (step_has_changed_[i]) continue;
    step_has_changed_[i] = std::ranges::any_of(step.outputs, has_moved) ||
                           std::ranges::any_of(step.inputs, has_moved) ||
                           std::ranges::any_of(step.late_scalars, has_new_value);
    found_more = found_more || step_has_changed_[i];
  }
  return found_more;
}

void Replay::record_segments(const Bindings& bindings) {
  // Emptied first, so that a failure leaves no stale recording to be launched.
  segments_.clear();
  std::vector<Segment> segments;
  for (std::size_t begin = 0, end = 0; begin < steps_.size(); begin = end) {
    while (end < steps_.size() && step_has_changed_[end] == step_has_changed_[begin]) ++end;
    Segment& segment = segments.emplace_back(Segment{begin, end});
    if (step_has_changed_[begin] || end - begin < kFewestRecorded) continue;
    segment.recording =
        context_.backend().record([&] { launch(begin, end, bindings, kept_workspace_); });
  }
  segments_ = std::move(segments);
}

}  // namespace nk::graph
