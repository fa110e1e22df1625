#include "backends/cuda/runtime/disk_cache.h"

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <functional>
#include <sstream>

#include "core/hash.h"
#include "core/text.h"

namespace nk::cuda {
namespace {

namespace fs = std::filesystem;

// An entry is one line, which ties it to its key and checks its value, and then the value. The
// line hashes the key in another way than the file's name does, so that both would have to collide.
fs::path file_name(const std::string& key) { return text(Hash()(key), ".cubin"); }

std::string first_line(const std::string& key, std::string_view value) {
  return text(key.size(), " ", std::hash<std::string>()(key), " ", value.size(), " ",
              Hash()(value));
}

fs::path environment_path(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::optional<std::string> DiskCache::find(const std::string& key) const {
  if (directory_.empty()) return std::nullopt;
  std::ifstream file(directory_ / file_name(key), std::ios::binary);
  std::string line;
  if (!std::getline(file, line)) return std::nullopt;
  std::ostringstream rest;
  rest << file.rdbuf();
  std::string value = std::move(rest).str();
  if (line != first_line(key, value)) return std::nullopt;
  return value;
}

void DiskCache::store(const std::string& key, const std::string& value) const {
  if (directory_.empty()) return;
  std::error_code error;
  fs::create_directories(directory_, error);
  const fs::path path = directory_ / file_name(key);
  // Written under a name of its own and then renamed, so that no reader sees part of it.
  std::string temporary = path.string() + ".XXXXXX";
  const int descriptor = mkstemp(temporary.data());
  if (descriptor < 0) return;
  const std::string entry = first_line(key, value) + "\n" + value;
  const bool is_whole = write(descriptor, entry.data(), entry.size()) == std::ssize(entry);
  if (close(descriptor) == 0 && is_whole) {
    fs::rename(temporary, path, error);
    if (!error) return;
  }
  fs::remove(temporary, error);
}

fs::path default_cache_directory() {
  if (const fs::path chosen = environment_path("NUMKERN_CACHE_DIR"); !chosen.empty()) {
    return chosen / "cuda";
  }
  if (const fs::path caches = environment_path("XDG_CACHE_HOME"); caches.is_absolute()) {
    return caches / "numkern" / "cuda";
  }
  const fs::path home = environment_path("HOME");
  return home.empty() ? home : home / ".cache" / "numkern" / "cuda";
}

}  // namespace nk::cuda
