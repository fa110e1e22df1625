#include "ops/graphs/boundary.h"

#include <algorithm>

#include "core/overlap.h"
#include "graph/subview.h"

namespace nk {
namespace {

using graph::Block;
using graph::BlockId;
using graph::Span;
using graph::View;

bool is_callers(const Block& block) {
  return block.role == Block::Role::argument || block.role == Block::Role::captured;
}

// The bytes that nodes write in the caller's memory.
class WrittenSpans {
 public:
  explicit WrittenSpans(const graph::Graph& graph) {
    for (const graph::Node& node : graph.nodes) {
      for (const View& output : node.outputs) {
        if (!is_callers(graph.blocks[output.block])) continue;
        const auto [begin, end] = span_of(output);
        ends_.push_back({{output.block, begin}, end});
      }
    }
    std::ranges::sort(ends_);
    for (std::size_t i = 1; i < ends_.size(); ++i) {
      if (ends_[i].first.first == ends_[i - 1].first.first)
        ends_[i].second = std::max(ends_[i].second, ends_[i - 1].second);
    }
  }

  bool meet(BlockId block, const Span& span) const {
    const auto after = std::ranges::lower_bound(ends_, Start{block, span.end}, {}, &Entry::first);
    return span.begin < span.end && after != ends_.begin() && after[-1].first.first == block &&
           after[-1].second > span.begin;
  }

 private:
  using Start = std::pair<BlockId, std::int64_t>;
  // With the furthest end of the spans in that block that start there or before.
  using Entry = std::pair<Start, std::int64_t>;

  std::vector<Entry> ends_;
};

// Always so in a trace, but a file may say anything.
bool arguments_span_block(const graph::Graph& graph, const Boundary::Use& use) {
  SmallVector<Span, 2> spans;
  // A block starts on a multiple of its widest item.
  std::int64_t reached = 0;
  for (const std::uint32_t position : use.arguments) {
    const View& argument = graph.arguments[position];
    if (argument.size() == 0) return false;
    spans.push_back(span_of(argument));
    reached = std::max(reached, itemsize(argument.dtype));
  }
  std::ranges::sort(spans, {}, &Span::begin);
  if (spans.empty() || spans[0].begin >= reached) return false;
  reached = spans[0].end;
  for (const Span& span : spans) {
    if (span.begin >= reached) return false;
    reached = std::max(reached, span.end);
  }
  return reached == graph.blocks[use.block].bytes;
}

bool holds(const View& base, const View& view) {
  return has_nested_strides(array_of(base, kCpu, {})) && relocate(view, base, base).has_value();
}

// Views that hold all of the outputs, and lie within both a piece and an argument, since the gaps
// are not ours to write. Nothing if there are none, or a write would miss a copy of its element.
std::optional<std::vector<View>> written_views(const graph::Graph& graph, const Boundary::Use& use,
                                               const graph::Packing& packing,
                                               const std::vector<const View*>& outputs) {
  const std::vector<View>& pieces = packing.pieces();
  std::vector<View> written;
  const auto add_one_for = [&](const View& output) {
    const View& piece =
        *std::ranges::find_if(pieces, [&](const View& p) { return holds(p, output); });
    const auto is_apart = [&](const View& v) { return &v == &piece || are_disjoint(piece, v); };
    if (!std::ranges::all_of(pieces, is_apart)) return false;
    for (const std::uint32_t position : use.arguments) {
      const View argument = simplified(graph.arguments[position]);
      const bool holds_piece = holds(argument, piece);
      if (!holds_piece && !(holds(piece, argument) && holds(argument, output))) continue;
      written.push_back(holds_piece ? piece : argument);
      return true;
    }
    return false;
  };
  for (const View* output : outputs) {
    const auto holds_output = [&](const View& v) { return holds(v, *output); };
    if (std::ranges::none_of(written, holds_output) && !add_one_for(*output)) return std::nullopt;
  }
  return written;
}

}  // namespace

Boundary::Boundary(const graph::Graph& recorded, const graph::Graph& optimized)
    : recorded_(recorded), optimized_(optimized) {
  constexpr std::size_t kUnused = -1;
  std::vector<std::size_t> use_of(optimized.blocks.size(), kUnused);
  for (const graph::Node& node : optimized.nodes) {
    for_each_operand(node, [&](const View& view) {
      if (use_of[view.block] != kUnused || !is_callers(optimized.blocks[view.block])) return;
      use_of[view.block] = uses_.size();
      uses_.push_back({view.block});
    });
  }

  const WrittenSpans written(optimized);
  for (std::uint32_t i = 0; i < optimized.arguments.size(); ++i) {
    const View& argument = optimized.arguments[i];
    writes_argument_.push_back(written.meet(argument.block, span_of(argument)));
    if (use_of[argument.block] != kUnused) uses_[use_of[argument.block]].arguments.push_back(i);
  }
  for (Use& use : uses_) {
    use.is_written = written.meet(use.block, {0, optimized.blocks[use.block].bytes});
    writes_any_ = writes_any_ || use.is_written;
    use.is_spanned = arguments_span_block(optimized, use);
    if (use.arguments.empty()) use.captured = &optimized.contents.at(use.block);
  }
}

const Boundary::Packed* Boundary::packed(BlockId block) const {
  if (!graph::is_large_enough_to_pack(optimized_.blocks[block].bytes)) return nullptr;
  const auto& packings = packings_.get([this] { return plan_packings(); });
  const auto found = packings.find(block);
  return found == packings.end() ? nullptr : &found->second;
}

const ReshapedWrites& Boundary::reshaped_writes() const {
  return reshaped_writes_.get([this] { return ReshapedWrites(recorded_); });
}

std::map<BlockId, Boundary::Packed> Boundary::plan_packings() const {
  const auto is_candidate = [&](BlockId id) {
    const Block& block = optimized_.blocks[id];
    return is_callers(block) && graph::is_large_enough_to_pack(block.bytes);
  };
  const auto views = footprints(optimized_.nodes, is_candidate);
  std::map<BlockId, std::vector<const View*>> outputs;
  for (const graph::Node& node : optimized_.nodes) {
    for (const View& output : node.outputs) {
      if (is_candidate(output.block)) outputs[output.block].push_back(&output);
    }
  }

  std::map<BlockId, Packed> packings;
  for (const Use& use : uses_) {
    if (!is_candidate(use.block)) continue;
    auto packing = graph::Packing::of(views.at(use.block), optimized_.blocks[use.block].bytes);
    if (!packing) continue;
    if (auto written = written_views(optimized_, use, *packing, outputs[use.block]))
      packings.emplace(use.block, Packed{*std::move(packing), *std::move(written)});
  }
  return packings;
}

}  // namespace nk
