#include "backends/cuda/runtime/capturer.h"

#include <algorithm>
#include <exception>

namespace nk::cuda {
namespace {

constexpr std::string_view kAction = "capture a graph";

class GraphCapture final : public Capture {
 public:
  GraphCapture(const Context& context, GraphHandle graph) : context_(context) {
    check(driver().instantiate_graph(&executable_, graph, 0), kAction);
  }
  ~GraphCapture() override {
    context_.release_when_idle([&] { driver().destroy_executable(executable_); });
  }
  GraphCapture(const GraphCapture&) = delete;
  GraphCapture& operator=(const GraphCapture&) = delete;

  void launch() const override {
    const Context::Scope scope(context_);
    // The driver does not lock a graph.
    const std::scoped_lock lock(mutex_);
    check(driver().launch_graph(executable_, context_.stream()), "launch a graph");
  }

 private:
  const Context& context_;
  ExecutableHandle executable_ = nullptr;
  mutable std::mutex mutex_;
};

}  // namespace

std::unique_ptr<Capture> Capturer::capture(const std::function<void()>& launches) {
  const Context::Scope scope(context_);
  const Driver& api = driver();
  const std::scoped_lock lock(mutex_);
  order_ = {};
  last_nodes_.clear();
  // The stricter modes would forbid allocations, which libraries and other threads make.
  check(api.begin_capture(context_.capture_stream(), kRelaxedCapture), kAction);
  std::exception_ptr failure;
  bool is_refused = false;
  try {
    const Context::Capture capture(context_);
    launches();
  } catch (const CaptureRefused&) {
    is_refused = true;
  } catch (...) {
    failure = std::current_exception();
  }
  GraphHandle graph = nullptr;
  const int status = api.end_capture(context_.capture_stream(), &graph);
  const std::unique_ptr<OpaqueGraph, decltype(api.destroy_graph)> owner(graph, api.destroy_graph);
  if (is_refused || status == kCaptureSpoiled) return nullptr;
  if (failure) std::rethrow_exception(failure);
  check(status, kAction);
  return std::make_unique<GraphCapture>(context_, graph);
}

void Capturer::begin_launch(std::span<const Footprint> footprints) {
  const Dependencies* api = dependencies();
  if (api == nullptr) return;
  if (!last_nodes_.empty()) {
    int status = 0;
    const NodeHandle* last = nullptr;
    const EdgeData* edges = nullptr;
    std::size_t count = 0;
    check(api->get(context_.stream(), &status, nullptr, nullptr, &last, &edges, &count), kAction);
    last_nodes_.back().assign(last, last + count);
  }
  std::vector<NodeHandle> awaited;
  for (const std::size_t launch : order_.add(footprints)) {
    for (NodeHandle node : last_nodes_[launch]) {
      if (std::ranges::count(awaited, node) == 0) awaited.push_back(node);
    }
  }
  check(
      api->update(context_.stream(), awaited.data(), nullptr, awaited.size(), kReplaceDependencies),
      kAction);
  last_nodes_.emplace_back();
}

}  // namespace nk::cuda
