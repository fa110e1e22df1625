#include "graph/replay/replay.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>

#include "core/runtime/interrupt.h"
#include "core/runtime/profile.h"
#include "core/support/error.h"

namespace nk::graph {
namespace {

// A capture of fewer launches saves no time.
constexpr std::size_t kFewestCaptured = 4;
constexpr std::uint32_t kNoSlot = std::numeric_limits<std::uint32_t>::max();

Operation describe(const Node& node, DeviceKind device, std::span<const Buffer> buffers) {
  Operation operation{node.kind};
  for (const View& view : node.outputs)
    operation.outputs.emplace_back(view.dtype, view.shape, view.strides);
  for (const View& view : node.inputs)
    operation.inputs.emplace_back(view.dtype, view.shape, view.strides);
  describe_addresses(operation, device, buffers.first(node.outputs.size()),
                     buffers.subspan(node.outputs.size()));
  return operation;
}

}  // namespace

Replay::Replay(Context& context, const std::vector<Block>& blocks, const std::vector<Node>& nodes,
               const std::vector<Buffer>& example, const SharePrepacked& share_prepacked)
    : context_(context), throttle_(context) {
  std::vector<bool> is_constant(blocks.size());
  for (std::size_t i = 0; i < blocks.size(); ++i)
    is_constant[i] = blocks[i].role == Block::Role::constant;
  std::vector<std::size_t> last_use(blocks.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for_each_operand(nodes[i], [&](const View& v) { last_use[v.block] = i; });
    for (const View& output : nodes[i].outputs) is_constant[output.block] = false;
  }

  SlotPlanner planner;
  std::vector<std::uint32_t> slot_of(blocks.size(), kNoSlot);
  steps_.reserve(nodes.size() + 1);
  steps_.emplace_back();
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    SmallVector<Buffer, 32> buffers;
    for_each_operand(node, [&](const View& view) {
      if (view.block < example.size() && example[view.block].handle != nullptr) {
        places_.push_back({false, view.block, view.offset});
        buffers.push_back({example[view.block].handle, example[view.block].offset + view.offset});
        return;
      }
      std::uint32_t& slot = slot_of[view.block];
      if (slot == kNoSlot) slot = planner.take(blocks[view.block].bytes);
      places_.push_back({true, slot, view.offset});
      // Stands for the slot's handle: aligned, and like no other.
      buffers.push_back({reinterpret_cast<void*>((slot + 1) * kVectorBytes), view.offset});
    });
    steps_[i].entry = &prepare(describe(node, context.device().kind, buffers));
    const Prepared& prepared = steps_[i].entry->second;

    for (std::uint32_t position = 0; position < node.scalars.size(); ++position) {
      if (!node.scalars[position].is_constant()) late_scalars_.push_back(position);
      scalars_.push_back({node.scalars[position].bits});
    }
    const std::vector<std::size_t>& scratch = prepared.kernel->scratch_bytes;
    for (const std::size_t bytes : scratch) places_.push_back({true, planner.take(bytes), 0});
    for (const Place& place : std::span(places_).last(scratch.size()))
      planner.give_back(place.index);
    for_each_operand(node, [&](const View& view) {
      if (slot_of[view.block] != kNoSlot && last_use[view.block] == i)
        planner.give_back(std::exchange(slot_of[view.block], kNoSlot));
    });
    add_step(prepared.work);
  }
  SlotPlanner::Slots slots = planner.finish();
  slot_bytes_ = std::move(slots.bytes);
  for (Place& place : places_) {
    if (place.is_slot) place.index = slots.places[place.index];
  }
  prepack_constants(is_constant, example, share_prepacked);
}

const Replay::Kernels::value_type& Replay::prepare(Operation operation) {
  const auto [entry, is_new] = kernels_.try_emplace(std::move(operation));
  if (is_new) {
    entry->second = {context_.kernel_for(entry->first),
                     estimate_work(entry->first, context_.device().kind)};
    // A GPU may just have compiled it.
    poll_interrupt();
  }
  return *entry;
}

// Ends the last step, which has that much work, and begins the next.
void Replay::add_step(double work) {
  most_places_ = std::max(most_places_, places_.size() - steps_.back().first_place);
  steps_.push_back({.first_place = static_cast<std::uint32_t>(places_.size()),
                    .first_scalar = static_cast<std::uint32_t>(scalars_.size()),
                    .first_late_scalar = static_cast<std::uint32_t>(late_scalars_.size()),
                    .work_before = steps_.back().work_before + work});
}

std::span<const Replay::Place> Replay::places_of(std::size_t step) const {
  return {places_.data() + steps_[step].first_place, places_.data() + steps_[step + 1].first_place};
}

