#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace nk::cuda {

// Device memory that a launch touches.
struct Footprint {
  std::uint64_t begin;
  std::uint64_t end;
  bool is_written;
};

// Finds which earlier launches each of a sequence must wait for, so that the others can run beside
// it.
class LaunchOrder {
 public:
  // Launches are numbered from 0. Gives the fewest that imply the rest.
  std::vector<std::size_t> add(std::span<const Footprint> footprints);

 private:
  // After so many, one launch waits for all before it, and all after it wait for that one. This
  // keeps the search linear in a long sequence.
  static constexpr std::size_t kWindow = 512;

  struct Launch {
    std::vector<Footprint> footprints;
    std::bitset<kWindow> ancestors;
  };

  // The number of the window's first launch.
  std::size_t first_ = 0;
  std::vector<Launch> window_;
};

}  // namespace nk::cuda
