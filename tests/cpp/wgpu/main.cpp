#include <cstdio>

#include "support.h"

namespace nk::wgpu {

Data run(Runtime& runtime, const Operation::Kind& kind, const Data& output,
         const std::vector<Data>& inputs, const std::vector<ScalarBits>& scalars) {
  Operation operation{kind, {output.operand}};
  std::vector<Buffer> buffers;
  for (const Data& input : inputs) {
    buffers.push_back(input.buffer);
    operation.inputs.emplace_back(input.operand).shares_handle_with = buffers.size();
  }
  const auto kernel = runtime.prepare(normalize(operation));
  std::vector<Buffer> scratch;
  for (const std::size_t bytes : kernel->scratch_bytes) {
    scratch.push_back({runtime.allocate(round_up<std::size_t>(bytes, 64))});
  }
  kernel->launch({{&output.buffer, 1}, buffers, scalars, scratch});
  for (const Buffer& block : scratch) runtime.release(block.handle, 0);
  return output;
}

}  // namespace nk::wgpu

// One test to a process, since some of them lose the device.
int main(int argc, char** argv) try {
  using namespace nk::wgpu;
  try {
    adapters();
  } catch (const nk::DeviceError& error) {
    throw Skip{error.what()};
  }
  Tests tests = feature_tests();
  tests.merge(pace_tests());
  tests.merge(runtime_tests());
  tests.at(argc == 2 ? argv[1] : "")();
  return 0;
} catch (const nk::wgpu::Skip& skip) {
  std::printf("skipped: %s\n", skip.what());
  return 77;
} catch (const std::exception& error) {
  std::printf("%s\n", error.what());
  return 1;
}
