#include "graph/passes/attention_formula.h"

#include <algorithm>

#include "core/dtype_visit.h"

namespace nk::graph {
namespace {

bool holds_values_of(DType wide, DType narrow) { return promote(wide, narrow) == wide; }

// Whether the program only casts its one input between float dtypes, none narrower than `least`.
bool only_casts(const Program& program, DType least) {
  return std::ranges::all_of(program.instructions, [least](const Instruction& step) {
    return (step.kind == Instruction::Kind::input || step.kind == Instruction::Kind::cast) &&
           is_float(step.dtype) && holds_values_of(step.dtype, least);
  });
}

// Reads the formula from its end. Each method takes a value and tells whether it is that part of
// the formula. One that says no may have left marks, so an alternative is tried on a copy.
class FormulaReader {
 public:
  FormulaReader(const Origins& origins, const View& weights)
      : origins_(&origins), keys_(weights.shape.back()), dtype_(weights.dtype) {}

  std::optional<AttentionFormula> read(const Reading& weights) && {
    if (!read_weights(open(weights))) return std::nullopt;
    // A cast to fewer digits than the product has is meant to round.
    const auto is_wide_enough = [&](DType dtype) {
      return holds_values_of(dtype, formula_.q.view.dtype);
    };
    if (!std::ranges::all_of(dtypes_, is_wide_enough)) return std::nullopt;
    return std::move(formula_);
  }

 private:
  using Kind = Instruction::Kind;

  // What gives a value, past casts and copies: a step of a map, or a node of another kind.
  struct Step {
    MapValue value;
    // Null for a node of another kind, and both are if nothing is known.
    const Instruction* instruction = nullptr;
    const Node* node = nullptr;

    bool applies(ScalarOp op) const {
      return instruction != nullptr && instruction->kind == Kind::apply && instruction->op == op;
    }
    template <class NodeKind>
    const NodeKind* get() const {
      return node == nullptr ? nullptr : std::get_if<NodeKind>(&node->kind);
    }
  };

  Step open(const Reading& reading) {
    const DType dtype = reading.view.dtype;
    const std::optional<std::size_t> position = origins_->writer(reading);
    if (!position || !is_float(dtype) || !holds_values_of(compute_dtype(dtype_), dtype) ||
        formula_.nodes.size() > kMostNodes) {
      return {};
    }
    dtypes_.push_back(dtype);
    formula_.nodes.push_back(*position);
    const Node& node = origins_->node(*position);
    const auto* map = std::get_if<Map>(&node.kind);
    if (map == nullptr) return {.value = {*position, reading.view, 0}, .node = &node};
    return open(MapValue{*position, reading.view, map->program.outputs[0]});
  }

  Step open(const MapValue& given) {
    const MapValue value = past_casts(given);
    if (const std::optional<Reading> reading = origins_->input(value)) return open(*reading);
    return {.value = value, .instruction = &origins_->instruction(value)};
  }

  MapValue past_casts(MapValue value) {
    while (origins_->instruction(value).kind == Kind::cast) {
      const MapValue source = origins_->argument(value, 0);
      const DType to = origins_->instruction(value).dtype;
      if (!is_float(to) || !is_float(origins_->instruction(source).dtype)) break;
      dtypes_.push_back(to);
      value = source;
    }
    return value;
  }

  MapValue argument(const Step& step, int which) const {
    return origins_->argument(step.value, which);
  }
  std::optional<Reading> array(const MapValue& value) { return origins_->input(past_casts(value)); }
  std::optional<TypedScalar> scalar(const MapValue& given) {
    const MapValue value = past_casts(given);
    const Instruction& step = origins_->instruction(value);
    if (step.kind == Kind::constant) return TypedScalar{ScalarSource::of({step.bits}), step.dtype};
    if (step.kind != Kind::scalar) return std::nullopt;
    return TypedScalar{origins_->node(value.position).scalars[step.args[0]], step.dtype};
  }

  template <class Read>
  bool attempt(const Read& read) {
    FormulaReader trial = *this;
    if (!read(trial)) return false;
    *this = std::move(trial);
    return true;
  }

  bool read_weights(const Step& step) {
    if (const auto* softmax = step.get<Softmax>()) {
      const View& rows = step.node->outputs[0];
      const ScalarSource one = ScalarSource::of(float_bits(compute_dtype(rows.dtype), 1));
      if (softmax->logarithm || step.node->scalars[0] != one || rows.shape.back() != keys_ ||
          rows.strides.back() != step.value.output.strides.back()) {
        return false;
      }
      const std::size_t position = step.value.position;
      return read_scores(
          open({origins_->aligned(position, step.value.output, step.node->inputs[0]), position}));
    }
    if (!step.applies(ScalarOp::divide)) return false;
    const std::optional<Reading> powers = with_its_own(Reduction::sum, step);
    const Step power = powers ? open(*powers) : Step();
    const Step shift = power.applies(ScalarOp::exp) ? open(argument(power, 0)) : Step();
    if (!shift.applies(ScalarOp::subtract)) return false;
    const std::optional<Reading> scores = with_its_own(Reduction::max, shift);
    return scores && read_scores(open(*scores));
  }

