#include "backends/wgpu/shader/shader.h"

#include <algorithm>
#include <bit>

#include "backends/wgpu/shader/directives.h"
#include "backends/wgpu/shader/linker.h"
#include "core/support/error.h"

namespace nk::wgpu {
namespace {

constexpr std::int64_t kShaderWordBytes = 4;

std::int64_t access_bytes(const View& view, std::int64_t lanes) {
  return std::min(itemsize(view.dtype) * lanes, kVectorBytes);
}

Grid fold(std::int64_t workgroups, std::int64_t most) {
  const std::int64_t rows = ceil_div(workgroups, most);
  if (rows > most) {
    fail<UnsupportedError>("this needs ", workgroups, " workgroups, past wgpu's limit of ",
                           most * most);
  }
  return {static_cast<std::uint32_t>(ceil_div(workgroups, rows)), static_cast<std::uint32_t>(rows)};
}

}  // namespace

std::string wgsl_type(DType dtype) {
  switch (dtype) {
    case DType::bool_: return "bool";
    case DType::uint8:
    case DType::uint16:
    case DType::int8:
    case DType::int16:
    case DType::int32: return "i32";
    case DType::uint32: return "u32";
    case DType::int64: return "i64";
    case DType::uint64: return "u64";
    case DType::bfloat16:
    case DType::float16:
    case DType::float32: return "f32";
    case DType::float64: return "f64";
    default: unhandled_dtype("a kernel on wgpu", dtype);
  }
}

std::string bits_type(DType dtype) {
  switch (itemsize(dtype)) {
    case 1:
    case 2:
    case 4: return "u32";
    case 8: return "vec2u";
    case 16: return "vec4u";
    default: unhandled_dtype("a kernel on wgpu", dtype);
  }
}

Shader::Shader(Plan& plan) : plan_(plan) { parameter("zero", 0); }

void Shader::parameter(std::string_view name, std::int64_t value) {
  members_ += text(name, ": u32,");
  step_.parameters.push_back(static_cast<std::uint32_t>(value));
}

void Shader::constant(const std::string& name, ScalarBits value) {
  parameter(name + "_low", static_cast<std::int64_t>(value.bits));
  parameter(name + "_high", static_cast<std::int64_t>(value.bits >> 32));
  include("access/constant.wgsl", {{"name", name}});
}

void Shader::scalar(const std::string& name, std::size_t slot, DType dtype) {
  step_.scalars.push_back({step_.parameters.size(), slot});
  constant(name, {}, dtype);
}

void Shader::constant(const std::string& name, ScalarBits value, DType dtype) {
  constant(name, value);
  include("access/scalar.wgsl", {{"name", name},
                                 {"dtype", text(dtype)},
                                 {"T", wgsl_type(dtype)},
                                 {"size", digits(itemsize(dtype))}});
}

void Shader::read(const std::string& name, const View& view, std::int64_t lanes) {
  Binding& binding = declare_operand(name, view, lanes);
  binding.widest_load =
      std::max({binding.widest_load, access_bytes(view, lanes), kShaderWordBytes});
}

void Shader::write(const std::string& name, const View& view, std::int64_t lanes) {
  Binding& binding = declare_operand(name, view, lanes);
  binding.is_written = true;
  binding.narrowest_store = std::min(binding.narrowest_store, access_bytes(view, lanes));
}

std::string Shader::write_atomically(const std::string& name, const View& view) {
  Binding& binding = declare_operand(name, view, 1);
  binding.is_written = true;
  binding.narrowest_store = 0;
  return text("buffer", plan_.bound_argument(view.slot));
}

void Shader::tally(const std::string& name, const View& view) {
  include("access/tally.wgsl", {{"name", name}, {"buffer", write_atomically(name, view)}});
}

void Shader::include(std::string_view file, const Substitutions& values) {
  source_ += substitute(kernel_file(text("kernels_wgsl/", file)), values);
}

void Shader::dispatch(std::int64_t workgroups) {
  const WGPULimits& limits = plan_.runtime.context.limits();
  const Grid grid = fold(
      workgroups, std::min<std::int64_t>(limits.maxComputeWorkgroupsPerDimension, kMostGridSide));
  step_.workgroups = workgroups;
  parameter("groups", workgroups);
  parameter("grid", 0);
  step_.set_grid(grid[0], 0, grid);

  Signature signature = declare_bindings();
  const std::size_t parameter_bytes = std::span(step_.parameters).size_bytes();
  if (parameter_bytes > kMaxParameterBytes) {
    fail<UnsupportedError>("the strides and scalars of this kernel are past the ",
                           byte_count_text(kMaxParameterBytes), " that wgpu can pass");
  }
  if (features().immediates && parameter_bytes <= limits.maxImmediateSize) {
    signature.immediate_bytes = static_cast<std::uint32_t>(parameter_bytes);
  }
  include("access/parameters.wgsl", {{"members", members_},
                                     {"immediate", digits(signature.immediate_bytes)},
                                     {"faults", digits(reports_faults_)}});
  // The source is also the pipeline's key.
  if (plan_.narrows_float64()) source_ += "\n// float64 is computed in float32.\n";
  step_.pipeline = plan_.runtime.pipelines.get(source_, signature, [&] {
    const std::string expanded = expand_directives(source_);
    return link(plan_.narrows_float64() ? narrow_float64(expanded) : expanded, features());
  });
  plan_.steps.push_back(std::move(step_));
}

Shader::Binding& Shader::declare_operand(const std::string& name, const View& view,
                                         std::int64_t lanes) {
  const std::int64_t size = itemsize(view.dtype);
  const std::size_t buffer = plan_.bound_argument(view.slot);
  step_.work += kWorkOfByte * static_cast<double>(view.distinct_bytes());
  step_.starts.push_back({step_.parameters.size(), plan_.argument(view.slot),
                          std::countr_zero(static_cast<unsigned>(size))});
  parameter(name + "_start", view.slot.byte_offset / size);
  const std::int64_t chunk = access_bytes(view, lanes);
  include("access/operand.wgsl", {{"name", name},
                                  {"buffer", text("buffer", buffer)},
                                  {"dtype", text(view.dtype)},
                                  {"T", is_complex(view.dtype) ? "" : wgsl_type(view.dtype)},
                                  {"Bits", bits_type(view.dtype)},
                                  {"size", digits(size)},
                                  {"narrow", digits(size < kShaderWordBytes)},
                                  {"element_words", digits(ceil_div(size, kShaderWordBytes))},
                                  {"lanes", digits(lanes)},
                                  {"chunks", digits(size * lanes / chunk)},
                                  {"chunk_lanes", digits(chunk / size)},
                                  {"chunk_words", digits(chunk / kShaderWordBytes)}});
  return bindings_[buffer];
}

Signature Shader::declare_bindings() {
  Signature signature{.writable = reports_faults_ ? 1U : 0U, .reports_faults = reports_faults_};
  for (const bool written : {true, false}) {
    for (const auto& [buffer, binding] : bindings_) {
      if (binding.is_written != written) continue;
      const std::int64_t words =
          (written ? binding.narrowest_store : binding.widest_load) / kShaderWordBytes;
      const std::string_view layout = words == 4 ? "quads" : words == 2 ? "pairs" : "words";
      include(text("access/", layout, ".wgsl"),
              {{"name", text("buffer", buffer)},
               {"binding", digits(signature.writable + signature.read_only)},
               {"access", written ? "read_write" : "read"},
               {"atomic", digits(words == 0)}});
      ++(written ? signature.writable : signature.read_only);
      step_.buffers.push_back(buffer);
    }
  }
  const std::uint32_t most = plan_.runtime.context.limits().maxStorageBuffersPerShaderStage;
  if (signature.writable + signature.read_only > most) {
    fail<UnsupportedError>("a kernel over ", signature.writable + signature.read_only,
                           " buffers is past this wgpu adapter's limit of ", most);
  }
  return signature;
}

}  // namespace nk::wgpu
