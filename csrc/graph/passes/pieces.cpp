#include "graph/passes/pieces.h"

#include <algorithm>
#include <cstdlib>

#include "graph/passes/splicer.h"

namespace nk::graph {
namespace {

// These keep a CUDA kernel's parameters within 4 KiB.
constexpr std::size_t kMostIndirectOperands = 48;
constexpr std::size_t kMostIndirectStrides = 96;
constexpr std::size_t kMostIndirectRank = 6;
// The CPU prepares a program for each cell: enough for two cuts at both ends of three axes.
constexpr std::int64_t kMostCells = 125;
// What the CPU pays each time that it turns to another cell, and for each further cell in a row.
constexpr std::int64_t kCellBytes = 2 << 10;
constexpr std::int64_t kCutRowBytes = 128;
// A GPU spends a few instructions on each piece for every element, partly while it waits for
// memory.
constexpr std::int64_t kPiecesPerByte = 4;

Operation normalized_operation(const Node& node) {
  Operation operation{node.kind};
  for (const View& view : node.outputs)
    operation.outputs.emplace_back(view.dtype, view.shape, view.strides);
  for (const View& view : node.inputs)
    operation.inputs.emplace_back(view.dtype, view.shape, view.strides);
  return normalize(std::move(operation));
}

std::optional<std::int64_t> extra_bytes_on_cpu(const Operation& operation) {
  const Dims& shape = operation.outputs[0].shape;
  Dims counts;
  for (const Dims& bounds : std::get<IndirectMap>(operation.kind).cuts(operation.operands()))
    counts.push_back(std::ssize(bounds) - 1);
  if (element_count(counts) > kMostCells) return std::nullopt;
  // A tile lies within the last two axes.
  const std::size_t outer = shape.size() - std::min<std::size_t>(shape.size(), 2);
  const std::int64_t visits =
      element_count(slice(shape, 0, outer)) * element_count(slice(counts, outer, shape.size()));
  const std::int64_t rows = element_count(shape) / shape.back();
  return visits * kCellBytes + rows * (counts.back() - 1) * kCutRowBytes +
         operation.outputs[0].distinct_bytes() / 8;
}

bool suits_gpu(const Node& node, const Setting& setting, std::size_t rank) {
  std::vector<BlockId> memories;
  bool transposes = false;
  for_each_operand(node, [&](const View& view) {
    if (std::ranges::count(memories, setting.memory_of(view.block)) == 0)
      memories.push_back(setting.memory_of(view.block));
    // Only a plain map has tiles for that.
    transposes |= view.shape == node.outputs[0].shape && runs_across(view, node.outputs[0]);
  });
  return !transposes && memories.size() <= setting.most_operands && rank <= kMostIndirectRank &&
         (node.outputs.size() + node.inputs.size()) * rank <= kMostIndirectStrides;
}

}  // namespace

std::optional<Copy> Copy::in(const Node& map, std::size_t output) {
  using enum Instruction::Kind;
  const Program& program = *element_program(map);
  const Instruction* step = &program.instructions[program.outputs[output]];
  if (step->kind == input) return Copy{map.outputs[output], map.inputs[step->args[0]]};
  if (step->kind == cast) step = &program.instructions[step->args[0]];
  if (!map.inputs.empty() && step->kind != scalar && step->kind != constant) return std::nullopt;
  Splicer splicer;
  splicer.program.outputs.push_back(splicer.splice(map, program.outputs[output]));
  return Copy{map.outputs[output],
              {},
              std::make_shared<const Node>(
                  Node{Map{std::move(splicer.program)}, {}, {}, std::move(splicer.scalars)})};
}

Node Copy::node() const {
  if (fill) return {fill->kind, {target}, {}, fill->scalars};
  return {Map{cast_program(target.dtype, target.dtype)}, {target}, {source}};
}

bool run_like(const Pieces& pieces, const View& view) {
  const std::optional<std::size_t> axis = fastest_axis(view);
  return !axis || std::ranges::all_of(pieces, [&](const Piece& piece) {
    return (piece.copy != nullptr && piece.copy->fill) || piece.source.shape[*axis] == 1 ||
           std::abs(piece.source.strides[*axis]) <= std::abs(view.strides[*axis]);
  });
}

Node PieceReader::read(Node map, const std::vector<Pieces>& inputs) {
  std::vector<IndirectMap::Source> sources;
  map.inputs.clear();
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    for (const Piece& piece : inputs[input]) {
      sources.push_back({IndirectMap::Source::Role::piece, input, piece.box.begin});
      map.inputs.push_back(source_of(piece));
    }
  }
  if (sources.size() > inputs.size())
    map.kind = IndirectMap{std::get<Map>(map.kind).program, std::move(sources)};
  return map;
}

View PieceReader::source_of(const Piece& piece) {
  if (piece.copy == nullptr || !piece.copy->fill) return piece.source;
  const View& like = piece.source;
  Node fill = *piece.copy->fill;
  const auto [entry, is_new] = filled_.try_emplace(fill);
  if (is_new) {
    Graph& graph = plan_.graph;
    const BlockId block = entry->second = graph.add_temporary(itemsize(like.dtype));
    fill.outputs.push_back({block, 0, like.dtype, {1}, {0}});
    const bool is_constant =
        !setting_.is_live && std::ranges::all_of(fill.scalars, &ScalarSource::is_constant);
    if (is_constant) graph.blocks[block].role = Block::Role::constant;
    (is_constant ? plan_.setup : graph.nodes).push_back(std::move(fill));
  }
  return {entry->second, 0, like.dtype, like.shape, Dims(like.shape.size(), 0)};
}

std::int64_t launch_bytes(const Setting& setting) { return setting.is_cpu() ? 1 << 10 : 256 << 10; }

std::optional<std::int64_t> extra_bytes(const Node& node, const Setting& setting) {
  if (is_map(node)) return 0;
  if (node.outputs.size() + node.inputs.size() > kMostIndirectOperands) return std::nullopt;
  const Operation operation = normalized_operation(node);
  if (setting.is_cpu()) return extra_bytes_on_cpu(operation);
  if (!suits_gpu(node, setting, operation.outputs[0].shape.size())) return std::nullopt;
  std::int64_t pieces = 0;
  for (const IndirectMap::Group& group : std::get<IndirectMap>(node.kind).groups())
    pieces += group.count > 1 ? static_cast<std::int64_t>(group.count) : 0;
  return node.outputs[0].size() * pieces / kPiecesPerByte;
}

}  // namespace nk::graph
