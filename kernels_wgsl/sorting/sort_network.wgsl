// Sorts rows that fit in workgroup memory, each padded to a power of two, by a bitonic network. In
// a round, each thread takes the entries whose slots differ in `held_bits` neighbouring bits, its
// window, and makes the comparisons along those bits in its registers.

const held_bits = ${held_bits}u;

var<workgroup> tile: array<PackedEntry, (${held} + 1) * 256>;
// Every index is a constant once the calls are inlined.
var<private> held: array<Entry, ${held}>;

// A gap after every 2^held_bits slots spreads a window over the banks, and keeps it evenly spaced.
fn spaced(slot: u32) -> u32 { return slot + (slot >> held_bits); }

fn order_pair(i: u32, j: u32) {
  let a = held[i];
  let b = held[j];
  let swaps = precedes(b, a);
  held[i] = select(a, b, swaps);
  held[j] = select(b, a, swaps);
}

// Orders each pair of entries whose numbers differ by the bits of `mask`, whose highest is `bit`.
fn compare(bit: u32, mask: u32) {
  $for pair in ${pairs} {
    let lower$pair = $pair + ((u32($pair) >> bit) << bit);
    order_pair(lower$pair, lower$pair ^ mask);
  }
}

// Sorts runs of up to 2^held_bits entries.
fn sort_held() {
  $for top in ${held_bits} {
    if $top < params.row_bits {
      compare($top, (2u << $top) - 1);
      $for step in ${held_bits} {
        const bit$step = held_bits - 1 - $step;
        if bit$step < $top { compare(bit$step, 1u << bit$step); }
      }
    }
  }
}

fn sort_tile(thread: u32) {
  for (var run_bits = held_bits; run_bits <= max(params.row_bits, held_bits); run_bits++) {
    for (var top = run_bits; top > 0;) {
      let window = min((top - 1) / held_bits * held_bits, 8);
      let below = thread & ((1u << window) - 1);
      let base = ((thread - below) << held_bits) | below;
      var first = spaced(base);
      var stride = spaced(1u << window);
      $for i in ${held} { held[$i] = unpacked_entry(tile[first + $i * stride]); }
      if run_bits == held_bits {
        sort_held();
      } else {
        $for step in ${held_bits} {
          const bit$step = held_bits - 1 - $step;
          if window + bit$step < top { compare(bit$step, 1u << bit$step); }
        }
      }
      // Every other finished run is stored backwards, so that each pair of them is bitonic.
      if window == 0 && run_bits < params.row_bits {
        if ((base >> run_bits) & 1) != 0 {
          first = spaced(base ^ ((1u << run_bits) - 1));
          stride = 0 - stride;
        }
        workgroupBarrier();
      }
      $for i in ${held} { tile[first + $i * stride] = packed_entry(held[$i]); }
      workgroupBarrier();
      top = window;
    }
  }
}

// One of the slots that a thread loads and stores.
struct Cell {
  row: u32,
  at: u32,
  slot: u32,
}

fn cell_of(group: u32, number: u32) -> Cell {
  let rows_bits = 8 + held_bits - params.row_bits;
  let side_by_side = params.side_by_side != 0;
  let row = (number >> select(params.row_bits, 0, side_by_side)) & ((1u << rows_bits) - 1);
  let at = (number >> select(0, rows_bits, side_by_side)) & ((1u << params.row_bits) - 1);
  return Cell((group << rows_bits) + row, at, spaced((row << params.row_bits) | at));
}

fn read_element(row: u32, position: u32) -> Bits {
  return read_input(params.input_start + rows_input(row) + position * params.input_stride);
}

// Padding reads the row's first element, since a branch would keep loads from overlapping.
fn load_cell(cell: Cell) {
  let row = min(cell.row, params.rows_count - 1);
  $if ${has_candidates} {
    let is_real = cell.at < read_records(record_of(row) + record_collected);
    let position = read_positions(params.positions_start + (row << params.row_bits) +
                                  select(0, cell.at, is_real));
  } $else {
    let is_real = cell.at < params.length;
    let position = select(0, cell.at, is_real);
  }
  let key = key_of(read_element(row, position));
  let entry = $if ${keys_only} { untied } $else { entry_of }(key, position);
  tile[cell.slot] = packed_entry(select(Entry(0xffffffffu), entry, is_real));
}

fn store_cell(cell: Cell) {
  if cell.row >= params.rows_count { return; }
  let place = cell.at - params.first
      $if ${has_candidates} { + read_records(record_of(cell.row) + record_skipped) };
  if place >= params.count { return; }
  let entry = unpacked_entry(tile[cell.slot]);
  $if ${gives_values} {
    let key = $if ${keys_only} { tied } $else { key_in }(entry);
    var bits = bits_of_key(key);
    if is_shared(key) { bits = read_element(cell.row, position_in(entry)); }
    write_values(params.values_start + rows_values(cell.row) + place * params.values_stride, bits);
  }
  $if ${gives_indices} {
    write_indices(params.indices_start + rows_indices(cell.row) + place * params.indices_stride,
                  vec2u(position_in(entry), 0));
  }
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) workgroup_id: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = group_index(workgroup_id);
  if group >= params.groups { return; }
  for (var first = thread; first < ${held} * 256; first += 4 * 256) {
    $for i in 4 { load_cell(cell_of(group, first + $i * 256)); }
  }
  workgroupBarrier();
  sort_tile(thread);
  for (var number = thread; number < ${held} * 256; number += 256) {
    store_cell(cell_of(group, number));
  }
}
