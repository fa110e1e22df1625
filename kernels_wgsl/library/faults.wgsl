// Laid out as Fault is in core/operations/fault.h, with `claimed` in its padding.
struct FaultRecord {
  kind: u32,
  claimed: atomic<u32>,
  value: vec2u,
  extent: vec2u,
}

const index_out_of_range = 1u;
const negative_power = 2u;
const label_out_of_range = 3u;

// Only the first thread to report fills the record, so that its fields belong together.
fn report_fault(kind: u32, value: vec2u, extent: u32) {
  if atomicExchange(&fault_record.claimed, 1) != 0 { return; }
  fault_record.kind = kind;
  fault_record.value = value;
  fault_record.extent = vec2u(extent, 0);
}

fn report_negative_power(low: u32, high: u32) { report_fault(negative_power, vec2u(low, high), 0); }

fn report_bad_index(low: u32, high: u32, extent: u32) {
  report_fault(index_out_of_range, vec2u(low, high), extent);
}

// The place along an axis that an index names, or `extent` after reporting one that is out of
// range. Indices are checked as pairs of words, so int64 ones need no 64-bit type.
fn checked_place(index: vec2u, extent: u32, kind: u32) -> u32 {
  let negative = is_negative_pair(index);
  let counted = index.x + select(0, extent, negative);
  // A negative index is in range if adding the extent carries out of its low word. No label is.
  let wraps = (index.y == ~0u) & (counted < index.x) & (kind != label_out_of_range);
  if wraps | ((index.y == 0) & (index.x < extent)) { return counted; }
  report_fault(kind, index, extent);
  return extent;
}
