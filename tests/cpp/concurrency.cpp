// Eight threads share the thread pool, the memory pool and the kernel cache, and disturb each
// other. This is the test that ThreadSanitizer runs.

#include <atomic>
#include <cstdio>
#include <cstring>
#include <thread>
#include <vector>

#include "ops/numkern.h"

namespace {

using namespace nk;

constexpr int kThreads = 8;
constexpr int kJobs = 24;

// Large enough to be shared among the pool's threads, with a shape that depends on the job.
std::vector<Array> compute(const Array& images, const Array& filters, int job) {
  const Array few = images.view({1 + job % 4, 16, 24, 24 - job % 3}, images.strides());
  const Array y = nn::conv2d(few, filters, {}, {.window = {.padding = {1, 1}}}, Activation::relu);
  const Array rows = reshape(apply(ScalarOp::tanh, y), {96, -1});
  return {softmax(matmul(rows, matrix_transpose(rows))), variance(y, {Dims{job % 4}}),
          nn::max_pool2d(y, {.size = {2, 2}}), cumulative_sum(rows, {.axis = job % 2})};
}

bool have_same_bits(const Array& a, const Array& b) {
  return a.shape() == b.shape() && std::memcmp(a.data<void>(), b.data<void>(), a.nbytes()) == 0;
}

}  // namespace

int main() try {
  Generator shared(1);
  const Array images = shared.normal(0, 1, {Dims{4, 16, 24, 24}});
  const Array filters = shared.normal(0, 0.1, {Dims{16, 16, 3, 3}});
  std::vector<std::vector<Array>> expected;
  expected.reserve(kJobs);
  for (int job = 0; job < kJobs; ++job) expected.push_back(compute(images, filters, job));
  const std::size_t in_use = memory_stats().in_use;

  std::atomic<int> failures = 0;
  const auto work = [&](int thread) {
    for (int job = thread; job < kJobs; job += kThreads / 2) {
      const std::vector<Array> got = compute(images, filters, job);
      for (std::size_t i = 0; i < got.size(); ++i) {
        failures += have_same_bits(got[i], expected[job][i]) ? 0 : 1;
      }
      // New shapes, so that the kernel cache has to drop old ones.
      for (int size = 1; size <= 100; ++size) shared.random({Dims{job + 1, size}});
      if (job % 3 == 0) set_num_threads(2 + job % 5);
      if (job % 3 == 1) empty_cache();
      if (job % 3 == 2) set_memory_limit((std::size_t{1} << 30) + memory_stats().in_use);
    }
  };
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) threads.emplace_back(work, thread);
  for (std::thread& thread : threads) thread.join();

  const std::size_t leaked = memory_stats().in_use - in_use;
  std::printf("%d results differ, and %zu bytes leaked\n", failures.load(), leaked);
  return failures == 0 && leaked == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
