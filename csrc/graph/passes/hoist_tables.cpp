#include <algorithm>
#include <limits>
#include <numeric>

#include "graph/passes/passes.h"
#include "graph/passes/splicer.h"

namespace nk::graph {
namespace {

// All that one plan keeps, and the most that any step on the way may fill.
constexpr std::int64_t kMostTableBytes = std::int64_t{128} << 20;
// In additions, the work from which an element is better read than computed.
constexpr double kWorkOfARead = 8;

// In additions, roughly.
double own_work(const Node& node) {
  double each = kWorkOfARead;
  if (std::holds_alternative<Map>(node.kind) && has_small_power(node)) {
    each = 1;
  } else if (const auto* map = std::get_if<Map>(&node.kind)) {
    each = 0;
    for (const Instruction& step : map->program.instructions) {
      if (is_elementary_function(step)) {
        each += kWorkOfARead;
      } else if (step.kind == Instruction::Kind::apply || step.kind == Instruction::Kind::select) {
        each += 1;
      }
    }
  }
  return each * static_cast<double>(node.outputs[0].size());
}

// What is known of a node.
struct Facts {
  // Whether it depends on constants alone.
  bool is_pure = false;
  bool defines_block = false;
  // The only node that reads it, if it has just one.
  std::size_t reader = kNone;
  bool has_more_readers = false;
  // What is left to do at each call for its sake, its own work included.
  double work = 0;
  bool is_table = false;
  bool is_in_setup = false;
};

class Hoister {
 public:
  explicit Hoister(Plan& plan)
      : plan_(plan),
        graph_(plan.graph),
        facts_(graph_.nodes.size()),
        producer_(graph_.blocks.size(), kNone) {}

  void hoist() && {
    find_pure_nodes();
    choose_tables();
    move_to_setup();
  }

 private:
  void find_pure_nodes() {
    const std::vector<int> writers = graph_.writer_counts();
    const std::vector<bool> escapes = graph_.escaping_blocks();
    for (std::size_t i = 0; i < facts_.size(); ++i) {
      const Node& node = graph_.nodes[i];
      const BlockId block = node.outputs[0].block;
      Facts& facts = facts_[i];
      facts.defines_block = defines_block(node, writers, escapes);
      // Any other map leaves a copy from its table in its place.
      facts.is_pure = (facts.defines_block ||
                       (std::holds_alternative<Map>(node.kind) && node.outputs.size() == 1)) &&
                      table_bytes(i) <= kMostTableBytes &&
                      std::ranges::all_of(node.scalars, &ScalarSource::is_constant);
      for (const View& input : node.inputs) {
        if (producer_[input.block] == kNone) {
          facts.is_pure = facts.is_pure && graph_.blocks[input.block].role == Block::Role::constant;
          continue;
        }
        Facts& source = facts_[producer_[input.block]];
        source.has_more_readers |= source.reader != kNone && source.reader != i;
        source.reader = i;
      }
      if (facts.is_pure && facts.defines_block) producer_[block] = i;
    }
  }

  std::int64_t table_bytes(std::size_t position) const {
    const View& output = graph_.nodes[position].outputs[0];
    return facts_[position].defines_block ? graph_.blocks[output.block].bytes
                                          : output.size() * itemsize(output.dtype);
  }

  void choose_tables() {
    const auto size_of = [&](std::size_t i) { return graph_.nodes[i].outputs[0].size(); };
    std::int64_t room = kMostTableBytes;
    for (std::size_t i = 0; i < facts_.size(); ++i) {
      Facts& facts = facts_[i];
      if (!facts.is_pure) continue;
      const std::vector<View>& inputs = graph_.nodes[i].inputs;
      facts.work = own_work(graph_.nodes[i]);
      for (auto input = inputs.begin(); input != inputs.end(); ++input) {
        const bool is_new = std::ranges::find(inputs, input->block, &View::block) == input;
        if (is_new && producer_[input->block] != kNone)
          facts.work += facts_[producer_[input->block]].work;
      }
      const bool reader_is_better = facts.reader != kNone && !facts.has_more_readers &&
                                    facts_[facts.reader].is_pure &&
                                    size_of(facts.reader) <= size_of(i);
      if (reader_is_better || facts.work < kWorkOfARead * static_cast<double>(size_of(i)) ||
          table_bytes(i) > room) {
        continue;
      }
      room -= table_bytes(i);
      facts.is_table = true;
      facts.work = 0;
    }
  }

  // The steps towards a table are repeated in the setup, in blocks of their own. So they are not
  // kept, and their other readers can still fuse with them.
  void move_to_setup() {
    for (std::size_t i = facts_.size(); i-- > 0;) {
      facts_[i].is_in_setup |= facts_[i].is_table;
      if (!facts_[i].is_in_setup) continue;
      for (const View& input : graph_.nodes[i].inputs) {
        if (producer_[input.block] != kNone) facts_[producer_[input.block]].is_in_setup = true;
      }
    }
    std::vector<BlockId> twin(graph_.blocks.size());
    std::iota(twin.begin(), twin.end(), 0);
    filter_nodes(graph_.nodes, [&](std::size_t i) {
      const Facts& facts = facts_[i];
      if (!facts.is_in_setup) return true;
      Node& node = graph_.nodes[i];
      Node& step = plan_.setup.emplace_back(node);
      for (View& input : step.inputs) input.block = twin[input.block];
      View& output = step.outputs[0];
      if (!facts.defines_block) {
        output = {graph_.add_temporary(table_bytes(i)), 0, output.dtype, output.shape,
                  dense_strides(output.shape, memory_order(output.shape, output.strides))};
        node = {Map{cast_program(output.dtype, output.dtype)}, node.outputs, {output}};
      } else if (!facts.is_table) {
        twin[output.block] = graph_.add_temporary(table_bytes(i));
        output.block = twin[output.block];
      }
      graph_.blocks[output.block].role = Block::Role::constant;
      return !(facts.is_table && facts.defines_block);
    });
  }

  Plan& plan_;
  Graph& graph_;
  std::vector<Facts> facts_;
  // By block, the pure node that defines it.
  std::vector<std::size_t> producer_;
};

}  // namespace

void hoist_tables(Plan& plan) {
  const std::size_t before = plan.setup.size();
  Hoister(plan).hoist();
  if (plan.setup.size() != before) drop_dead_nodes(plan.graph);
}

}  // namespace nk::graph
