// What Python cannot reach in the CPU back end: the pool's edge cases, and long programs.

#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>
#include <source_location>
#include <thread>
#include <vector>

#include "backends/cpu/entry.h"
#include "backends/cpu/runtime/thread_pool.h"
#include "core/support/error.h"

namespace {

using namespace nk;

std::atomic<int> failures{0};

void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (!holds && failures++ < 10) std::printf("%s:%u failed\n", where.file_name(), where.line());
}

void nested_calls_from_several_threads_run_each_task_once() {
  const auto call = [](int caller) {
    for (int round = 0; round < 200; ++round) {
      cpu::set_num_threads(1 + (round + caller) % 7);
      std::vector<int> visits(20 * 30);
      cpu::parallel_for(20, [&](std::int64_t outer) {
        cpu::parallel_for(30, [&](std::int64_t inner) { ++visits[outer * 30 + inner]; });
      });
      expect(visits == std::vector<int>(visits.size(), 1));
    }
  };
  std::thread first(call, 1);
  std::thread second(call, 2);
  call(0);
  first.join();
  second.join();
}

void an_exception_reaches_the_caller_and_the_pool_goes_on() {
  cpu::set_num_threads(4);
  for (std::int64_t bad = 0; bad < 64; ++bad) {
    bool caught = false;
    try {
      cpu::parallel_for(64, [bad](std::int64_t task) {
        if (task == bad) fail<ValueError>("task ", task);
      });
    } catch (const ValueError& error) {
      caught = error.what() == text("task ", bad);
    }
    expect(caught);
  }
}

bool runs_alone(double grains) { return cpu::ThreadChoice(grains).is_alone(); }

void short_calls_run_alone_until_they_come_close_together() {
  using namespace std::chrono_literals;
  // Each loop ends as soon as the scheduler lets it.
  constexpr int kTries = 10'000;
  cpu::set_num_threads(4);
  bool is_alone = false;
  for (int i = 0; i < kTries && !is_alone; ++i) {
    std::this_thread::sleep_for(1ms);
    is_alone = runs_alone(4);
  }
  expect(is_alone);
  expect(!runs_alone(cpu::kGrainsToWake));
  for (int i = 0; i < kTries && is_alone; ++i) {
    const cpu::ThreadChoice choice(4);
    is_alone = choice.is_alone();
    std::this_thread::sleep_for(20us);
  }
  expect(!is_alone);
}

// (x, y, z) = (y, x, x + (x + y) + (x + 2y) + ...) in place, with all the terms alive at once.
void a_long_program_may_overwrite_its_inputs(std::int64_t count, int terms) {
  Program program;
  const ValueId x = program.input(0, DType::int64);
  const ValueId y = program.input(1, DType::int64);
  std::vector<ValueId> values{x};
  for (int i = 1; i < terms; ++i) values.push_back(program.apply(ScalarOp::add, values.back(), y));
  ValueId total = x;
  for (int i = 1; i < terms; ++i) total = program.apply(ScalarOp::add, total, values[i]);
  program.outputs = {y, x, total};

  std::vector<std::int64_t> xs(count);
  std::vector<std::int64_t> ys(count, -3);
  std::vector<std::int64_t> zs(count);
  std::iota(xs.begin(), xs.end(), 0);
  const Operand operand{DType::int64, {count}, {1}};
  const std::array buffers{Buffer{xs.data()}, Buffer{ys.data()}, Buffer{zs.data()}};
  cpu::open(0)
      ->prepare({Map{program}, {operand, operand, operand}, {operand, operand}})
      ->launch({buffers, {buffers.data(), 2}});
  for (std::int64_t i = 0; i < count; ++i) {
    expect(xs[i] == -3 && ys[i] == i && zs[i] == terms * i - 3 * terms * (terms - 1) / 2);
  }
}

constexpr std::array kFusedOps{ScalarOp::add,    ScalarOp::subtract, ScalarOp::multiply,
                               ScalarOp::divide, ScalarOp::maximum,  ScalarOp::minimum,
                               ScalarOp::square, ScalarOp::negative, ScalarOp::abs,
                               ScalarOp::sqrt,   ScalarOp::floor};

template <class T>
T evaluate(ScalarOp op, T x, T y) {
  switch (op) {
    case ScalarOp::add: return x + y;
    case ScalarOp::subtract: return x - y;
    case ScalarOp::multiply: return x * y;
    case ScalarOp::divide: return x / y;
    case ScalarOp::maximum: return std::isnan(x) || x > y ? x : y;
    case ScalarOp::minimum: return std::isnan(x) || x < y ? x : y;
    case ScalarOp::square: return x * x;
    case ScalarOp::negative: return -x;
    case ScalarOp::abs: return std::abs(x);
    case ScalarOp::sqrt: return std::sqrt(x);
    default: return std::floor(x);
  }
}

