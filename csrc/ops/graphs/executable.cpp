#include "ops/graphs/executable.h"

#include <algorithm>

#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/devices.h"
#include "ops/graphs/contents.h"
#include "ops/graphs/symbols.h"
#include "ops/lowering/context.h"
#include "ops/lowering/precision.h"

namespace nk {
namespace {

using graph::ScalarSource;

// All that GPU kernels are planned for in where their operands lie: each block that is not aligned,
// and on wgpu each that shares its handle with an earlier one.
void describe_places(Dims& key, DeviceKind device, const std::vector<Buffer>& blocks) {
  const bool is_wgpu = device == DeviceKind::wgpu;
  SmallVector<std::pair<std::uintptr_t, std::int64_t>, 16> handles;
  for (std::int64_t i = 0; i < std::ssize(blocks); ++i) {
    const auto handle = reinterpret_cast<std::uintptr_t>(blocks[i].handle);
    if (handle == 0) continue;
    if (is_wgpu) handles.emplace_back(handle, i);
    const std::uintptr_t position = (is_wgpu ? 0 : handle) + blocks[i].offset;
    if (position % kVectorBytes == 0) continue;
    key.push_back(i);
    key.push_back(-static_cast<std::int64_t>(position % kVectorBytes));
  }
  std::ranges::sort(handles);
  SmallVector<std::pair<std::int64_t, std::int64_t>, 8> sharers;
  for (std::size_t i = 1; i < handles.size(); ++i) {
    if (handles[i].first == handles[i - 1].first)
      sharers.emplace_back(handles[i].second, handles[i - 1].second);
  }
  std::ranges::sort(sharers);
  for (const auto& [block, earlier] : sharers) {
    key.push_back(block);
    key.push_back(earlier);
  }
}

}  // namespace

Executable::Executable(graph::Graph graph, Device device, std::shared_ptr<Constants> constants)
    : device_(device),
      shared_(std::move(constants)),
      recorded_(std::move(graph)),
      plan_(optimize(recorded_, context(device).backend().most_operands(), device.kind)),
      bound_count_(renumber_blocks(plan_)),
      boundary_(recorded_, plan_.graph) {
  if (!recorded_.pieces.empty()) fail<std::logic_error>("a graph packed for saving cannot run");
  pack_for_saving(recorded_);
  plan_.graph.nodes.shrink_to_fit();
  for (const graph::Node& node : plan_.graph.nodes) {
    std::ranges::remove_copy_if(node.scalars, std::back_inserter(late_sources_),
                                &ScalarSource::is_constant);
  }
}

void Executable::check_precision() const {
  if (device_.is_cpu()) return;
  for (const auto* nodes : {&plan_.setup, &plan_.graph.nodes}) {
    for (const graph::Node& node : *nodes) {
      Operation operation{node.kind};
      for (const graph::View& x : node.outputs)
        operation.outputs.emplace_back(x.dtype, x.shape, x.strides);
      for (const graph::View& x : node.inputs)
        operation.inputs.emplace_back(x.dtype, x.shape, x.strides);
      nk::check_precision(device_, operation);
    }
  }
}

void Executable::check_arguments(std::span<const Array> arrays) const {
  if (arrays.size() != recorded_.arguments.size()) {
    fail<TypeError>("graph: takes ", recorded_.arguments.size(), " arrays, not ", arrays.size());
  }
  // A write to the memory of a read-only view may be meant for an array that overlaps it.
  const auto has_writable_alias = [&](std::size_t i) {
    for (std::size_t other = 0; other < arrays.size(); ++other) {
      if (arrays[other].writable() && writes_argument(other) &&
          recorded_.arguments[other].block == recorded_.arguments[i].block) {
        return true;
      }
    }
    return false;
  };
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const Array& x = arrays[i];
    const graph::View& traced = recorded_.arguments[i];
    if (x.dtype() != traced.dtype) {
      fail<TypeError>("graph: array ", i, " is ", x.dtype(), ", but the graph was traced for ",
                      traced.dtype);
    }
    if (x.shape() != traced.shape) {
      fail<ValueError>("graph: array ", i, " has shape ", x.shape(),
                       ", but the graph was traced for ", traced.shape);
    }
    if (x.device() != device_ && !x.device().is_cpu()) {
      fail<ValueError>("graph: array ", i, " is on ", x.device(), ", but the graph runs on ",
                       device_);
    }
    if (!x.writable() && writes_argument(i) && !has_writable_alias(i))
      fail<ValueError>("graph: array ", i, " is read-only, but is written to");
  }
}

