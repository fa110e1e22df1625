#include <algorithm>
#include <chrono>

#include "backends/wgpu/shader/axes.h"

namespace nk::wgpu {
namespace {

constexpr std::int64_t kChains = 16;
constexpr std::int64_t kUnrolled = 16;
constexpr std::int64_t kRounds = 64;
constexpr std::size_t kSinkBytes = 64;

}  // namespace

void Runtime::copy(void* destination, void* source, std::size_t bytes) {
  const std::scoped_lock lock(copy_mutex_);
  if (!copy_ || bytes != copy_bytes_) {
    const bool in_words = bytes % 4 == 0;
    const auto count = static_cast<std::int64_t>(in_words ? bytes / 4 : bytes);
    const Operand all{in_words ? DType::uint32 : DType::uint8, {count}, {1}, true};
    copy_ = prepare(copy_operation(all, all));
    copy_bytes_ = bytes;
  }
  const Buffer output{destination};
  const Buffer input{source};
  copy_->launch({.outputs = {&output, 1}, .inputs = {&input, 1}});
}

double Runtime::run_multiply_adds() {
  const std::int64_t workgroups = context.adapter().info.is_software                      ? 32
                                  : context.adapter().type == WGPUAdapterType_DiscreteGPU ? 32768
                                                                                          : 2048;
  return launch_multiply_adds(DType::float32, workgroups);
}

Pace::Trial Runtime::time_multiply_adds(DType dtype, std::int64_t workgroups) {
  finish();
  const auto start = std::chrono::steady_clock::now();
  const double operations = launch_multiply_adds(dtype, workgroups);
  finish();
  return {operations,
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
}

double Runtime::launch_multiply_adds(DType dtype, std::int64_t workgroups) {
  const std::scoped_lock lock(multiply_adds_mutex_);
  if (std::pair(dtype, workgroups) != multiply_adds_key_) {
    if (!sink_.buffer) sink_ = {context.create_buffer(kSinkBytes, kBlockUsage), kSinkBytes};
    const Operation operation{Map{}, {{DType::float32, {1}, {0}}}, {}};
    Plan plan(*this, operation);
    Shader shader(plan);
    shader.write("sink", gpu::views_of(operation)[0]);
    shader.parameter("rounds", kRounds);
    shader.include(
        "maps/multiply_adds.wgsl",
        {{"T", wgsl_type(dtype)}, {"chains", digits(kChains)}, {"unrolled", digits(kUnrolled)}});
    shader.dispatch(workgroups);
    multiply_adds_ = plan.finish();
    multiply_adds_key_ = {dtype, workgroups};
  }
  const Buffer output{&sink_};
  multiply_adds_->launch({.outputs = {&output, 1}});
  return static_cast<double>(2 * kChains * kUnrolled * kRounds * kWorkgroupSize * workgroups);
}

}  // namespace nk::wgpu
