// Attention's backward pass. See FusedGradients, in csrc/backends/gpu/attention.h. A workgroup holds
// a tile of keys and values, and takes it through the queries a tile at a time. Its two sides run the
// same code on different rows:
//
//   side   multiplies   which becomes                  and adds up
//   0      q @ k^T      the weights p                  dv = p^T @ dy
//   1      dy @ v^T     the scores' gradients ds       dk = ds^T @ q
//
// Then each takes half of the keys for dq = ds @ k. Here q has been scaled. A thread multiplies four
// queries by four keys, which are interleaved with those of the other threads.

const threads_down = 8u;
const threads_across = ${across}u;
const threads = 2u * threads_down * threads_across;
const tile_rows = 4u * threads_down;
const tile_keys = 4u * threads_across;
const row_quads = ${quads}u;
// Between the products, each query belongs to a few neighbouring threads.
const row_threads = ${row_threads}u;

// In quads. The odd steps put neighbouring rows on different banks.
const row_step = row_quads + 1u;
const score_step = threads_across + 1u;

// Each of these holds side 0 and then side 1.
var<workgroup> side_keys: array<vec4f, 2u * tile_keys * row_step>;
// Of q or dy, and then of the side's terms of dq.
var<workgroup> side_rows: array<vec4f, 2u * tile_rows * row_step>;
// For each query, a quad of each thread's keys.
var<workgroup> side_scores: array<vec4f, 2u * tile_rows * score_step>;
// Each thread's terms of its query's sum of y * dy.
var<workgroup> expected_terms: array<f32, threads>;

fn key_place(side: u32, key: u32) -> u32 { return (side * tile_keys + key) * row_step; }
fn row_place(side: u32, row: u32) -> u32 { return (side * tile_rows + row) * row_step; }
fn score_place(side: u32, row: u32) -> u32 { return (side * tile_rows + row) * score_step; }

fn bits_of_quad(quad: vec4f) -> array<u32, 4> {
  return array<u32, 4>($for i in 4 { bits_f32(quad[$i]), });
}

// Of the first tile of queries that sees this key.
fn first_top(key: u32) -> u32 {
  return u32(max(bitcast<i32>(key - params.diagonal), 0)) / tile_rows * tile_rows;
}

// Only this thread reads or writes these quads of dq.
fn add_to_dq(thread: u32, top: u32, has_terms: bool, is_first: bool) {
  let row = thread / row_threads;
  if top + row >= params.queries { return; }
  let start = dq_at(top + row, 0u) + 4u * part * key_quads;
  $for i in ${fetches} {
    let quad$i = thread % row_threads + $i * row_threads;
    var sum$i = vec4f();
    if !is_first && quad$i < key_quads {
      let bits = read_packed_dq(start + 4u * quad$i);
      sum$i = vec4f($for c in 4 { from_bits_f32(bits[$c]), });
    }
  }
  $for i in ${fetches} {
    if has_terms {
      let terms = side_rows[row_place(0u, row) + quad$i] + side_rows[row_place(1u, row) + quad$i];
      sum$i = fma(vec4f(scale_value()), terms, sum$i);
    }
    if quad$i < key_quads { write_packed_dq(start + 4u * quad$i, bits_of_quad(sum$i)); }
  }
}

fn multiply_rows(side: u32, down: u32, across: u32) {
  $for j in 4 { var scores$j = vec4f(); }
  for (var block = 0u; block < row_quads; block += 4u) {
    $for step in 4 {{
      let quad = block + $step;
      let rows = array($for i in 4 { side_rows[row_place(side, down + $i * threads_down) + quad], });
      $for j in 4 {
        scores$j =
            add_dots(scores$j, rows, side_keys[key_place(side, across + $j * threads_across) + quad]);
      }
    }}
  }
  $for i in 4 {
    side_scores[score_place(side, down + $i * threads_down) + across] =
        vec4f($for j in 4 { scores$j[$i], });
  }
}

// Turns the products into p and ds.
fn weigh_products(thread: u32, query: u32, first: u32, statistics: vec2f) {
  let row = thread / row_threads;
  let seen = select(0u, end_of_keys(0u, query), query < params.queries);
  var expected = 0.0f;
  $for i in ${row_threads} { expected += expected_terms[row * row_threads + $i]; }
  $for i in 2 {{
    let quad = thread % row_threads + $i * row_threads;
    let scores = side_scores[score_place(0u, row) + quad];
    var weights = vec4f();
    $for lane in 4 {{
      let key = first + quad + $lane * threads_across;
      if key < seen {
        let shifted = fence_f32(masked(scores[$lane], query, key) - statistics.x);
        weights[$lane] = weight_of(shifted, statistics.y);
      }
    }}
    let place = score_place(1u, row) + quad;
    side_scores[score_place(0u, row) + quad] = weights;
    side_scores[place] = weights * (side_scores[place] - expected);
  }}
}

