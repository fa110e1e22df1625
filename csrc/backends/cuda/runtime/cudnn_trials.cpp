#include "backends/cuda/runtime/cudnn_trials.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <limits>

#include "backends/cuda/runtime/gradient_probe.h"
#include "core/support/error.h"

namespace nk::cuda::dnn {
namespace {

// An engine whose results vary from run to run must be this much faster to be chosen.
constexpr double kNondeterminismHandicap = 1.1;
// One that starts this much slower than the best is not timed again.
constexpr double kHopeless = 2;
constexpr double kSampleSeconds = 5e-4;
constexpr int kSamples = 3;

// Leaves room under the promised 1e-5 for the probe's own uncertainty.
constexpr double kLargestError = 8e-6;

std::size_t bytes_of(const Operand& x) { return element_count(x.shape) * itemsize(x.dtype); }

// Winograd's transforms and changes of layout need a few times the operands' size.
std::size_t workspace_limit(const Context& context, const ConvolutionProblem& problem) {
  std::size_t bytes = 128 << 20;
  for (const Operand& tensor : problem.tensors) bytes += 4 * bytes_of(tensor);
  return std::min(bytes, context.properties().memory_bytes / 8);
}

// Stand-ins for a problem's operands and workspace, outside the pool.
class Trial {
 public:
  Trial(const Context& context, Handle handle, const ConvolutionProblem& problem,
        std::size_t workspace_bytes)
      : context_(context), handle_(handle) {
    constexpr std::size_t kAlignment = 256;
    std::array<std::size_t, 4> starts{};
    for (std::size_t i = 0; i < 3; ++i) {
      starts[i + 1] = starts[i] + round_up(bytes_of(problem.tensors[i]), kAlignment);
    }
    cuda::check(driver().allocate(&memory_, starts[3] + workspace_bytes),
                "allocate memory to try convolutions on");
    auto* base = reinterpret_cast<std::byte*>(memory_);  // NOLINT(performance-no-int-to-ptr)
    addresses_ = {base + starts[0], base + starts[1], base + starts[2]};
    workspace_ = base + starts[3];
    // These bits are finite in the other dtypes too. A failure would show at the next wait.
    driver().fill_words(memory_, std::bit_cast<unsigned>(1.0F), starts[3] / 4, context.stream());
  }
  ~Trial() {
    context_.release_when_idle([&] { driver().free(memory_); });
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  // By the host's clock, since an engine of many small kernels costs the host time too.
  double seconds_per_run(const Engine& engine, int runs) const {
    context_.wait();
    const auto start = std::chrono::steady_clock::now();
    for (int run = 0; run < runs; ++run) engine.enqueue(handle_, addresses_, workspace_);
    context_.wait();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / runs;
  }

  const Addresses& addresses() const { return addresses_; }

 private:
  const Context& context_;
  Handle handle_;
  DevicePointer memory_ = 0;
  Addresses addresses_{};
  void* workspace_ = nullptr;
};

// Lower is better, and infinity is a rejection.
double score(const Trial& trial, const std::optional<GradientProbe>& probe, const Engine& engine,
             double best) {
  // The first run loads the engine's code.
  trial.seconds_per_run(engine, 1);
  if (probe && !(probe->error() <= kLargestError)) return std::numeric_limits<double>::infinity();
  double seconds = trial.seconds_per_run(engine, 1);
  const int runs = static_cast<int>(std::ceil(kSampleSeconds / seconds));
  for (int sample = 0; sample < kSamples && (sample == 0 || seconds < kHopeless * best); ++sample) {
    seconds = std::min(seconds, trial.seconds_per_run(engine, runs));
  }
  return engine.is_deterministic ? seconds : seconds * kNondeterminismHandicap;
}

}  // namespace

Engine choose_engine(const Context& context, Handle handle, const ConvolutionProblem& problem) {
  const std::vector<Engine> engines =
      find_engines(handle, problem, workspace_limit(context, problem));
  std::optional<Trial> trial;
  try {
    trial.emplace(context, handle, problem,
                  std::ranges::max(engines, {}, &Engine::workspace_bytes).workspace_bytes);
  } catch (const MemoryError&) {
    if (GradientProbe::is_needed(problem)) throw;
    return std::ranges::min(engines, {}, &Engine::workspace_bytes);
  }

  std::optional<GradientProbe> probe;
  if (GradientProbe::is_needed(problem)) probe.emplace(context, problem, trial->addresses());

  const Engine* best = nullptr;
  double best_score = std::numeric_limits<double>::infinity();
  std::string last_failure;
  for (const Engine& engine : engines) {
    try {
      const double its_score = score(*trial, probe, engine, best_score);
      if (its_score < best_score) {
        best = &engine;
        best_score = its_score;
      }
    } catch (const Error& error) {
      // Some engines learn only at the launch that a grid is too large. A broken device raises.
      context.wait();
      last_failure = error.what();
    }
  }
  if (best == nullptr) fail_for_lack_of_engines(problem, last_failure);
  return *best;
}

}  // namespace nk::cuda::dnn
