#pragma once

#include <cstdint>

namespace nk {

// Bad data that only a running kernel can see. The CPU raises it when the launch ends; a GPU
// records one in device memory, and raises and clears it at the next download or synchronize.
struct Fault {
  enum class Kind : std::uint32_t {
    none,
    index_out_of_range,
    negative_power,
    label_out_of_range,
    // Of a matrix that is factorised.
    singular,
    not_positive_definite,
    not_finite,
    no_convergence,
  };

  Kind kind = Kind::none;
  // The index, the label, the exponent, or the position of a matrix in its batch.
  std::int64_t value = 0;
  // The extent that an index or a label had to fit, or the size of the batch.
  std::int64_t extent = 0;
};

[[noreturn]] void raise_fault(const Fault& fault);

}  // namespace nk
