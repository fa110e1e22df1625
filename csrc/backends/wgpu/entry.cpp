#include "backends/wgpu/entry.h"

#include "backends/wgpu/plan/float64.h"
#include "backends/wgpu/runtime/runtime.h"

namespace nk::wgpu {

std::vector<DeviceInfo> enumerate() {
  std::vector<DeviceInfo> devices;
  for (const Adapter& adapter : adapters()) devices.push_back(adapter.info);
  return devices;
}

std::unique_ptr<Backend> open(int index, nk::Context& (*host)()) {
  auto runtime = std::make_unique<Runtime>(adapters().at(index));
  runtime->host = host;
  return runtime;
}

bool has_float64(int index) { return adapters().at(index).features.float64; }

bool would_narrow(int index, const Operation& operation) {
  return !has_float64(index) && computes_in_float64(operation);
}

}  // namespace nk::wgpu
