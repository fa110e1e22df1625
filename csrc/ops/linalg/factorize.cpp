#include "ops/linalg/factorize.h"

#include <utility>

#include "backends/cpu/linalg/lapack.h"
#include "ops/arrays/views.h"
#include "ops/lowering/launch.h"
#include "ops/lowering/result.h"
#include "ops/lowering/shapes.h"

namespace nk {

std::vector<Array> factorize(Factorization how, const Array& a, const std::optional<Array>& b) {
  const std::string op = how.name();
  if (a.ndim() < 2 || (b && b->ndim() < 2) ||
      b.has_value() != (how.method == Factorization::Method::solve)) {
    fail<ValueError>(op, ": needs matrices, two for solve and otherwise one");
  }
  // The upper factor is the transpose of the transpose's lower one.
  const bool transposes =
      how.method == Factorization::Method::cholesky && std::exchange(how.upper, false);
  const auto batch_of = [](const Array& x) { return slice(x.shape(), 0, x.ndim() - 2); };
  const Dims batch = b ? broadcast_shapes(op, batch_of(a), batch_of(*b)) : batch_of(a);

  Verifier operands;
  const auto add_input = [&](const Array& x) {
    check_same_device(op, a.device(), x.device());
    operands.inputs.push_back({x.dtype(), joined(batch, slice(x.shape(), x.ndim() - 2, x.ndim()))});
  };
  add_input(a);
  if (b) add_input(*b);
  operands.outputs = how.results(operands.inputs);
  how.verify(operands);

  std::vector<Array> outputs;
  Launch launch(how);
  for (const Operand& output : operands.outputs) {
    const Array& x =
        outputs.emplace_back(Result{op, a.device(), output.dtype, output.shape}.allocate());
    launch.output(transposes ? matrix_transpose(x) : x);
  }
  launch.input(transposes ? matrix_transpose(a) : a, operands.inputs[0].shape);
  if (b) launch.input(*b, operands.inputs[1].shape);
  if (a.size() > 0) launch.run();
  return outputs;
}

void lend_lapack(const LentLapack* lapack) { cpu::lend_lapack(lapack); }

}  // namespace nk
