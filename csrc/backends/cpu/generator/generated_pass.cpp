#include "backends/cpu/generator/generated_pass.h"

#include <algorithm>
#include <mutex>
#include <string_view>

#include "backends/cpu/generator/code_pages.h"
#include "backends/cpu/generator/loop.h"
#include "core/platform/platform.h"
#include "core/support/error.h"
#include "core/support/fork.h"
#include "core/support/lru_cache.h"

namespace nk::cpu {
namespace {

constexpr std::size_t kMostCachedPasses = 256;
// A shorter row does not repay the two calls that it takes to stream it from its first whole line.
constexpr std::int64_t kLeastStreamedRowBytes = 2048;
// The same for a row that stays in the cache, where the gain is only that no store spans two lines.
constexpr std::int64_t kLeastAlignedRowBytes = 8192;

VectorSet choose_generated_set() {
  const std::string setting = platform::environment("NUMKERN_CPU_CODEGEN");
  if (!setting.empty() && setting != "0" && setting != "1")
    fail<ValueError>("NUMKERN_CPU_CODEGEN is '", setting, "', but must be 0 or 1");
  const VectorSet set = kernel_set().vector_set;
  return set != VectorSet::none && setting != "0" && CodePages::are_allowed() ? set
                                                                              : VectorSet::none;
}

}  // namespace

VectorSet generated_set() {
  static const VectorSet set = choose_generated_set();
  return set;
}

struct GeneratedPass::Code {
  explicit Code(const x86::LoopCode& loop)
      : pages(loop.bytes),
        plain(pages.function_at<x86::LoopFunction>(0)),
        streaming(pages.function_at<x86::LoopFunction>(loop.streaming_start)),
        slot_bytes(loop.slot_bytes) {}

  CodePages pages;
  x86::LoopFunction plain;
  x86::LoopFunction streaming;
  std::int64_t slot_bytes;
};

std::shared_ptr<const GeneratedPass::Code> GeneratedPass::code_for(const Pass& pass) {
  // Never destroyed, since other threads may outlive the process's destructors.
  static auto& mutex = *new ForkSafeMutex;
  static auto& cache = *new LruCache<Pass, std::shared_ptr<const Code>>(kMostCachedPasses);
  const std::scoped_lock lock(mutex);
  if (const auto* known = cache.find(pass)) return *known;
  auto code = std::make_shared<const Code>(x86::write_loop(pass, generated_set()));
  cache.insert(pass, code);
  return code;
}

GeneratedPass::GeneratedPass(const Pass& pass, std::vector<Place> places)
    : code_(code_for(pass)), places_(std::move(places)), lane_bytes_(pass.lane_bytes) {
  for (std::size_t operand = 0; operand < places_.size(); ++operand) {
    row_bytes_.push_back(places_[operand].row_bytes);
    if (pass.operands[operand].may_stream) streamed_.push_back(operand);
  }
}

std::int64_t GeneratedPass::scratch_bytes() const {
  return code_->slot_bytes + static_cast<std::int64_t>(places_.size() * sizeof(std::byte*));
}

std::byte* GeneratedPass::address(std::size_t operand, std::byte* const* values, std::int64_t row,
                                  std::int64_t column) const {
  const Place& place = places_[operand];
  return values[place.value] + row * place.row_bytes + column * place.column_bytes;
}

bool GeneratedPass::is_aligned(std::byte* const* values, std::int64_t row,
                               std::int64_t column) const {
  return std::ranges::all_of(streamed_, [&](std::size_t operand) {
    return reinterpret_cast<std::uintptr_t>(address(operand, values, row, column)) % kCacheLine ==
           0;
  });
}

void GeneratedPass::run(std::byte* const* values, std::byte* scratch, std::int64_t rows,
                        std::int64_t columns, bool streaming) const {
  auto** pointers = reinterpret_cast<std::byte**>(scratch + code_->slot_bytes);
  const auto call = [&](x86::LoopFunction function, std::int64_t row, std::int64_t height,
                        std::int64_t column, std::int64_t width) {
    for (std::size_t operand = 0; operand < places_.size(); ++operand)
      pointers[operand] = address(operand, values, row, column);
    x86::write_tail_mask(scratch, width, lane_bytes_, set_);
    function(pointers, row_bytes_.data(), height, width, scratch);
  };
  streaming = streaming && !streamed_.empty();
  const std::size_t leader = streaming ? streamed_[0] : places_.size() - 1;
  const std::int64_t item_bytes = places_[leader].column_bytes;
  const std::int64_t row_bytes = columns * item_bytes;
  if (streaming && is_aligned(values, 0, 0) &&
      (rows == 1 || (is_aligned(values, 1, 0) && row_bytes % kCacheLine == 0)))
    return call(code_->streaming, 0, rows, 0, columns);
  if (row_bytes < (streaming ? kLeastStreamedRowBytes : kLeastAlignedRowBytes))
    return call(code_->plain, 0, rows, 0, columns);
  for (std::int64_t row = 0; row < rows; ++row) {
    const auto start = reinterpret_cast<std::uintptr_t>(address(leader, values, row, 0));
    const auto head = static_cast<std::int64_t>(-start % kCacheLine) / item_bytes;
    if (head > 0) call(code_->plain, row, 1, 0, head);
    call(streaming && is_aligned(values, row, head) ? code_->streaming : code_->plain, row, 1, head,
         columns - head);
  }
}

}  // namespace nk::cpu
