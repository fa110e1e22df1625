#include "ops/graphs/executable.h"

#include <algorithm>

#include "core/error.h"
#include "core/overlap.h"
#include "graph/recorder.h"
#include "ops/context.h"
#include "ops/copies.h"
#include "ops/creation.h"
#include "ops/devices.h"
#include "ops/graphs/arguments.h"
#include "ops/graphs/symbols.h"

namespace nk {
namespace {

using graph::Block;
using graph::ScalarSource;

std::vector<bool> blocks_used(const graph::Graph& graph) {
  std::vector<bool> used(graph.blocks.size());
  for (const graph::Node& node : graph.nodes) {
    for (const graph::View& view : node.inputs) used[view.block] = true;
    for (const graph::View& view : node.outputs) used[view.block] = true;
  }
  return used;
}

Array new_block(const graph::Graph& graph, graph::BlockId block, Device device) {
  return empty({graph.blocks[block].bytes}, DType::uint8, device);
}

}  // namespace

Executable::Executable(graph::Graph graph, Device device)
    : device_(device), recorded_(std::move(graph)) {
  const graph::Recorder::Pause pause;
  graph::Plan plan = optimize(recorded_, context(device).backend().most_operands(), device.kind);
  optimized_ = std::move(plan.graph);
  compute_constants(plan.setup);

  const std::vector<bool> used = blocks_used(optimized_);
  std::erase_if(constants_, [&](const auto& entry) { return !used[entry.first]; });
  for (const auto& [block, contents] : optimized_.contents) {
    if (used[block] && optimized_.blocks[block].role == Block::Role::captured)
      captures_.emplace(block, contents);
  }

  writes_argument_.resize(optimized_.arguments.size());
  for (const graph::Node& node : optimized_.nodes) {
    std::ranges::remove_copy_if(node.scalars, std::back_inserter(late_sources_),
                                &ScalarSource::is_constant);
    for (const graph::View& output : node.outputs) {
      if (optimized_.blocks[output.block].role == Block::Role::temporary) continue;
      writes_outside_ = true;
      for (std::size_t i = 0; i < writes_argument_.size(); ++i) {
        if (may_overlap(optimized_.arguments[i], output)) writes_argument_[i] = true;
      }
    }
  }
}

void Executable::compute_constants(const std::vector<graph::Node>& setup) {
  graph::Bindings bindings{std::vector<Buffer>(optimized_.blocks.size())};
  for (graph::BlockId block = 0; block < optimized_.blocks.size(); ++block) {
    if (optimized_.blocks[block].role != Block::Role::constant) continue;
    const auto given = optimized_.contents.find(block);
    const Array bytes = given != optimized_.contents.end() ? to_device(given->second, device_)
                                                           : new_block(optimized_, block, device_);
    bindings.blocks[block] = bytes.buffer();
    constants_.emplace(block, bytes);
  }
  if (!setup.empty())
    graph::Replay(context(device_), optimized_.blocks, setup, bindings.blocks).run(bindings, [] {});
}

void Executable::check_arguments(std::span<const Array> arrays) const {
  if (arrays.size() != recorded_.arguments.size()) {
    fail<TypeError>("graph: takes ", recorded_.arguments.size(), " arrays, not ", arrays.size());
  }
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
    if (writes_argument_[i] && !x.writable())
      fail<ValueError>("graph: array ", i, " is read-only, but is written to");
  }
}

void Executable::check_apart_from_captures(std::span<const Array> regions) const {
  std::vector<Array> all(regions.begin(), regions.end());
  for (const auto& [block, contents] : captures_) all.push_back(contents);
  const Regions found = find_regions(all);
  if (found.regions.size() == all.size()) return;

  const std::vector<int> writers = optimized_.writer_counts();
  auto capture = captures_.begin();
  for (std::size_t i = regions.size(); i < all.size(); ++i, ++capture) {
    for (std::size_t region = 0; region < regions.size(); ++region) {
      if (may_overlap(all[i], regions[region]) && writers[capture->first] + writers[region] > 0) {
        fail<ValueError>(
            "graph: an argument shares memory with an array that the function closes over, and one "
            "of the two is written; reach that memory in one way only");
      }
    }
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

std::shared_ptr<graph::Replay> Executable::replay_for(const std::vector<Buffer>& blocks) const {
  // CPU kernels are planned for a number of threads, and GPU kernels for where their operands lie.
  Dims key{device_.is_cpu() ? num_threads() : 0};
  std::vector<void*> handles;
  for (const Buffer& block : device_.is_cpu() ? std::span<const Buffer>() : blocks) {
    if (block.handle == nullptr) continue;
    handles.push_back(block.handle);
    const bool is_wgpu = device_.kind == DeviceKind::wgpu;
    key.push_back((is_wgpu ? block.offset : reinterpret_cast<std::intptr_t>(block.address())) %
                  kVectorBytes);
    if (is_wgpu) key.push_back(std::ranges::find(handles, block.handle) - handles.begin());
  }
  std::unique_lock lock(mutex_);
  if (const auto* cached = replays_.find(key)) return *cached;
  lock.unlock();
  auto replay = std::make_shared<graph::Replay>(context(device_), optimized_.blocks,
                                                optimized_.nodes, blocks);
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
  const ArgumentBlocks arguments(recorded_, arrays, device_, writes_outside_);
  if (writes_outside_ && !captures_.empty()) check_apart_from_captures(arguments.regions());

  graph::Bindings bindings{std::vector<Buffer>(optimized_.blocks.size())};
  std::ranges::transform(arguments.blocks(), bindings.blocks.begin(), &Array::buffer);
  for (const auto& [block, bytes] : constants_) bindings.blocks[block] = bytes.buffer();
  std::vector<Array> uploads;
  for (const auto& [block, bytes] : captures_) {
    bindings.blocks[block] =
        (bytes.device() == device_ ? bytes : uploads.emplace_back(to_device(bytes, device_)))
            .buffer();
  }
  const auto make = [&](const graph::View& view) {
    std::shared_ptr<void> block =
        context(device_).pool().allocate(optimized_.blocks[view.block].bytes);
    const Buffer start = bindings.blocks[view.block] = {block.get()};
    return array_of(view, device_, start, std::move(block));
  };
  std::vector<Array> results;
  results.reserve(optimized_.results.size());
  for (const graph::View& result : optimized_.results) results.push_back(make(result));
  std::vector<Array> verdicts;
  verdicts.reserve(optimized_.checks.size());
  for (const graph::Check& check : optimized_.checks) verdicts.push_back(make(check.verdict));

  const std::shared_ptr<graph::Replay> replay = replay_for(bindings.blocks);
  const auto bind_scalars = [&] { bindings.scalars = late_scalars(symbols); };
  replay->run(bindings, std::cref(bind_scalars));

  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    if (*to_device(verdicts[i], kCpu).data<std::uint8_t>() == 0)
      throw ValueError(optimized_.checks[i].message);
  }
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (writes_argument_[i]) arguments.write_back(i);
  }
  return results;
}

}  // namespace nk
