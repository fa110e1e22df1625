// Compiles each form of each kernel, every scalar operation and every cast with NVRTC.
// The arguments are folders that may hold NVIDIA's wheels. After `--oldest`, it compiles for
// the oldest card instead, which needs CUDA 12's NVRTC.
#include <iostream>
#include <set>

#include "backends/cuda/api/libraries.h"
#include "backends/cuda/plan/plan.h"
#include "backends/cuda/runtime/compiler.h"
#include "core/support/error.h"
#include "kernel_cases.h"

namespace nk::cuda {
namespace {

using enum DType;

constexpr int kCapability = 80;

void compile_all(const Compiler& compiler) {
  std::set<std::string> sources{plan_multiply_adds(kTarget).call.source};
  for (const Operation& operation : kernel_cases()) {
    for (const Step& step : make_plan(operation, kTarget).steps) {
      if (const auto* call = std::get_if<KernelCall>(&step.action)) sources.insert(call->source);
    }
  }
  for (const std::string& source : sources) {
    if (!compiler.compile(source).starts_with("\177ELF")) fail<Error>("NVRTC gave no cubin");
  }
  std::cout << "compiled " << sources.size() << " kernels with " << compiler.identity() << "\n";
}

// They are for Hopper alone. Between them, these reach each branch of their source.
void compile_split_products() {
  constexpr Target kHopper{.processors = 132, .capability = 90};
  constexpr std::int64_t kSide = 4096;
  const Operand square = dense(float32, {1, kSide, kSide});
  const Dims shape{2, kSide, kSide};
  const Operations operations{
      {Gemm{Precision::split}, {square}, {square, square}},
      {Gemm{Precision::split, Activation::sigmoid, true},
       {strided(float32, shape, {kHuge, 1, kSide})},
       {strided(float32, shape, {0, 1, kSide}), strided(float32, shape, {kHuge, -1, kSide + 1}),
        strided(float32, shape, {0, 0, 1})}}};
  const Compiler compiler(kHopper.capability, kNewestMajorVersion);
  for (const Operation& operation : operations) {
    for (const Step& step : make_plan(operation, kHopper).steps) {
      const auto* call = std::get_if<KernelCall>(&step.action);
      if (call == nullptr) fail<Error>("a large product is not split on Hopper");
      if (!compiler.compile(call->source).starts_with("\177ELF"))
        fail<Error>("NVRTC gave no cubin");
    }
  }
  if (!std::holds_alternative<LibraryProduct>(make_plan(operations[0], kTarget).steps[0].action)) {
    fail<Error>("a product is split on a card that is not Hopper");
  }
}

void compile_clusters(const Compiler& compiler) {
  for (const Operand& x : {dense(float16, {100, 50000}), strided(float32, {64, 4096}, {1, 64})}) {
    const Plan plan = make_plan({Softmax{}, {x}, {x}}, {.processors = 132, .capability = 90});
    if (plan.steps.size() != 1) fail<Error>("a cluster does not hold the rows of ", x.shape);
    compiler.compile(std::get<KernelCall>(plan.steps[0].action).source);
  }
}

void check_that_old_cards_widen_bfloat16() {
  const Operand square = dense(bfloat16, {1, 64, 64});
  const Operand x = images(bfloat16, {2, 8, 8, 8}, true);
  const Operand w = images(bfloat16, {8, 8, 1, 1}, true);
  const Operations operations{{Gemm{}, {square}, {square, square}},
                              {Convolution{Convolution::Pass::forward}, {x}, {x, w}},
                              {Convolution{Convolution::Pass::backward_filter}, {w}, {x, x}}};
  for (const bool is_new : {false, true}) {
    for (const Operation& operation : operations) {
      std::set<DType> given;
      const Target target{.processors = 40, .libraries_take_bfloat16 = is_new};
      for (const Step& step : make_plan(operation, target).steps) {
        if (const auto* call = std::get_if<LibraryProduct>(&step.action))
          given.insert({call->output.dtype, call->a.dtype, call->b.dtype});
        if (const auto* call = std::get_if<LibraryConvolution>(&step.action))
          given.insert(call->problem.dtype());
      }
      if (given.empty() || given.contains(bfloat16) != is_new)
        fail<Error>("a library is given the wrong dtype for bfloat16");
    }
  }
}

void compile_attention_on_hopper(const Compiler& compiler) {
  const Target hopper{.processors = 132, .capability = 90, .has_library_attention = true};
  const auto check = [&](Attention::Pass pass, DType dtype, std::int64_t length,
                         const std::string& expected) {
    const Operand x = dense(dtype, {48, 1, length, 64});
    const Operand statistics = dense(float32, {48, 1, length, 2});
    const Operation operation =
        pass == Attention::Pass::forward
            ? Operation{Attention{pass}, {x}, {x, x, x}}
            : Operation{Attention{pass}, {x, x, x}, {x, x, x, x, x, statistics}};
    std::string names;
    for (const Step& step : make_plan(operation, hopper).steps) {
      const auto* call = std::get_if<KernelCall>(&step.action);
      names += call == nullptr ? " cuDNN" : " " + call->name;
      if (call != nullptr) compiler.compile(call->source);
    }
    if (!names.starts_with(" " + expected)) fail<Error>("attention over ", x, " runs as", names);
  };
  check(Attention::Pass::forward, float32, 2048, "nk_attention_tiles");
  check(Attention::Pass::backward, float32, 2048, "nk_attention_gradients");
  check(Attention::Pass::forward, float16, 128, "nk_attention_tensor_tiles");
  check(Attention::Pass::backward, float16, 128, "nk_attention_tensor_gradients");
  check(Attention::Pass::forward, bfloat16, 2048, "cuDNN nk_attention_repair");
  check(Attention::Pass::backward, bfloat16, 2048, "nk_map cuDNN");
}

// Its kernels for products use tensor cores and early starts.
void compile_products_for_hopper(const Compiler& compiler) {
  const Dims shape{1, 64, 256};
  const auto compile = [&](const Operation& operation) {
    const Plan plan = make_plan(operation, {.processors = 132, .capability = 90});
    compiler.compile(std::get<KernelCall>(plan.steps.at(0).action).source);
  };
  for (const DType dtype : {float16, bfloat16}) {
    compile({Gemm{},
             {dense(dtype, {1, 40, 256})},
             {dense(dtype, {1, 40, 64}), dense(int8, shape), strided(float32, shape, {0, 0, 1}),
              strided(int32, shape, {0, 0, 1})}});
  }
  compile({FusedGemm{cast_program(float32, float16)},
           {dense(float16, {1, 1, 256})},
           {dense(float16, {1, 1, 64}), strided(float16, shape, {0, 1, 64})}});
}

void check_that_shapes_share_source() {
  const auto source = [](std::int64_t rows, std::int64_t columns) {
    const Dims shape{rows, columns};
    const Operation copy = copy_operation(dense(float32, shape), strided(float32, shape, {0, 1}));
    return std::get<KernelCall>(make_plan(copy, kTarget).steps[0].action).source;
  };
  if (source(3, 8) != source(1001, 4100)) fail<Error>("a map's source depends on its shape");
}

}  // namespace
}  // namespace nk::cuda

int main(int argc, char** argv) {
  using namespace nk::cuda;
  nk::package_roots().assign(argv + 1, argv + argc);
  const bool is_for_oldest = argc > 1 && std::string_view(argv[1]) == "--oldest";
  try {
    if (!is_for_oldest) open_nvrtc(kNewestMajorVersion);
  } catch (const nk::DeviceError& error) {
    std::cout << "skipped: " << error.what() << "\n";
    return 0;
  }
  try {
    if (is_for_oldest) {
      compile_all(Compiler(kOldestCapability, kOldestMajorVersion));
      return 0;
    }
    check_that_shapes_share_source();
    check_that_old_cards_widen_bfloat16();
    compile_all(Compiler(kCapability, kNewestMajorVersion));
    compile_split_products();
    compile_products_for_hopper(Compiler(90, kNewestMajorVersion));
    compile_clusters(Compiler(90, kNewestMajorVersion));
    compile_attention_on_hopper(Compiler(90, kNewestMajorVersion));
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
