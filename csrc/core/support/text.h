#pragma once

#include <concepts>
#include <string>
#include <string_view>

namespace nk {

// Library types add their own overloads of to_text, which `text` finds by argument lookup.
inline std::string_view to_text(std::string_view value) { return value; }
template <std::integral T>
std::string to_text(T value) {
  return std::to_string(value);
}
std::string to_text(double value);

// "1.5 MiB"
std::string byte_count_text(std::size_t bytes);

// Joins its arguments: text("axis ", 3, " of shape ", shape).
template <class... Parts>
std::string text(const Parts&... parts) {
  std::string joined;
  (joined.append(to_text(parts)), ...);
  return joined;
}

}  // namespace nk
