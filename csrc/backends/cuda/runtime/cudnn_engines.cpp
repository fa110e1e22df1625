#include "backends/cuda/runtime/cudnn_engines.h"

#include <algorithm>
#include <bitset>
#include <functional>
#include <map>
#include <numeric>
#include <optional>

#include "core/support/error.h"

namespace nk::cuda::dnn {
namespace {

constexpr std::size_t kMostEngines = 16;
// The ranking can fill up with one engine's tile sizes.
constexpr int kMostConfigurationsPerEngine = 4;

struct PassAttributes {
  int kind;
  int alpha;
  int beta;
  int window;
  std::array<int, 3> tensors;
};
// In the order of Convolution::Pass.
constexpr std::array<PassAttributes, 3> kPasses{{
    {kForward, kForwardAlpha, kForwardBeta, kForwardWindow, {kForwardX, kForwardW, kForwardY}},
    {kData, kDataAlpha, kDataBeta, kDataWindow, {kDataX, kDataW, kDataY}},
    {kFilter, kFilterAlpha, kFilterBeta, kFilterWindow, {kFilterX, kFilterW, kFilterY}},
}};

Descriptor describe_operand(const Operand& x, std::int64_t id) {
  return describe_tensor(library_dtype(x.dtype), x.shape, x.strides, id,
                         x.aligned ? kVectorBytes : itemsize(x.dtype))
      .finalize();
}

Descriptor describe_window(const Window& window, DType dtype) {
  return Descriptor(kWindow)
      .set(kWindowComputeType, kAsDataType, library_dtype(compute_dtype(dtype)))
      .set(kWindowMode, kAsConvolutionMode, kCrossCorrelation)
      .set(kWindowRank, kAsInt64, std::int64_t{2})
      .set(kWindowPaddingBefore, kAsInt64, window.padding)
      .set(kWindowPaddingAfter, kAsInt64, window.padding)
      .set(kWindowDilation, kAsInt64, window.dilation)
      .set(kWindowStride, kAsInt64, window.stride)
      .finalize();
}

// cuDNN takes the number of groups from the shapes.
Descriptor describe_graph(Handle handle, const ConvolutionProblem& problem) {
  const PassAttributes& pass = kPasses[static_cast<std::size_t>(problem.pass)];
  Descriptor operation(pass.kind);
  for (std::size_t i = 0; i < problem.tensors.size(); ++i) {
    operation.set(pass.tensors[i], describe_operand(problem.tensors[i], std::int64_t(i) + 1));
  }
  operation.set(pass.window, describe_window(problem.window, problem.dtype()));
  switch (compute_dtype(problem.dtype())) {
    case DType::float32:
      operation.set(pass.alpha, kAsFloat, 1.0F).set(pass.beta, kAsFloat, 0.0F);
      break;
    case DType::float64:
      operation.set(pass.alpha, kAsDouble, 1.0).set(pass.beta, kAsDouble, 0.0);
      break;
    default: unhandled_dtype("a convolution through cuDNN", problem.dtype());
  }
  return Descriptor(kGraph)
      .set(kGraphOperations, operation.finalize())
      .set(kGraphHandle, kAsHandle, handle)
      .finalize();
}

std::vector<Descriptor> list_configurations(const Descriptor& graph, int mode) {
  Descriptor heuristic(kHeuristic);
  heuristic.set(kHeuristicGraph, graph).set(kHeuristicMode, kAsHeuristicMode, mode);
  heuristic.finalize("list its engines");
  const std::int64_t count = heuristic.read(kHeuristicResults, kAsDescriptor, 0, nullptr);
  return heuristic.read_descriptors(kHeuristicResults, kConfiguration, count);
}

// Shows `consider` the configurations, best first, until it is done. Returns the last failure: a
// list may fail as a whole, and may name engines that then decline the problem.
std::string try_configurations(const Descriptor& graph,
                               const std::function<void(const Descriptor&)>& consider,
                               const std::function<bool()>& is_done) {
  std::string last_failure;
  const auto attempt = [&](const auto& action) {
    try {
      if (!is_done()) action();
    } catch (const MemoryError&) {
      throw;
    } catch (const Error& error) {
      last_failure = error.what();
    }
  };
  for (const int mode : {kRankedList, kFallbackList}) {
    attempt([&] {
      for (const Descriptor& configuration : list_configurations(graph, mode))
        attempt([&] { consider(configuration); });
    });
  }
  return last_failure;
}

Engine build_engine(Handle handle, const Descriptor& configuration, bool is_deterministic) {
  Descriptor plan(kPlan);
  plan.set(kPlanHandle, kAsHandle, handle).set(kPlanConfiguration, configuration);
  plan.finalize("plan an operation");
  return {plan, static_cast<std::size_t>(plan.read_integer(kPlanWorkspaceBytes)), is_deterministic};
}

using Notes = std::bitset<32>;

Notes read_notes(const Descriptor& engine, int attribute, int type) {
  std::array<int, Notes().size()> listed{};
  const std::int64_t count = engine.read(attribute, type, std::ssize(listed), listed.data());
  Notes notes;
  for (std::int64_t i = 0; i < count; ++i) notes.set(listed.at(i));
  return notes;
}

Notes forbidden_notes(const ConvolutionProblem& problem) {
  // Narrowing means float16, whose range not even "tf32" allows. A Fourier transform spreads a NaN
  // over the image, and the largest Winograd tile loses too many digits.
  Notes notes;
  notes.set(kNarrowsInputs).set(kNarrowsSums).set(kUsesFft).set(kUsesWinograd13x13);
  switch (problem.dtype()) {
    case DType::float64: return notes;
    case DType::float32:
      if (problem.precision == Precision::full) return notes.set(kUsesTensorCores);
      [[fallthrough]];
    case DType::bfloat16:
    case DType::float16:
      // With 11 bits or fewer, there are none to spare for any Winograd transform.
      return notes.set(kUsesWinograd).set(kUsesWinograd4x4).set(kUsesWinograd6x6);
    default: unhandled_dtype("a convolution through cuDNN", problem.dtype());
  }
}

}  // namespace

int library_dtype(DType dtype) {
  switch (dtype) {
    case DType::bfloat16: return kBFloat16;
    case DType::float16: return kFloat16;
    case DType::float32: return kFloat32;
    case DType::float64: return kFloat64;
    default: unhandled_dtype("an operation through cuDNN", dtype);
  }
}

Descriptor describe_tensor(int dtype, const Dims& shape, const Dims& strides, std::int64_t id,
                           std::int64_t alignment) {
  return Descriptor(kTensor)
      .set(kTensorDataType, kAsDataType, dtype)
      .set(kTensorShape, kAsInt64, shape)
      .set(kTensorStrides, kAsInt64, strides)
      .set(kTensorId, kAsInt64, id)
      .set(kTensorAlignment, kAsInt64, alignment);
}

void Engine::enqueue(Handle handle, std::span<void* const> addresses, void* workspace) const {
  Dims ids(addresses.size(), 0);
  std::iota(ids.begin(), ids.end(), 1);
  Descriptor arguments(kArguments);
  arguments.set(kArgumentAddresses, kAsPointer, addresses)
      .set(kArgumentIds, kAsInt64, ids)
      .set(kArgumentWorkspace, kAsPointer, workspace)
      .finalize();
  check(api().execute(handle, plan.get(), arguments.get()), "run an operation");
}

Engine first_engine(Handle handle, const Descriptor& graph) {
  std::optional<Engine> engine;
  const std::string last_failure = try_configurations(
      graph,
      [&](const Descriptor& configuration) { engine = build_engine(handle, configuration, false); },
      [&] { return engine.has_value(); });
  if (!engine) fail<UnsupportedError>("cuda: cuDNN has no engine for this graph\n", last_failure);
  return *engine;
}

std::vector<Engine> find_engines(Handle handle, const ConvolutionProblem& problem,
                                 std::size_t most_workspace_bytes) {
  const Descriptor graph = describe_graph(handle, problem);
  const Notes forbidden = forbidden_notes(problem);
  std::vector<Engine> engines;
  std::map<std::int64_t, int> configurations_of;

  const auto consider = [&](const Descriptor& configuration) {
    const Descriptor engine =
        configuration.read_descriptors(kConfigurationEngine, kEngine, 1).at(0);
    const Notes notes = read_notes(engine, kEngineNumericalNotes, kAsNumericalNote);
    int& taken = configurations_of[engine.read_integer(kEngineIndex)];
    const Notes behavior = read_notes(engine, kEngineBehaviorNotes, kAsBehaviorNote);
    if ((notes & forbidden).any() || taken == kMostConfigurationsPerEngine) return;
    // Compiling is slow, so it is done only for the favourite.
    if (behavior[kIsCompiledAtRunTime] && !engines.empty()) return;

    Engine built = build_engine(handle, configuration, !notes[kIsNondeterministic]);
    if (built.workspace_bytes > most_workspace_bytes) return;
    engines.push_back(std::move(built));
    ++taken;
  };
  const std::string last_failure =
      try_configurations(graph, consider, [&] { return engines.size() == kMostEngines; });
  if (engines.empty()) fail_for_lack_of_engines(problem, last_failure);
  return engines;
}

void fail_for_lack_of_engines(const ConvolutionProblem& problem, std::string_view last_failure) {
  fail<UnsupportedError>("cuda: cuDNN has no accurate engine for the convolution of ",
                         problem.dtype(), " ", problem.tensors[0].shape, " with filter ",
                         problem.tensors[1].shape, "; use another device",
                         last_failure.empty() ? "" : text("\n", last_failure));
}

}  // namespace nk::cuda::dnn
