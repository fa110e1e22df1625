// Merges what the parts of the keys gave for each query. A thread computes one element of y.
// A row of `sums` holds each part's sums, and one of `measures` its largest score and total weight.

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) workgroup: vec3u) {
  let position = group_index(workgroup) * 256u + thread;
  let row = position / params.width;
  let column = position % params.width;
  if row >= params.rows_count { return; }
  let measures = params.measures_start + 2u * row * params.parts;
  let sums = params.sums_start + row * params.parts * params.width + column;

  var largest = lowest_finite();
  for (var part = 0u; part < params.parts; part++) {
    largest = max(largest, load_measures(measures + 2u * part));
  }
  var total = 0.0f;
  var sum = 0.0f;
  for (var part = 0u; part < params.parts; part++) {
    let shrink = weight_of(load_measures(measures + 2u * part), largest);
    total = fma(shrink, load_measures(measures + 2u * part + 1u), total);
    sum = fma(shrink, load_sums(sums + part * params.width), sum);
  }

  store_y(params.y_start + rows_y(row) + column * params.y_column, weighted_mean(sum, total));
  $if ${has_statistics} {
    if column == 0u {
      let first = params.statistics_start + rows_statistics(row);
      store_statistics(first, largest);
      store_statistics(first + params.statistics_column, log_of_total(total));
    }
  }
}
