#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace nk::graph {

// While one lives, this thread's operations are recorded instead of run, and their results are
// traced arrays, which have a layout but no memory. All traced arrays say that they are on the
// trace's device.
class Recorder {
 public:
  // With `uploads`, host arrays are welcome on a GPU. Without a device, the first array decides.
  Recorder(std::optional<Device> device, bool uploads);
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  // This thread's recorder, or null.
  static Recorder* active();
  // Tells traces apart; never 0.
  std::uint64_t serial() const { return serial_; }
  static std::uint64_t active_serial() { return active() != nullptr ? active()->serial() : 0; }

  // Lets operations run for real until it goes out of scope.
  class Pause {
   public:
    explicit Pause(bool pause = true);
    ~Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;

   private:
    Recorder* paused_;
  };

  // The device that a traced array asked for on `device` says it is on. Outside a trace, `device`.
  static Device place(Device device);
  Device device() const { return device_.value_or(kCpu); }

  // Traced stand-ins for the arguments, which overlap as they do. Called once.
  std::vector<Array> add_arguments(std::span<const Array> arrays);
  // A stand-in for real memory that the function closes over, which `array` must own. Unless it
  // `outlives_calls`, it may be a local that each call would make afresh, and so cannot be written.
  // With `upload`, host memory is welcome on a GPU.
  Array capture(const Array& array, bool outlives_calls, bool upload = false);
  Array allocate(Device device, DType dtype, const Dims& shape, const Dims& strides);
  bool owns(const Array& array) const { return array.is_traced() && array.owner() == token_; }
  // Whether the array covers a temporary block exactly, and so can be handed to the caller.
  bool fills_temporary(const Array& array) const;

  std::uint32_t add_symbol(const Symbol& symbol);
  // Ties the trace with that serial number, if it is still being recorded on this thread.
  static void pin(std::uint64_t serial, const Pin& pin);
  // The two halves of the counter, for `blocks` more of the stream at each call.
  std::array<ScalarSource, 2> draw(const std::shared_ptr<RandomStream>& stream,
                                   std::uint64_t blocks);

  void record(const Operation& operation, std::span<const Buffer> outputs,
              std::span<const Buffer> inputs, std::span<const ScalarSource> scalars);
  void require(const Array& verdict, std::string message);

  // Each result fills a temporary block of its own.
  Graph finish(std::span<const Array> results);

 private:
  Array stand_in(const View& view) const;
  View view_at(Buffer buffer, DType dtype, const Dims& shape, const Dims& strides) const;
  View view_of(const Array& array) const;
  void place_captures();

  std::optional<Device> device_;
  bool uploads_;
  std::uint64_t serial_;
  std::shared_ptr<void> token_ = std::make_shared<char>();
  Recorder* outer_;
  bool is_paused_ = false;
  Graph graph_;
  // Their stand-ins keep their real addresses, so that operations see which of them overlap.
  std::vector<Array> captures_;
};

}  // namespace nk::graph
