#include "graph/live/plans.h"

#include <map>
#include <mutex>
#include <numeric>
#include <optional>

#include "core/runtime/interrupt.h"
#include "graph/passes/passes.h"
#include "graph/replay/replay.h"

namespace nk::graph {
namespace {

// With this many elements for each operation, fusing saves more than planning costs, the first
// time.
constexpr std::int64_t kElementsThatRepayPlanning = 1 << 15;

bool repays_planning(const Stretch& stretch) {
  std::int64_t elements = 0;
  for (const Stretch::Entry& entry : stretch.entries) elements += entry.description->elements;
  return elements >= kElementsThatRepayPlanning * std::ssize(stretch.entries);
}

}  // namespace

// The passes see older memory as runs, so that they know what overlaps. Then each place in a run
// that an operand starts from becomes a block of its own, whose address is an input. A pass that
// cuts operands comes after that, so that each part moves with the operand that it was cut from.
struct Plans::Fused {
  Fused(Context& context, const Stretch& stretch, const Pattern& pattern) {
    const Plan plan = optimize(pattern.graph_of(stretch), context.backend().most_operands(),
                               context.device().kind,
                               [&](Plan& fused) { return anchor(fused, stretch, pattern); });
    const std::vector<Block>& blocks = plan.graph.blocks;
    const std::vector<Node>& nodes = plan.graph.nodes;
    for (const Node& node : nodes) {
      for (const ScalarSource& scalar : node.scalars) {
        if (!scalar.is_constant()) late_scalars.push_back(scalar.source);
      }
    }
    block_count = blocks.size();
    kernel_count = nodes.size();
    replay.emplace(context, blocks, nodes, bind(stretch).blocks);
  }

  // Gives, for each block, the run that it lies in, or the block itself.
  std::vector<BlockId> anchor(Plan& plan, const Stretch& stretch, const Pattern& pattern) {
    std::vector<Block>& blocks = plan.graph.blocks;
    std::vector<Node>& nodes = plan.graph.nodes;
    nodes.insert(nodes.begin(), plan.setup.begin(), plan.setup.end());

    std::vector<BlockId> runs(blocks.size());
    std::iota(runs.begin(), runs.end(), 0);
    std::map<std::pair<BlockId, std::int64_t>, BlockId> block_at;
    for (std::uint32_t use = 0; use < stretch.uses.size(); ++use) {
      if (stretch.memories[stretch.uses[use].memory].is_new()) continue;
      const std::pair<BlockId, std::int64_t> place = pattern.place_of(stretch, use);
      if (!block_at.try_emplace(place, blocks.size()).second) continue;
      anchors.emplace_back(blocks.size(), use);
      blocks.push_back({Block::Role::argument});
      runs.push_back(place.first);
    }
    for (Node& node : nodes) {
      for_each_operand(node, [&](View& view) {
        const auto found = block_at.find({view.block, view.offset});
        if (found == block_at.end()) return;
        view.block = found->second;
        view.offset = 0;
      });
    }
    return runs;
  }

  Bindings bind(const Stretch& stretch) const {
    Bindings bindings{std::vector<Buffer>(block_count)};
    for (std::size_t i = 0; i < stretch.memories.size(); ++i) {
      const Stretch::Memory& memory = stretch.memories[i];
      if (memory.is_new() && !memory.is_temporary()) bindings.blocks[i] = {memory.handle};
    }
    for (const auto& [block, use] : anchors)
      bindings.blocks[block] = stretch.buffer_of(stretch.uses[use]);
    bindings.scalars.reserve(late_scalars.size());
    for (const std::uint32_t source : late_scalars)
      bindings.scalars.push_back(stretch.scalars[source]);
    return bindings;
  }

  // Pairs of a block and the use whose address it has.
  std::vector<std::pair<BlockId, std::uint32_t>> anchors;
  std::vector<std::uint32_t> late_scalars;
  std::size_t block_count;
  std::size_t kernel_count;
  std::optional<Replay> replay;
};

std::shared_ptr<const Description> Plans::describe(const Operation& operation) {
  const std::scoped_lock lock(mutex_);
  if (const auto* known = descriptions_.find(operation)) return *known;
  auto description = std::make_shared<const Description>(operation, context_.device().kind);
  descriptions_.insert(operation, description);
  return description;
}

std::shared_ptr<Plans::Fused> Plans::plan_for(const Stretch& stretch, const Pattern& pattern) {
  std::unique_lock lock(mutex_);
  const auto* known = plans_.find(pattern.key());
  if (known != nullptr && *known != nullptr) return *known;
  lock.unlock();
  std::shared_ptr<Fused> plan;
  if (known != nullptr || when_ == When::always || repays_planning(stretch)) {
    const Uninterrupted whole;
    plan = std::make_shared<Fused>(context_, stretch, pattern);
  }
  lock.lock();
  // Held past the unlock, since a kernel's destructor may take locks of its own.
  std::optional<decltype(plans_)> forgotten;
  if (known == nullptr) operations_ += stretch.entries.size();
  if (known == nullptr && operations_ > kMostOperations) {
    forgotten = std::exchange(plans_, decltype(plans_)(kMostPatterns));
    operations_ = stretch.entries.size();
  }
  const auto evicted = plans_.insert(pattern.key(), plan);
  lock.unlock();
  return plan;
}

std::size_t Plans::run(Stretch& stretch, const Pattern& pattern) {
  const std::shared_ptr<Fused> plan = plan_for(stretch, pattern);
  if (plan == nullptr) {
    stretch.run_unplanned(context_);
    return stretch.entries.size();
  }
  plan->replay->run_at_once(plan->bind(stretch));
  return plan->kernel_count;
}

}  // namespace nk::graph
