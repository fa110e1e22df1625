#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace nk::cuda {

// Compiled code kept between processes. It never fails: an entry that is damaged or cannot be
// read is a miss, and one that cannot be written is dropped.
class DiskCache {
 public:
  // An empty path turns it off.
  explicit DiskCache(std::filesystem::path directory) : directory_(std::move(directory)) {}

  std::optional<std::string> find(const std::string& key) const;
  void store(const std::string& key, const std::string& value) const;

 private:
  std::filesystem::path directory_;
};

// "cuda" in NUMKERN_CACHE_DIR, else in the XDG cache's "numkern"; empty if there is no home.
std::filesystem::path default_cache_directory();

}  // namespace nk::cuda
