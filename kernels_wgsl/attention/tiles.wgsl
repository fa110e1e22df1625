// Attention by the online softmax. A workgroup keeps a tile of queries in its memory, and takes it
// through the keys a tile at a time. A thread holds the scores of four queries, one in each lane of
// a vector, for some keys, and their sums for some columns of the values. Its queries, keys and
// quads of columns are interleaved with those of the other threads.

const threads_down = 16u;
const threads_across = 8u;
const threads = threads_down * threads_across;
const tile_rows = 4u * threads_down;
const tile_keys = ${thread_keys}u * threads_across;

// In quads. The odd steps put neighbouring rows on different banks.
const key_step = key_quads | 1u;
const value_step = ${value_quads}u * threads_across;
const weight_step = threads_down + 1u;
const block_quads = tile_keys * max(key_step, value_step);

var<workgroup> tile_queries: array<vec4f, tile_rows * key_step>;
// The keys, and then the values.
var<workgroup> tile_block: array<vec4f, block_quads>;
// For each key, quads of one thread's queries.
var<workgroup> tile_weights: array<vec4f, tile_keys * weight_step>;
// Each thread's maxima, and in the end its totals, for the threads that share its queries.
var<workgroup> shown: array<vec4f, threads>;

fn weights_of(scores: vec4f, largest: vec4f) -> vec4f {
  return vec4f($for i in 4 { weight_of(scores[$i], largest[$i]), });
}

// See backends/gpu/attention.h.
const tame = f32(${largest_tame});
const far_below = f32(${far_below});

// The first key of the last tile that a thread found to matter.
var<workgroup> mattering_tile: atomic<u32>;

fn is_wild(quad: vec4f) -> bool {
  return any((bitcast<vec4u>(quad) & vec4u(~sign_bit_f32)) > vec4u(bits_f32(tame)));
}

// See FusedAttention::verdicts.
fn verdict_on(top: u32, first: u32) -> f32 {
  $if ${has_verdicts} {
    if top < params.judged_queries && first + tile_keys <= params.keys {
      return load_verdicts(verdicts_at(top / tile_rows, first / tile_keys));
    }
  }
  return f32(${has_masks});
}

// Whether each weight of a tile is sure to be 0. The whole workgroup must call it.
fn is_negligible(first: u32, verdict: f32, largest: vec4f, has_wild_query: bool) -> bool {
  // Halved, so that nothing overflows.
  let limits = min(largest, vec4f()) - 0.5f * far_below;
  if has_wild_query || any(vec4f(fence_f32(0.5f * verdict)) > limits) {
    atomicStore(&mattering_tile, first);
  }
  workgroupBarrier();
  let matters = atomicLoad(&mattering_tile) == first;
  workgroupBarrier();
  return !matters;
}

