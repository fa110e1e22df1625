#include "graph/passes/row_program.h"

#include <algorithm>
#include <deque>
#include <limits>

#include "core/operations/program_copier.h"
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

void prune_rows(Node& rows) {
  const Rows& old = std::get<Rows>(rows.kind);
  Rows pruned{.interleaved = old.interleaved};
  std::vector<View> inputs;
  ProgramCopier copier(old.program, [&](ValueId value) -> std::optional<std::size_t> {
    const Instruction& step = old.program.instructions[value];
    if (step.kind != Instruction::Kind::input) return std::nullopt;
    if (step.args[0] < rows.inputs.size()) {
      inputs.push_back(rows.inputs[step.args[0]]);
      return inputs.size() - 1;
    }
    const auto [reduction, term] = old.folds[step.args[0] - rows.inputs.size()];
    const ValueId copied = copier.copy(term);
    pruned.folds.push_back({reduction, copied});
    return kFirstTotal + pruned.folds.size() - 1;
  });
  pruned.program = copier.copy_outputs();
  shift_inputs(pruned.program, kFirstTotal, std::ssize(inputs) - kFirstTotal);
  rows.kind = std::move(pruned);
  rows.inputs = std::move(inputs);
}

void add_row_inputs(Node& rows, std::span<const View> inputs) {
  shift_inputs(std::get<Rows>(rows.kind).program, rows.inputs.size(), std::ssize(inputs));
  rows.inputs.insert(rows.inputs.end(), inputs.begin(), inputs.end());
}

}  // namespace nk::graph
