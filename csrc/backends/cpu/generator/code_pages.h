#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace nk::cpu {

// Machine code in pages of its own, which are writable and then executable, but never both.
class CodePages {
 public:
  // Throws std::bad_alloc if the system refuses.
  explicit CodePages(std::span<const std::uint8_t> code);
  ~CodePages();
  CodePages(const CodePages&) = delete;
  CodePages& operator=(const CodePages&) = delete;

  // Whether the system lets this process make code at all.
  static bool are_allowed();

  template <class Function>
  Function function_at(std::size_t offset) const {
    return reinterpret_cast<Function>(static_cast<std::byte*>(start_) + offset);
  }

 private:
  void* start_;
  std::size_t bytes_;
};

}  // namespace nk::cpu
