// A team holds a row in its registers, and so reads it once.

// The peak of a row need not heed NaN, which reaches every result through the total.
fn larger(a: ${T}, b: ${T}) -> ${T} { return max(a, b); }

@compute @workgroup_size(256)
fn main(invocation: Invocation) {
  let place = team_place(invocation);
  if place.group >= params.groups { return; }
  let row = place.group * params.teams + place.team;
  let safe_row = min(row, params.rows_count - 1);
  let length = select(0, params.along_count, row < params.rows_count);

  // Idle threads load the row's last values, since a branch would keep loads from overlapping.
  let input = params.input_start + rows_input(safe_row);
  $for k in ${loads} {
    let position$k = ($k * params.team_size + place.member) * ${lanes};
    let bits$k = read_lanes_input(input, min(position$k, params.along_count - ${lanes}));
  }
  $for k in ${loads} { $for lane in ${lanes} {
    let x$k_$lane = select(-infinity_${T}(), decode_${dtype}(bits$k[$lane]), position$k < length);
  } }

  // Beside this, -inf adds 0 to the total.
  var peak = lowest_finite_${T}();
  $for k in ${loads} { $for lane in ${lanes} { peak = larger(peak, x$k_$lane); } }
  peak = team_larger(peak, place);
  $for k in ${loads} { $for lane in ${lanes} {
    let shifted$k_$lane = opaque_${T}(x$k_$lane - peak);
    let power$k_$lane = exp_${T}(shifted$k_$lane);
  } }
  var total = ${T}();
  $for k in ${loads} { total += ${T}() $for lane in ${lanes} { + power$k_$lane }; }
  total = team_add_${T}(total, place);

  // The peak itself adds 1 to a total, unless the row holds only -inf.
  let divisor = select(total, nan_${T}(), iszero_${T}(total));
  let scale = $if ${logarithm} { log_${T}(divisor) } $else { divide_${T}(alpha_value(), divisor) };
  let output = params.output_start + rows_output(safe_row);
  $for k in ${loads} {
    if position$k < length {
      $if ${accumulate} { let old = read_lanes_output(output, position$k); }
      write_lanes_output(output, position$k, array($for lane in ${lanes} {
        encode_${dtype}(
            $if ${logarithm} { alpha_value() * (shifted$k_$lane - scale) }
            $else { power$k_$lane * scale }
            $if ${accumulate} { + beta_value() * decode_${dtype}(old[$lane]) }),
      }));
    }
  }
}
