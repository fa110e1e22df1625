// A workgroup takes one tile of the mask, and each thread some neighbours in it. A step only counts
// what each tile keeps, or else starts from the running sums of those counts and writes. The
// workgroup then lists the kept positions, so that neighbouring threads write neighbours.

var<workgroup> of_thread: array<u32, 256>;
var<workgroup> of_sixteen: array<u32, 16>;
var<workgroup> listed: array<u32, 256 * ${lanes}>;

// The sum of `own` over the earlier threads, and over all. Every thread must call it, once.
fn count_before(own: u32, thread: u32) -> vec2u {
  of_thread[thread] = own;
  workgroupBarrier();
  var before = 0u;
  $for k in 15 { before += select(0, of_thread[(thread & 240) + $k], $k < thread % 16); }
  if thread % 16 == 15 { of_sixteen[thread / 16] = before + own; }
  workgroupBarrier();
  var total = 0u;
  $for k in 16 {
    let sum$k = of_sixteen[$k];
    total += sum$k;
    before += select(0, sum$k, $k < thread / 16);
  }
  return vec2u(before, total);
}

fn element_at(position: u32) -> ${Bits} {
  $if ${has_values} {
    return read_values(params.values_start + all_values(position));
  } $else {
    return vec2u(position, 0);
  }
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let tile = group_index(workgroup);
  if tile >= params.groups { return; }
  let first = (tile * 256 + thread) * ${lanes};
  let bytes = read_lanes_mask(params.mask_start, select(0, first, first < params.all_count));
  $for lane in ${lanes} { let keeps$lane = (bytes[$lane] != 0) & (first + $lane < params.all_count); }
  let counted = count_before(0u $for lane in ${lanes} { + u32(keeps$lane) }, thread);

  $if ${writes} {
    var start = 0u;
    var all_kept = counted.y;
    $if ${has_counts} {
      if tile > 0 { start = read_counts(params.counts_start + tile - 1); }
      all_kept = read_counts(params.counts_start + params.groups - 1);
    }
    var rank = counted.x;
    $for lane in ${lanes} {
      if keeps$lane {
        listed[rank] = first + $lane;
        rank++;
      }
    }
    workgroupBarrier();

    let end = min(counted.y, params.length - min(start, params.length));
    for (var k = thread; k < end; k += 256 * ${unroll}) {
      // One past the end repeats the last, since a branch would keep loads from overlapping.
      $for u in ${unroll} { let element$u = element_at(listed[min(k + 256 * $u, end - 1)]); }
      $for u in ${unroll} {
        if k + 256 * $u < end { write_output(params.output_start + start + k + 256 * $u, element$u); }
      }
    }

    // An output that is longer than what is kept ends in zeros. Each tile takes a share of them.
    if all_kept < params.length {
      let zeros = params.length - all_kept;
      let share = (zeros - 1) / params.groups + 1;
      for (var k = tile * share + thread; k < min((tile + 1) * share, zeros); k += 256) {
        write_output(params.output_start + all_kept + k, ${Bits}());
      }
    }
  } $else {
    if thread == 0 { write_counts(params.counts_start + tile, counted.y); }
  }
}