std::vector<ScalarBits> Executable::late_scalars(std::span<const Scalar> symbols) const {
  SmallVector<std::uint64_t, 2> starts;
  for (const auto& [stream, blocks] : recorded_.streams)
    starts.push_back(stream->blocks_used.fetch_add(blocks));
  std::vector<ScalarBits> values;
  values.reserve(late_sources_.size());
  for (const auto& [kind, dtype, source, offset] : late_sources_) {
    if (kind == ScalarSource::Kind::symbol) {
      values.push_back(symbols[source].bits(dtype));
    } else {
      const int shift = kind == ScalarSource::Kind::counter_high ? 32 : 0;
      values.push_back(
          ScalarBits::of(static_cast<std::uint32_t>((starts[source] + offset) >> shift)));
    }
  }
  return values;
}

std::shared_ptr<graph::Replay> Executable::make_replay(
    const std::vector<Buffer>& blocks, const std::vector<graph::BlockId>& packed) const {
  graph::SharePrepacked share_prepacked;
  if (shared_ != nullptr)
    share_prepacked = std::bind_front(&Constants::share_prepacked, shared_.get());
  const auto make = [&](const auto& sizes, const auto& nodes) {
    return std::make_shared<graph::Replay>(context(device_), sizes, nodes, blocks, share_prepacked);
  };
  if (packed.empty()) return make(optimized().blocks, optimized().nodes);

  graph::Packings packings;
  for (const graph::BlockId block : packed)
    packings.emplace(block, boundary_.packed(block)->packing);
  std::vector<graph::Block> sizes = optimized().blocks;
  std::vector<graph::Node> nodes = optimized().nodes;
  use_packed(packings, sizes, nodes);
  return make(sizes, nodes);
}

std::shared_ptr<graph::Replay> Executable::replay_for(
    const std::vector<Buffer>& blocks, const std::vector<graph::BlockId>& packed) const {
  // CPU kernels are planned for a number of threads.
  Dims key{device_.is_cpu() ? num_threads() : 0, std::ssize(packed)};
  key.append(packed.begin(), packed.end());
  if (!device_.is_cpu()) describe_places(key, device_.kind, blocks);
  std::unique_lock lock(mutex_);
  if (const auto* cached = replays_.find(key)) return *cached;
  lock.unlock();
  std::shared_ptr<graph::Replay> replay = make_replay(blocks, packed);
  lock.lock();
  const auto evicted = replays_.insert(key, replay);
  lock.unlock();
  return replay;
}

std::optional<std::vector<Array>> Executable::run(std::span<const Array> arrays,
                                                  std::span<const Scalar> scalars) const {
  const std::vector<Scalar> symbols = evaluate_symbols(recorded_, scalars);
  if (!pins_hold(recorded_, symbols)) return std::nullopt;
  check_arguments(arrays);
  const graph::Graph& graph = optimized();
  graph::Bindings bindings{std::vector<Buffer>(bound_count_)};
  const ArgumentBlocks arguments(boundary_, arrays, device_, bindings.blocks);
  // New constants are kept only if the run succeeds, so that one that fails holds no memory.
  std::optional<ConstantBlocks> fresh;
  const ConstantBlocks* constants = constants_.find();
  if (constants == nullptr) constants = &fresh.emplace(run_setup(plan_, device_, shared_.get()));
  for (const auto& [block, start] : constants->starts) bindings.blocks[block] = start;
  const auto make = [&](const graph::View& view) {
    std::shared_ptr<void> block = context(device_).pool().allocate(graph.blocks[view.block].bytes);
    const Buffer start = bindings.blocks[view.block] = {block.get()};
    return array_of(view, device_, start, std::move(block));
  };
  std::vector<Array> results;
  results.reserve(graph.results.size());
  for (const graph::View& result : graph.results) results.push_back(make(result));
  std::vector<Array> verdicts;
  verdicts.reserve(graph.checks.size());
  for (const graph::Check& check : graph.checks) verdicts.push_back(make(check.verdict));

  const std::shared_ptr<graph::Replay> replay =
      replay_for(bindings.blocks, arguments.packed_blocks());
  const auto bind_scalars = [&] { bindings.scalars = late_scalars(symbols); };
  replay->run(bindings, std::cref(bind_scalars));
  if (fresh) constants_.get([&] { return *std::move(fresh); });

  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    if (*to_device(verdicts[i], kCpu).data<std::uint8_t>() == 0)
      throw ValueError(graph.checks[i].message);
  }
  arguments.write_back();
  return results;
}

}  // namespace nk
