#include "core/support/text.h"

#include <array>
#include <charconv>
#include <cmath>

namespace nk {

std::string to_text(double value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
}

std::string byte_count_text(std::size_t bytes) {
  constexpr std::array kUnits{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return text(std::round(amount * 10) / 10, " ", kUnits[unit]);
}

}  // namespace nk
