// A depthwise convolution, or the gradient of its input. Each thread gives one strip of the output.

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let position = group_index(workgroup) * 256 + thread;
  if position >= params.strip_count { return; }
  let at = output_coordinates(position) * vec4u(1, 1, ${strip}, 1);
  $for j in ${strip} { var sum$j = Value(); }
  $for s in ${width} { {
    let column = source_column(at, $s);
    $for r in ${height} { {
      let weight = filters_at(vec4u(at.y, 0, $r, $s));
      $for j in ${strip} { {
        $if ${transposed} {
          const spread = $j + padding.x + ${lead} * stride.x - $r * dilation.x;
          const i = spread / stride.x;
          if (spread % stride.x == 0) & column.is_inside[i] { sum$j += column.values[i] * weight; }
        } $else {
          sum$j += column.values[$j * stride.x + $r * dilation.x] * weight;
        }
      } }
    } }
  } }
  $for j in ${strip} {
    if at.z + $j < params.output_height { store_folded(at + vec4u(0, 0, $j, 0), 0, sum$j); }
  }
}
