#pragma once

#include <cstdint>
#include <xsimd/xsimd.hpp>

// Files that include this one are compiled once for each instruction set, which NK_ISA names.
namespace nk::cpu::NK_ISA {

template <class T>
using Vec = xsimd::batch<T>;

template <class T>
inline constexpr std::int64_t kLanes = Vec<T>::size;

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr int kVectorRegisters = 32;
#else
inline constexpr int kVectorRegisters = 16;
#endif

// Whether xsimd::fma rounds once.
#if defined(__FMA__) || defined(__aarch64__)
inline constexpr bool kHasFma = true;
#else
inline constexpr bool kHasFma = false;
#endif

}  // namespace nk::cpu::NK_ISA
