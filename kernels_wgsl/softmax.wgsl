// A team holds one part of a row, which as a rule is all of it. It measures the part, or writes its
// results, or both.

@compute @workgroup_size(256)
fn main(invocation: Invocation) {
  let place = team_place(invocation);
  if place.group >= params.groups { return; }
  let part = place.group % params.parts;
  let row = place.group / params.parts * params.teams + place.team;
  let has_row = row < params.rows_count;
  let safe_row = min(row, params.rows_count - 1);
  let length = select(0, params.along_count, has_row);

  // Idle threads load the row's last values, since a branch would keep loads from overlapping.
  let input = params.input_start + rows_input(safe_row);
  $for k in ${loads} {
    let position$k = ((part * ${loads} + $k) * params.team_size + place.member) * ${lanes};
    let bits$k = read_lanes_input(input, min(position$k, params.along_count - ${lanes}));
  }
  $for k in ${loads} { $for lane in ${lanes} {
    let x$k_$lane = select(-infinity_${T}(), decode_${dtype}(bits$k[$lane]), position$k < length);
  } }

  $if ${measures} {
    var peak = lowest_peak();
    $for k in ${loads} { $for lane in ${lanes} { peak = larger(peak, x$k_$lane); } }
    peak = team_larger(peak, place);
  } $else {
    let peak = load_peaks(safe_row * params.parts);
  }
  $for k in ${loads} { $for lane in ${lanes} {
    let shifted$k_$lane = opaque_${T}(x$k_$lane - peak);
    let power$k_$lane = ${exp}(shifted$k_$lane);
  } }
  $if ${measures} {
    var total = ${T}();
    $for k in ${loads} { total += ${T}() $for lane in ${lanes} { + power$k_$lane }; }
    total = team_add_${T}(total, place);
  } $else {
    let total = load_totals(safe_row * params.parts);
  }

  $if ${writes} {
    // The peak itself adds 1 to a total, unless the row holds only -inf.
    let divisor = select(total, nan_${T}(), iszero_${T}(total));
    let scale = $if ${logarithm} { ${log}(divisor) } $else { divide_${T}(alpha_value(), divisor) };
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
  } $else {
    if has_row && place.member == 0 {
      store_peaks(row * params.parts + part, peak);
      store_totals(row * params.parts + part, total);
    }
  }
}
