#include <algorithm>
#include <limits>
#include <map>

#include "core/dtype_visit.h"
#include "graph/passes/attention_formula.h"
#include "graph/passes/passes.h"
#include "graph/subview.h"

namespace nk::graph {
namespace {

// Beyond these, the scores are small beside the other arrays, and products that are planned for
// their shapes do better. A GPU still gains the launches for a few queries.
constexpr std::int64_t kFewestAttendedKeys = 64;
constexpr std::int64_t kFewestCpuQueries = 32;
constexpr std::int64_t kWidestAttendedHead = 256;

View with_last_axes_swapped(View view) {
  const std::size_t rows = view.shape.size() - 2;
  std::swap(view.shape[rows], view.shape.back());
  std::swap(view.strides[rows], view.strides.back());
  return view;
}

double number_of(const TypedScalar& scalar) {
  const ScalarBits bits{scalar.source.bits};
  return scalar.dtype == DType::float32 ? bits.as<float>() : bits.as<double>();
}

// Makes the nodes that compute y = weights @ v from the formula of the weights.
class AttentionWriter {
 public:
  AttentionWriter(Graph& graph, const AttentionFormula& formula, DType dtype)
      : graph_(graph), formula_(formula), dtype_(dtype), real_(compute_dtype(dtype)) {}

  std::vector<Node> write(const View& y, const View& v, Precision precision) && {
    const auto [q, scale] = scaled_queries();
    Node node{Attention{.precision = precision == formula_.precision ? precision : Precision::full,
                        .is_literal = true},
              {y},
              {q, converted(formula_.k.view, dtype_), v},
              {scale, fill()}};
    if (!formula_.biases.empty())
      node.inputs.push_back(
          joined_masks(formula_.biases, real_, ScalarOp::add, ScalarOp::negative));
    if (!formula_.keeps.empty()) {
      node.inputs.push_back(
          joined_masks(formula_.keeps, DType::bool_, ScalarOp::logical_and, ScalarOp::logical_not));
    }
    add_group_axis(node);
    nodes_.push_back(std::move(node));
    return std::move(nodes_);
  }

 private:
  ScalarSource constant(double value) const { return ScalarSource::of(float_bits(real_, value)); }

  ScalarSource fill() const {
    if (formula_.keeps.empty()) return constant(-std::numeric_limits<double>::infinity());
    return formula_.fill.source.is_constant() ? constant(number_of(formula_.fill))
                                              : formula_.fill.source;
  }

  // The kernel takes one scale. Factors that cannot be made into one multiply the queries.
  std::pair<View, ScalarSource> scaled_queries() {
    const View& q = formula_.q.view;
    Node map{Map{}, {}, {q}};
    Program program;
    ValueId value = program.cast(program.input(0, q.dtype), real_);
    double scale = 1;
    for (const auto& [factor, divides] : formula_.factors) {
      const auto* number = std::get_if<TypedScalar>(&factor);
      if (number != nullptr && number->source.is_constant()) {
        scale = divides ? scale / number_of(*number) : scale * number_of(*number);
        continue;
      }
      if (number != nullptr && !divides && number->dtype == real_ && formula_.factors.size() == 1)
        return {converted(q, dtype_), number->source};
      ValueId other = 0;
      if (number != nullptr) {
        other = program.scalar(map.scalars.size(), number->dtype);
        map.scalars.push_back(number->source);
      } else {
        View per_query = std::get<Reading>(factor).view;
        per_query.shape = q.shape;
        other = program.input(map.inputs.size(), per_query.dtype);
        map.inputs.push_back(std::move(per_query));
      }
      value = program.apply(divides ? ScalarOp::divide : ScalarOp::multiply, value,
                            program.cast(other, real_));
    }
    if (map.inputs.size() + map.scalars.size() == 1) return {converted(q, dtype_), constant(scale)};
    program.outputs.push_back(program.cast(value, dtype_));
    map.kind = Map{std::move(program)};
    return {add_map(std::move(map), dtype_), constant(scale)};
  }

  View converted(const View& x, DType dtype) {
    return x.dtype == dtype ? x : add_map({Map{cast_program(x.dtype, dtype)}, {}, {x}}, dtype);
  }

  // The kernel takes one mask of bools, and one of any float dtype.
  View joined_masks(const std::vector<AttentionFormula::Mask>& masks, DType dtype, ScalarOp join,
                    ScalarOp negate) {
    const View& first = masks[0].values.view;
    if (masks.size() == 1 && !masks[0].is_negated && (is_float(dtype) || first.dtype == dtype))
      return first;
    Program program;
    std::vector<View> inputs;
    std::optional<ValueId> result;
    for (const auto& [values, is_negated] : masks) {
      ValueId value = program.cast(program.input(inputs.size(), values.view.dtype), dtype);
      if (is_negated) value = program.apply(negate, value);
      result = result ? program.apply(join, *result, value) : value;
      inputs.push_back(values.view);
    }
    program.outputs.push_back(*result);
    return add_map({Map{std::move(program)}, {}, std::move(inputs)}, dtype);
  }

