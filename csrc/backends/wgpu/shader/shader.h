#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "backends/gpu/kernel_text.h"
#include "backends/wgpu/plan/plan.h"

namespace nk::wgpu {

// The type in which `dtype` is computed: "i32" for int8, "f32" for float16.
std::string wgsl_type(DType dtype);
// The type that holds an element's bits: "u32", or "vec2u" or "vec4u" for 8 or 16 bytes.
std::string bits_type(DType dtype);
// A number or a flag as the value of a placeholder.
inline std::string digits(std::int64_t value) { return std::to_string(value); }

// Gathers the text, the parameters and the buffers of one step. What varies with the shapes should
// be a parameter, so that many operations share one pipeline.
class Shader {
 public:
  explicit Shader(Plan& plan);

  const Features& features() const { return plan_.runtime.context.features(); }
  const Adapter& adapter() const { return plan_.runtime.context.adapter(); }

  // Declares the u32 `params.<name>`. A negative value wraps, as sums of strides then do.
  void parameter(std::string_view name, std::int64_t value);
  // Declare `<name>() -> vec2u`, the bits of a fixed value or of a run-time scalar. With a dtype,
  // they also declare `<name>_value()`.
  void constant(const std::string& name, ScalarBits value);
  void constant(const std::string& name, ScalarBits value, DType dtype);
  void scalar(const std::string& name, std::size_t slot, DType dtype);

  // Declare `params.<name>_start`, the index of the view's first element, and the functions of
  // kernels_wgsl/access/operand.wgsl. Those for `lanes` neighbours need an index that is aligned to
  // their size, or to 16 bytes; together they must fill 1, 2, 4 or 8 words. A view written with
  // more than one lane must be written only so. What is written may be read too.
  void read(const std::string& name, const View& view, std::int64_t lanes = 1);
  void write(const std::string& name, const View& view, std::int64_t lanes = 1);
  // As `write`, and gives the name of the buffer, which is then an array of atomic words.
  std::string write_atomically(const std::string& name, const View& view);

  // As `write`, for uint32 counters. `add_to_<name>(index, amount)` is atomic, and gives the old
  // one.
  void tally(const std::string& name, const View& view);

  // Binds the record that the functions of kernels_wgsl/library/faults.wgsl fill.
  void report_faults() { reports_faults_ = true; }

  // Adds a file of kernels_wgsl/, or generated declarations. Either may hold directives.
  void include(std::string_view file, const Substitutions& values = {});
  void declare(std::string_view declarations) { source_ += declarations; }

  // Adds the step to the plan. A large grid is folded and may then have spare workgroups:
  // `group_index(workgroup_id)` numbers them all, and `params.groups` is this count. A step of much
  // work runs as several dispatches, so a shader must take its place from `group_index` alone.
  void dispatch(std::int64_t workgroups);

 private:
  // A buffer is bound once, as an array of the widest type that every store fills.
  struct Binding {
    bool is_written = false;
    std::int64_t widest_load = 0;
    std::int64_t narrowest_store = kVectorBytes;
  };

  Binding& declare_operand(const std::string& name, const View& view, std::int64_t lanes);
  Signature declare_bindings();

  Plan& plan_;
  Step step_;
  std::string source_;
  std::string members_;
  std::map<std::size_t, Binding> bindings_;
  bool reports_faults_ = false;
};

}  // namespace nk::wgpu
