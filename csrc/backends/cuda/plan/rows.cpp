#include "backends/gpu/rows.h"

#include <algorithm>

#include "backends/cuda/plan/kernel_builder.h"

namespace nk::cuda {
namespace {

constexpr gpu::RowPlan::Tuning kRowTuning{
    .most_lanes = 8, .usual_share = 8, .usual_threads = 512, .most_threads = 1024};
// With 64 registers each, a processor runs this many threads. Half of those are left for the row.
constexpr std::int64_t kLeanThreads = 1024;
constexpr std::int64_t kLeanRegisters = 32;
// The same with 40 registers, which do for a short program. Only from Ampere do so many fit.
constexpr std::int64_t kLeanerThreads = 1536;
constexpr std::int64_t kLeanerRegisters = 16;

// Spells the stages in the terms of kernels_cuda/reductions/rows.cu. Value i is the variable s<i>.
class StageWriter {
 public:
  StageWriter(KernelBuilder& kernel, const gpu::RowPlan& rows, const Views& operands)
      : kernel_(kernel), rows_(rows), cut_(rows.cut), operands_(operands) {}

  void write() && {
    for (int i = 0; i < std::ssize(cut_.values); ++i) {
      const RowStages::Value& value = cut_.values[i];
      statements_ += text(value.is_per_row ? "PerRow<" : "PerElement<", cuda_type(value.dtype),
                          "> s", i, ";\n");
      if (rows_.is_loaded_first(i)) statements_ += transfer("load", i);
    }
    for (const RowStages::Stage& stage : cut_.stages) {
      write_part(stage.per_row, true);
      write_part(stage.per_element, false);
      for (const auto& [reduction, term, total] : stage.folds) {
        statements_ +=
            text("s", total, " = share.fold<reduction::",
                 kSavedNames<Reduction>[static_cast<std::size_t>(reduction)], ">(s", term, ");\n");
      }
    }
    kernel_.define("programs", programs_);
    kernel_.define("stages", statements_);
  }

 private:
  std::string transfer(std::string_view verb, int value, std::string_view pack = "") const {
    const View& operand = operands_[value];
    return text("share.", verb,
                "<Access::", access_along(operand, operand.shape.size() - 1, rows_.lanes), ">(s",
                value, ", ", value, pack, ");\n");
  }

  void write_part(const RowStages::Part& part, bool is_per_row) {
    if (part.outputs.empty()) return;
    const std::string name = text("part", part_count_++);
    programs_ += kernel_.program_text(name, part.program);
    Substitutions values{{"name", name},
                         {"packs", is_per_row ? "1" : "kPacks"},
                         {"lanes", is_per_row ? "1" : "kLanes"},
                         {"loads", ""}};
    const auto list = [&](const std::string& group, const SmallVector<int, 4>& members) {
      std::string& declarations = values[group + "_members"];
      std::string& packs = values[group + "s"];
      for (std::size_t i = 0; i < members.size(); ++i) {
        declarations += text("decltype(s", members[i], ".at(0)) x", i, "; ");
        packs += text("s", members[i], ".at(pack), ");
      }
    };
    list("input", part.inputs);
    list("output", part.outputs);
    for (const int value : part.inputs) {
      if (cut_.is_operand(value) && !rows_.is_loaded_first(value))
        values["loads"] += transfer("load", value, ", pack");
    }
    statements_ += substitute(kernel_file("kernels_cuda/reductions/rows_part.cuh"), values);
    for (const int value : part.outputs) {
      if (cut_.is_output(value)) statements_ += transfer("store", value);
    }
  }

  KernelBuilder& kernel_;
  const gpu::RowPlan& rows_;
  const RowStages& cut_;
  const Views& operands_;
  std::string programs_;
  std::string statements_;
  int part_count_ = 0;
};

}  // namespace

void add_steps(Plan& plan, const Rows& kind, const Views& operands) {
  const gpu::RowPlan rows(kind, operands, kRowTuning);
  const std::size_t last = operands[0].shape.size() - 1;
  const std::int64_t threads = std::max(kBlockThreads, rows.team);
  const std::int64_t teams = threads / rows.team;
  const bool is_lean =
      rows.registers <= kLeanRegisters && std::ranges::none_of(rows.cut.values, [](const auto& v) {
        return !v.is_per_row && itemsize(v.dtype) > 4;
      });
  const bool is_leaner =
      rows.registers <= kLeanerRegisters && rows.has_short_program && plan.target.capability >= 80;

  KernelBuilder kernel("reductions/rows", operands);
  kernel.define("threads", threads);
  kernel.define("blocks_per_processor",
                is_lean ? (is_leaner ? kLeanerThreads : kLeanThreads) / threads : 1);
  kernel.define("rank", last);
  kernel.define("interleaved", kind.interleaved);
  kernel.define("lanes", rows.lanes);
  kernel.define("packs", rows.packs);
  StageWriter(kernel, rows, operands).write();
  kernel.push(rows.row_count);
  kernel.push(rows.length);
  kernel.push_strides(last);
  kernel.push_axes(0, last);
  const Extent2 block = kind.interleaved ? Extent2{teams, rows.team} : Extent2{rows.team, teams};
  plan.steps.push_back({kernel.finish({ceil_div(rows.row_count, teams)}, block)});
}

}  // namespace nk::cuda
