#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/graph.h"

namespace nk::graph {

// While one lives, this thread's operations are recorded instead of run, and their results are
// traced arrays, which have a layout but no memory. All traced arrays say that they are on the
// trace's device.
class Recorder {
 public:
  // With `uploads`, host arrays are welcome on a GPU. Without a device, the first array decides.
  // An operation past `most_nodes` is refused.
  Recorder(std::optional<Device> device, bool uploads,
           std::size_t most_nodes = std::numeric_limits<std::size_t>::max());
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

  // Traced stand-ins for further arguments, which overlap as they do. They are taken to lie apart
  // from those of earlier calls.
  std::vector<Array> add_arguments(std::span<const Array> arrays);
  // A stand-in for real memory that the function closes over, which `array` must own. Unless it
  // `outlives_calls`, it may be a local that each call would make afresh, and so cannot be written.
  // With `upload`, host memory is welcome on a GPU.
  Array capture(const Array& array, bool outlives_calls, bool upload = false);
  // A stand-in for dense host memory that nothing else holds, and that must not be written.
  Array add_constant(const Array& array);
  Array allocate(Device device, DType dtype, const Dims& shape, const Dims& strides);
  bool owns(const Array& array) const {
    return array.is_traced() && !array.owner().owner_before(token_) &&
           !token_.owner_before(array.owner());
  }
  // Whether it has elements, in memory that the trace allocated.
  bool is_temporary(const Array& array) const;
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
  // `copy` stands for a view of `source` whose place only a run can know. The trace is refused if a
  // write to either could tell the two apart.
  void note_copied_view(const Array& copy, const Array& source);
  // Gives `result` back, tagged if `source` is an argument: a reshape is a view of some layouts and
  // a copy of others. A write to a tagged array leaves nodes that do nothing, but by which a graph,
  // even a saved one, knows to refuse other layouts (see ops/graphs/reshaped_writes.h).
  Array tag_reshape(const Array& source, const Array& result);
  void note_output(const Array& output);
  // Python holds a copy of the array's values in place of its memory, so a later write is refused.
  void note_lent(const Array& array);

  // Why a replay of this trace would not be what the function does, or empty. It outlasts the
  // error, which the function may catch.
  const std::string& obstacle() const { return obstacle_; }
  void note_obstacle(const std::string& reason);
  [[noreturn]] void refuse(const std::string& reason);

  // What has been recorded so far. Captures have blocks only once it is finished.
  const Graph& graph() const { return graph_; }
  View view_of(const Array& array) const;
  // The start of a block whose values are the same at every call, if it is in the host's memory.
  std::optional<Buffer> fixed_memory(BlockId block, bool captures_are_frozen) const;

  // Each result fills a temporary block of its own.
  Graph finish(std::span<const Array> results);

 private:
  struct Capture {
    Array array;
    bool outlives_calls;
  };
  struct CopiedView {
    BlockId source;
    // Of the source, when it was copied.
    std::size_t writes;
  };

  struct Reshape {
    View source;
    View result;
    // Null, or the reshape that the source came of.
    Reshape* earlier;
    bool is_marked = false;
  };

  Array stand_in(const View& view) const;
  View view_at(Buffer buffer, DType dtype, const Dims& shape, const Dims& strides) const;
  Reshape* reshape_behind(const Array& array) const;
  void mark_write(Reshape& reshape);
  void check_write(const View& output);
  void check_read(const View& input);
  void place_captures();
  void put_arguments_first();

  std::optional<Device> device_;
  bool uploads_;
  std::size_t most_nodes_;
  std::uint64_t serial_;
  std::shared_ptr<void> token_ = std::make_shared<char>();
  Recorder* outer_;
  bool is_paused_ = false;
  Graph graph_;
  // Their stand-ins keep their real addresses, so that operations see which of them overlap.
  std::vector<Capture> captures_;
  std::unordered_multimap<void*, std::size_t> captures_by_handle_;
  std::unordered_map<BlockId, CopiedView> copied_views_;
  // Of the sources of those.
  std::unordered_map<BlockId, std::size_t> writes_;
  // The owner of a tagged array points to its entry.
  std::deque<Reshape> reshapes_;
  std::unordered_set<BlockId> lent_;
  std::unordered_set<std::uint32_t> pinned_;
  std::string obstacle_;
};

}  // namespace nk::graph
