// Moves each element of a part to its place by one byte of its key. A tile at a time is sorted by
// that digit into workgroup memory, so that neighbouring threads write to neighbouring places.
//
// A warp here is 32 threads that share counters. Its threads vote in bands: a subgroup, or 32
// threads of a wider one, or else one thread. The bands of a warp take turns at its counters.

const tile_length = ${held}u * 256;

// Each warp's count of each digit, and then the slot of its first.
var<workgroup> counters: array<atomic<u32>, 8 * 256>;
// From a slot of the tile to a place in the output.
var<workgroup> jumps: array<u32, 256>;
var<workgroup> staged: array<Bits, tile_length>;
var<workgroup> staged_origins: array<u32, tile_length>;

// The band's threads for which `holds` is true, as bits.
fn band_vote(holds: bool, part: Part) -> u32 {
  let votes = subgroupBallot(holds);
  let place = part.thread & (part.subgroup_size - 1);
  return select(votes.x, votes[place / 32], part.subgroup_size > 32);
}

// Counts a digit for each thread of a band, and gives the count so far of those before this one.
fn count_digit(digit: u32, part: Part) -> u32 {
  let counter = part.thread / 32 * 256 + digit;
  $if ${subgroups} {
    let band = min(part.subgroup_size, 32);
    let lane = part.thread & (band - 1);
    var peers = 0xffffffffu >> (32 - band);
    $for bit in 8 {
      let is_set$bit = (digit & (1u << $bit)) != 0;
      let vote$bit = band_vote(is_set$bit, part);
      peers &= select(~vote$bit, vote$bit, is_set$bit);
    }
    let leader = firstLeadingBit(peers);
    var earlier = 0u;
    if lane == leader { earlier = atomicAdd(&counters[counter], countOneBits(peers)); }
    let band_start = (part.thread - lane) & (part.subgroup_size - 1);
    return subgroupShuffle(earlier, band_start + leader) + countOneBits(peers & ((1u << lane) - 1));
  } $else {
    return atomicAdd(&counters[counter], 1);
  }
}

// Evenly spaced slots, which consecutive numbers get, would otherwise share a few banks.
fn swizzled(slot: u32) -> u32 { return slot ^ (slot / 32 % 32); }

@compute @workgroup_size(256)
fn main(invocation: Invocation) {
  let part = own_part(invocation);
  if part.group >= params.groups { return; }
  let thread = part.thread;
  let band = min(part.subgroup_size, 32);
  let lane = thread & (band - 1);
  // Each thread also looks after one digit. This is where its next element goes.
  let counted = thread * params.parts + part.number;
  var next = 0 - params.first;
  if counted > 0 {
    next += read_counts(params.counts_start + part.row * 256 * params.parts + counted - 1);
  }

  for (var tile = part.start; tile < part.end; tile += tile_length) {
    // A band takes consecutive elements, one for each thread at a time.
    $for i in ${held} {
      let at$i = tile + (thread - lane) * ${held} + lane + $i * band;
      let bits$i = read_in(part, at$i);
      // The digit, and above it the number of the warp's earlier elements that have it.
      var rank$i = 0u;
    }
    $for warp in 8 { atomicStore(&counters[$warp * 256 + thread], 0); }
    workgroupBarrier();
    for (var turn = 0u; turn < 32; turn += band) {
      if (thread - lane) % 32 == turn {
        $for i in ${held} {
          // What lies past the end takes the last slots.
          let digit$i = select(255, digit_of(bits$i), at$i < part.end);
          rank$i = count_digit(digit$i, part) * 256 + digit$i;
        }
      }
      workgroupBarrier();
    }
    $if ${gives_indices} { $for i in ${held} {
      $if ${has_origins} {
        let origin$i =
            read_origins(params.origins_start + part.row * params.length + min(at$i, part.end - 1));
      } $else {
        let origin$i = at$i;
      }
    } }

    var total = 0u;
    $for warp in 8 {
      let before$warp = total;
      total += atomicLoad(&counters[$warp * 256 + thread]);
    }
    let first_slot = sum_before(total, part);
    jumps[thread] = next - first_slot;
    next += total;
    $for warp in 8 { atomicStore(&counters[$warp * 256 + thread], first_slot + before$warp); }
    workgroupBarrier();

    $for i in ${held} {
      let slot$i = swizzled(atomicLoad(&counters[thread / 32 * 256 + rank$i % 256]) + rank$i / 256);
      staged[slot$i] = bits$i;
      $if ${gives_indices} { staged_origins[slot$i] = origin$i; }
    }
    workgroupBarrier();

    // The next tile passes a barrier before it changes anything that is read here.
    for (var i = 0u; i < ${held}; i++) {
      let slot = i * 256 + thread;
      let moved = staged[swizzled(slot)];
      let place = jumps[digit_of(moved)] + slot;
      if (slot < part.end - tile) & (place < params.count) {
        $if ${gives_values} {
          write_values(params.values_start + part.row * params.values_row_stride + place, moved);
        }
        $if ${gives_indices} {
          let origin = staged_origins[swizzled(slot)];
          write_indices(params.indices_start + part.row * params.indices_row_stride + place,
                        $if ${wide_indices} { vec2u(origin, 0) } $else { origin });
        }
      }
    }
  }
}
