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

}  // namespace

void add_steps(Plan& plan, const Gather& gather, const Views& operands) {
  const View& output = operands[0];
  const View& source = operands[1];
  const View& indices = operands[2];
  const std::int64_t count = element_count(output.shape);
  const std::int64_t lanes = count >= kSmallWork && count % 4 == 0 ? 4 : 1;
  if (gather.extent > kMaxElements) {
    fail<UnsupportedError>("take: an axis of ", gather.extent, " elements is past the ",
                           kMaxElements, " that wgpu can index");
  }

  Shader shader(plan);
  Axes axes(shader, "all", output.shape, 0, output.shape.size(), count < kSmallWork ? 3 : 1);
  axes.write("output", output, lanes);
  axes.read("indices", indices, lanes);
  axes.locate("source", source);
  shader.read("source", source);
  shader.parameter("extent", gather.extent);
  shader.parameter("stride", gather.stride);
  shader.report_faults();
  shader.include("indexing/gather.wgsl", {{"lanes", digits(lanes)},
                                      {"labels", digits(gather.labels)},
                                      {"wide", digits(is_wide_index(indices.dtype))}});
  shader.dispatch(ceil_div(count, lanes * kWorkgroupSize));
}

}  // namespace nk::wgpu
