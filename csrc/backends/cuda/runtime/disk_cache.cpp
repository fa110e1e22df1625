#include "backends/cuda/runtime/disk_cache.h"

#include <algorithm>
#include <fstream>
#include <functional>
#include <random>
#include <sstream>
#include <vector>

#include "core/platform/platform.h"
#include "core/support/hash.h"
#include "core/support/text.h"

namespace nk::cuda {
namespace {

namespace fs = std::filesystem;

// Listing the folder is slow, so a process trims it only at its first store, and again when it has
// stored one such part of the capacity. Each trim leaves room for that part.
constexpr std::uintmax_t kParts = 8;

// An entry is one line, which ties it to its key and checks its value, and then the value. The
// line hashes the key in another way than the file's name does, so that both would have to collide.
fs::path file_name(const std::string& key) { return text(Hash()(key), ".cubin"); }

std::string first_line(const std::string& key, std::string_view value) {
  return text(key.size(), " ", std::hash<std::string>()(key), " ", value.size(), " ",
              Hash()(value));
}

// An entry, or the temporary file of a process that was killed.
bool is_ours(const fs::path& path) {
  return path.extension() == ".cubin" || path.stem().extension() == ".cubin";
}

}  // namespace

std::optional<std::string> DiskCache::find(const std::string& key) const {
  if (directory_.empty()) return std::nullopt;
  const fs::path path = directory_ / file_name(key);
  std::ifstream file(path, std::ios::binary);
  std::string line;
  if (!std::getline(file, line)) return std::nullopt;
  std::ostringstream rest;
  rest << file.rdbuf();
  std::string value = std::move(rest).str();
  if (line != first_line(key, value)) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return value;
}

void DiskCache::store(const std::string& key, const std::string& value) const {
  if (directory_.empty()) return;
  std::error_code error;
  fs::create_directories(directory_, error);
  const fs::path path = directory_ / file_name(key);
  // Written under a name of its own and then renamed, so that no reader sees part of it.
  std::random_device random;
  const fs::path temporary = fs::path(path) += text(".", random(), "-", random());
  std::ofstream file(temporary, std::ios::binary);
  if (!file) return;
  const std::string entry = first_line(key, value) + "\n" + value;
  stored_since_trim_ += entry.size();
  if (stored_since_trim_ > capacity_ / kParts) {
    trim();
    stored_since_trim_ = entry.size();
  }
  file << entry;
  file.close();
  if (file) {
    fs::rename(temporary, path, error);
    if (!error) return;
  }
  fs::remove(temporary, error);
}

void DiskCache::trim() const {
  struct File {
    fs::file_time_type used;
    std::uintmax_t bytes;
    fs::path path;
  };
  std::vector<File> files;
  std::error_code error;
  for (fs::directory_iterator at(directory_, error), end; !error && at != end;
       at.increment(error)) {
    // Another process may have removed it meanwhile.
    std::error_code gone;
    const fs::file_time_type used = at->last_write_time(gone);
    const std::uintmax_t bytes = at->file_size(gone);
    if (!gone && is_ours(at->path())) files.push_back({used, bytes, at->path()});
  }
  std::ranges::sort(files, std::greater(), &File::used);
  std::uintmax_t total = 0;
  for (const File& file : files) {
    total += file.bytes;
    if (total > capacity_ - capacity_ / kParts) fs::remove(file.path, error);
  }
}

fs::path default_cache_directory() {
  const fs::path chosen = platform::path_from(platform::environment("NUMKERN_CACHE_DIR"));
  if (!chosen.empty()) return chosen / "cuda";
  const fs::path caches = platform::cache_root();
  return caches.empty() ? caches : caches / "numkern" / "cuda";
}

}  // namespace nk::cuda
