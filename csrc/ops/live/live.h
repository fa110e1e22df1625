#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "graph/live/queue.h"
#include "ops/live/sharing.h"

namespace nk {

// A live call of a compiled function. While it is this thread's active one, operations on its
// device queue, and run fused when a value is needed. Operations on memory that other code can
// reach, and so could read or change behind the queue, run before they return.
class Live {
 public:
  explicit Live(std::shared_ptr<graph::Plans> plans);
  Live(const Live&) = delete;
  Live& operator=(const Live&) = delete;

  static Live* active();
  // Makes `live`, which may be null, this thread's active call, and gives the one that was.
  static Live* activate(Live* live);

  // Lets operations run at once until it goes out of scope. It does not flush the queue.
  class Pause {
   public:
    explicit Pause(bool pause = true) : paused_(activate(pause ? nullptr : active())) {}
    ~Pause() { activate(paused_); }
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;

   private:
    Live* paused_;
  };

  Device device() const { return device_; }
  // The device for new values that are asked for on `device`: a call on a GPU keeps them there.
  static Device place(Device device);

  void note_allocation(const std::shared_ptr<void>& block, std::int64_t bytes);
  void submit(const graph::Submission& submission);
  // Whether an operation on so few elements should run now. If so it counts as made.
  bool skips_queue(std::int64_t elements);
  bool is_idle() const { return queue_.is_empty(); }
  void flush();
  // Gives the array its values, if this thread has a live call.
  static void settle(const Array& x);
  // The same for one element in the host's memory. It counts as an operation.
  void settle_element(const std::byte* element, std::int64_t bytes);
  // `to_device`, in order with the queue.
  Array transfer(const Array& x, Device device);

  // The arguments on this call's device. `finish` writes back those that came from the host.
  std::vector<Array> admit_arguments(std::span<const Array> arrays);
  // Other code can reach the memory of `x` while `token` lives: on a GPU, perhaps through `mirror`.
  void share(const Array& x, const std::shared_ptr<void>& token, std::optional<Array> mirror = {});
  // `x` in the host's memory. Either sees writes to the other for as long as the result lives.
  Array lend_to_host(const Array& x);
  void finish();
  // After `finish`, before `to_host` of several arrays that may overlap.
  void prepare_for_host(std::span<const Array> arrays) { uploads_.download_overlapping(arrays); }
  // After `finish`: `x` in the host's memory, which is the caller's own for a view of an argument.
  Array to_host(const Array& x) const;

  // For another thread, which must hold it around any call.
  std::recursive_mutex& mutex() { return mutex_; }
  // The message of the last error that queued work raised.
  const std::string& last_failure() const { return last_failure_; }

  struct Counts {
    std::int64_t operations = 0;
    std::int64_t elements = 0;
    std::int64_t kernels = 0;
  };
  Counts counts;
  // Whether the function could be called plain, so that its small arrays may as well be NumPy's.
  bool may_be_plain = false;
  // Whether so many operations have been so small that an array of this size is left to NumPy.
  // The first call of a loop over single elements then runs at nearly NumPy's speed.
  bool leaves_to_numpy(std::int64_t elements) const;

 private:
  template <class Work>
  auto noting_failure(Work&& work);
  // Uploads what has been written to the mirrors of `x`, and says whether `x` is shared.
  bool catch_up(const Array& x);
  // After `catch_up` of the same array.
  void refresh_mirrors(const Array& written);
  void forget_expired();

  Device device_;
  std::shared_ptr<graph::Plans> plans_;
  graph::Queue queue_;
  std::recursive_mutex mutex_;
  std::vector<SharedArray> shared_;
  UploadedArguments uploads_;
  std::string last_failure_;
};

}  // namespace nk
