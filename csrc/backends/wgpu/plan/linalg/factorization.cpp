#include "backends/gpu/small_matrices.h"
#include "backends/wgpu/plan/kernels.h"
#include "backends/wgpu/shader/axes.h"

namespace nk::wgpu {

// Only for small matrices: Runtime::prepare sends the others to the host.
void add_steps(Plan& plan, const Factorization& how, const Views& operands) {
  using Method = Factorization::Method;
  const bool has_logarithm = how.method == Method::slogdet;
  const View& result = operands[0];
  const View& a = operands[has_logarithm ? 2 : 1];
  const DType real = real_dtype(a.dtype);
  const std::size_t rank = a.shape.size() - 2;
  const gpu::SmallMatrixLayout layout = gpu::choose_small_matrix_layout(
      result, a, plan.runtime.context.limits().maxComputeWorkgroupStorageSize - 64);

  Shader shader(plan);
  Axes batch(shader, "batch", a.shape, 0, rank);
  const auto declare = [&](const std::string& name, const View& x) {
    x.slot.group == Slot::Group::output ? shader.write(name, x) : shader.read(name, x);
    batch.locate(name, x);
    shader.parameter(name + "_row", x.strides[rank]);
    shader.parameter(name + "_column", x.strides.back());
  };
  declare("result", result);
  declare("a", a);
  if (operands.size() == 3) declare("other", operands[has_logarithm ? 1 : 2]);
  shader.parameter("columns", result.shape.back());
  shader.parameter("teams_per_matrix", layout.teams_per_matrix);
  if (how.may_fault()) shader.report_faults();

  const Substitutions values{{"Real", wgsl_type(real)},
                             {"real", text(real)},
                             {"Bits", bits_type(a.dtype)},
                             {"complex", digits(is_complex(a.dtype))},
                             {"wide", digits(real == DType::float64)},
                             {"order", digits(layout.order)},
                             {"teams", digits(layout.teams)},
                             {"solves", digits(how.method <= Method::inv)},
                             {"has_sides", digits(how.method == Method::solve)},
                             {"has_logarithm", digits(has_logarithm)},
                             {"is_cholesky", digits(how.method == Method::cholesky)},
                             {"fault", digits(static_cast<std::int64_t>(how.fault_kind()))}};
  shader.include("linalg/numbers.wgsl", values);
  shader.include("linalg/small.wgsl", values);
  shader.dispatch(layout.blocks());
}

}  // namespace nk::wgpu
