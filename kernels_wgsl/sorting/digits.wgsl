// What the kernels that count digits share. Each workgroup takes one part of a row, and has a
// thread for each of the 256 values of a digit.

struct Part {
  group: u32,
  row: u32,
  number: u32,
  // The index of the row's first element, and positions from there.
  input: u32,
  start: u32,
  end: u32,
  thread: u32,
  subgroup_size: u32,
}

fn own_part(invocation: Invocation) -> Part {
  let group = group_index(invocation.workgroup);
  let row = group / params.parts;
  let number = group % params.parts;
  let start = number * params.part_length;
  return Part(group, row, number, params.input_start + row * params.row_stride, start,
              min(start + params.part_length, params.length), thread_of(invocation),
              subgroup_size_of(invocation));
}

// Past the end it reads the last element, since a branch would keep loads from overlapping.
fn read_in(part: Part, position: u32) -> Bits {
  return read_input(part.input + min(position, part.end - 1));
}

fn digit_of(bits: Bits) -> u32 { return byte_of_key(key_of(bits), params.byte); }

// Neighbouring threads add to different copies of a count, in different banks.
const copies = ${counters}u / (256 * ${histograms});
var<workgroup> histogram: array<atomic<u32>, ${counters}>;

fn clear_histogram(thread: u32) {
  for (var i = 0u; i < ${counters}; i += 256) { atomicStore(&histogram[i + thread], 0); }
}

fn add_to_bin(bin: u32, thread: u32) { atomicAdd(&histogram[bin * copies + thread % copies], 1); }

// Neighbours start at different copies, again for the banks.
fn total_of_bin(bin: u32) -> u32 {
  var total = 0u;
  for (var i = 0u; i < copies; i++) {
    total += atomicLoad(&histogram[bin * copies + (i + bin * copies / 32) % copies]);
  }
  return total;
}

var<workgroup> subgroup_totals: array<u32, 256>;

// The sum of the earlier threads' values. The whole workgroup must call it, and pass a barrier
// before it calls it again.
fn sum_before(value: u32, part: Part) -> u32 {
  var before = $if ${subgroups} { subgroupExclusiveAdd(value) } $else { 0u };
  subgroup_totals[part.thread] = before + value;
  workgroupBarrier();
  for (var last = part.subgroup_size - 1; last < part.thread; last += part.subgroup_size) {
    before += subgroup_totals[last];
  }
  return before;
}
