#include "read_rate.h"

#include <algorithm>
#include <barrier>
#include <chrono>
#include <cstring>
#include <memory>
#include <new>
#include <thread>
#include <vector>

#include "core/platform/platform.h"

namespace nk::bench {
namespace {

constexpr std::int64_t kLineBytes = 64;
// A core fetches ahead along each stream, and one stream does not keep its buffers full.
constexpr std::int64_t kReadStreams = 8;
constexpr int kReadPasses = 20;

// One byte brings in its whole cache line, so the rate does not depend on the instruction set.
void read_lines(const volatile char* data, std::int64_t stream_bytes) {
  for (std::int64_t at = 0; at < stream_bytes; at += kLineBytes) {
    for (std::int64_t stream = 0; stream < kReadStreams; ++stream) {
      [[maybe_unused]] const char byte = data[stream * stream_bytes + at];
    }
  }
}

}  // namespace

double measure_read_rate(std::int64_t bytes, int threads) {
  // An odd number of lines, so that the streams do not compete for the same places in the cache.
  const std::int64_t stream_bytes = (bytes / threads / kReadStreams / kLineBytes | 1) * kLineBytes;
  const std::int64_t share = stream_bytes * kReadStreams;
  const auto room = static_cast<std::size_t>(share * threads);
  const auto unmap = [room](char* start) { platform::unmap_pages(start, room); };
  // On huge pages, as large arrays are.
  const std::unique_ptr<char, decltype(unmap)> data(
      static_cast<char*>(platform::map_huge_pages(room)), unmap);
  if (data == nullptr) throw std::bad_alloc();

  using Clock = std::chrono::steady_clock;
  std::vector<Clock::time_point> marks;
  marks.reserve(kReadPasses + 1);
  std::barrier end_of_pass(threads, [&]() noexcept { marks.push_back(Clock::now()); });
  std::vector<std::thread> readers;
  readers.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    readers.emplace_back([&, own = data.get() + thread * share] {
      std::memset(own, 1, share);
      end_of_pass.arrive_and_wait();
      for (int pass = 0; pass < kReadPasses; ++pass) {
        read_lines(own, stream_bytes);
        end_of_pass.arrive_and_wait();
      }
    });
  }
  for (std::thread& reader : readers) reader.join();

  Clock::duration best = Clock::duration::max();
  for (int pass = 0; pass < kReadPasses; ++pass)
    best = std::min(best, marks[pass + 1] - marks[pass]);
  return static_cast<double>(share * threads) / std::chrono::duration<double>(best).count();
}

}  // namespace nk::bench
