#include "ops/arrays/parts.h"

#include "core/support/error.h"

namespace nk {

Array real_part(const Array& x) {
  if (!is_complex(x.dtype())) fail<TypeError>("only a complex array has parts, not ", x.dtype());
  Dims strides = x.strides();
  for (std::int64_t& stride : strides) stride *= 2;
  return x.reinterpreted(real_dtype(x.dtype())).view(x.shape(), std::move(strides));
}

Array imag_part(const Array& x) {
  const Array first = real_part(x);
  return first.view(first.shape(), first.strides(), x.size() == 0 ? 0 : 1);
}

Array as_real(const Array& x) {
  const Array first = real_part(x);
  Dims shape = first.shape();
  Dims strides = first.strides();
  shape.push_back(2);
  strides.push_back(1);
  return first.view(std::move(shape), std::move(strides));
}

}  // namespace nk
