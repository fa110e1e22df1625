// The terms of a convolution whose groups are too narrow for tiles, as depthwise ones are.
// `group_channels()` gives the filters, then the input channels, of one group.

// Wraps past the image's size in the padding before it.
fn tapped_place(position: vec2u, tap: vec2u) -> vec2u {
  return position * stride() - padding() + tap * dilation();
}

fn term(output: vec4u, step: vec3u) -> Value {
  let filters = group_channels().x;
  let channels = group_channels().y;
  var value = Value();
  $if ${forward} {
    let place = tapped_place(output.zw, step.yz);
    let channel = output.y / filters * channels + step.x;
    if all(place < image_size()) { value = a_at(vec4u(output.x, channel, place)); }
    return value * b_at(vec4u(output.y, step));
  }
  $if ${backward_data} {
    let start = output.zw + padding() - step.yz * dilation();
    let position = start / stride();
    let kernel = output.y / channels * filters + step.x;
    if all(position * stride() == start) & all(position < result_size()) {
      value = a_at(vec4u(output.x, kernel, position)) *
                   b_at(vec4u(kernel, output.y % channels, step.yz));
    }
    return value;
  }
  $if ${backward_filter} {
    let place = tapped_place(step.yz, output.zw);
    let channel = output.x / filters * channels + output.y;
    if all(place < image_size()) { value = b_at(vec4u(step.x, channel, place)); }
    return value * a_at(vec4u(step.x, output.x, step.yz));
  }
}

fn scaled(output: vec4u, sum: Value) -> Value { return sum; }
