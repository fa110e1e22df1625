#pragma once

#include <bit>
#include <cstdint>
#include <ranges>
#include <tuple>
#include <type_traits>
#include <variant>

namespace nk {

// Hashes integers, enums, pointers, ranges, variants, and any type with a `fields()` tuple.
class Hash {
 public:
  template <class T>
  std::size_t operator()(const T& value) const {
    std::uint64_t state = 0;
    mix(state, value);
    state = (state ^ (state >> 32)) * 0x9e3779b97f4a7c15ULL;
    return state ^ (state >> 32);
  }

 private:
  template <class T>
  static void mix(std::uint64_t& state, const T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      // No multiplication here: its latency, once for each field, shows in a small call.
      state = std::rotl(state, 11) + static_cast<std::uint64_t>(value);
    } else if constexpr (std::is_pointer_v<T>) {
      mix(state, reinterpret_cast<std::uintptr_t>(value));
    } else if constexpr (std::ranges::range<T>) {
      for (const auto& element : value) mix(state, element);
    } else if constexpr (requires { value.fields(); }) {
      std::apply([&](const auto&... field) { (mix(state, field), ...); }, value.fields());
    } else {
      mix(state, value.index());
      std::visit([&](const auto& alternative) { mix(state, alternative); }, value);
    }
  }
};

}  // namespace nk
