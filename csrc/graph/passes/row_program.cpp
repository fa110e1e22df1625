#include "graph/passes/row_program.h"

#include <algorithm>
#include <deque>
#include <limits>

#include "core/operations/sum_pairs.h"
#include "graph/passes/splicer.h"

namespace nk::graph {
namespace {

// On a GPU each takes shared memory, of which wgpu promises enough for this many.
constexpr std::size_t kMostFolds = 8;
// Until the number of inputs is known, totals are the inputs from this one on.
constexpr ValueId kFirstTotal = 1 << 15;
// The views of this block stand for totals, which their offsets number.
constexpr BlockId kTotalsBlock = std::numeric_limits<BlockId>::max();

// Adds to the numbers of the program's inputs from `first` on.
void shift_inputs(Program& program, std::size_t first, std::ptrdiff_t distance) {
  for (Instruction& step : program.instructions) {
    if (step.kind == Instruction::Kind::input && step.args[0] >= first)
      step.args[0] = static_cast<ValueId>(step.args[0] + distance);
  }
}

class RowJoiner {
 public:
  bool add(const Node& node) {
    if (!agree_on_elements(written_, node.inputs)) return false;
    const SmallVector<ValueId, 2> values = compute(node);
    if (is_map(node)) return write(node.outputs, values);

    const Reduce& reduce = std::get<Reduce>(node.kind);
    Node& finish = finishes_.emplace_back(Node{Map{reduce.finish}, {}, {}, node.scalars});
    for (const ValueId term : values) {
      finish.inputs.push_back(
          {kTotalsBlock, std::ssize(written_), splicer_.program.dtype_of(term)});
      written_.push_back(finish.inputs.back());
      splicer_.program.outputs.push_back(fold(reduce.reduction, term));
    }
    return write(node.outputs, compute(finish));
  }

  std::optional<Node> finish(const RowSpace& space, const IsNeeded& is_needed) && {
    if (!fits(splicer_) || folds_.size() > kMostFolds) return std::nullopt;
    Program& program = splicer_.program;
    std::vector<View> outputs;
    SmallVector<ValueId, 2> values;
    for (std::size_t i = 0; i < written_.size(); ++i) {
      const View& view = written_[i];
      if (view.block == kTotalsBlock || !is_needed(view)) continue;
      const auto is_in_the_way = [&](const View& input) { return may_overlap(input, view); };
      if (space.is_per_row(view) && std::ranges::any_of(splicer_.inputs, is_in_the_way))
        return std::nullopt;
      outputs.push_back(view);
      values.push_back(program.outputs[i]);
    }
    program.outputs = std::move(values);
    shift_inputs(program, kFirstTotal, std::ssize(splicer_.inputs) - kFirstTotal);
    return Node{Rows{std::move(program), std::move(folds_), space.interleaved}, std::move(outputs),
                std::move(splicer_.inputs), std::move(splicer_.scalars)};
  }

 private:
  SmallVector<ValueId, 2> compute(const Node& node) {
    SmallVector<ValueId, 2> values;
    for (const ValueId value : element_program(node)->outputs)
      values.push_back(splicer_.append(node, value, written_));
    return values;
  }

  // Gives the total.
  ValueId fold(Reduction reduction, ValueId term) {
    Program& program = splicer_.program;
    const DType dtype = program.dtype_of(term);
    if (dtype == DType::bool_)
      return program.cast(fold(reduction, program.cast(term, DType::int32)), dtype);
    const Rows::Fold wanted{reduction, term};
    const std::size_t number = std::ranges::find(folds_, wanted) - folds_.begin();
    if (number == folds_.size()) {
      folds_.push_back(wanted);
      totals_.push_back(program.input(kFirstTotal + number, dtype));
    }
    return totals_[number];
  }

