#pragma once

#include <cstdint>
#include <xsimd/xsimd.hpp>

#ifdef __aarch64__
// xsimd only estimates these two for float, as 32-bit NEON must, though AArch64 has exact ones.
namespace xsimd::kernel {

template <>
inline batch<float> div<default_arch>(const batch<float>& a, const batch<float>& b,
                                      requires_arch<neon>) noexcept {
  return vdivq_f32(a, b);
}

template <>
inline batch<float> sqrt<default_arch>(const batch<float>& x, requires_arch<neon>) noexcept {
  return vsqrtq_f32(x);
}

}  // namespace xsimd::kernel
#endif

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
