#include "backends/wgpu/plan/kernels.h"
#include "backends/wgpu/shader/axes.h"

namespace nk::wgpu {
namespace {

bool is_wide_index(DType dtype) {
  switch (dtype) {
    case DType::int32: return false;
    case DType::int64: return true;
    default: unhandled_dtype("the indices of take on wgpu", dtype);
  }
}

// The positions from `first` to `end`.
void add_gathered(Plan& plan, const Gather& gather, const Views& operands, std::int64_t first,
                  std::int64_t end, std::int64_t lanes) {
  const View& output = operands[0];
  const View& source = operands[1];
  const View& indices = operands[2];

  Shader shader(plan);
  Axes axes(shader, "all", output.shape, 0, output.shape.size(), end - first < kSmallWork ? 3 : 1);
  axes.write("output", output, lanes);
  axes.read("indices", indices, lanes);
  axes.locate("source", source);
  shader.read("source", source);
  shader.parameter("first", first);
  shader.parameter("end", end);
  shader.parameter("extent", gather.extent);
  shader.parameter("stride", gather.stride);
  shader.report_faults();
  shader.include("indexing/gather.wgsl", {{"lanes", digits(lanes)},
                                          {"labels", digits(gather.labels)},
                                          {"wide", digits(is_wide_index(indices.dtype))}});
  shader.dispatch(ceil_div(end - first, lanes * kWorkgroupSize));
}

}  // namespace

void add_steps(Plan& plan, const Gather& gather, const Views& operands) {
  if (gather.extent > kMaxElements) {
    fail<UnsupportedError>("take: an axis of ", gather.extent, " elements is past the ",
                           kMaxElements, " that wgpu can index");
  }
  constexpr std::int64_t kLanes = 4;
  const std::int64_t count = element_count(operands[0].shape);
  const std::int64_t whole = count < kSmallWork ? 0 : count / kLanes * kLanes;
  if (whole > 0) add_gathered(plan, gather, operands, 0, whole, kLanes);
  if (whole < count) add_gathered(plan, gather, operands, whole, count, 1);
}

}  // namespace nk::wgpu
