#include "backends/gpu/rows.h"

#include <set>

#include "backends/gpu/reductions.h"
#include "backends/wgpu/plan/kernels.h"
#include "backends/wgpu/shader/program_text.h"
#include "backends/wgpu/shader/team.h"

namespace nk::wgpu {
namespace {

constexpr gpu::RowPlan::Tuning kRowTuning{.most_lanes = 4,
                                          .usual_share = 16,
                                          .usual_threads = kWorkgroupSize,
                                          .most_threads = kWorkgroupSize};
// The form that compiles fastest.
constexpr gpu::RowPlan::Tuning kSmallRowTuning{.most_lanes = 1,
                                               .usual_share = 1,
                                               .usual_threads = kWorkgroupSize,
                                               .most_threads = kWorkgroupSize};

std::string operand_name(int value) { return text("x", value); }

// Spells the stages with the files kernels_wgsl/reductions/rows_*.wgsl.
class StageSpeller {
 public:
  StageSpeller(Shader& shader, const gpu::RowPlan& rows, bool subgroups)
      : shader_(shader),
        rows_(rows),
        cut_(rows.cut),
        subgroups_(subgroups),
        bits_(cut_.values.size()) {}

  std::string spell() && {
    for (int i = 0; i < cut_.operand_count; ++i) {
      if (rows_.is_loaded_first(i)) load(i);
    }
    for (const RowStages::Stage& stage : cut_.stages) {
      run(stage.per_row, true);
      run(stage.per_element, false);
      for (const RowStages::Fold& each : stage.folds) fold(each);
    }
    return std::move(statements_);
  }

 private:
  void append(std::string_view file, bool is_per_row, Substitutions values) {
    values.insert({{"per_row", digits(is_per_row)},
                   {"packs", digits(rows_.packs)},
                   {"lanes", digits(rows_.lanes)}});
    statements_ += substitute(kernel_file(text("kernels_wgsl/reductions/", file)), values);
  }

  std::string fresh(std::string_view stem) { return text(stem, name_count_++); }

  void load(int value) {
    const bool is_per_row = cut_.values[value].is_per_row;
    const std::string variable = fresh("loaded");
    append("rows_load.wgsl", is_per_row,
           {{"variable", variable}, {"operand", operand_name(value)}});
    bits_[value] = is_per_row ? variable : variable + "_$k[$lane]";
  }

  void run(const RowStages::Part& part, bool is_per_row) {
    if (part.outputs.empty()) return;
    Views inputs;
    std::string arguments;
    for (const int value : part.inputs) {
      if (cut_.is_operand(value) && !rows_.is_loaded_first(value)) load(value);
      inputs.push_back({{cut_.values[value].dtype}});
      arguments += ", " + bits_[value];
    }
    const std::string name = fresh("part");
    declare_program(shader_, name, part.program, inputs);
    append("rows_part.wgsl", is_per_row, {{"name", name}, {"arguments", arguments}});
    for (std::size_t i = 0; i < part.outputs.size(); ++i) {
      const int value = part.outputs[i];
      bits_[value] = text("of_", name, is_per_row ? "" : "_$k_$lane", ".y", i);
      if (!cut_.is_output(value)) continue;
      append("rows_store.wgsl", is_per_row,
             {{"operand", operand_name(value)}, {"value", bits_[value]}});
    }
  }

  void fold(const RowStages::Fold& fold) {
    const DType dtype = cut_.values[fold.term].dtype;
    const std::string combine = function_for(gpu::operator_of(fold.reduction), dtype);
    const std::string identity = "identity_of_" + combine;
    if (declared_.insert(combine).second) {
      Team::declare_fold(shader_, combine, wgsl_type(dtype), subgroups_);
      shader_.constant(identity, gpu::identity_of(fold.reduction, dtype), dtype);
    }
    bits_[fold.total] = fresh("total");
    append("rows_fold.wgsl", false,
           {{"variable", bits_[fold.total]},
            {"term", bits_[fold.term]},
            {"dtype", text(dtype)},
            {"identity", identity},
            {"extreme", text(fold.reduction == Reduction::max ? "max" : "min")},
            {"is_float_extreme", digits(is_float(dtype) && (fold.reduction == Reduction::max ||
                                                            fold.reduction == Reduction::min))},
            {"T", wgsl_type(dtype)},
            {"operator", combine}});
  }

  Shader& shader_;
  const gpu::RowPlan& rows_;
  const RowStages& cut_;
  bool subgroups_;
  // An expression for each value's bits, in lane $lane of pack $k.
  std::vector<std::string> bits_;
  std::set<std::string> declared_;
  std::string statements_;
  int name_count_ = 0;
};

}  // namespace

void add_steps(Plan& plan, const Rows& kind, const Views& operands) {
  const Dims& shape = operands[0].shape;
  const std::size_t last = shape.size() - 1;
  const bool is_small = element_count(shape) < kSmallWork;
  const gpu::RowPlan rows(kind, operands, is_small ? kSmallRowTuning : kRowTuning);

  Shader shader(plan);
  Axes row_axes(shader, "rows", shape, 0, last, is_small ? 2 : 1);
  Axes along(shader, "along", shape, last, last + 1);
  for (int i = 0; i < rows.cut.operand_count; ++i) {
    const std::string name = operand_name(i);
    const std::int64_t lanes = rows.cut.values[i].is_per_row ? 1 : rows.lanes;
    rows.cut.is_output(i) ? along.write(name, operands[i], lanes)
                          : along.read(name, operands[i], lanes);
    row_axes.locate(name, operands[i]);
  }
  const Team team{rows.team, kind.interleaved};
  const bool subgroups = shader.features().subgroups && !is_small;
  team.declare(shader, subgroups);
  const std::string stages = StageSpeller(shader, rows, subgroups).spell();
  shader.include(
      "reductions/rows.wgsl",
      {{"packs", digits(rows.packs)}, {"lanes", digits(rows.lanes)}, {"stages", stages}});
  shader.dispatch(ceil_div(rows.row_count, team.per_workgroup()));
}

}  // namespace nk::wgpu
