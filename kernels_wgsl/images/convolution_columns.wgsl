// The terms of a data gradient, which a product has made: one for each tap at each pixel of dy.
// `columns` is (n, tap, p, q), where a tap is (channel, r, s) or (r, s, channel).

fn term(output: vec4u, step: vec3u) -> Value {
  // The taps that reach a place are a stride apart.
  let padded = output.zw + padding();
  let tap = padded % stride() + step.yz * stride();
  let pixel = padded / stride() - step.yz;
  var value = Value();
  if all(tap < filter_size()) & all(pixel < result_size()) {
    let place = tap.x * filter_size().y + tap.y;
    let row = $if ${channels_last} { place * params.channels + output.y }
              $else { output.y * filter_size().x * filter_size().y + place };
    value = columns_at(vec4u(output.x, row, pixel));
  }
  return value;
}

fn scaled(output: vec4u, sum: Value) -> Value { return sum; }
