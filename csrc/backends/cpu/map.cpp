#include "backends/cpu/kernels.h"
#include "backends/cpu/map_plan.h"

namespace nk::cpu {
namespace {

constexpr std::int64_t kTileElements = 1 << 13;
constexpr std::int64_t kTransposedRows = 64;

class MapKernel final : public Kernel {
 public:
  MapKernel(const Map& map, const Operation& operation)
      : plan_(operation, kTileElements, kTransposedRows),
        program_(map.program, plan_.layouts(operation), plan_.row.size, plan_.column.size),
        tiles_per_task_(items_per_task(
            plan_.grid.count(), element_count(operation.outputs[0].shape) * program_.cost())) {}

  void launch(const Arguments& arguments) const override {
    const bool streaming = plan_.streams(arguments);
    parallel_runs(plan_.grid.count(), tiles_per_task_, [&](std::int64_t first, std::int64_t last) {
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
  std::int64_t tiles_per_task_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const Map& map, const Operation& operation) {
  return std::make_unique<MapKernel>(map, operation);
}

}  // namespace nk::cpu
