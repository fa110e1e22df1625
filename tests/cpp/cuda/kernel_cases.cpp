#include "kernel_cases.h"

#include "core/support/error.h"

namespace nk::cuda {
namespace {

using enum DType;

// One element, so that each instruction is compiled for few lanes.
Operation map_of_one(const Program& program, DType input) {
  Operation operation{Map{program}, {}, {dense(input, {1}), dense(input, {1})}};
  for (const ValueId output : program.outputs) {
    operation.outputs.push_back(dense(program.dtype_of(output), {1}));
  }
  return operation;
}

void add_scalar_operations(Operations& operations) {
  std::vector<DType> reals(kDTypes.begin(), kDTypes.end());
  reals.push_back(bfloat16);
  for (const DType dtype : reals) {
    Program program;
    const ValueId x = program.input(0, dtype);
    const ValueId y = program.input(1, dtype);
    for (const DType target : reals) program.outputs.push_back(program.cast(x, target));
    for (const ScalarOpInfo& row : kScalarOps) {
      if (!computes_in(row.op, dtype)) continue;
      program.outputs.push_back(row.arity == 1 ? program.apply(row.op, x)
                                               : program.apply(row.op, x, y));
    }
    if (dtype == compute_dtype(dtype)) {
      const ValueId condition = program.cast(program.index(uint32), bool_);
      program.outputs.push_back(program.select(condition, x, program.scalar(0, dtype)));
    }
    operations.push_back(map_of_one(program, dtype));
  }
  for (const DType dtype : {complex64, complex128}) {
    Program program;
    const ValueId z = program.input(0, dtype);
    const DType word = dtype == complex64 ? uint32 : uint64;
    const ValueId bits = program.apply(ScalarOp::bitwise_or, program.bitcast(program.real(z), word),
                                       program.constant({1}, word));
    program.outputs.push_back(
        program.complex(program.imag(z), program.bitcast(bits, real_dtype(dtype))));
    operations.push_back(map_of_one(program, dtype));
    operations.push_back(copy_operation(dense(dtype, {1001}), dense(dtype, {1001})));
  }
}

void add_maps(Operations& operations) {
  for (const DType dtype : {bool_, float16, float32, int64}) {
    operations.push_back(copy_operation(dense(dtype, {1001}), dense(dtype, {1001})));
    operations.push_back(copy_operation(dense(dtype, {99, 99}), strided(dtype, {99, 99}, {1, 99})));
  }
  operations.push_back(copy_operation(dense(float32, {kHuge}), dense(int8, {kHuge})));
  operations.push_back(
      copy_operation(dense(int8, {kHuge, 16}), strided(int8, {kHuge, 16}, {1, kHuge})));
  operations.push_back(copy_operation(strided(int16, {9, 9}, {-32, 2}), dense(int16, {9, 9})));

  Program program;
  const ValueId sum =
      program.apply(ScalarOp::add, program.input(0, float32), program.input(1, float32));
  program.outputs = {sum, program.cast(sum, bool_)};
  const Dims shape{3, 16, 64};
  for (const Dims& strides : {Dims{0, 0, 1}, Dims{16, 1, 0}, Dims{1, 0, 3}, Dims{1024, 1, 16}}) {
    operations.push_back({Map{program},
                          {dense(float32, shape), dense(bool_, shape)},
                          {dense(float32, shape), strided(float32, shape, strides)}});
  }

  Program count;
  count.outputs.push_back(count.index(uint64));
  operations.push_back({Map{count}, {dense(uint64, {100})}, {}});
}

void add_indirect_maps(Operations& operations) {
  using enum IndirectMap::Source::Role;
  for (const DType dtype : {bool_, float16, float32, complex128}) {
    const Program copy = cast_program(dtype, dtype);
    for (const std::int64_t rows : {std::int64_t{9}, kHuge >> 4}) {
      const Operand output = dense(dtype, {rows, 64});
      operations.push_back({IndirectMap{copy, {{piece, 0, {0, 1}}, {piece, 0, {0, 0}}}},
                            {output},
                            {dense(dtype, {rows, 63}), strided(dtype, {rows, 1}, {63, 0})}});
    }
    const IndirectMap gather{copy, {{table, 0, {0, 0}}, {indices, 0, {0, 0}}}};
    operations.push_back(
        {gather,
         {dense(dtype, {9, 64})},
         {strided(dtype, {9, 64, 5}, {0, 1, 64}), strided(int64, {9, 64}, {1, 0})}});
    operations.push_back({gather,
                          {dense(dtype, {9, 64})},
                          {strided(dtype, {9, 64, 5}, {0, 0, 1}), dense(int32, {9, 64})}});
  }
}

void add_reductions(Operations& operations) {
  const auto add = [&](Reduction reduction, const Operand& input, std::size_t kept_rank) {
    const DType value = compute_dtype(input.dtype);
    const bool is_position = gives_position(reduction);
    const Reduce reduce{reduction, cast_program(input.dtype, value),
                        is_position ? Program{} : cast_program(value, input.dtype)};
    const Dims kept(input.shape.begin(), input.shape.begin() + kept_rank);
    operations.push_back({reduce, {dense(is_position ? int64 : input.dtype, kept)}, {input}});
  };
  const auto add_both_forms = [&](Reduction reduction, DType dtype) {
    add(reduction, dense(dtype, {1, 1000001}), 1);
    add(reduction, strided(dtype, {64, 4096}, {1, 64}), 1);
  };
  add_both_forms(Reduction::sum, float16);
  add_both_forms(Reduction::sum, complex64);
  add_both_forms(Reduction::sum, complex128);
  add_both_forms(Reduction::prod, int64);
  add_both_forms(Reduction::max, bool_);
  add_both_forms(Reduction::min, uint32);
  add_both_forms(Reduction::argmax, float32);
  add_both_forms(Reduction::argmin, float64);
  add(Reduction::argmax, dense(int8, {1, kHuge}), 1);
  add(Reduction::sum, strided(float32, {3, 5, 7, 9}, {9000, 90, 900, -2}), 2);

  for (const Operand& x : {dense(float32, {1, 1000001}), strided(float64, {64, 4096}, {1, 64})}) {
    Reduce pair{Reduction::sum, cast_program(x.dtype, x.dtype), cast_program(x.dtype, x.dtype)};
    pair.finish.outputs.push_back(pair.finish.input(1, x.dtype));
    const Operand result = dense(x.dtype, {x.shape[0]});
    operations.push_back({pair, {result, result}, {x}});
    pair.element.outputs.push_back(pair.element.apply(ScalarOp::square, 0));
    operations.push_back({pair, {result, result}, {x}});
  }
}

void add_softmaxes(Operations& operations) {
  const auto add = [&](Softmax softmax, const Operand& x) {
    operations.push_back({softmax, {x}, {x}});
  };
  add({}, dense(float32, {100, 128}));
  add({.logarithm = true}, dense(float64, {100, 127}));
  add({.accumulate = true}, dense(float16, {100, 8192}));
  add({}, dense(float32, {1000, 50000}));
  add({}, strided(float32, {4, 100, 10}, {1000, 1, 100}));
  add({.logarithm = true, .accumulate = true}, dense(float32, {1, kHuge}));
}

// Writes w * x / max(x) less its row's mean, and for each row the maximum plus an input.
void add_rows(Operations& operations) {
  const auto add = [&](const Operand& x, bool interleaved) {
    const DType real = compute_dtype(x.dtype);
    Rows rows{.interleaved = interleaved};
    Program& program = rows.program;
    const ValueId value = program.cast(program.input(0, x.dtype), real);
    const ValueId peak = program.input(3, real);
    const ValueId term = program.apply(ScalarOp::multiply, program.input(1, real),
                                       program.apply(ScalarOp::divide, value, peak));
    const ValueId mean =
        program.apply(ScalarOp::divide, program.input(4, real), program.scalar(0, real));
    rows.folds = {{Reduction::max, value}, {Reduction::sum, term}};
    program.outputs = {program.cast(program.apply(ScalarOp::subtract, term, mean), x.dtype),
                       program.apply(ScalarOp::add, peak, program.input(2, real))};
    const Operand per_row = strided(real, x.shape, {1, 0});
    operations.push_back({rows, {x, per_row}, {x, strided(real, x.shape, {0, 1}), per_row}});
  };
  add(dense(float32, {100, 8192}), false);
  add(dense(float16, {1 << 24, 768}), false);
  add(strided(float64, {100, 127}, {-300, 2}), false);
  add(strided(float32, {100, 200}, {1, 100}), true);
}

void add_scans(Operations& operations) {
  const auto add = [&](const Operand& x) { operations.push_back({Scan{}, {x}, {x}}); };
  add(dense(float32, {1, kHuge}));
  add(dense(int64, {100, 27}));
  operations.push_back({Scan{Reduction::max}, {dense(int32, {100, 4})}, {dense(int32, {100, 4})}});
  add(strided(float64, {4, 100, 1000}, {100000, 1, 100}));
}

void add_sorts(Operations& operations) {
  const auto add = [&](Sort::Gives gives, const Operand& x, std::int64_t count) {
    Operation operation{Sort{gives}, {}, {x}};
    const Dims shape{x.shape[0], count};
    if (gives != Sort::Gives::indices) operation.outputs.push_back(dense(x.dtype, shape));
    if (gives != Sort::Gives::values) operation.outputs.push_back(dense(int64, shape));
    operations.push_back(operation);
  };
  add(Sort::Gives::values, dense(bool_, {100, 27}), 27);
  add(Sort::Gives::values, dense(float32, {100, 1000}), 1000);
  add(Sort::Gives::values, dense(float16, {1, 50000}), 50000);
  add(Sort::Gives::indices, dense(int32, {100, 50000}), 50);
  add(Sort::Gives::both, strided(float64, {2, 50000}, {kHuge, 1}), 50000);
  add(Sort::Gives::both, strided(float64, {2, 50000}, {kHuge, 1}), 1);
}

// The copies around cuFFT.
void add_fouriers(Operations& operations) {
  operations.push_back({Fourier{Fourier::Form::to_real, Fourier::Divisor::count, 2},
                        {dense(float32, {6, 8})},
                        {dense(complex64, {6, 5})}});
  operations.push_back({Fourier{Fourier::Form::inverse, Fourier::Divisor::root, 1},
                        {strided(complex128, {3, 8}, {8, -1})},
                        {dense(complex128, {3, 8})}});
}

void add_gathers(Operations& operations) {
  const Dims shape{10, 64};
  operations.push_back({Gather{50, 64},
                        {dense(float16, shape)},
                        {strided(float16, shape, {0, 1}), strided(int64, shape, {1, 0})}});
  operations.push_back({Gather{kHuge, 1},
                        {dense(complex128, {10})},
                        {strided(complex128, {10}, {0}), dense(int32, {10})}});
}

void add_compactions_and_searches(Operations& operations) {
  for (const DType dtype : {float16, complex128}) {
    operations.push_back(
        {Compact{}, {dense(dtype, {99})}, {dense(bool_, {9999}), dense(dtype, {9999})}});
  }
  operations.push_back({Compact{}, {dense(int64, {9})}, {strided(bool_, {kHuge, 3}, {1, kHuge})}});
  operations.push_back({Search{}, {dense(int64, {9})}, {dense(float32, {9}), dense(float32, {5})}});
}

// Between them, these reach each kernel of kernels_cuda/linalg, real and complex.
void add_factorizations(Operations& operations) {
  using enum Factorization::Method;
  using enum Factorization::Vectors;
  const auto add = [&](const Factorization& how, DType dtype, const Dims& shape) {
    Operation operation{how, {}, {how.method == solve ? 2U : 1U, dense(dtype, shape)}};
    for (const Operand& output : how.results(operation.inputs))
      operation.outputs.push_back(dense(output.dtype, output.shape));
    operations.push_back(operation);
  };
  add({solve}, complex128, {9, 5, 5});
  add({inv}, float32, {kHuge, 3, 3});
  add({det}, float64, {9, 1, 1});
  add({slogdet}, complex64, {9, 2, 2});
  add({cholesky}, complex64, {9, 3, 3});
  add({inv}, float32, {9, 20, 20});
  add({slogdet}, complex128, {1, 20, 20});
  add({eig, reduced}, float32, {1, 4, 4});
  add({svd, complete}, complex64, {9, 5, 20});
  add({eigh, reduced}, complex128, {9, 40, 40});
  add({svd}, float64, {9, 20, 20});
}

void add_scatters(Operations& operations) {
  using Combine = Scatter::Combine;
  const auto add = [&](Scatter scatter, DType dtype, std::int64_t slice, std::int64_t places) {
    operations.push_back({scatter,
                          {strided(dtype, {slice, places}, {1, slice})},
                          {dense(int64, {100}), dense(dtype, {slice, 100})}});
  };
  add({}, int8, 3, 9999);
  add({}, complex128, 1, kHuge);
  add({Combine::multiply, true}, float64, 1, 256);
  add({Combine::add}, int64, 1, 256);
  add({Combine::add}, float32, 1, 256);
  add({Combine::min}, int32, 3, kHuge);
  add({Combine::max}, float64, 1, 256);
}

void add_products(Operations& operations) {
  const auto add = [&](Gemm gemm, DType dtype, std::int64_t side, bool has_bias) {
    const Dims shape{1, side, side};
    Operation product{gemm,
                      {dense(dtype, shape)},
                      {dense(dtype, {1, side, 8}), strided(dtype, {1, 8, side}, {0, -side, 1})}};
    if (has_bias) product.inputs.push_back(strided(dtype, shape, {0, 0, 1}));
    operations.push_back(product);
  };
  add({}, int32, 8, false);
  add({.accumulate = true}, int64, 8, false);
  add({}, float32, 1, false);
  add({}, float32, 8, true);
  add({.activation = Activation::relu}, float64, 8, true);
  add({.activation = Activation::sigmoid, .accumulate = true}, float16, 8, true);
  add({}, bfloat16, 8, true);

  // With int8 weights, whose `order` says which axis is contiguous.
  const auto add_quantized = [&](DType dtype, std::int64_t rows, std::int64_t depth,
                                 const Dims& order, const Dims& parameter_strides) {
    const Dims shape{1, depth, 8};
    operations.push_back(
        {Gemm{},
         {dense(dtype, {1, rows, 8})},
         {dense(dtype, {1, rows, depth}), strided(int8, shape, dense_strides(shape, order)),
          strided(dtype, {1, rows, 8}, {0, 0, 1}),
          strided(compute_dtype(dtype), shape, parameter_strides),
          strided(int32, shape, parameter_strides)}});
  };
  add_quantized(bfloat16, 1, 64, {0, 2, 1}, {0, 0, 1});
  add_quantized(float64, 5, 9999, {0, 1, 2}, {0, 1, 0});
  add_quantized(float16, 99, 64, {0, 2, 1}, {0, 0, 0});
  add_quantized(float64, 99, 9999, {0, 1, 2}, {0, 1, 0});
}

void add_convolutions(Operations& operations) {
  using Pass = Convolution::Pass;
  const auto add = [&](DType dtype, std::int64_t batch) {
    const Operand x = images(dtype, {batch, 4, 8, 8}, true);
    const Operand w = images(dtype, {4, 4, 3, 3}, false);
    const Operand y = images(dtype, {batch, 4, 6, 6}, true);
    operations.push_back({Convolution{.pass = Pass::forward, .activation = Activation::relu},
                          {y},
                          {x, w, dense(dtype, {4})}});
    operations.push_back({Convolution{Pass::backward_filter}, {w}, {y, x}});
  };
  add(float16, 2);
  add(float32, 1 << 24);

  const auto add_depthwise = [&](DType dtype, std::int64_t batch, bool is_channels_last) {
    const Operand x = images(dtype, {batch, 4, 9, 9}, is_channels_last);
    const Operand w = images(dtype, {4, 1, 3, 3}, false);
    const Operand y = images(dtype, {batch, 4, 4, 4}, is_channels_last);
    const Window window{{2, 2}, {0, 0}, {1, 1}};
    operations.push_back({Convolution{Pass::backward_data, window, 4}, {x}, {y, w}});
    operations.push_back({Convolution{Pass::backward_filter, window, 4}, {w}, {y, x}});
  };
  add_depthwise(float16, 2, true);
  add_depthwise(float64, 1 << 24, false);
}

void add_winograd_convolutions(Operations& operations) {
  using Pass = Convolution::Pass;
  const Window window{.padding = {1, 1}};
  const Operand w = images(float32, {256, 256, 3, 3}, false);
  // With columns that move four at a time, and with 64-bit indices.
  const Operand x = images(float32, {64, 256, 16, 16}, false);
  const Operand far = strided(float32, {2, 256, 64, 64}, {kHuge, 1, 1 << 14, 256});
  operations.push_back(
      {Convolution{.pass = Pass::forward, .window = window, .activation = Activation::sigmoid},
       {x},
       {x, w, dense(float32, {256})}});
  operations.push_back(
      {Convolution{.pass = Pass::backward_filter, .window = window, .accumulate = true},
       {w},
       {far, far}});
  for (const Operation& operation : std::span(operations).last(2)) {
    const Plan plan = make_plan(operation, kTarget);
    const auto* last = std::get_if<KernelCall>(&plan.steps.back().action);
    if (last == nullptr || last->name != "nk_winograd_output")
      fail<Error>("a large 3x3 convolution does not use Winograd's transforms");
  }
}

void add_poolings(Operations& operations) {
  using Mode = Pooling::Mode;
  const auto add = [&](Mode mode, DType dtype, std::int64_t batch, std::int64_t size,
                       bool is_channels_last) {
    const Window window{.stride = {2, 2}, .padding = {size / 2, size / 2}};
    const Operand x = images(dtype, {batch, 16, 20, 20}, is_channels_last);
    const Operand y = images(dtype, {batch, 16, 10, 10}, is_channels_last);
    operations.push_back({Pooling{mode, false, {size, size}, window}, {y}, {x}});
    operations.push_back({Pooling{mode, true, {size, size}, window}, {x}, {y}});
    if (mode == Mode::max) operations.back().inputs.push_back(x);
  };
  add(Mode::max, float32, 2, 3, true);
  add(Mode::max, float64, 1 << 20, 17, false);
  add(Mode::average, float16, 2, 3, false);
  add(Mode::average_with_padding, float32, 2, 7, true);
}

void add_attentions(Operations& operations) {
  const auto add = [&](Attention kind, DType dtype, std::int64_t queries, std::int64_t width,
                       std::initializer_list<DType> masks) {
    const Operand q = dense(dtype, {2, 3, queries, width});
    const Operand k = dense(dtype, {2, 1, 4000, width});
    const Operand statistics = dense(compute_dtype(dtype), {2, 3, queries, 2});
    operations.push_back(kind.pass == Attention::Pass::forward
                             ? Operation{kind, {q, statistics}, {q, k, k}}
                             : Operation{kind, {q, k, k}, {q, k, k, q, q, statistics}});
    for (const DType mask : masks)
      operations.back().inputs.push_back(strided(mask, {2, 3, queries, 4000}, {0, 0, kHuge, 1}));
  };
  add({.is_literal = true}, float16, 4000, 128, {float32, bool_});
  add({}, float32, 100, 7, {});
  add({}, float32, 1, 64, {});
  add({Attention::Pass::backward, Attention::Causal::top_left}, float16, 100, 64, {bool_});
  add({Attention::Pass::backward}, float64, 100, 64, {});
}

void add_draws(Operations& operations) {
  const auto add = [&](DType dtype, std::uint8_t words, const Dims& shape, const Dims& positions) {
    Program program;
    const ValueId drawn = program.cast(program.input(words, uint32), dtype);
    program.outputs.push_back(program.apply(ScalarOp::add, program.input(0, dtype), drawn));
    operations.push_back(
        {Random{program, words, positions}, {dense(dtype, shape)}, {dense(dtype, shape)}});
  };
  add(float64, 1, {1001}, {1});
  add(int8, 2, {kHuge}, {1});
  add(float16, 1, {8, 16}, {1, 8});
  add(float32, 4, {7, 9}, {1, 7});
  add(float32, 1, {7, 9}, {1, 7});
}

// As large as fusion makes one, in both of a map's forms.
void add_widest_maps(Operations& operations) {
  constexpr std::size_t kOutputs = 4;
  constexpr std::size_t kInputs = 20;
  const Dims shape{64, 64};
  Program program;
  ValueId sum = program.input(0, float32);
  for (std::size_t i = 0; i < 48; ++i) {
    const ValueId term = program.apply(ScalarOp::multiply, program.input(i % kInputs, float32),
                                       program.scalar(i, float32));
    sum = program.apply(ScalarOp::add, sum, term);
    if (i >= 48 - kOutputs) program.outputs.push_back(sum);
  }
  for (const Dims& strides : {Dims{64, 1}, Dims{1, 64}}) {
    operations.push_back({Map{program},
                          {kOutputs, dense(float32, shape)},
                          {kInputs, strided(float32, shape, strides)}});
  }
}

}  // namespace

Operations kernel_cases() {
  Operations operations;
  for (const auto add : {add_scalar_operations,
                         add_maps,
                         add_indirect_maps,
                         add_reductions,
                         add_softmaxes,
                         add_rows,
                         add_scans,
                         add_sorts,
                         add_fouriers,
                         add_gathers,
                         add_compactions_and_searches,
                         add_scatters,
                         add_products,
                         add_convolutions,
                         add_winograd_convolutions,
                         add_poolings,
                         add_attentions,
                         add_factorizations,
                         add_draws,
                         add_widest_maps}) {
    add(operations);
  }
  return operations;
}

}  // namespace nk::cuda
