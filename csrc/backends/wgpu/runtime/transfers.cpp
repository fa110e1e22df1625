#include "backends/wgpu/runtime/transfers.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/gpu/host_copy.h"
#include "core/dims.h"
#include "core/support/error.h"

namespace nk::wgpu {
namespace {

constexpr std::size_t kWordBytes = 4;
constexpr std::size_t kChunkBytes = 16 << 20;
// Up to here wgpu's own staging, which needs no submission, is quicker.
constexpr std::size_t kLargestDirectWrite = 256 << 10;

const WGPUBufferUsage kOutboundUsage = WGPUBufferUsage_MapWrite | WGPUBufferUsage_CopySrc;
const WGPUBufferUsage kInboundUsage = WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst;

}  // namespace

void Transfers::upload(TrackedBuffer& destination, const std::byte* source, std::size_t bytes) {
  if (bytes <= kLargestDirectWrite) {
    const std::size_t whole = bytes / kWordBytes * kWordBytes;
    if (whole > 0) stream_.write(destination, 0, source, whole);
    if (whole == bytes) return;
    std::uint32_t last_word = 0;
    std::memcpy(&last_word, source + whole, bytes - whole);
    stream_.write(destination, whole, &last_word, kWordBytes);
    return;
  }
  for (std::size_t start = 0; start < bytes; start += kChunkBytes) {
    Stage& stage = *std::ranges::min_element(outbound_, {}, &Stage::submission);
    const std::size_t size = std::min(kChunkBytes, bytes - start);
    const std::size_t padded = round_up(size, kWordBytes);
    reserve(stage, padded, kOutboundUsage);
    map(stage, WGPUMapMode_Write, padded);
    void* mapped = api().BufferGetMappedRange(stage.block.buffer.get(), 0, padded);
    copy_on_threads(static_cast<std::byte*>(mapped), source + start, size);
    api().BufferUnmap(stage.block.buffer.get());
    stream_.copy(destination, start, stage.block, 0, padded);
    stage.submission = stream_.submit();
  }
}

void Transfers::download(std::byte* destination, TrackedBuffer& source, std::size_t offset,
                         std::size_t bytes, bool raises_fault) {
  if (bytes == 0) return synchronize();
  // The device copies whole words, so each chunk may start a little early.
  const std::size_t lead = offset % kWordBytes;
  const std::size_t step = kChunkBytes - (lead > 0 ? kWordBytes : 0);
  const std::size_t chunks = ceil_div(bytes, step);
  const auto size_of = [&](std::size_t chunk) { return std::min(step, bytes - chunk * step); };
  const auto stage_of = [&](std::size_t chunk) -> Stage& {
    return inbound_[chunk % inbound_.size()];
  };
  const auto padded = [&](std::size_t chunk) {
    return round_up(lead + size_of(chunk), kWordBytes);
  };
  const auto request = [&](std::size_t chunk) {
    stream_.copy(stage_of(chunk).block, 0, source, offset - lead + chunk * step, padded(chunk));
    stage_of(chunk).submission = stream_.submit();
  };

  // Before the fault is taken off the device, so that running out of memory cannot lose it.
  for (std::size_t chunk = 0; chunk < std::min(chunks, inbound_.size()); ++chunk) {
    reserve(stage_of(chunk), padded(chunk), kInboundUsage);
  }
  const bool may_have_faulted = raises_fault && request_fault();
  request(0);
  if (may_have_faulted) raise_if_faulted();
  for (std::size_t chunk = 0; chunk < chunks; ++chunk) {
    if (chunk + 1 < chunks) request(chunk + 1);
    read(stage_of(chunk), destination + chunk * step, lead, size_of(chunk));
  }
}

void Transfers::synchronize() {
  const bool may_have_faulted = request_fault();
  stream_.finish();
  if (may_have_faulted) raise_if_faulted();
}

void Transfers::reserve(Stage& stage, std::size_t bytes, WGPUBufferUsage usage) {
  if (stage.block.bytes >= bytes) return;
  const std::size_t rounded = std::bit_ceil(bytes);
  stage = {{context_.create_buffer(rounded, usage), rounded}};
}

void Transfers::map(Stage& stage, WGPUMapMode mode, std::size_t bytes) {
  // Shared with the callback, which may come late if the wait throws.
  using Status = std::shared_ptr<WGPUMapAsyncStatus>;
  const Status status = std::make_shared<WGPUMapAsyncStatus>(WGPUMapAsyncStatus_Aborted);
  const auto on_mapped = [](WGPUMapAsyncStatus result, WGPUStringView, void* shared, void*) {
    const std::unique_ptr<Status> owner(static_cast<Status*>(shared));
    **owner = result;
  };
  api().BufferMapAsync(stage.block.buffer.get(), mode, 0, bytes,
                       {.mode = WGPUCallbackMode_AllowSpontaneous,
                        .callback = on_mapped,
                        .userdata1 = new Status(status)});
  context_.check("map a staging buffer");
  stream_.wait(stage.submission);
  if (*status != WGPUMapAsyncStatus_Success) {
    stage = {};
    fail<DeviceError>("wgpu failed to map a staging buffer of ", byte_count_text(bytes));
  }
}

void Transfers::read(Stage& stage, void* destination, std::size_t offset, std::size_t bytes) {
  const std::size_t padded = round_up(offset + bytes, kWordBytes);
  map(stage, WGPUMapMode_Read, padded);
  const void* mapped = api().BufferGetConstMappedRange(stage.block.buffer.get(), 0, padded);
  copy_on_threads(static_cast<std::byte*>(destination),
                  static_cast<const std::byte*>(mapped) + offset, bytes);
  api().BufferUnmap(stage.block.buffer.get());
}

bool Transfers::request_fault() {
  reserve(fault_, sizeof(Fault), kInboundUsage);
  return stream_.collect_fault(fault_.block);
}

void Transfers::raise_if_faulted() {
  fault_.submission = stream_.submit();
  Fault fault;
  read(fault_, &fault, 0, sizeof fault);
  if (fault.kind != Fault::Kind::none) raise_fault(fault);
}

}  // namespace nk::wgpu
