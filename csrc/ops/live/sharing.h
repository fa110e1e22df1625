#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/array.h"

// Memory that a live call shares with code that knows nothing of its queue or its device.
// Operations must run at once while these functions do.

namespace nk {

// An array of the call's device that such code can reach, for as long as `token` lives.
struct SharedArray {
  Array array;
  std::weak_ptr<void> token;
  // On a GPU, the host's copy that the code really has, and that copy as it was last made equal.
  std::optional<Array> mirror;
  std::optional<Array> agreed;

  // The part of the mirror that is the view `x`, if there is one and strides can say that.
  std::optional<Array> mirror_of(const Array& x) const;
  // Carries what has been written to the mirror over to the device, and says whether there was any.
  bool upload_changes();
  // Carries the device's values over to the mirror.
  void refresh_mirror();
};

// A call's arguments from the host, on a GPU.
class UploadedArguments {
 public:
  // Arrays that overlap on the host overlap on the device. Those that are there already stay.
  std::vector<Array> upload(std::span<const Array> arrays, Device device);
  void note_write(const Array& written);
  bool any_is_written() const { return std::ranges::any_of(arguments_, &Argument::is_written); }
  // Downloads those that overlap one another together, so that they overlap on the host too.
  void download_overlapping(std::span<const Array> arrays);
  // The host's memory for a view of one of those or of an argument, if strides can say that.
  std::optional<Array> on_host(const Array& view) const;
  // Gives the host what has been written.
  void write_back();

 private:
  struct Argument {
    Array host;
    Array uploaded;
    bool is_laid_out_alike;
    bool is_written = false;
  };

  std::vector<Argument> arguments_;
};

}  // namespace nk
