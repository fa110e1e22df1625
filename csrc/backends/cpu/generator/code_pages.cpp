#include "backends/cpu/generator/code_pages.h"

#include <array>
#include <cstring>
#include <new>

#include "core/platform/platform.h"

namespace nk::cpu {

CodePages::CodePages(std::span<const std::uint8_t> code)
    : start_(platform::map_pages(code.size())), bytes_(code.size()) {
  if (start_ == nullptr) throw std::bad_alloc();
  std::memcpy(start_, code.data(), bytes_);
  if (platform::make_executable(start_, bytes_)) return;
  platform::unmap_pages(start_, bytes_);
  throw std::bad_alloc();
}

CodePages::~CodePages() { platform::unmap_pages(start_, bytes_); }

bool CodePages::are_allowed() {
  try {
    const CodePages trial(std::array<std::uint8_t, 1>{});
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace nk::cpu
