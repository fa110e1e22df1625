// Attention for one query and one part of the keys. Each thread scores one key. Then teams of
// `columns` threads, a quad of columns each, add up every `teams`-th value.

const threads = ${threads}u;
const columns = ${columns}u;
const teams = threads / columns;
// The largest score is found in two rounds, over this many at a time.
const fan = 16u;

var<workgroup> scaled: array<vec4f, key_quads>;
// The scores, and then the weights.
var<workgroup> per_key: array<f32, threads>;
var<workgroup> peaks: array<f32, fan>;
var<workgroup> team_sums: array<vec4f, threads>;
var<workgroup> team_totals: array<f32, teams>;

@compute @workgroup_size(threads)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) workgroup: vec3u) {
  let group = group_index(workgroup);
  if group >= params.groups { return; }
  find_head(group / params.queries);
  let query = group % params.queries;
  let first = part * params.part_keys;
  let end = end_of_keys(first, query);
  if thread < key_quads { scaled[thread] = scaled_query(query, thread); }
  workgroupBarrier();

  let key = first + thread;
  var score = select(-infinity_f32(), hidden_score(), key < end);
  if key < end && keeps(query, key) {
    var products = vec4f();
    for (var quad = 0u; quad < key_quads; quad++) {
      products = fma(scaled[quad], k_quad(key, end, quad), products);
    }
    score = biased((products.x + products.y) + (products.z + products.w), query, key);
  }
  per_key[thread] = score;
  workgroupBarrier();
  if thread < fan {
    var peak = lowest_finite();
    for (var i = thread; i < threads; i += fan) { peak = max(peak, per_key[i]); }
    peaks[thread] = peak;
  }
  workgroupBarrier();
  var largest = peaks[0];
  for (var i = 1u; i < fan; i++) { largest = max(largest, peaks[i]); }
  per_key[thread] = weight_of(score, largest);
  workgroupBarrier();

  let team = thread / columns;
  var sums = vec4f();
  var total = 0.0f;
  for (var step = 0u; step < columns; step++) {
    let i = team + step * teams;
    let weight = per_key[i];
    // A value with no weight is not read, unless 0 * inf must give NaN.
    let readable = $if ${is_literal} { end } $else { select(end, 0u, iszero_f32(weight)) };
    sums = fma(vec4f(weight), v_quad(first + i, readable, thread % columns), sums);
    total += weight;
  }
  team_sums[thread] = sums;
  if thread % columns == 0u { team_totals[team] = total; }
  workgroupBarrier();

  if thread >= value_width { return; }
  var sum = 0.0f;
  total = 0.0f;
  for (var i = 0u; i < teams; i++) {
    sum += team_sums[i * columns + thread / 4u][thread % 4u];
    total += team_totals[i];
  }
  store_sum(query, thread, sum, total);
  if thread == 0u { store_measures(query, largest, total); }
}
