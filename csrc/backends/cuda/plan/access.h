#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "backends/cuda/plan/plan.h"

namespace nk::cuda {

// How an operand's elements lie along the lanes of a pack, as in kernels_cuda/access/pack.cuh.
enum class Access : std::uint8_t { packed, repeated, strided, staged };
std::string_view to_text(Access access);

// For packs of `lanes` elements along `axis`, which start at multiples of `lanes`.
Access access_along(const Operand& operand, std::size_t axis, std::int64_t lanes);

// The lanes that make a full-width access of the widest operand that moves along `axis`.
std::int64_t widest_lanes(std::span<const View> operands, std::size_t axis);

// How many packs a thread should load before it uses any, to have `bytes` of the inputs in flight.
std::int64_t packs_in_flight(std::span<const View> inputs, std::int64_t lanes, std::int64_t bytes);

}  // namespace nk::cuda
