// Where a selection keeps what it knows of one row: see kernels_cuda/sorting/record.cuh.

fn record_of(row: u32) -> u32 { return params.records_start + row * params.record_words; }
const record_collected = 0u;
const record_skipped = 1u;
const record_last_step = 2u;

// `end` is 0 for the first rank, and 1 for the last. A bound is three words and then a count.
fn bound_at(record: u32, step: u32, end: u32) -> u32 { return record + 4 + step * 520 + end * 4; }
fn counts_at(record: u32, step: u32, end: u32) -> u32 {
  return bound_at(record, step, 2) + end * 256;
}
