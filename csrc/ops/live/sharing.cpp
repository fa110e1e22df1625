#include "ops/live/sharing.h"

#include <cstring>

#include "core/overlap.h"
#include "ops/arrays/copies.h"

namespace nk {
namespace {

// An array whose gaps would take more than this many times its own bytes goes up without them.
constexpr std::int64_t kMostSparseness = 4;

std::vector<int> tenants_of(const Regions& found) {
  std::vector<int> tenants(found.regions.size());
  for (const Regions::Place& place : found.places) ++tenants[place.region];
  return tenants;
}

}  // namespace

std::optional<Array> SharedArray::mirror_of(const Array& x) const {
  if (!mirror || (x.writable() && !agreed) || !may_overlap(array, x)) return std::nullopt;
  const bool is_same = is_same_view(array, x);
  const bool is_inside = array.is_dense() && mirror->strides() == array.strides() &&
                         find_regions(std::array{array, x}).regions[0].size() == array.nbytes();
  const std::shared_ptr<void> owner = token.lock();
  if (owner == nullptr || !(is_same || is_inside)) return std::nullopt;
  const std::int64_t distance = x.buffer().offset - array.buffer().offset;
  if (array.buffer().handle != x.buffer().handle) return std::nullopt;
  return Array(kCpu, x.dtype(), x.shape(), is_same ? mirror->strides() : x.strides(),
               {mirror->buffer().handle, mirror->buffer().offset + distance}, owner, x.writable());
}

bool SharedArray::upload_changes() {
  if (!agreed || agreed->size() == 0) return false;
  const Array now = mirror->strides() == agreed->strides() ? *mirror : copy(*mirror);
  if (std::memcmp(now.data<void>(), agreed->data<void>(), now.nbytes()) == 0) return false;
  assign(array, to_device(now, array.device()));
  assign(*agreed, now);
  return true;
}

void SharedArray::refresh_mirror() {
  if (!mirror || !mirror->writable()) return;
  assign(*mirror, to_device(array, kCpu));
  if (agreed) assign(*agreed, *mirror);
}

std::vector<Array> UploadedArguments::upload(std::span<const Array> arrays, Device device) {
  const Regions found = find_regions(arrays);
  const std::vector<int> tenants = tenants_of(found);
  std::vector<std::optional<Array>> blocks(found.regions.size());
  std::vector<Array> uploaded;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const Array& x = arrays[i];
    if (x.device() == device) {
      uploaded.push_back(x);
      continue;
    }
    const auto [region, offset] = found.places[i];
    const bool keeps_gaps =
        tenants[region] > 1 || found.regions[region].size() <= kMostSparseness * x.nbytes();
    if (keeps_gaps) {
      std::optional<Array>& block = blocks[region];
      if (!block) block = to_device(found.regions[region], device);
      uploaded.emplace_back(device, x.dtype(), x.shape(), x.strides(),
                            Buffer{block->buffer().handle, offset}, block->owner(), x.writable());
    } else {
      const Array dense = to_device(x, device);
      uploaded.push_back(x.writable() ? dense : dense.read_only());
    }
    arguments_.push_back({x, uploaded.back(), keeps_gaps});
  }
  return uploaded;
}

void UploadedArguments::note_write(const Array& written) {
  for (Argument& argument : arguments_) {
    if (argument.uploaded.buffer().handle == written.buffer().handle && !argument.is_written)
      argument.is_written = argument.host.writable() && may_overlap(argument.uploaded, written);
  }
}

void UploadedArguments::download_overlapping(std::span<const Array> arrays) {
  const Regions found = find_regions(arrays);
  const std::vector<int> tenants = tenants_of(found);
  for (std::size_t i = 0; i < tenants.size(); ++i) {
    const Array& region = found.regions[i];
    if (tenants[i] > 1 && !on_host(region))
      arguments_.push_back({to_device(region, kCpu), region, true});
  }
}

std::optional<Array> UploadedArguments::on_host(const Array& view) const {
  for (const auto& [host, uploaded, is_laid_out_alike, is_written] : arguments_) {
    if (!is_laid_out_alike || !may_overlap(uploaded, view)) continue;
    const std::int64_t distance = view.buffer().offset - uploaded.buffer().offset;
    return Array(kCpu, view.dtype(), view.shape(), view.strides(),
                 {host.buffer().handle, host.buffer().offset + distance}, host.owner(),
                 view.writable());
  }
  return std::nullopt;
}

void UploadedArguments::write_back() {
  for (Argument& argument : arguments_) {
    if (std::exchange(argument.is_written, false))
      assign(argument.host, to_device(argument.uploaded, kCpu));
  }
}

}  // namespace nk
