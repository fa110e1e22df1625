// One step of finding the entries from one rank to another. Each block narrows its row's bounds by
// the counts of the step before. If few entries lie between them it collects those of its part, and
// later steps do nothing. If not, it counts the next byte of the entries that match a bound.
#include "sorting/digits.cuh"
#include "sorting/entry.cuh"
#include "sorting/record.cuh"

enum { kPositions, kRecords, kInput };

struct Parameters {
  Arguments arguments;
  KeyParts keys;
  Index step;
  Index previous_byte;
  Index byte;
  Index ranks[2];
  Index capacity;
  Index record_words;
};
static_assert(sizeof(Parameters) == kParameterBytes);

__forceinline__ Entry entry_of(const Bound& bound) {
  Entry entry;
#pragma unroll
  for (int i = 0; i < kEntryWords; ++i) entry.words[i] = bound.words[i];
  return entry;
}

// With zeros below `byte`.
__forceinline__ Entry from_byte(Entry entry, int byte) {
#pragma unroll
  for (int i = 0; i < kEntryWords; ++i) {
    entry.words[i] &= i > byte / 4 ? ~0u : i < byte / 4 ? 0 : ~0u << (byte % 4 * 8);
  }
  return entry;
}

__forceinline__ uint32 byte_of(const Entry& entry, int byte) {
  const uint32 word =
      byte < 4 ? entry.words[0] : byte < 8 ? entry.words[1] : entry.words[kEntryWords - 1];
  return word >> (byte % 4 * 8) & (kDigits - 1);
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_radix_select(const Parameters p) {
  __shared__ Histogram<2 * kDigits> histogram;
  __shared__ Bound bounds[2];
  // The entries up to the last that matches the second bound.
  __shared__ uint32 through_last;

  wait_for_earlier_kernels();
  const uint32 thread = threadIdx.x;
  const Part part = p.keys.own_part(p.arguments.operand(kInput));
  auto* record = reinterpret_cast<Record*>(static_cast<uint32*>(p.arguments.operand(kRecords)) +
                                           part.row * p.record_words);
  auto* steps = reinterpret_cast<RecordStep*>(record + 1);
  // Another block may be storing this step's number, which leads to the same choice as 0.
  const uint32 last_step = *static_cast<volatile uint32*>(&record->last_step);
  if (last_step != 0 && last_step != p.step) return;

  histogram.clear();
  if (p.step == 0) {
    if (thread < 2) bounds[thread] = {};
    __syncthreads();
  } else {
    const RecordStep& previous = steps[p.step - 1];
    const bool are_equal = entry_of(previous.bounds[0]) == entry_of(previous.bounds[1]);
#pragma unroll
    for (int end = 0; end < 2; ++end) {
      const uint32 count = previous.counts[(are_equal ? 0 : end * kDigits) + thread];
      const uint32 before = previous.bounds[end].before + sum_before<kThreads>(count);
      if (uint32(p.ranks[end]) - before < count) {
        bounds[end] = previous.bounds[end];
        bounds[end].words[p.previous_byte / 4] |= thread << (p.previous_byte % 4 * 8);
        bounds[end].before = before;
        if (end == 1) through_last = before + count;
      }
      __syncthreads();
    }
  }
  const Entry low = entry_of(bounds[0]);
  const Entry high = entry_of(bounds[1]);
  const auto entry_at = [&](Key bits, uint32 position) {
    return Entry::of(p.keys.order.key_of(bits), position);
  };

  if (p.step > 0 && through_last - bounds[0].before <= p.capacity) {
    if (part.number == 0 && thread == 0) {
      record->skipped = bounds[0].before;
      record->last_step = p.step;
    }
    auto* positions = static_cast<uint32*>(p.arguments.operand(kPositions)) + part.row * p.capacity;
    part.for_each([&](Key bits, uint32 position) {
      const Entry known = from_byte(entry_at(bits, position), p.previous_byte);
      if (!(known < low) && !(high < known)) {
        positions[atomicAdd(&record->collected, 1u)] = position;
      }
    });
    return;
  }

  RecordStep& own = steps[p.step];
  if (part.number == 0 && thread < 2) own.bounds[thread] = bounds[thread];
  part.for_each([&](Key bits, uint32 position) {
    const Entry entry = entry_at(bits, position);
    const Entry known = from_byte(entry, p.previous_byte);
    if (known == low || known == high) {
      histogram.add((known == low ? 0 : kDigits) + byte_of(entry, p.byte));
    }
  });
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 2 * kDigits; i += kThreads) {
    const uint32 count = histogram.total(i + thread);
    if (count != 0) atomicAdd(&own.counts[i + thread], count);
  }
}
