#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace nk::cuda {

// Compiled code kept between processes. It never fails: an entry that is damaged or cannot be
// read is a miss, and one that cannot be written is dropped. Past its capacity, the entries that
// were used longest ago are removed.
class DiskCache {
 public:
  // An empty path turns it off.
  explicit DiskCache(std::filesystem::path directory, std::uintmax_t capacity = 256 << 20)
      : directory_(std::move(directory)), capacity_(capacity), stored_since_trim_(capacity) {}

  std::optional<std::string> find(const std::string& key) const;
  void store(const std::string& key, const std::string& value) const;

 private:
  void trim() const;

  std::filesystem::path directory_;
  std::uintmax_t capacity_;
  mutable std::atomic<std::uintmax_t> stored_since_trim_;
};

// "cuda" in NUMKERN_CACHE_DIR, else in the XDG cache's "numkern"; empty if there is no home.
std::filesystem::path default_cache_directory();

}  // namespace nk::cuda
