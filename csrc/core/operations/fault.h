#pragma once

#include <cstdint>

namespace nk {

// Bad data that only a running kernel can see. The CPU raises it when the launch ends; a GPU
// records one in device memory, and raises and clears it at the next download or synchronize.
struct Fault {
  enum class Kind : std::uint32_t { none, index_out_of_range, negative_power, label_out_of_range };

  Kind kind = Kind::none;
  // The index, the label or the exponent.
  std::int64_t value = 0;
  // The extent that an index or a label had to fit.
  std::int64_t extent = 0;
};

[[noreturn]] void raise_fault(const Fault& fault);

}  // namespace nk