@compute @workgroup_size(threads)
fn main(@builtin(local_invocation_index) local_index: u32, @builtin(workgroup_id) workgroup: vec3u) {
  let group = group_index(workgroup);
  if group >= params.groups { return; }
  // The remainder tells the compiler the range.
  let thread = local_index % threads;
  let down = lane_down(thread);
  let across = lane_across(thread);
  let tiles = (params.queries + tile_rows - 1u) / tile_rows;
  let section_start = group / (params.section * tiles) * params.section;
  let section = min(params.section, params.groups / tiles - section_start);
  let place = group - section_start * tiles;
  let number = section_start + place % section;
  find_head(number);
  let top = (tiles - 1u - place / section) * tile_rows;
  let start = number % params.parts * params.part_keys;
  let last_query = min(top + tile_rows, params.queries) - 1u;
  let end = end_of_keys(start, last_query);
  $for i in 4 { let query$i = top + down + $i * threads_down; }

  var has_wild_query = false;
  for (var i = thread; i < tile_rows * key_quads; i += threads) {
    let quad = scaled_query(top + i / key_quads, i % key_quads);
    tile_queries[i / key_quads * key_step + i % key_quads] = quad;
    has_wild_query |= is_wild(quad);
  }
  $if ${has_verdicts} {
    if thread == 0u { atomicStore(&mattering_tile, params.keys); }
    workgroupBarrier();
  }
  var largest = vec4f(lowest_finite());
  // Of this thread's keys alone.
  var totals = vec4f();
  $for i in 4 { $for j in ${value_quads} { var sums$i_$j = vec4f(); } }

  for (var first = start; first < end; first += tile_keys) {
    let verdict = verdict_on(top, first);
    $if ${has_verdicts} {
      if verdict < 0.0f {
        if is_negligible(first, verdict, largest, has_wild_query) { continue; }
      }
    }
    $for f in ${key_fetches} {{
      let i = thread + $f * threads;
      if i < tile_keys * key_quads {
        tile_block[i / key_quads * key_step + i % key_quads] =
            k_quad(first + i / key_quads, end, i % key_quads);
      }
    }}
    workgroupBarrier();
    $for j in ${thread_keys} { var scores$j = vec4f(); }
    for (var block = 0u; block < key_quads; block += ${unrolled_quads}u) {
      $for step in ${unrolled_quads} {{
        let quad = block + $step;
        let queries =
            array($for i in 4 { tile_queries[(down + $i * threads_down) * key_step + quad], });
        $for j in ${thread_keys} {
          scores$j =
              add_dots(scores$j, queries, tile_block[(across + $j * threads_across) * key_step + quad]);
        }
      }}
    }
    if verdict != 0.0f || first + tile_keys > end_of_keys(start, top) {
      $for i in 4 {{
        // Rows past the last query repeat its masks.
        let query = min(query$i, last_query);
        let seen = end_of_keys(start, query);
        $for j in ${thread_keys} {{
          let key = first + across + $j * threads_across;
          scores$j[$i] = select(-infinity_f32(), masked(scores$j[$i], query, min(key, end - 1u)), key < seen);
        }}
      }}
    }
    var peak = largest;
    $for j in ${thread_keys} { peak = max(peak, scores$j); }
    shown[down * threads_across + across] = peak;
    workgroupBarrier();

    $for f in ${value_fetches} {{
      let i = thread + $f * threads;
      if i < tile_keys * value_step {
        tile_block[i] = v_quad(first + i / value_step, end, i % value_step);
      }
    }}
    $for other in 8 { peak = max(peak, shown[down * threads_across + $other]); }
    let shrink = weights_of(largest, peak);
    largest = peak;
    var total = vec4f();
    $for j in ${thread_keys} {
      let weights$j = weights_of(scores$j, peak);
      tile_weights[(across + $j * threads_across) * weight_step + down] = weights$j;
      total += weights$j;
    }
    totals = fma(totals, shrink, total);
    $for i in 4 { $for j in ${value_quads} { sums$i_$j *= shrink[$i]; } }
    workgroupBarrier();

    for (var key = 0u; key < tile_keys; key += 8u) {
      $for step in 8 {{
        let weights = tile_weights[(key + $step) * weight_step + down];
        $for j in ${value_quads} {
          let values$j = tile_block[(key + $step) * value_step + across + $j * threads_across];
          $for i in 4 { sums$i_$j = fma(vec4f(weights[$i]), values$j, sums$i_$j); }
        }
      }}
    }
    workgroupBarrier();
  }

  shown[down * threads_across + across] = totals;
  workgroupBarrier();
  totals = vec4f();
  $for other in 8 { totals += shown[down * threads_across + $other]; }
  $for i in 4 {
    if query$i < params.queries {
      if across == 0u { store_measures(query$i, largest[$i], totals[$i]); }
      $for j in ${value_quads} { $for c in 4 {{
        let column = 4u * (across + $j * threads_across) + $c;
        if column < value_width { store_sum(query$i, column, sums$i_$j[$c], totals[$i]); }
      }} }
    }
  }
}
