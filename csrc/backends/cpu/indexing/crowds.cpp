#include "backends/cpu/indexing/crowds.h"

namespace nk::cpu {

std::int64_t& SparseBins::entry_for(std::int64_t offset) {
  // A second mixing spares evenly spaced offsets from piling up.
  const std::uint64_t hash = hash_offset(offset, 63);
  std::uint64_t at =
      hash_offset(static_cast<std::int64_t>(hash ^ hash >> 32), std::countr_zero(table_.size()));
  while (table_[at] != kVacant && places_[table_[at]] != offset)
    at = (at + 1) & (table_.size() - 1);
  return table_[at];
}

std::byte* SparseBins::find(Offsets& offsets, std::int64_t size) {
  const std::int64_t old_rows = std::ssize(places_);
  // A sparse table spares most searches a second probe, which is a mispredicted branch.
  if (std::ssize(table_) < 8 * (old_rows + size)) {
    table_.assign(std::bit_ceil<std::size_t>(16 * (old_rows + size)), kVacant);
    for (std::int64_t row = 0; row < old_rows; ++row) entry_for(places_[row]) = row;
  }
  std::int64_t previous = 0;
  for (std::int64_t i = 0; i < size; ++i) {
    if (i > 0 && offsets[i] == previous) {
      offsets[i] = offsets[i - 1];
      continue;
    }
    previous = offsets[i];
    std::int64_t& row = entry_for(offsets[i]);
    if (row == kVacant) {
      row = std::ssize(places_);
      places_.push_back(offsets[i]);
    }
    offsets[i] = row * width_;
  }
  const std::int64_t row_bytes = width_ * combiner_.bin_bytes;
  bins_.resize(places_.size() * row_bytes);
  combiner_.clear(bins_.data() + old_rows * row_bytes, (std::ssize(places_) - old_rows) * width_);
  return bins_.data();
}

void SparseBins::finish(std::byte* output, std::int64_t step) {
  const std::int64_t rows = std::ssize(places_);
  const std::vector<std::int64_t> offsets = even_offsets(rows, width_);
  for (std::int64_t first = 0; first < rows; first += kBatch) {
    combiner_.finish({output, &places_[first], step},
                     {&bins_[first * width_ * combiner_.bin_bytes], offsets.data()},
                     std::min(kBatch, rows - first), width_);
  }
}

}  // namespace nk::cpu
