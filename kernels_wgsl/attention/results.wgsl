// What a forward kernel stores for a query, over one part of the keys.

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
