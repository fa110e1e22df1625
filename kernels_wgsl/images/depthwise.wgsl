// What the passes of a depthwise convolution share. See csrc/backends/gpu/depthwise.h. The source is
// x, or for the transposed pass, which gives the gradient of x, that of y.

const stride = vec2u(${stride});
const padding = vec2u(${padding});
const dilation = vec2u(${dilation});

// The rows of the source that a strip reaches, in one column. Those outside it are 0.
struct Column {
  values: array<${T}, ${span}>,
  is_inside: array<bool, ${span}>,
}

// For the taps in column `s` of the filter. `at` is the strip's first element. Places in the padding
// before the source wrap past its size.
fn source_column(at: vec4u, s: u32) -> Column {
  $if ${transposed} {
    let top = at.z / stride.x - ${lead};
    let spread = at.w + padding.y - s * dilation.y;
    let across = spread / stride.y;
    let has_column = (across * stride.y == spread) & (across < source_size().y);
  } $else {
    let top = at.z * stride.x - ${lead};
    let across = at.w * stride.y - padding.y + s * dilation.y;
    let has_column = across < source_size().y;
  }
  let start = params.source_start + source_offset(vec4u(at.xy, top, across));
  $for i in ${span} {
    let is_inside$i = has_column & (top + $i < source_size().x);
    var value$i = ${T}();
    if is_inside$i { value$i = load_source(start + $i * params.source_stride2); }
  }
  return Column(array($for i in ${span} { value$i, }), array($for i in ${span} { is_inside$i, }));
}

fn scaled(output: vec4u, sum: Value) -> Value { return sum; }