  // Gives the map a new output, which is broadcast wherever all its inputs are.
  View add_map(Node map, DType dtype) {
    const Dims shape = map.inputs[0].shape;
    Dims distinct = shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (std::ranges::all_of(map.inputs, [&](const View& x) { return x.strides[axis] == 0; }))
        distinct[axis] = 1;
    }
    for (View& input : map.inputs) input.shape = distinct;
    View result{graph_.add_temporary(element_count(distinct) * itemsize(dtype)), 0, dtype, distinct,
                contiguous_strides(distinct)};
    map.outputs = {result};
    nodes_.push_back(std::move(map));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (distinct[axis] == 1) result.strides[axis] = 0;
    }
    result.shape = shape;
    return result;
  }

  // The last batch axis is the group if the keys and values are broadcast along it.
  static void add_group_axis(Node& node) {
    View& k = node.inputs[1];
    View& v = node.inputs[2];
    const std::size_t rows = k.shape.size() - 2;
    if (rows > 0 && k.strides[rows - 1] == 0 && v.strides[rows - 1] == 0) {
      k.shape[rows - 1] = v.shape[rows - 1] = 1;
      return;
    }
    for_each_operand(node, [rows](View& view) {
      view.shape.insert_at(rows, 1);
      view.strides.insert_at(rows, 0);
    });
  }

  Graph& graph_;
  const AttentionFormula& formula_;
  DType dtype_;
  DType real_;
  std::vector<Node> nodes_;
};

// Whether an attention at `position` would find all its inputs as the formula's nodes did, and
// nothing would miss those nodes.
bool can_replace(const Origins& origins, const AttentionFormula& formula, std::size_t position) {
  std::vector<Reading> inputs{formula.q, formula.k};
  for (const auto* masks : {&formula.biases, &formula.keeps}) {
    for (const AttentionFormula::Mask& mask : *masks) inputs.push_back(mask.values);
  }
  for (const AttentionFormula::Factor& factor : formula.factors) {
    if (const auto* array = std::get_if<Reading>(&factor.value)) inputs.push_back(*array);
  }
  const auto is_intact = [&](const Reading& x) { return origins.is_unchanged(x, position); };
  return std::ranges::all_of(inputs, is_intact) && origins.are_private(formula.nodes, position);
}

// The formula of the left factor of the product at `position`, whose right one is `v`.
std::optional<AttentionFormula> formula_to_fuse(const Origins& origins, std::size_t position,
                                                const View& weights, const View& v,
                                                DeviceKind device) {
  if (device == DeviceKind::cpu && weights.shape[weights.shape.size() - 2] < kFewestCpuQueries)
    return std::nullopt;
  // Broadcast weights would be computed again for each of their copies.
  const bool is_broadcast = simplified(weights).size() != weights.size();
  if (weights.shape.back() < kFewestAttendedKeys || v.shape.back() > kWidestAttendedHead ||
      is_broadcast) {
    return std::nullopt;
  }
  std::optional<AttentionFormula> formula = find_attention_formula(origins, {weights, position});
  if (!formula || formula->q.view.shape.back() > kWidestAttendedHead ||
      !can_replace(origins, *formula, position)) {
    return std::nullopt;
  }
  // The values must not be among what goes, as they are in p @ p.
  const auto writes_v = [&](std::size_t i) { return origins.node(i).outputs[0].block == v.block; };
  return std::ranges::any_of(formula->nodes, writes_v) ? std::nullopt : formula;
}

}  // namespace

void fuse_attention(Graph& graph, DeviceKind device) {
  if (std::ranges::count_if(graph.nodes, plain_product) < 2) return;
  const Origins origins(graph);
  // By position. Those of the formulas are empty.
  std::map<std::size_t, std::vector<Node>> replacements;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    const Gemm* product = plain_product(node);
    for (const bool is_transposed : {false, true}) {
      if (product == nullptr || replacements.contains(i)) break;
      const auto turned = [&](const View& x) {
        return is_transposed ? with_last_axes_swapped(x) : x;
      };
      const View v = turned(node.inputs[is_transposed ? 0 : 1]);
      const std::optional<AttentionFormula> formula =
          formula_to_fuse(origins, i, turned(node.inputs[is_transposed ? 1 : 0]), v, device);
      const auto is_taken = [&](std::size_t position) { return replacements.contains(position); };
      if (!formula || std::ranges::any_of(formula->nodes, is_taken)) continue;
      for (const std::size_t position : formula->nodes) replacements[position];
      replacements[i] = AttentionWriter(graph, *formula, v.dtype)
                            .write(turned(node.outputs[0]), v, product->precision);
    }
  }
  if (replacements.empty()) return;
  std::vector<Node> nodes;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    if (const auto found = replacements.find(i); found != replacements.end()) {
      std::ranges::move(found->second, std::back_inserter(nodes));
    } else {
      nodes.push_back(std::move(graph.nodes[i]));
    }
  }
  graph.nodes = std::move(nodes);
}

}  // namespace nk::graph
