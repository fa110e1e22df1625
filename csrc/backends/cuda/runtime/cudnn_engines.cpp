#include "backends/cuda/runtime/cudnn_engines.h"

#include <algorithm>
#include <bitset>
#include <map>

#include "core/support/error.h"

namespace nk::cuda::dnn {
namespace {

constexpr std::size_t kMostEngines = 16;
// The ranking can fill up with one engine's tile sizes.
constexpr int kMostConfigurationsPerEngine = 4;
constexpr std::array<std::int64_t, 3> kTensorIds{'x', 'w', 'y'};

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

int library_dtype(DType dtype) {
  switch (dtype) {
    case DType::bfloat16: return kBFloat16;
    case DType::float16: return kFloat16;
    case DType::float32: return kFloat32;
    case DType::float64: return kFloat64;
    default: unhandled_dtype("a convolution through cuDNN", dtype);
  }
}

Descriptor describe_tensor(const Operand& x, std::int64_t id) {
  return Descriptor(kTensor)
      .set(kTensorDataType, kAsDataType, library_dtype(x.dtype))
      .set(kTensorShape, kAsInt64, x.shape)
      .set(kTensorStrides, kAsInt64, x.strides)
      .set(kTensorId, kAsInt64, id)
      .set(kTensorAlignment, kAsInt64, x.aligned ? kVectorBytes : itemsize(x.dtype))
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
  for (std::size_t i = 0; i < kTensorIds.size(); ++i) {
    operation.set(pass.tensors[i], describe_tensor(problem.tensors[i], kTensorIds[i]));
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

void Engine::enqueue(Handle handle, const Addresses& addresses, void* workspace) const {
  Descriptor arguments(kArguments);
  arguments.set(kArgumentAddresses, kAsPointer, addresses)
      .set(kArgumentIds, kAsInt64, kTensorIds)
      .set(kArgumentWorkspace, kAsPointer, workspace)
      .finalize();
  check(api().execute(handle, plan.get(), arguments.get()), "run a convolution");
}

std::vector<Engine> find_engines(Handle handle, const ConvolutionProblem& problem,
                                 std::size_t most_workspace_bytes) {
  const Descriptor graph = describe_graph(handle, problem);
  const Notes forbidden = forbidden_notes(problem);
  std::vector<Engine> engines;
  std::map<std::int64_t, int> configurations_of;
  std::string last_failure;

  const auto consider = [&](const Descriptor& configuration) {
    const Descriptor engine =
        configuration.read_descriptors(kConfigurationEngine, kEngine, 1).at(0);
    const Notes notes = read_notes(engine, kEngineNumericalNotes, kAsNumericalNote);
    int& taken = configurations_of[engine.read_integer(kEngineIndex)];
    const Notes behavior = read_notes(engine, kEngineBehaviorNotes, kAsBehaviorNote);
    if ((notes & forbidden).any() || taken == kMostConfigurationsPerEngine) return;
    // Compiling is slow, so it is done only for the favourite.
    if (behavior[kIsCompiledAtRunTime] && !engines.empty()) return;

    Descriptor plan(kPlan);
    plan.set(kPlanHandle, kAsHandle, handle).set(kPlanConfiguration, configuration);
    plan.finalize("plan a convolution");
    const auto bytes = static_cast<std::size_t>(plan.read_integer(kPlanWorkspaceBytes));
    if (bytes > most_workspace_bytes) return;
    engines.push_back({plan, bytes, !notes[kIsNondeterministic]});
    ++taken;
  };
  // A list may fail as a whole, and may name engines that then decline the problem.
  const auto attempt = [&](const auto& action) {
    try {
      action();
    } catch (const MemoryError&) {
      throw;
    } catch (const Error& error) {
      last_failure = error.what();
    }
  };
  for (const int mode : {kRankedList, kFallbackList}) {
    attempt([&] {
      for (const Descriptor& configuration : list_configurations(graph, mode)) {
        if (engines.size() < kMostEngines) attempt([&] { consider(configuration); });
      }
    });
  }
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