void Replay::prepack_constants(const std::vector<bool>& is_constant,
                               const std::vector<Buffer>& blocks,
                               const SharePrepacked& share_prepacked) {
  std::optional<Workspace> workspace;
  // A loop may use one kernel on one input many times.
  std::map<std::tuple<const Kernel*, BlockId, std::int64_t>, void*> made;
  try {
    for (std::size_t i = 0; i < step_count(); ++i) {
      const auto& [operation, prepared] = *steps_[i].entry;
      const Kernel& kernel = *prepared.kernel;
      if (kernel.prepacked_bytes == 0) continue;
      const auto [is_slot, block, offset] =
          places_of(i)[operation.outputs.size() + kernel.prepacked_input];
      if (is_slot || !is_constant[block]) continue;
      void*& known = made[{&kernel, block, offset}];
      if (known == nullptr) {
        if (!workspace) workspace.emplace(context_, slot_bytes_);
        SmallVector<Buffer, 4> scratch;
        for (const Place& place : places_of(i).last(kernel.scratch_bytes.size()))
          scratch.push_back(workspace->slots()[place.index]);
        const Buffer input{blocks[block].handle, blocks[block].offset + offset};
        std::shared_ptr<void> prepacked = context_.pool().allocate(kernel.prepacked_bytes);
        const bool is_shared = share_prepacked && context_.device().is_cpu();
        // Padding must not tell equal copies apart.
        if (is_shared) std::memset(prepacked.get(), 0, kernel.prepacked_bytes);
        kernel.prepack({prepacked.get()}, input, scratch);
        if (is_shared)
          prepacked = share_prepacked(input, std::move(prepacked), kernel.prepacked_bytes);
        known = prepacked_.emplace_back(std::move(prepacked)).get();
      }
      steps_[i].prepacked = known;
    }
  } catch (const MemoryError&) {
    // Prepacked copies only save time, and must not take the memory that a run needs.
    for (Step& step : steps_) step.prepacked = nullptr;
    prepacked_.clear();
  }
}

void Replay::launch(std::size_t begin, std::size_t end, const Bindings& bindings,
                    const Workspace& workspace, bool is_profiled) const {
  SmallVector<Buffer, 32> buffers(most_places_, {});
  SmallVector<ScalarBits, 64> patched;
  for (std::size_t i = begin; i < end; ++i) {
    const Step& step = steps_[i];
    const Step& next = steps_[i + 1];
    Buffer* buffers_end = buffers.data();
    for (const auto& [is_slot, index, offset] : places_of(i)) {
      const Buffer& start = (is_slot ? workspace.slots() : bindings.blocks.data())[index];
      *buffers_end++ = {start.handle, start.offset + offset};
    }
    std::span scalars(scalars_.data() + step.first_scalar, next.first_scalar - step.first_scalar);
    if (step.first_late_scalar != next.first_late_scalar) {
      patched.clear();
      patched.append(scalars.begin(), scalars.end());
      for (std::size_t late = step.first_late_scalar; late < next.first_late_scalar; ++late)
        patched[late_scalars_[late]] = bindings.scalars[late];
      scalars = patched;
    }
    const auto& [operation, prepared] = *step.entry;
    Buffer* inputs = buffers.data() + operation.outputs.size();
    Buffer* scratch = inputs + operation.inputs.size();
    const Arguments arguments{{buffers.data(), inputs},
                              {inputs, scratch},
                              scalars,
                              {scratch, buffers_end},
                              {step.prepacked}};
    if (is_profiled) {
      Profile::launch(context_, operation, *prepared.kernel, arguments);
    } else {
      prepared.kernel->launch(arguments);
    }
  }
}

std::size_t Replay::end_of_stretch(std::size_t begin) const {
  const double done = steps_[begin].work_before;
  if (!throttle_.is_long(work() - done)) return step_count();
  const auto later = std::span(steps_).first(step_count()).subspan(begin + 1);
  const std::size_t end =
      begin + 1 +
      (std::ranges::lower_bound(later, done + throttle_.allowance(), {}, &Step::work_before) -
       later.begin());
  // A pause before a short tail would make nothing prompter.
  return work() - steps_[end].work_before < throttle_.allowance() ? step_count() : end;
}

void Replay::launch_all(const Bindings& bindings, const Workspace& workspace, bool is_profiled) {
  for (std::size_t begin = 0, end = 0; begin < step_count(); begin = end) {
    end = end_of_stretch(begin);
    const Throttle::Clock::time_point start = throttle_.start();
    const auto launch_stretch = [&] { launch(begin, end, bindings, workspace, is_profiled); };
    is_profiled ? launch_stretch() : context_.backend().submit_together(std::cref(launch_stretch));
    if (end < step_count())
      throttle_.pause(steps_[end].work_before - steps_[begin].work_before, start);
  }
}

