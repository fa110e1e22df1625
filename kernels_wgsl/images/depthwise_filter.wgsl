// The gradient of a depthwise convolution's filters. A team sums a chunk of one channel's strips.

@compute @workgroup_size(256)
fn main(invocation: Invocation) {
  let place = team_place(invocation);
  if place.group >= params.groups { return; }
  let chunk = place.group / params.groups_per_chunk;
  let channel = place.group % params.groups_per_chunk * params.teams + place.team;
  let first = chunk * params.chunk;
  let end = select(0, min(first + params.chunk, params.strip_count), channel < params.channels);

  $for r in ${height} { $for s in ${width} { var sum$r_$s = Value(); } }
  for (var strip = first + place.member; strip < end; strip += params.team_size) {
    let row = strip / strips().y;
    let image = row / strips().x;
    let at = vec4u(image, channel, (row - image * strips().x) * ${strip}, strip - row * strips().y);
    $for j in ${strip} {
      let has_row$j = at.z + $j < params.dy_height;
      var gradient$j = Value();
      if has_row$j { gradient$j = dy_at(at + vec4u(0, 0, $j, 0)); }
    }
    $for s in ${width} { let column$s = source_column(at, $s); }
    $for j in ${strip} {
      // A row past the end must not turn an infinite value into NaN.
      if has_row$j {
        $for r in ${height} { $for s in ${width} {
          sum$r_$s += column$s.values[$j * stride.x + $r * dilation.x] * gradient$j;
        } }
      }
    }
  }
  $for r in ${height} { $for s in ${width} { sum$r_$s = team_add_${T}(sum$r_$s, place); } }
  if channel < params.channels && place.member == 0 {
    $for r in ${height} { $for s in ${width} {
      store_folded(vec4u(channel, 0, $r, $s), chunk, sum$r_$s);
    } }
  }
}
