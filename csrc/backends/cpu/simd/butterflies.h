#pragma once

#include "backends/cpu/simd/fourier_blocks.h"

// pocketfft's passes, on blocks. Each instruction set has the library in a namespace of its own.
#define POCKETFFT_NO_MULTITHREADING
#define NK_POCKETFFT_OF(isa) pocketfft_##isa
#define NK_POCKETFFT(isa) NK_POCKETFFT_OF(isa)
#define pocketfft NK_POCKETFFT(NK_ISA)
#include <pocketfft_hdronly.h>
#undef pocketfft

namespace nk::cpu::NK_ISA {

namespace pocket = NK_POCKETFFT(NK_ISA)::detail;

template <class T>
using BlockPoint = pocket::cmplx<Native<T, kBlockVectorBytes>>;

// pocketfft allocates a second array for each transform, which would take longer than a short one.
// This stands in for that array, and hands out the caller's.
template <class Point>
struct SpareBlock {
  static inline thread_local Point* lent = nullptr;

  explicit SpareBlock(std::size_t /*count*/) {}
  Point* data() const { return lent; }
  Point& operator[](std::size_t k) const { return lent[k]; }
};

}  // namespace nk::cpu::NK_ISA

#define NK_LEND_SPARE_BLOCKS(T)                                              \
  template <>                                                                \
  class nk::cpu::NK_ISA::pocket::arr<nk::cpu::NK_ISA::BlockPoint<T>>         \
      : public nk::cpu::NK_ISA::SpareBlock<nk::cpu::NK_ISA::BlockPoint<T>> { \
   public:                                                                   \
    using SpareBlock::SpareBlock;                                            \
  }
NK_LEND_SPARE_BLOCKS(float);
NK_LEND_SPARE_BLOCKS(double);
#undef NK_LEND_SPARE_BLOCKS

namespace nk::cpu::NK_ISA {

template <class T>
class PocketButterflies final : public Butterflies {
 public:
  explicit PocketButterflies(std::int64_t points) : passes_(points) {}

  void run(std::byte* block, std::byte* spare) const override {
    SpareBlock<BlockPoint<T>>::lent = reinterpret_cast<BlockPoint<T>*>(spare);
    passes_.exec(reinterpret_cast<BlockPoint<T>*>(block), T{1}, true);
  }

 private:
  pocket::cfftp<T> passes_;
};

}  // namespace nk::cpu::NK_ISA