void Replay::run(Bindings& bindings, const std::function<void()>& bind_scalars) {
  // A profile waits for each step, so they cannot be captured or submitted together.
  const bool is_profiled = Profile::any_is_open();
  if (!is_profiled && step_count() >= kFewestCaptured && context_.backend().can_capture()) {
    if (end_of_stretch(0) == step_count()) {
      const std::scoped_lock lock(mutex_);
      return run_captured(bindings, bind_scalars);
    }
    if (!is_taken_.test_and_set()) {
      const auto clear = [](std::atomic_flag* flag) { flag->clear(); };
      const std::unique_ptr<std::atomic_flag, decltype(clear)> taken(&is_taken_, clear);
      return run_captured(bindings, bind_scalars);
    }
  }
  const Workspace workspace(context_, slot_bytes_);
  bind_scalars();
  launch_all(bindings, workspace, is_profiled);
}

void Replay::run_at_once(const Bindings& bindings) const {
  const Workspace workspace(context_, slot_bytes_);
  if (Profile::any_is_open()) return launch(0, step_count(), bindings, workspace, true);
  const auto launch_steps = [&] { launch(0, step_count(), bindings, workspace); };
  context_.backend().submit_together(std::cref(launch_steps));
}

// The first run launches every step, which lets libraries set themselves up. From the second on, a
// step whose addresses or scalars have ever differed from the first run's is launched by itself,
// and the segments between such steps are captured. Steps only ever join that set, so capturing
// stops.
void Replay::run_captured(Bindings& bindings, const std::function<void()>& bind_scalars) {
  if (!first_bindings_) {
    Workspace workspace(context_, slot_bytes_);
    bind_scalars();
    launch_all(bindings, workspace);
    step_has_changed_.resize(step_count());
    kept_workspace_ = std::move(workspace);
    first_bindings_ = bindings;
    return;
  }
  bind_scalars();
  if (mark_changed_steps(bindings) || segments_.empty()) capture_segments(bindings);
  std::size_t stretch_begin = 0;
  std::size_t stretch_end = end_of_stretch(0);
  for (const auto& [begin, end, capture] : segments_) {
    if (begin == stretch_end) {
      throttle_.pause(steps_[begin].work_before - steps_[stretch_begin].work_before, {});
      stretch_end = end_of_stretch(stretch_begin = begin);
    }
    capture ? capture->launch() : launch(begin, end, bindings, kept_workspace_);
  }
}

bool Replay::mark_changed_steps(const Bindings& bindings) {
  const auto is_same_place = [](const Buffer& a, const Buffer& b) {
    return a.address() == b.address();
  };
  // Most calls repeat the first one's, and then no step need be looked at.
  if (std::ranges::equal(bindings.blocks, first_bindings_->blocks, is_same_place) &&
      std::ranges::equal(bindings.scalars, first_bindings_->scalars, {}, &ScalarBits::bits,
                         &ScalarBits::bits)) {
    return false;
  }
  const auto has_moved = [&](const Place& place) {
    return !place.is_slot &&
           !is_same_place(bindings.blocks[place.index], first_bindings_->blocks[place.index]);
  };
  bool found_more = false;
  for (std::size_t i = 0; i < step_count(); ++i) {
    if (step_has_changed_[i]) continue;
    bool has_changed = std::ranges::any_of(places_of(i), has_moved);
    for (auto late = steps_[i].first_late_scalar; late < steps_[i + 1].first_late_scalar; ++late)
      has_changed =
          has_changed || bindings.scalars[late].bits != first_bindings_->scalars[late].bits;
    step_has_changed_[i] = has_changed;
    found_more = found_more || has_changed;
  }
  return found_more;
}

void Replay::capture_segments(const Bindings& bindings) {
  // Emptied first, so that a failure leaves no stale capture to be launched.
  segments_.clear();
  std::vector<Segment> segments;
  for (std::size_t begin = 0, end = 0, stretch_end = 0; begin < step_count(); begin = end) {
    if (begin == stretch_end) stretch_end = end_of_stretch(begin);
    while (end < stretch_end && step_has_changed_[end] == step_has_changed_[begin]) ++end;
    Segment& segment = segments.emplace_back(Segment{begin, end});
    if (step_has_changed_[begin] || end - begin < kFewestCaptured) continue;
    segment.capture =
        context_.backend().capture([&] { launch(begin, end, bindings, kept_workspace_); });
  }
  segments_ = std::move(segments);
}

}  // namespace nk::graph
