#include "backends/cpu/generator/code_pages.h"

#include <sys/mman.h>

#include <array>
#include <cstring>
#include <new>

namespace nk::cpu {

CodePages::CodePages(std::span<const std::uint8_t> code)
    : start_(
          mmap(nullptr, code.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
      bytes_(code.size()) {
  if (start_ == MAP_FAILED) throw std::bad_alloc();
  std::memcpy(start_, code.data(), bytes_);
  if (mprotect(start_, bytes_, PROT_READ | PROT_EXEC) == 0) return;
  munmap(start_, bytes_);
  throw std::bad_alloc();
}

CodePages::~CodePages() { munmap(start_, bytes_); }

bool CodePages::are_allowed() {
  try {
    const CodePages trial(std::array<std::uint8_t, 1>{});
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace nk::cpu