  // The step's first argument, if its second is that array reduced along the keys.
  std::optional<Reading> with_its_own(Reduction reduction, const Step& step) {
    std::optional<Reading> x = array(argument(step, 0));
    const Step second = open(argument(step, 1));
    const auto* reduce = second.get<Reduce>();
    if (!x || reduce == nullptr || reduce->reduction != reduction ||
        !only_casts(reduce->element, x->view.dtype) || !only_casts(reduce->finish, x->view.dtype) ||
        second.node->inputs.size() != 1 || second.value.output.strides.back() != 0) {
      return std::nullopt;
    }
    const View& lines = second.node->inputs[0];
    if (lines.shape.size() != second.node->outputs[0].shape.size() + 1 ||
        lines.shape.back() != keys_) {
      return std::nullopt;
    }
    Reading reduced{origins_->aligned(second.value.position, second.value.output, lines),
                    second.value.position};
    reduced.view.strides.back() = lines.strides.back();
    const bool is_same =
        is_same_view(reduced.view, x->view) && origins_->writer(reduced) == origins_->writer(*x);
    return is_same ? x : std::nullopt;
  }

  bool read_scores(const Step& step) {
    if (step.instruction == nullptr || step.instruction->kind != Kind::select)
      return read_biased(step);
    MapValue condition = argument(step, 0);
    if (origins_->instruction(condition).kind == Kind::cast)
      condition = origins_->argument(condition, 0);
    const std::optional<Reading> keep = origins_->input(condition);
    const bool keeps_false = scalar(argument(step, 1)).has_value();
    const std::optional<TypedScalar> fill = scalar(argument(step, keeps_false ? 1 : 2));
    if (!keep || !fill || formula_.keeps.size() == kMostOfEach) return false;
    if (!formula_.keeps.empty() && *fill != formula_.fill) return false;
    formula_.keeps.push_back({*keep, keeps_false});
    formula_.fill = *fill;
    // Only a known number can be converted here.
    return (fill->source.is_constant() || fill->dtype == compute_dtype(dtype_)) &&
           read_scores(open(argument(step, keeps_false ? 2 : 1)));
  }

  bool read_biased(const Step& step) {
    const bool subtracts = step.applies(ScalarOp::subtract);
    if (!subtracts && !step.applies(ScalarOp::add)) return read_scaled(step);
    // A score vanishes beside a bias of -1e9 in float32, as it would not in float64.
    if (!holds_values_of(step.instruction->dtype, compute_dtype(dtype_))) return false;
    const auto with_scores_at = [&](int place) {
      return attempt([&](FormulaReader& trial) {
        const std::optional<Reading> bias = trial.array(argument(step, 1 - place));
        if (!bias) return false;
        trial.formula_.biases.push_back({*bias, subtracts});
        return trial.read_biased(trial.open(argument(step, place)));
      });
    };
    return formula_.biases.size() < kMostOfEach &&
           (with_scores_at(0) || (!subtracts && with_scores_at(1)));
  }

  bool read_scaled(const Step& step) {
    const bool divides = step.applies(ScalarOp::divide);
    if (!divides && !step.applies(ScalarOp::multiply)) return read_product(step);
    const auto with_product_at = [&](int place) {
      return attempt([&](FormulaReader& trial) {
        return trial.read_factor(argument(step, 1 - place), divides) &&
               trial.read_scaled(trial.open(argument(step, place)));
      });
    };
    return formula_.factors.size() < kMostOfEach &&
           (with_product_at(0) || (!divides && with_product_at(1)));
  }

  bool read_factor(const MapValue& value, bool divides) {
    if (const std::optional<TypedScalar> number = scalar(value)) {
      formula_.factors.push_back({*number, divides});
      return true;
    }
    const std::optional<Reading> per_query = array(value);
    if (!per_query || per_query->view.strides.back() != 0) return false;
    formula_.factors.push_back({*per_query, divides});
    return true;
  }

  bool read_product(const Step& step) {
    const Gemm* gemm = step.node == nullptr ? nullptr : plain_product(*step.node);
    if (gemm == nullptr) return false;
    // Where each score's row of a, and column of b, begins, and the step along that.
    const auto lines_of = [&](std::size_t input) {
      View lines = step.node->inputs[input];
      const std::size_t summed = lines.shape.size() - 1 - input;
      const std::int64_t stride = std::exchange(lines.strides[summed], 0);
      return std::pair(origins_->aligned(step.value.position, step.value.output, lines), stride);
    };
    auto q = lines_of(0);
    auto k = lines_of(1);
    if (q.first.strides.back() != 0) std::swap(q, k);
    const std::size_t queries = q.first.shape.size() - 2;
    if (q.first.strides.back() != 0 || k.first.strides[queries] != 0) return false;
    k.first.shape[queries] = keys_;
    k.first.strides[queries] = k.first.strides.back();
    for (auto* operand : {&q, &k}) {
      operand->first.shape.back() = step.node->inputs[0].shape.back();
      operand->first.strides.back() = operand->second;
    }
    formula_.q = {q.first, step.value.position};
    formula_.k = {k.first, step.value.position};
    formula_.precision = gemm->precision;
    return true;
  }

  // These keep the search short in a long chain of maps.
  static constexpr std::size_t kMostNodes = 32;
  static constexpr std::size_t kMostOfEach = 3;

  const Origins* origins_;
  std::int64_t keys_;
  DType dtype_;
  AttentionFormula formula_;
  // All that values are stored in or cast to.
  std::vector<DType> dtypes_;
};

}  // namespace

const Gemm* plain_product(const Node& node) {
  const auto* gemm = std::get_if<Gemm>(&node.kind);
  const DType dtype = node.outputs[0].dtype;
  const bool is_plain = gemm != nullptr && *gemm == Gemm{.precision = gemm->precision} &&
                        node.inputs.size() == 2 && is_float(dtype) &&
                        node.inputs[1].dtype == dtype &&
                        node.scalars[0] == ScalarSource::of(float_bits(compute_dtype(dtype), 1));
  return is_plain ? gemm : nullptr;
}

std::optional<AttentionFormula> find_attention_formula(const Origins& origins,
                                                       const Reading& weights) {
  return FormulaReader(origins, weights.view).read(weights);
}

}  // namespace nk::graph
