// A scatter's positions, as pairs of words.

fn position_of(entry: u32) -> vec2u {
  let bits = read_positions(params.positions_start + entry * params.position_step);
  return $if ${wide} { bits } $else { cast_i32_i64pair(decode_int32(bits)) };
}

// For a bad position, which it reports, this is `params.places`.
fn place_of(position: vec2u) -> u32 {
  return checked_place(position, params.places, index_out_of_range);
}
