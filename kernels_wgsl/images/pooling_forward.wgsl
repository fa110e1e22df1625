// The terms of a window are those of its places that lie in the image.

fn term(output: vec4u, step: vec3u) -> Value {
  let place = window_first(output.zw) + step.yz;
  var value = no_terms();
  if all(place < window_end(output.zw)) {
    let x = x_at(vec4u(output.xy, place));
    value = $if ${ranked} { ranked(x, place_number(place)) } $else { x };
  }
  return value;
}

fn scaled(output: vec4u, sum: ${T}) -> ${T} { return divide_${T}(sum, divisor(output.zw)); }
