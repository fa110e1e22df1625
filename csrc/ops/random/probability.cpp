#include "ops/random/probability.h"

#include "ops/lowering/checks.h"

namespace nk {

void check_probability(std::string_view op, const Value& probability) {
  check_values(op, "p", probability, "in [0, 1]", [](Term p) { return (p >= 0) & (p <= 1); });
}

Term is_success(Term word, const Value& probability) {
  Expression& e = *word.expression;
  // The cast saturates below 2^32, so certainty needs a test of its own.
  if (const Scalar* p = probability.scalar()) {
    const Term is_below = word < Scalar(p->real() * 0x1p32);
    return is_below | e.factor(p->real() == 1, DType::bool_);
  }
  const Term p = e.load(probability, promote(probability.dtype(), DType::float32));
  const Term is_below = word < cast(p * 0x1p32, DType::uint32);
  return is_below | (p >= 1);
}

}  // namespace nk
