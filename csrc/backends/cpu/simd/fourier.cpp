#include "backends/cpu/simd/butterflies.h"
#include "backends/cpu/simd/exports.h"

namespace nk::cpu::NK_ISA {
namespace {

template <class T>
const pocket::cmplx<T>* table_of(const std::byte* table) {
  return reinterpret_cast<const pocket::cmplx<T>*>(table);
}

// A Point's parts are T, or vectors of T.
template <class T, class Point>
struct Strip {
  static Point* points(std::byte* strip) { return reinterpret_cast<Point*>(strip); }

  static void multiply(std::byte* strip, const std::byte* table, bool conjugates,
                       std::int64_t first, std::int64_t last) {
    Point* __restrict z = points(strip);
    const T sign = conjugates ? -1 : 1;
    for (std::int64_t k = first; k < last; ++k) {
      z[k] = Point(z[k].r, z[k].i * sign) * table_of<T>(table)[k];
    }
  }

  static void untangle(std::byte* strip, const std::byte* table, std::int64_t half,
                       std::int64_t first, std::int64_t last) {
    Point* z = points(strip);
#pragma GCC ivdep
    for (std::int64_t k = first; k < last; ++k) {
      const Point mirrored = conj(z[half - k]);
      const Point sum = z[k] + mirrored;
      const Point turned = (z[k] - mirrored) * table_of<T>(table)[k];
      z[k].Set(sum.r + turned.r, sum.i + turned.i);
      z[half - k].Set(sum.r - turned.r, turned.i - sum.i);
    }
  }

  static void mirror(std::byte* strip, std::int64_t length, std::int64_t first, std::int64_t last) {
    Point* z = points(strip);
    for (std::int64_t k = first; k < last; ++k) z[length - k] = conj(z[k]);
  }

  static constexpr StripRoutines kRoutines{sizeof(Point), multiply, untangle, mirror};
};

template <class T>
void twiddle_block(std::byte* block, std::int64_t points, const Twiddles& twiddles,
                   std::int64_t first_line) {
  auto* z = reinterpret_cast<BlockPoint<T>*>(block);
  const auto* by_lane = reinterpret_cast<const BlockPoint<T>*>(twiddles.by_lane);
  const int bits = twiddles.fine_bits;
  const std::int64_t step = std::int64_t{1} << bits;
  const pocket::cmplx<T>* fine = table_of<T>(twiddles.split);
  for (std::int64_t k = 1; k < points; ++k) {
    const std::int64_t power = k * first_line;
    z[k] = z[k] * (by_lane[k] * (fine[power & (step - 1)] * fine[step + (power >> bits)]));
  }
}

template <class T>
void read_line(std::byte* strip, const FourierLines& from, std::int64_t first, std::int64_t last) {
  T* __restrict z = reinterpret_cast<T*>(strip);
  const T* real = reinterpret_cast<const T*>(from.real);
  const T* imag = reinterpret_cast<const T*>(from.imag);
  const auto factor = static_cast<T>(from.imag_factor);
  const auto copy = [&](const T* imag_parts, std::int64_t stride) {
    for (std::int64_t k = first; k < last; ++k) {
      z[2 * k] = real[k * stride];
      z[2 * k + 1] = imag_parts == nullptr ? 0 : imag_parts[k * stride] * factor;
    }
  };
  imag == real + 1 && from.stride == 2 ? copy(real + 1, 2) : copy(imag, from.stride);
}

template <class T>
void write_line(const FourierLines& to, const std::byte* strip, std::int64_t first,
                std::int64_t last) {
  const T* __restrict z = reinterpret_cast<const T*>(strip);
  T* real = reinterpret_cast<T*>(to.real);
  T* imag = reinterpret_cast<T*>(to.imag);
  const std::array factors{static_cast<T>(to.real_factor), static_cast<T>(to.imag_factor)};
  const auto copy = [&](T* imag_parts, std::int64_t stride) {
    for (std::int64_t k = first; k < last; ++k) {
      real[k * stride] = z[2 * k] * factors[0] + T{0};
      if (imag_parts != nullptr) imag_parts[k * stride] = z[2 * k + 1] * factors[1] + T{0};
    }
  };
  imag == real + 1 && to.stride == 2 ? copy(real + 1, 2) : copy(imag, to.stride);
}

template <class T>
constexpr FourierRoutines kFourierRoutines{
    .lanes = BlockMover<T, true>::kWidth,
    .plan = [](std::int64_t points) -> std::unique_ptr<Butterflies> {
      return std::make_unique<PocketButterflies<T>>(points);
    },
    .on_block = Strip<T, BlockPoint<T>>::kRoutines,
    .gather = BlockMover<T, true>::move,
    .scatter = [](const FourierLines& to,
                  const FourierBlocks& from) { BlockMover<T, false>::move(from, to); },
    .twiddle = twiddle_block<T>,
    .on_line = Strip<T, pocket::cmplx<T>>::kRoutines,
    .read = read_line<T>,
    .write = write_line<T>,
};

}  // namespace

const FourierRoutines& find_fourier(DType dtype) {
  return dtype == DType::float32 ? kFourierRoutines<float> : kFourierRoutines<double>;
}

}  // namespace nk::cpu::NK_ISA
