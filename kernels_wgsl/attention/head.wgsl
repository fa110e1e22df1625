// The operands of a fused attention kernel, at one head. See FusedAttention, in
// csrc/backends/gpu/attention.h.

const key_width = ${key_width}u;
const value_width = ${value_width}u;
const key_quads = (key_width + 3u) / 4u;

var<private> part: u32;

// `number` counts the parts of all the heads.
fn find_head(number: u32) {
  let head = number / params.parts;
  part = number % params.parts;
  find_y(head);
  find_q(head);
  find_k(head);
  find_v(head);
  $if ${has_statistics} { find_statistics(head); }
  $if ${has_bias} { find_bias(head); }
  $if ${has_keep} { find_keep(head); }
  $if ${has_verdicts} { find_verdicts(head); }
}

// Past the last key that the query sees, in the part that starts at `first`.
fn end_of_keys(first: u32, query: u32) -> u32 {
  let seen = max(bitcast<i32>(query + params.diagonal + 1u), 0);
  return min(min(params.keys, first + params.part_keys), u32(seen));
}

fn scaled_query(query: u32, number: u32) -> vec4f {
  // The padding stays 0 whatever the scale.
  let exists = 4u * number + vec4u(0u, 1u, 2u, 3u) < vec4u(key_width);
  return select(vec4f(), q_quad(query, params.queries, number) * scale_value(), exists);
}

fn hidden_score() -> f32 { return $if ${is_literal} { fill_value() } $else { -infinity_f32() }; }

// These three take a query and a key that exist.
fn keeps(query: u32, key: u32) -> bool {
  return $if ${has_keep} { load_keep(keep_at(query, key)) } $else { true };
}

fn biased(score: f32, query: u32, key: u32) -> f32 {
  return $if ${has_bias} { fence_f32(fence_f32(score) + load_bias(bias_at(query, key))) }
         $else { score };
}

fn masked(score: f32, query: u32, key: u32) -> f32 {
  return select(hidden_score(), biased(score, query, key), keeps(query, key));
}

// An NVIDIA card reads quads of workgroup memory twice as fast if lanes 1 or 2 apart read the same
// ones. So bit 1 of a thread's number counts down its tile, and bit 0 across, as do bits 2 and 3.
fn lane_down(thread: u32) -> u32 { return ((thread >> 1u) & 1u) | ((thread >> 4u) << 1u); }
fn lane_across(thread: u32) -> u32 { return (thread & 1u) | ((thread >> 1u) & 6u); }

// Adds the product of each of four rows with one other, in the order of their columns.
fn add_dots(sums: vec4f, rows: array<vec4f, 4>, other: vec4f) -> vec4f {
  var result = sums;
  $for c in 4 { result = fma(vec4f($for i in 4 { rows[$i][$c], }), vec4f(other[$c]), result); }
  return result;
}
