// The cache of compiled kernels gives back what was stored, and misses on anything damaged.
#include "backends/cuda/runtime/disk_cache.h"

#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <iostream>

#include "core/support/text.h"

int main() {
  namespace fs = std::filesystem;
  using nk::cuda::DiskCache;
  int failures = 0;
  const auto expect = [&](bool holds, const char* claim) {
    if (holds) return;
    std::cerr << "failed: " << claim << "\n";
    ++failures;
  };

  const fs::path root = fs::temp_directory_path() / nk::text("numkern-disk-cache-", getpid());
  const fs::path directory = root / "nested";
  const DiskCache cache(directory);
  const std::string value("line\n\0binary\xff", 13);

  expect(!cache.find("key"), "an absent directory is a miss");
  cache.store("key", value);
  expect(cache.find("key") == value, "a stored value comes back");
  expect(!cache.find("other key"), "another key is a miss");
  expect(std::distance(fs::directory_iterator(directory), {}) == 1, "no temporary file is left");

  const fs::path entry = fs::directory_iterator(directory)->path();
  const auto size = static_cast<std::streamoff>(fs::file_size(entry));
  for (std::streamoff at = 0; at < size; ++at) {
    cache.store("key", value);
    fs::resize_file(entry, at);
    expect(!cache.find("key"), "a truncated entry is a miss");
    cache.store("key", value);
    std::fstream(entry, std::ios::in | std::ios::out | std::ios::binary).seekp(at).put('?');
    expect(!cache.find("key"), "an entry with a changed byte is a miss");
  }
  cache.store("key", value);
  expect(cache.find("key") == value, "storing again mends a damaged entry");

  // Each writes its own letter, so a mixture or a part would show.
  constexpr std::size_t kLength = 200000;
  cache.store("shared", std::string(kLength, '-'));
  for (char letter = 'a'; letter < 'a' + 8; ++letter) {
    if (fork() != 0) continue;
    for (int round = 0; round < 50; ++round) {
      cache.store("shared", std::string(kLength, letter));
      const std::string found = cache.find("shared").value_or("?");
      if (found != std::string(kLength, found[0])) _exit(1);
    }
    _exit(0);
  }
  for (int status = 0; wait(&status) > 0;) {
    expect(status == 0, "eight processes that write at once always find a whole entry");
  }

  // A folder inside a file cannot be made, even by root.
  const DiskCache unwritable(entry / "folder");
  unwritable.store("key", value);
  expect(!unwritable.find("key"), "a cache that cannot be written misses");

  fs::remove(entry);
  fs::create_directory(entry);
  cache.store("key", value);
  expect(!cache.find("key"), "a folder in an entry's place is a miss");

  constexpr std::uintmax_t kCapacity = 100000;
  const fs::path bounded = root / "bounded";
  const std::string kilobyte(1000, 'x');
  const DiskCache small(bounded, kCapacity);
  small.store("favourite", kilobyte);
  std::ofstream(bounded / "notes.txt") << "not the cache's";
  for (int i = 0; i < 300; ++i) {
    // Later stores each come from a new cache, as from many short processes.
    const DiskCache fresh(bounded, kCapacity);
    (i < 150 ? small : fresh).store(nk::text(i), kilobyte);
    std::uintmax_t total = 0;
    for (const auto& file : fs::directory_iterator(bounded)) total += file.file_size();
    expect(total <= kCapacity, "the folder stays within the capacity");
    expect(small.find("favourite") == kilobyte, "an entry in use stays");
  }
  expect(!small.find("0") && small.find("299") == kilobyte, "old entries go, and new ones stay");
  expect(fs::exists(bounded / "notes.txt"), "other files stay");

  fs::remove_all(root);
  return failures == 0 ? 0 : 1;
}
