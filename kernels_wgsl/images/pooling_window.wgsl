// Where the window of an output position lies.

// Its first place in the image, and the one past its last.
fn window_first(position: vec2u) -> vec2u { return max(position * stride(), padding()) - padding(); }
fn window_end(position: vec2u) -> vec2u {
  return min(position * stride() + window_size() - padding(), image_size());
}

fn divisor(position: vec2u) -> ${T} {
  $if ${counts_padding} {
    let size = min(window_size(), image_size() + 2 * padding() - position * stride());
  } $else {
    let size = window_end(position) - window_first(position);
  }
  return ${T}(size.x) * ${T}(size.y);
}

fn place_number(place: vec2u) -> u32 { return place.x * image_size().y + place.y; }
