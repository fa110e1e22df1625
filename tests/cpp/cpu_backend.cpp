// What Python cannot reach in the CPU back end: the pool's edge cases, and long programs.

#include <atomic>
#include <cstdio>
#include <numeric>
#include <source_location>
#include <thread>
#include <vector>

#include "backends/cpu/entry.h"
#include "backends/cpu/thread_pool.h"
#include "core/error.h"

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

}  // namespace

int main() {
  nested_calls_from_several_threads_run_each_task_once();
  an_exception_reaches_the_caller_and_the_pool_goes_on();
  for (const std::int64_t count : {5, 20001}) {
    for (const int terms : {2, 50, 400}) a_long_program_may_overwrite_its_inputs(count, terms);
  }
  return failures == 0 ? 0 : 1;
}
