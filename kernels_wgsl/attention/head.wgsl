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

fn store_sum(query: u32, column: u32, sum: f32, total: f32) {
  let value = $if ${is_partial} { sum } $else { weighted_mean(sum, total) };
  store_y(y_at(query, part * value_width + column), value);
}

fn store_measures(query: u32, largest: f32, total: f32) {
  $if ${has_statistics} {
    store_statistics(statistics_at(query, 2u * part), largest);
    store_statistics(statistics_at(query, 2u * part + 1u),
                     $if ${is_partial} { total } $else { log_of_total(total) });
  }
}
