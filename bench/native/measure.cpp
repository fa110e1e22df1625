#include "measure.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>

#include "data.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/devices.h"
#include "ops/arrays/views.h"
#include "ops/lowering/context.h"
#include "read_rate.h"

namespace nk::bench {
namespace {

// Calls are timed in queues this long, so that waiting for a GPU counts for little.
constexpr double kSampleSeconds = 0.005;
constexpr double kCaseSeconds = 0.1;
constexpr std::size_t kFewestSamples = 3;
// A case whose result is less than this share of its bytes is held to the read rate.
constexpr double kNegligibleWrites = 0.01;

// The median, after a first call that may compile kernels and fill the pool.
double seconds_per_call(Device device, const std::function<void()>& call) {
  const auto time_calls = [&](int count) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; ++i) call();
    synchronize(device);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  time_calls(1);
  int count = 1;
  while (time_calls(count) < kSampleSeconds) count *= 2;
  std::vector<double> samples;
  for (double spent = 0; spent < kCaseSeconds || samples.size() < kFewestSamples;) {
    spent += samples.emplace_back(time_calls(count));
  }
  std::ranges::sort(samples);
  return samples[samples.size() / 2] / count;
}

std::vector<Array> inputs_on(Device device, const Case& subject) {
  std::vector<Array> inputs;
  inputs.reserve(subject.inputs.size());
  for (const Input& input : subject.inputs) {
    Input stored = input;
    if (input.channels_last)
      std::ranges::rotate(stored.shape.begin() + 1, stored.shape.begin() + 2, stored.shape.end());
    const Array array = to_device(random_array(stored, inputs.size() + 1), device);
    inputs.push_back(input.channels_last ? permute_dims(array, Dims{0, 3, 1, 2}) : array);
  }
  return inputs;
}

double tolerance_of(DType dtype) {
  switch (dtype) {
    case DType::float16: return 1e-3;
    case DType::float32: return 1e-5;
    case DType::float64: return 1e-12;
    default: return 0;
  }
}

}  // namespace

Sizes sizes_for_timing(Device device) {
  Sizes sizes{8192, 8192, 4096, 64, 56};
  if (device.is_cpu()) sizes = {4096, 4096, num_threads() < 8 ? 1024 : 4096, 8, 56};
  if (device_info(device).is_software) sizes = {2048, 2048, 256, 1, 28};

  const Backend& backend = context(device).backend();
  const auto room =
      static_cast<std::int64_t>(std::min(backend.largest_block(), backend.capacity() / 8));
  while (sizes.rows * sizes.columns * itemsize(DType::float32) > room) sizes.rows /= 2;
  while (sizes.side * sizes.side * itemsize(DType::float64) > room) sizes.side /= 2;
  const std::int64_t largest_image = 256 * sizes.image * sizes.image * itemsize(DType::float32);
  while (sizes.batch > 1 && sizes.batch * largest_image > room) sizes.batch /= 2;
  return sizes;
}

Ceilings measure_ceilings(Device device, const Sizes& sizes) {
  Backend& backend = context(device).backend();
  const std::vector<Array> blocks =
      inputs_on(device, {.inputs = {{{sizes.rows, sizes.columns}}, {{sizes.rows, sizes.columns}}}});
  const std::int64_t bytes = blocks[0].nbytes();
  const double copy_seconds = seconds_per_call(
      device, [&] { backend.copy(blocks[0].buffer().handle, blocks[1].buffer().handle, bytes); });
  double flops = 0;
  const double arithmetic_seconds =
      seconds_per_call(device, [&] { flops = backend.run_multiply_adds(); });
  Ceilings ceilings{2 * static_cast<double>(bytes) / copy_seconds, flops / arithmetic_seconds};
  if (device.is_cpu()) ceilings.read_bytes_per_second = measure_read_rate(bytes, num_threads());
  return ceilings;
}

Timing time_case(const Case& subject, Device device, const Ceilings& ceilings) {
  const std::vector<Array> inputs = inputs_on(device, subject);
  const auto written = static_cast<double>(subject.run(inputs).nbytes());
  double bytes = written;
  for (const Array& input : inputs) bytes += static_cast<double>(input.nbytes());
  const double seconds = seconds_per_call(device, [&] { subject.run(inputs); });

  const bool only_reads = written < kNegligibleWrites * bytes;
  const double bandwidth = only_reads
                               ? ceilings.read_bytes_per_second.value_or(ceilings.bytes_per_second)
                               : ceilings.bytes_per_second;
  // The ceiling that binds is the one under which the work would take longer.
  const bool is_arithmetic = subject.flops / ceilings.flops_per_second > bytes / bandwidth;
  const double rate = (is_arithmetic ? subject.flops : bytes) / seconds;
  return {seconds, is_arithmetic, rate,
          rate / (is_arithmetic ? ceilings.flops_per_second : bandwidth)};
}

Check check_case(const Case& subject, Device device) {
  const std::vector<Array> inputs = inputs_on(device, subject);
  std::vector<Values> host_inputs;
  host_inputs.reserve(inputs.size());
  for (const Array& input : inputs) host_inputs.push_back(values_of(input));
  const Array result = subject.run(inputs);
  const Values actual = values_of(result);
  const Values expected = subject.reference(host_inputs);

  const Check failed{std::numeric_limits<double>::max(), tolerance_of(result.dtype())};
  if (actual.size() != expected.size()) return failed;
  double difference = 0;
  double magnitude = std::numeric_limits<double>::min();
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (!std::isfinite(actual[i])) return failed;
    difference = std::max(difference, std::abs(actual[i] - expected[i]));
    magnitude = std::max(magnitude, std::abs(expected[i]));
  }
  return {std::min(difference / magnitude, failed.error), failed.tolerance};
}

}  // namespace nk::bench
