#include "ops/scalar.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/dtype_visit.h"
#include "core/support/text.h"
#include "graph/record/recorder.h"

namespace nk {

Scalar Scalar::huge_integer(double nearest, std::uint64_t low_bits) {
  Scalar scalar(0);
  scalar.whole_ = static_cast<Whole>(std::clamp(nearest, -kHugest, kHugest));
  if (std::abs(nearest) < kHugest) {
    scalar.whole_ +=
        static_cast<std::int64_t>(low_bits - static_cast<std::uint64_t>(scalar.whole_));
  }
  scalar.real_ = nearest;
  return scalar;
}

Scalar Scalar::with_dtype(DType dtype) const {
  Scalar scalar = *this;
  scalar.dtype_ = dtype;
  scalar.weak_ = false;
  return scalar;
}

Scalar Scalar::with_symbol(std::uint32_t symbol) const {
  Scalar scalar = *this;
  scalar.symbol_ = symbol;
  scalar.trace_ = graph::Recorder::active()->serial();
  return scalar;
}

bool Scalar::is_symbolic() const {
  const graph::Recorder* recorder = trace_ == 0 ? nullptr : graph::Recorder::active();
  return recorder != nullptr && recorder->serial() == trace_;
}

Scalar Scalar::without_symbol() const {
  Scalar scalar = *this;
  scalar.trace_ = 0;
  return scalar;
}

Scalar Scalar::part(double value, std::uint32_t symbols_on) const {
  Scalar scalar = *this;
  scalar.real_ = value;
  scalar.imag_ = 0;
  scalar.dtype_ = real_dtype(dtype_);
  scalar.symbol_ += symbols_on;
  return scalar;
}

void Scalar::pin() const {
  if (is_complex(dtype_)) {
    real_part().pin();
    imag_part().pin();
    return;
  }
  graph::Recorder::pin(trace_, {symbol_, without_symbol().bits(dtype_).bits});
}

graph::ScalarSource Scalar::source(DType dtype) const {
  if (!is_symbolic()) return graph::ScalarSource::of(bits(dtype));
  return {graph::ScalarSource::Kind::symbol, dtype, symbol_};
}

int Scalar::side_of_range(DType dtype) const {
  const Whole count = Whole{1} << (8 * itemsize(dtype));
  const Whole lowest = is_signed(dtype) ? -count / 2 : 0;
  if (whole() < lowest) return -1;
  return whole_ >= lowest + count ? 1 : 0;
}

template <class T>
T Scalar::cast() const {
  using Limits = std::numeric_limits<T>;
  // A typed integer rounds once; Python's goes through a double, as in NumPy.
  const bool is_exact = is_integer(dtype_) && !weak_;
  if constexpr (NarrowFloat<T>) {
    return is_exact ? to_narrow_float<T>(whole_) : to_narrow_float<T>(real_);
  } else if constexpr (std::is_same_v<T, bool>) {
    return real_ != 0 || imag_ != 0;
  } else if constexpr (std::is_floating_point_v<T>) {
    return is_exact ? static_cast<T>(whole_) : static_cast<T>(real_);
  } else {
    if (!is_float(dtype_)) return static_cast<T>(whole_);
    if (std::isnan(real_)) return 0;
    if (real_ <= static_cast<double>(Limits::min())) return Limits::min();
    return real_ >= static_cast<double>(Limits::max()) ? Limits::max() : static_cast<T>(real_);
  }
}

ScalarBits Scalar::bits(DType dtype) const {
  looked_at();
  return visit_real_dtype(dtype, [this]<class T>(std::type_identity<T>) {
    if constexpr (NarrowFloat<T>) {
      return ScalarBits::of(to_float(cast<T>()));
    } else if constexpr (compute_dtype(kDTypeOf<T>) == DType::int32) {
      return ScalarBits::of<std::int32_t>(cast<T>());
    } else {
      return ScalarBits::of(cast<T>());
    }
  });
}

std::string to_text(const Scalar& scalar) {
  if (is_complex(scalar.dtype_))
    return text("(", scalar.real_, std::signbit(scalar.imag_) ? "" : "+", scalar.imag_, "j)");
  if (is_float(scalar.dtype_)) return to_text(scalar.real_);
  if (scalar.side_of_range(DType::int64) == 0) return to_text(scalar.cast<std::int64_t>());
  if (scalar.side_of_range(DType::uint64) == 0) return to_text(scalar.cast<std::uint64_t>());
  return to_text(scalar.real_);
}

}  // namespace nk