  bool write(const std::vector<View>& views, const SmallVector<ValueId, 2>& values) {
    if (!agree_on_elements(views, splicer_.inputs) || !agree_on_elements(views, written_))
      return false;
    for (std::size_t i = 0; i < views.size(); ++i) {
      const auto is_replaced = [&](const View& old) { return is_same_view(old, views[i]); };
      const std::size_t place = std::ranges::find_if(written_, is_replaced) - written_.begin();
      if (place == written_.size()) {
        written_.push_back(views[i]);
        splicer_.program.outputs.push_back(0);
      }
      splicer_.program.outputs[place] = values[i];
    }
    return true;
  }

  // Its program's outputs are the latest values of `written_`.
  Splicer splicer_;
  std::vector<View> written_;
  SmallVector<Rows::Fold, 2> folds_;
  SmallVector<ValueId, 2> totals_;
  // The splicer knows a node by its address.
  std::deque<Node> finishes_;
};

class RowPruner {
 public:
  explicit RowPruner(const Node& node)
      : node_(node), old_(std::get<Rows>(node.kind)), copies_(old_.program.instructions.size()) {}

  std::pair<Rows, std::vector<View>> prune() && {
    for (const ValueId output : old_.program.outputs) rows_.program.outputs.push_back(copy(output));
    shift_inputs(rows_.program, kFirstTotal, std::ssize(inputs_) - kFirstTotal);
    rows_.interleaved = old_.interleaved;
    return {std::move(rows_), std::move(inputs_)};
  }

 private:
  ValueId copy(ValueId value) {
    if (const std::optional<ValueId> known = copies_[value]) return *known;
    Instruction step = old_.program.instructions[value];
    for (int i = 0; i < value_arg_count(step); ++i) step.args[i] = copy(step.args[i]);
    if (step.kind == Instruction::Kind::input) step.args[0] = copy_input(step.args[0]);
    rows_.program.instructions.push_back(step);
    return copies_[value].emplace(static_cast<ValueId>(rows_.program.instructions.size() - 1));
  }

  ValueId copy_input(std::size_t number) {
    if (number < node_.inputs.size()) {
      inputs_.push_back(node_.inputs[number]);
      return static_cast<ValueId>(inputs_.size() - 1);
    }
    const auto [reduction, term] = old_.folds[number - node_.inputs.size()];
    const ValueId copied = copy(term);
    rows_.folds.push_back({reduction, copied});
    return static_cast<ValueId>(kFirstTotal + rows_.folds.size() - 1);
  }

  const Node& node_;
  const Rows& old_;
  std::vector<std::optional<ValueId>> copies_;
  Rows rows_;
  std::vector<View> inputs_;
};

}  // namespace

bool suits_rows(const Node& node) {
  const Program* program = element_program(node);
  if (program == nullptr || program->may_fault() || program->has(Instruction::Kind::index))
    return false;
  const auto* reduce = std::get_if<Reduce>(&node.kind);
  return reduce == nullptr || (!gives_position(reduce->reduction) && !gives_moments(*reduce) &&
                               !is_complex(program->dtype_of(program->outputs[0])));
}

std::optional<Node> join_as_rows(std::span<const Node* const> nodes, const RowSpace& space,
                                 const IsNeeded& is_needed, std::size_t most_operands) {
  RowJoiner joiner;
  for (const Node* node : nodes) {
    if (!joiner.add(*node)) return std::nullopt;
  }
  std::optional<Node> joined = std::move(joiner).finish(space, is_needed);
  if (!joined) return std::nullopt;
  prune_rows(*joined);
  if (std::get<Rows>(joined->kind).folds.empty() ||
      joined->outputs.size() + joined->inputs.size() > most_operands) {
    return std::nullopt;
  }
  return joined;
}

void prune_rows(Node& rows) { std::tie(rows.kind, rows.inputs) = RowPruner(rows).prune(); }

void add_row_inputs(Node& rows, std::span<const View> inputs) {
  shift_inputs(std::get<Rows>(rows.kind).program, rows.inputs.size(), std::ssize(inputs));
  rows.inputs.insert(rows.inputs.end(), inputs.begin(), inputs.end());
}

}  // namespace nk::graph
