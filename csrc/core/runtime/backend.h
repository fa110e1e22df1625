#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "core/operations/operation.h"
#include "core/runtime/pool.h"

namespace nk {

// What changes from one launch of a kernel to the next.
struct Arguments {
  std::span<const Buffer> outputs;
  std::span<const Buffer> inputs;
  std::span<const ScalarBits> scalars;
  // One uninitialised block, at offset 0, for each entry of Kernel::scratch_bytes.
  std::span<const Buffer> scratch;
  // Empty, or what Kernel::prepack made of an input that has not changed since.
  Buffer prepacked;
};

// An operation made ready to run. Several threads may launch one kernel at once, and it may be
// destroyed while its launches are still queued.
class Kernel {
 public:
  virtual ~Kernel() = default;

  // Runs it on the CPU, or queues it on a GPU.
  virtual void launch(const Arguments& arguments) const = 0;

  // The temporary blocks that a launch needs, which the caller takes from the pool.
  std::vector<std::size_t> scratch_bytes;

  // Work on one input that each launch repeats, unless it is given the outcome. Results are the
  // same either way. With 0 bytes, there is none worth keeping.
  std::size_t prepacked_input = 0;
  std::size_t prepacked_bytes = 0;
  virtual void prepack(Buffer /*outcome*/, Buffer /*input*/,
                       std::span<const Buffer> /*scratch*/) const {}
};

// Launches captured with their arguments, to be queued again in one step. It may be destroyed while
// they are still queued.
class Capture {
 public:
  virtual ~Capture() = default;
  virtual void launch() const = 0;
};

// One open device. Every method may be called from any thread. A GPU runs all work in the order it
// was given, so a block may be reused as soon as the last launch that names it is queued.
// Back ends are never destroyed, since arrays can outlive static destructors.
class Backend : public Allocator {
 public:
  // Throws UnsupportedError for what the device cannot do. The caller caches the result, but many
  // operations share one piece of compiled code, and caching that is the back end's job.
  virtual std::unique_ptr<Kernel> prepare(const Operation& operation) = 0;

  // How many operands one map or reduction may have, which bounds fusion.
  virtual std::size_t most_operands() const { return 24; }

  // Fills the start of a block from the host, and has read `source` when it returns.
  virtual void upload(void* handle, const void* source, std::size_t bytes) = 0;
  // Waits for the bytes, which may start anywhere in a block. Raises a pending Fault.
  virtual void download(void* destination, Buffer source, std::size_t bytes) = 0;
  // Waits for all queued work. Raises a pending Fault.
  virtual void synchronize() = 0;

  // Captures, without running them, the launches that `launches` makes on this thread. Each kernel
  // has run before, and outlives the capture. Null where the device refuses the capture.
  virtual bool can_capture() const { return false; }
  virtual std::unique_ptr<Capture> capture(const std::function<void()>& /*launches*/) {
    return nullptr;
  }
  // Runs `launches`, and hands what it queues to the device in one piece.
  virtual void submit_together(const std::function<void()>& launches) { launches(); }

  // The device's ceilings, for benchmarks: its fastest copy from the start of one block to the
  // start of another, and a few milliseconds of nothing but float32 multiply-adds, whose count of
  // floating-point operations is returned.
  virtual void copy(void* destination, void* source, std::size_t bytes) = 0;
  virtual double run_multiply_adds() = 0;
};

}  // namespace nk
