#include "backends/wgpu/plan/plan.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/wgpu/plan/float64.h"
#include "backends/wgpu/plan/kernels.h"
#include "backends/wgpu/plan/slices.h"
#include "core/support/error.h"

namespace nk::wgpu {
namespace {

class Dispatches final : public Kernel {
 public:
  Dispatches(Runtime& runtime, std::vector<Step> steps, std::vector<Table> tables)
      : runtime_(runtime), steps_(std::move(steps)), tables_(std::move(tables)) {}

  void launch(const Arguments& arguments) const override {
    SmallVector<Buffer, 8> buffers;
    for (const auto group : {arguments.outputs, arguments.inputs, arguments.scratch}) {
      buffers.append(group.begin(), group.end());
    }
    // They outlive the lock, which releasing one takes.
    std::vector<std::shared_ptr<void>> tables;
    tables.reserve(tables_.size());
    for (const Table& table : tables_) {
      tables.push_back(runtime_.tables.get(table.key, table.bytes, [&] { return upload(table); }));
    }
    const auto buffer_of = [&](std::size_t argument) {
      return argument < kFirstTable ? buffers[argument]
                                    : Buffer{tables[argument - kFirstTable].get()};
    };

    const auto lock = runtime_.stream.lock();
    for (const Step& step : steps_) {
      TrackedBuffers blocks;
      for (const std::size_t argument : step.buffers) {
        blocks.push_back(static_cast<TrackedBuffer*>(buffer_of(argument).handle));
      }
      SmallVector<std::uint32_t, 64> words(step.parameters.begin(), step.parameters.end());
      for (const auto& [word, argument, log2_itemsize] : step.starts) {
        words[word] += static_cast<std::uint32_t>(buffer_of(argument).offset >> log2_itemsize);
      }
      for (const auto& [word, slot] : step.scalars) {
        std::memcpy(&words[word], &arguments.scalars[slot], sizeof(ScalarBits));
      }
      runtime_.stream.dispatch(step.pipeline, std::move(blocks), words, step.grid, step.work);
    }
  }

 private:
  std::shared_ptr<void> upload(const Table& table) const {
    constexpr std::size_t kBindingBytes = 64;
    const std::size_t bytes = round_up(table.bytes, kBindingBytes);
    void* handle = runtime_.allocate(bytes);
    if (handle == nullptr)
      fail<MemoryError>("wgpu has no room for a table of ", byte_count_text(bytes));
    std::shared_ptr<void> block(
        handle, [&runtime = runtime_, bytes](void* unused) { runtime.release(unused, bytes); });
    runtime_.upload(handle, table.compute().data(), table.bytes);
    return block;
  }

  Runtime& runtime_;
  std::vector<Step> steps_;
  std::vector<Table> tables_;
};

}  // namespace

Plan::Plan(Runtime& runtime, const Operation& operation)
    : runtime(runtime),
      narrows_float64_(!runtime.context.features().float64 && computes_in_float64(operation)),
      arithmetic_(arithmetic(operation)),
      output_count_(operation.outputs.size()) {
  if (!narrows_float64_ && computes_in_float64(operation))
    arithmetic_ = runtime.pace.work_of_float64(arithmetic_);
  const bool is_product = std::holds_alternative<Gemm>(operation.kind) ||
                          std::holds_alternative<FusedGemm>(operation.kind);
  if (is_product && is_float(operation.inputs[0].dtype) && runtime.context.adapter().is_nvidia())
    arithmetic_ *= kWorkOfTunedProduct;
  for (const Operand& x : operation.outputs) first_with_handle_.push_back(x.shares_handle_with);
  for (const Operand& x : operation.inputs) first_with_handle_.push_back(x.shares_handle_with);
}

void Plan::add_with_scalars(const Operation::Kind& kind, const Views& outputs, const Views& inputs,
                            std::span<const ScalarBits> scalars) {
  const std::size_t first = steps.size();
  add(kind, outputs, inputs);
  for (Step& step : std::span(steps).subspan(first)) {
    for (const auto& [word, slot] : std::exchange(step.scalars, {}))
      std::memcpy(&step.parameters[word], &scalars[slot], sizeof(ScalarBits));
  }
}

void Plan::add_normalized(const Operation::Kind& kind, const Views& operands) {
  std::visit([&](const auto& alternative) { add_steps(*this, alternative, operands); }, kind);
}

View Plan::add_table(std::string_view name, DType dtype, std::int64_t count,
                     std::function<std::vector<std::byte>()> compute) {
  const std::string key = text(name, " ", dtype);
  const auto index =
      static_cast<std::size_t>(std::ranges::find(tables_, key, &Table::key) - tables_.begin());
  if (index == tables_.size()) {
    tables_.push_back({key, static_cast<std::size_t>(count * itemsize(dtype)), std::move(compute)});
    check_scratch(tables_.back().bytes);
  }
  return {{dtype, {count}, {1}, true}, {Slot::Group::table, index}};
}

std::size_t Plan::argument(const Slot& slot) const {
  if (slot.group == Slot::Group::table) return kFirstTable + slot.index;
  if (slot.group == Slot::Group::output) return slot.index;
  return slot.index +
         (slot.group == Slot::Group::input ? output_count_ : first_with_handle_.size());
}

std::size_t Plan::bound_argument(const Slot& slot) const {
  const std::size_t own = argument(slot);
  return own < first_with_handle_.size() ? first_with_handle_[own] : own;
}

double Plan::work() const {
  double total = arithmetic_;
  for (const Step& step : steps) total += step.work;
  return total;
}

std::unique_ptr<Kernel> Plan::finish() {
  // Only the whole operation's arithmetic is known. The steps share it as they share the traffic.
  double traffic = 0;
  for (const Step& step : steps) traffic += step.work;
  for (Step& step : steps) step.work *= 1 + arithmetic_ / traffic;
  auto kernel = std::make_unique<Dispatches>(
      runtime, in_slices(std::move(steps), runtime.pace.most_work()), std::move(tables_));
  kernel->scratch_bytes = std::move(scratch_bytes);
  return kernel;
}

void Plan::check_scratch(std::size_t bytes) const {
  if (bytes > runtime.largest_block()) {
    fail<UnsupportedError>("this needs ", byte_count_text(bytes), " of working memory, past the ",
                           byte_count_text(runtime.largest_block()), " that wgpu can bind here");
  }
}

}  // namespace nk::wgpu
