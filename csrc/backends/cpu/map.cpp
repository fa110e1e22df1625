#include <algorithm>

#include "backends/cpu/kernels.h"
#include "backends/cpu/map_plan.h"

namespace nk::cpu {
namespace {

constexpr std::int64_t kTileElements = 1 << 13;
constexpr std::int64_t kTransposedRows = 64;

MapPlan plan_for(const Operation& operation) {
  // Narrow elements go by so fast that finding each tile would count.
  const auto is_narrow = [](const Operand& operand) { return itemsize(operand.dtype) < 4; };
  const bool has_narrow_operands = std::ranges::all_of(operation.inputs, is_narrow) &&
                                   std::ranges::all_of(operation.outputs, is_narrow);
  MapPlan plan(operation, has_narrow_operands ? kTaskElements : kTileElements, kTransposedRows);
  // Out of the caches, a transposition is faster if it stays on the same pages for longer.
  constexpr std::int64_t kLongRun = 1024;
  return plan.is_large && plan.transposes ? MapPlan(operation, kLongRun * kTransposedRows, kLongRun)
                                          : plan;
}

class MapKernel final : public Kernel {
 public:
  MapKernel(const Map& map, const Operation& operation)
      : plan_(plan_for(operation)),
        program_(map.program, plan_.layouts(operation), plan_.row.size, plan_.column.size,
                 plan_.is_large),
        runs_(plan_.grid.count(), element_count(operation.outputs[0].shape) * program_.cost()) {}

  void launch(const Arguments& arguments) const override {
    const bool streaming = plan_.streams(arguments);
    runs_.share_out([&](std::int64_t first, std::int64_t last) {
      TileRunner runner(program_, arguments.scalars, streaming);
      for (std::int64_t tile = first; tile < last; ++tile) {
        Addresses addresses = addresses_of(arguments);
        const TilePlace place = plan_.grid.locate(tile, addresses);
        runner.run(addresses.data(), place.rows, place.columns, place.position);
      }
    });
  }

 private:
  MapPlan plan_;
  TileProgram program_;
  Runs runs_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const Map& map, const Operation& operation) {
  return std::make_unique<MapKernel>(map, operation);
}

}  // namespace nk::cpu
