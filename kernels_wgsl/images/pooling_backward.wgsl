// The terms of a place in the image are the windows that cover it, from the last one back.

fn term(output: vec4u, step: vec3u) -> Value {
  let padded = output.zw + padding();
  let last = min(padded / stride(), pooled_size() - 1);
  let window = vec4u(output.xy, last - step.yz);
  var value = Value();
  if all(step.yz <= last) & all(padded - window.zw * stride() < window_size()) {
    $if ${maximum} {
      value = select(0, dy_at(window), winners_at(window) == place_number(output.zw));
    } $else {
      value = divide_${T}(dy_at(window), divisor(window.zw));
    }
  }
  return value;
}

fn scaled(output: vec4u, sum: Value) -> Value { return sum; }