// Leaves each side's terms of dq in its rows, for the whole workgroup to see.
fn share_query_terms(side: u32, down: u32, across: u32) {
  $for i in ${dq_rows} { $for c in ${columns} { var sums$i_$c = vec4f(); } }
  for (var block = 0u; block < threads_across / 2u; block += 4u) {
    $for step in 4 {{
      let quad = side * (threads_across / 2u) + block + $step;
      $for i in ${dq_rows} {
        let factors$i = side_scores[score_place(1u, across + $i * threads_across) + quad];
      }
      $for lane in 4 { $for c in ${columns} {{
        let key = side_keys[key_place(0u, quad + $lane * threads_across) + down + $c * threads_down];
        $for i in ${dq_rows} { sums$i_$c = fma(vec4f(factors$i[$lane]), key, sums$i_$c); }
      }} }
    }}
  }
  workgroupBarrier();
  $for i in ${dq_rows} { $for c in ${columns} {
    side_rows[row_place(side, across + $i * threads_across) + down + $c * threads_down] = sums$i_$c;
  } }
  workgroupBarrier();
}

@compute @workgroup_size(threads)
fn main(@builtin(local_invocation_index) local_index: u32, @builtin(workgroup_id) workgroup: vec3u) {
  let group = group_index(workgroup);
  if group >= params.groups { return; }
  // The remainder tells the compiler the range.
  let thread = local_index % threads;
  let side = thread / (threads / 2u);
  let down = lane_down(thread) % threads_down;
  let across = lane_across(thread) + thread / 64u * 8u % threads_across;
  let row = thread / row_threads;
  // The first parts go first, since the most queries see their keys.
  let heads = params.groups / params.parts;
  let head = group % heads;
  find_head(head * params.parts + group / heads);
  find_dy(head);
  find_dq(head);
  find_dk(head);
  find_dv(head);
  let start = group / heads * tile_keys;
  for (var top = 0u; top < min(first_top(start), params.queries); top += tile_rows) {
    add_to_dq(thread, top, false, true);
  }

  for (var first = start; first < params.keys; first += params.parts * tile_keys) {
    $for f in ${columns} { $for half in 2 {{
      let i = thread + (2u * $f + $half) * threads;
      let key = i / row_quads;
      side_keys[key_place(0u, key) + i % row_quads] = k_quad(first + key, params.keys, i % row_quads);
      side_keys[key_place(1u, key) + i % row_quads] = v_quad(first + key, params.keys, i % row_quads);
    }} }
    $for j in 4 { $for c in ${columns} { var sums$j_$c = vec4f(); } }
    var top = first_top(first);
    for (; top < params.queries; top += tile_rows) {
      let query = top + row;
      $for i in ${fetches} {
        let quad$i = thread % row_threads + $i * row_threads;
        let q$i = scaled_query(query, quad$i);
        let dy$i = dy_quad(query, params.queries, quad$i);
        let y$i = y_quad(query, params.queries, quad$i);
      }
      let statistics = vec2f($for i in 2 {
        load_statistics(statistics_at(min(query, params.queries - 1u), $i)),
      });
      // This comes so late in order to share its wait for memory with those loads.
      if top > first_top(first) { add_to_dq(thread, top - tile_rows, true, first == start); }
      var expected = 0.0f;
      $for i in ${fetches} {
        side_rows[row_place(0u, row) + quad$i] = q$i;
        side_rows[row_place(1u, row) + quad$i] = dy$i;
        expected += dot(y$i, dy$i);
      }
      expected_terms[thread] = expected;
      workgroupBarrier();

      multiply_rows(side, down, across);
      workgroupBarrier();
      weigh_products(thread, query, first, statistics);
      workgroupBarrier();
      for (var block = 0u; block < tile_rows; block += 8u) {
        $for i in 8 {{
          let factors = side_scores[score_place(side, block + $i) + across];
          $for c in ${columns} {
            let terms$c = side_rows[row_place(1u - side, block + $i) + down + $c * threads_down];
            $for j in 4 { sums$j_$c = fma(vec4f(factors[$j]), terms$c, sums$j_$c); }
          }
        }}
      }
      share_query_terms(side, down, across);
    }
    if top > first_top(first) { add_to_dq(thread, top - tile_rows, true, first == start); }

    $for j in 4 { $for c in ${columns} {{
      let key = first + across + $j * threads_across;
      let column = 4u * (down + $c * threads_down);
      if key < params.keys && column < select(key_width, value_width, side == 0u) {
        if side == 0u {
          write_packed_dv(dv_at(key, 0u) + column, bits_of_quad(sums$j_$c));
        } else {
          write_packed_dk(dk_at(key, 0u) + column, bits_of_quad(sums$j_$c));
        }
      }
    }} }
  }
}
