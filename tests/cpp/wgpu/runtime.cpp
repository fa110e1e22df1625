#include <sys/resource.h>

#include <algorithm>
#include <future>

#include "core/support/shared_library.h"
#include "support.h"

namespace nk::wgpu {
namespace {

using Bytes = std::vector<std::uint8_t>;
using Ints = std::vector<std::int32_t>;

Bytes pattern(std::size_t size, std::size_t seed) {
  Bytes bytes(size);
  for (std::size_t i = 0; i < size; ++i) bytes[i] = (i + seed) % 251;
  return bytes;
}

void expect_working(Runtime& runtime, std::int32_t value = 7) {
  const Data copied = cast(runtime, upload(runtime, Ints{value, -value}), DType::int32);
  expect(download<std::int32_t>(runtime, copied) == Ints{value, -value});
}

void transfers() {
  Runtime& runtime = open_runtime();
  for (const std::size_t size : {6, 4099, 300'001, 40'000'003}) {
    const Bytes bytes = pattern(size, size);
    const Data data = upload(runtime, bytes);
    for (const std::int64_t offset : {0, 3, 5}) {
      Bytes tail(size - offset);
      runtime.download(tail.data(), {data.buffer.handle, offset}, tail.size());
      expect(std::ranges::equal(tail, std::span(bytes).subspan(offset)));
    }
  }
}

// Neither an upload nor a release may overtake a queued kernel that reads the block.
void recycled_blocks() {
  Runtime& runtime = open_runtime();
  for (const std::int64_t size : {64, 1 << 20}) {
    const Data recycled = empty(runtime, DType::uint8, {size});
    std::vector<Data> copies;
    for (std::size_t turn = 0; turn < 5; ++turn) {
      runtime.upload(recycled.buffer.handle, pattern(size, turn).data(), size);
      copies.push_back(cast(runtime, recycled, DType::uint8));
    }
    runtime.release(recycled.buffer.handle, size);
    for (std::size_t turn = 0; turn < copies.size(); ++turn) {
      expect(download<std::uint8_t>(runtime, copies[turn]) == pattern(size, turn));
    }
  }
}

void threads() {
  Runtime& runtime = open_runtime();
  std::vector<std::future<void>> workers;
  constexpr int kWorkers = 4;
  workers.reserve(kWorkers);
  for (int worker = 0; worker < kWorkers; ++worker) {
    workers.push_back(std::async(std::launch::async, [&runtime, worker] {
      for (int i = 0; i < 50; ++i) expect_working(runtime, 1000 * worker + i);
    }));
  }
  for (std::future<void>& worker : workers) worker.get();
}

void limits() {
  Runtime& runtime = open_runtime();
  const std::string limit = byte_count_text(runtime.largest_block());
  expect(runtime.context.adapter().info.details.find("up to " + limit) != std::string::npos);
  expect_error<UnsupportedError>("limit of " + limit,
                                 [&] { runtime.allocate(runtime.largest_block() + 64); });
  const Program same = cast_program(DType::int32, DType::int32);
  const Data endless{{DType::int32, {1, 1LL << 33}, {0, 0}}, upload(runtime, Ints{1}).buffer};
  expect_error<UnsupportedError>("can index", [&] {
    run(runtime, Reduce{Reduction::sum, same, same}, empty(runtime, DType::int32, {1}), {endless});
  });
  expect_working(runtime);
}

void out_of_memory() {
  if (!adapters()[0].info.is_software) throw Skip{"only a software adapter's memory can be capped"};
  Runtime& runtime = open_runtime();
  expect_working(runtime);
  rlimit original{};
  getrlimit(RLIMIT_AS, &original);
  // No new address space, so the driver's next mapping fails.
  const rlimit none{0, original.rlim_max};
  setrlimit(RLIMIT_AS, &none);
  void* block = runtime.allocate(std::size_t{128} << 20);
  setrlimit(RLIMIT_AS, &original);
  expect(block == nullptr);
  expect_working(runtime);
}

void invalid_shader() {
  Runtime& runtime = open_runtime();
  expect_error<DeviceError>("compile a shader",
                            [&] { runtime.pipelines.get("bad", {}, [] { return "fn main("; }); });
  expect_working(runtime);
}

// Submitting either of these would abort the process.
void invalid_command() {
  Runtime& runtime = open_runtime();
  const Data small = empty(runtime, DType::uint8, {64});
  Bytes beyond(128);
  expect_error<DeviceError>("overrun", [&] { runtime.download(beyond.data(), small.buffer, 128); });
  // Other work may have been dropped with that command.
  expect_error<DeviceError>("lost", [&] { expect_working(runtime); });
  runtime.release(small.buffer.handle, 64);
}

// Whichever call meets the loss, and whether or not work is waiting to be submitted.
void device_loss() {
  decltype(&wgpuDeviceDestroy) destroy = nullptr;
  SharedLibrary::open(library_directory() / NUMKERN_WGPU_LIBRARY)
      ->load(destroy, "wgpuDeviceDestroy");
  using Call = void (*)(Runtime&, const Data&);
  const std::array<Call, 7> calls{
      [](Runtime& runtime, const Data&) { runtime.synchronize(); }, [](Runtime&, const Data&) {},
      [](Runtime& runtime, const Data&) { runtime.allocate(64); },
      [](Runtime& runtime, const Data& x) { runtime.upload(x.buffer.handle, Bytes(8).data(), 8); },
      [](Runtime& runtime, const Data& x) {
        runtime.upload(x.buffer.handle, Bytes(1 << 20).data(), 1 << 20);
      },
      // A kernel that has run before, and one that must be compiled.
      [](Runtime& runtime, const Data& x) {
        run(runtime, Map{cast_program(DType::uint8, DType::uint8)}, x, {x});
      },
      [](Runtime& runtime, const Data& x) {
        runtime.prepare(copy_operation({DType::int32, x.operand.shape, {1}}, x.operand));
      }};
  for (const bool is_idle : {false, true}) {
    for (const Call call : calls) {
      Runtime& runtime = open_runtime();
      const Data x = cast(runtime, upload(runtime, Bytes(1 << 20)), DType::uint8);
      if (is_idle) runtime.synchronize();
      destroy(runtime.context.device());
      expect_error<DeviceError>("restart the process", [&] {
        call(runtime, x);
        download<std::uint8_t>(runtime, x);
      });
      expect_error<DeviceError>("restart the process", [&] { runtime.synchronize(); });
      expect_error<DeviceError>("restart the process", [&] { runtime.allocate(64); });
      runtime.release(x.buffer.handle, 1 << 20);
    }
  }
}

}  // namespace

Tests runtime_tests() {
  return {{"transfers", transfers},
          {"recycled_blocks", recycled_blocks},
          {"threads", threads},
          {"limits", limits},
          {"out_of_memory", out_of_memory},
          {"invalid_shader", invalid_shader},
          {"invalid_command", invalid_command},
          {"device_loss", device_loss}};
}

}  // namespace nk::wgpu
