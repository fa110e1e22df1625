#include "backends/wgpu/runtime/repeats.h"

#include <algorithm>
#include <utility>

namespace nk::wgpu {
namespace {

// After so many, the device has enough to do while the host encodes.
constexpr std::size_t kMostRememberedBatches = 16;

}  // namespace

void Repeats::record(WGPUComputePassEncoder pass, const std::shared_ptr<const Pipeline>& pipeline,
                     WGPUBindGroup group, std::span<const std::uint32_t> words, Grid grid) {
  encode(pass, *pipeline, group, words, grid);
  if (closed_ == kMostRememberedBatches) return;
  open_.dispatches.push_back({pipeline, group, grid, words.size()});
  open_.words.insert(open_.words.end(), words.begin(), words.end());
}

Owned<WGPUCommandBuffer> Repeats::take() {
  if (std::exchange(is_spoiled_, false)) open_.clear();
  if (closed_ == kMostRememberedBatches) return nullptr;
  if (closed_ == batches_.size()) batches_.emplace_back();
  Batch& batch = batches_[closed_];
  const bool is_expected = open_ == batch.commands;
  batch.has_repeated =
      is_expected || (closed_ < last_turn_.size() && open_ == last_turn_[closed_].commands);
  ++closed_;
  if (!is_expected) batch.encoded.reset();
  std::swap(batch.commands, open_);
  open_.clear();
  return std::move(batch.encoded);
}

void Repeats::end_turn(const std::function<bool()>& is_busy) {
  if (closed_ == 0) return;
  // An open batch began in this turn, and may not have been noted.
  is_spoiled_ = is_spoiled_ || closed_ == kMostRememberedBatches;
  batches_.resize(std::exchange(closed_, 0));
  std::swap(batches_, last_turn_);
  for (std::size_t i = 0; i < std::min(batches_.size(), last_turn_.size()); ++i) {
    if (!last_turn_[i].has_repeated || batches_[i].commands.dispatches.empty()) continue;
    batches_[i].encoded = encode(batches_[i].commands);
    if (!is_busy()) return;
  }
}

void Repeats::forget() {
  batches_.clear();
  last_turn_.clear();
  closed_ = 0;
  // The open batch may name that group, or not have been noted from its start.
  is_spoiled_ = true;
}

void Repeats::encode(WGPUComputePassEncoder pass, const Pipeline& pipeline, WGPUBindGroup group,
                     std::span<const std::uint32_t> words, Grid grid) const {
  api().ComputePassEncoderSetPipeline(pass, pipeline.handle.get());
  api().ComputePassEncoderSetBindGroup(pass, 0, group, 0, nullptr);
  if (pipeline.signature.immediate_bytes > 0) {
    api().ComputePassEncoderSetImmediates(pass, 0, words.data(), words.size_bytes());
  } else {
    api().ComputePassEncoderSetBindGroup(pass, 1, uniform_group_.get(), 1, words.data());
  }
  api().ComputePassEncoderDispatchWorkgroups(pass, grid[0], grid[1], 1);
}

Owned<WGPUCommandBuffer> Repeats::encode(const Commands& commands) const {
  const Owned<WGPUCommandEncoder> encoder(
      api().DeviceCreateCommandEncoder(context_.device(), nullptr));
  {
    const Owned<WGPUComputePassEncoder> pass(
        api().CommandEncoderBeginComputePass(encoder.get(), nullptr));
    const std::uint32_t* words = commands.words.data();
    for (const auto& [pipeline, group, grid, word_count] : commands.dispatches) {
      encode(pass.get(), *pipeline, group, {words, word_count}, grid);
      words += word_count;
    }
    api().ComputePassEncoderEnd(pass.get());
  }
  Owned<WGPUCommandBuffer> finished(api().CommandEncoderFinish(encoder.get(), nullptr));
  context_.check_or_lose("encode queued work");
  return finished;
}

}  // namespace nk::wgpu
