#pragma once

#include <map>
#include <source_location>
#include <stdexcept>
#include <string>
#include <vector>

#include "backends/wgpu/runtime/runtime.h"
#include "core/support/error.h"

namespace nk::wgpu {

using Tests = std::map<std::string, void (*)()>;
Tests feature_tests();
Tests pace_tests();
Tests runtime_tests();

// Thrown where the machine cannot run a test.
struct Skip : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (!holds) fail<std::logic_error>(where.file_name(), ":", where.line(), ": check failed");
}

template <class Kind, class Action>
void expect_error(std::string_view part, const Action& action,
                  std::source_location where = std::source_location::current()) {
  try {
    action();
  } catch (const Kind& error) {
    if (std::string_view(error.what()).find(part) == std::string_view::npos) throw;
    return;
  }
  expect(false, where);
}

// Never destroyed, like every back end.
inline Runtime& open_runtime(Features allowed = {}) { return *new Runtime(adapters()[0], allowed); }

struct Data {
  Operand operand;
  Buffer buffer;
};

inline Data empty(Runtime& runtime, DType dtype, const Dims& shape) {
  const auto bytes = round_up<std::size_t>(element_count(shape) * itemsize(dtype), 64);
  return {{dtype, shape, contiguous_strides(shape), true}, {runtime.allocate(bytes)}};
}

template <class T>
Data upload(Runtime& runtime, const std::vector<T>& values, const Dims& shape = {}) {
  Data data = empty(runtime, kDTypeOf<T>, shape.empty() ? Dims{std::ssize(values)} : shape);
  runtime.upload(data.buffer.handle, values.data(), values.size() * sizeof(T));
  return data;
}

template <class T>
std::vector<T> download(Runtime& runtime, const Data& data) {
  std::vector<T> values(element_count(data.operand.shape));
  runtime.download(values.data(), data.buffer, values.size() * sizeof(T));
  return values;
}

// Queues an operation on operands that share no block, and returns its output.
Data run(Runtime& runtime, const Operation::Kind& kind, const Data& output,
         const std::vector<Data>& inputs, const std::vector<ScalarBits>& scalars = {});

inline Data cast(Runtime& runtime, const Data& x, DType dtype) {
  return run(runtime, Map{cast_program(x.operand.dtype, dtype)},
             empty(runtime, dtype, x.operand.shape), {x});
}

}  // namespace nk::wgpu