// Its first instructions are the inputs. Only floor cannot share a pass.
Program random_program(std::mt19937& random, DType dtype, int inputs, int outputs) {
  Program program;
  for (int i = 0; i < inputs; ++i) program.input(i, dtype);
  program.scalar(0, dtype);
  const auto pick = [&] {
    const std::size_t count = program.instructions.size();
    return static_cast<ValueId>(random() % 2 == 0 ? count - 1 : random() % count);
  };
  for (int steps = 1 + random() % (random() % 2 == 0 ? 6 : 60); steps > 0; --steps) {
    const ScalarOp op = kFusedOps[random() % (random() % 2 == 0 ? 3 : kFusedOps.size())];
    const ValueId x = pick();
    info(op).arity == 1 ? program.apply(op, x) : program.apply(op, x, pick());
  }
  for (int i = 0; i < outputs; ++i) program.outputs.push_back(pick());
  return program;
}

// Inputs are dense, broadcast, strided or transposed, and outputs may replace the dense ones.
template <class T>
void shared_passes_round_as_single_steps(unsigned seed, std::int64_t rows, std::int64_t columns) {
  constexpr int kInputs = 3;
  std::mt19937 random(seed);
  const int outputs = random() % 2 == 0 ? 1 : 1 + random() % kInputs;
  const Program program = random_program(random, kDTypeOf<T>, kInputs, outputs);
  const Dims dense{columns + static_cast<int>(random() % 2), 1};
  const std::array<Dims, 6> layouts{dense, {0, 1}, {1, 0}, {0, 0}, {2 * columns, 2}, {1, rows}};

  Operation operation{Map{program}};
  std::vector<std::vector<T>> memory(kInputs + outputs);
  std::vector<Buffer> reads;
  std::vector<Buffer> writes;
  for (int i = 0; i < kInputs + outputs; ++i) {
    const Dims& strides = i >= kInputs ? dense : layouts[random() % (random() % 2 == 0 ? 3 : 6)];
    const Operand operand{kDTypeOf<T>, {rows, columns}, strides};
    i < kInputs ? operation.inputs.push_back(operand) : operation.outputs.push_back(operand);
    memory[i].resize(reach(operand.shape, strides).highest + 1);
    for (T& value : memory[i]) value = static_cast<T>(random() % 64) / 7 - 2;
    const bool is_in_place =
        i >= kInputs && operation.inputs[i - kInputs].strides == dense && random() % 2 == 0;
    (i < kInputs ? reads : writes).push_back({memory[is_in_place ? i - kInputs : i].data()});
  }
  const std::vector<std::vector<T>> before = memory;
  const ScalarBits scalar = ScalarBits::of(T(0.3));
  cpu::open(0)->prepare(normalize(operation))->launch({writes, reads, {&scalar, 1}});

  std::vector<T> values(program.instructions.size(), scalar.as<T>());
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      for (int i = 0; i < kInputs; ++i) {
        const Dims& strides = operation.inputs[i].strides;
        values[i] = before[i][row * strides[0] + column * strides[1]];
      }
      for (std::size_t i = kInputs + 1; i < values.size(); ++i) {
        const Instruction& step = program.instructions[i];
        values[i] = evaluate(step.op, values[step.args[0]], values[step.args[1]]);
      }
      for (int i = 0; i < outputs; ++i) {
        const T got = static_cast<const T*>(writes[i].handle)[row * dense[0] + column];
        const T wanted = values[program.outputs[i]];
        expect(std::isnan(wanted) ? std::isnan(got)
                                  : got == wanted && std::signbit(got) == std::signbit(wanted));
      }
    }
  }
}

}  // namespace

int main() {
  nested_calls_from_several_threads_run_each_task_once();
  an_exception_reaches_the_caller_and_the_pool_goes_on();
  short_calls_run_alone_until_they_come_close_together();
  for (const std::int64_t count : {5, 20001}) {
    for (const int terms : {2, 50, 400}) a_long_program_may_overwrite_its_inputs(count, terms);
  }
  unsigned seed = 0;
  for (const std::int64_t columns : {1, 3, 17, 49, 64, 131, 196, 700, 9001}) {
    for (int round = 0; round < 100; ++round) {
      const std::int64_t rows = 1 + round % 5 * (2000 / (columns + 20));
      shared_passes_round_as_single_steps<float>(seed++, rows, columns);
      shared_passes_round_as_single_steps<double>(seed++, rows, columns);
    }
  }
  return failures == 0 ? 0 : 1;
}
