#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "backends/wgpu/runtime/pipelines.h"

namespace nk::wgpu {

// Workgroups along x and y.
using Grid = std::array<std::uint32_t, 2>;

// Encoding a small dispatch takes the host about as long as running it takes a GPU, and a command
// buffer can be submitted only once. So in a loop that reads a result at each turn, the batches
// that repeat are encoded during the wait, for the next turn. That is expected to be as the turn
// before this one, since a loop's state moves between two blocks. The owner does the locking.
class Repeats {
 public:
  Repeats(Context& context, const Owned<WGPUBindGroup>& uniform_group)
      : context_(context), uniform_group_(uniform_group) {}

  // Records a dispatch in the open batch's pass. `words` are the immediates, or else the
  // parameters' offset in the uniform buffer.
  void record(WGPUComputePassEncoder pass, const std::shared_ptr<const Pipeline>& pipeline,
              WGPUBindGroup group, std::span<const std::uint32_t> words, Grid grid);
  // The open batch holds some other command.
  void spoil() { is_spoiled_ = true; }
  // Closes the batch. Gives its commands, if they were encoded ahead.
  Owned<WGPUCommandBuffer> take();

  // Before a wait for all batches. Stops encoding once the device no longer `is_busy`.
  void end_turn(const std::function<bool()>& is_busy);
  // Lets go of all, as it must before a bind group is released.
  void forget();

 private:
  struct Dispatch {
    std::shared_ptr<const Pipeline> pipeline;
    WGPUBindGroup group;
    Grid grid;
    std::size_t word_count;

    bool operator==(const Dispatch&) const = default;
  };
  struct Commands {
    std::vector<Dispatch> dispatches;
    std::vector<std::uint32_t> words;

    void clear() {
      dispatches.clear();
      words.clear();
    }
    bool operator==(const Commands&) const = default;
  };
  struct Batch {
    Commands commands;
    bool has_repeated = false;
    Owned<WGPUCommandBuffer> encoded;
  };

  void encode(WGPUComputePassEncoder pass, const Pipeline& pipeline, WGPUBindGroup group,
              std::span<const std::uint32_t> words, Grid grid) const;
  Owned<WGPUCommandBuffer> encode(const Commands& commands) const;

  Context& context_;
  const Owned<WGPUBindGroup>& uniform_group_;
  Commands open_;
  bool is_spoiled_ = false;
  // This turn's first `closed_`, and then the rest of those that it is expected to have.
  std::vector<Batch> batches_;
  std::vector<Batch> last_turn_;
  std::size_t closed_ = 0;
};

}  // namespace nk::wgpu
