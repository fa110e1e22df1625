// Running sums, products or extremes along rows. A team holds one part of a row, as a rule all of
// it, and each member holds some runs of neighbours. A step writes the results, or else only each
// part's total.

var<workgroup> exchange: array<array<${T}, 256>, ${runs}>;

@compute @workgroup_size(256)
fn main(invocation: Invocation) {
  let place = team_place(invocation);
  if place.group >= params.groups { return; }
  let part = place.group / params.row_groups;
  let row = place.group % params.row_groups * params.teams + place.team;
  let has_row = row < params.rows_count;
  let safe_row = min(row, params.rows_count - 1);
  let length = select(0, params.along_count, has_row);

  // Idle threads load the row's last values, since a branch would keep loads from overlapping.
  let input = params.input_start + rows_input(safe_row);
  $for r in ${runs} { $for k in ${loads} {
    let position$r_$k =
        (((part * ${runs} + $r) * params.team_size + place.member) * ${loads} + $k) * ${lanes};
    let bits$r_$k = read_lanes_input(input, min(position$r_$k, params.along_count - ${lanes}));
  } }
  $for r in ${runs} {
    var total$r = identity_value();
    var before$r = identity_value();
    $for k in ${loads} { $for lane in ${lanes} {
      total$r = ${join}(total$r, select(identity_value(), decode_${dtype}(bits$r_$k[$lane]),
                                        position$r_$k < length));
      let sum$r_$k_$lane = total$r;
    } }
  }

  // Each round joins two halves of the team, and the later half notes the earlier one's total.
  var distance = params.member_distance;
  let end = distance * params.team_size;
  $if ${subgroups} {
    for (; distance < min(end, place.subgroup_size); distance *= 2) {
      let is_later = (place.thread & distance) != 0;
      $for r in ${runs} {
        let other$r = shuffle_${T}(total$r, distance);
        before$r = ${join}(before$r, select(identity_value(), other$r, is_later));
        total$r = ${join}(total$r, other$r);
      }
    }
  }
  for (; distance < end; distance *= 2) {
    let is_later = (place.thread & distance) != 0;
    $for r in ${runs} { exchange[$r][place.thread] = total$r; }
    workgroupBarrier();
    $for r in ${runs} {
      let other$r = exchange[$r][place.thread ^ distance];
      before$r = ${join}(before$r, select(identity_value(), other$r, is_later));
      total$r = ${join}(total$r, other$r);
    }
    workgroupBarrier();
  }

  $if ${writes} {
    var earlier_parts = identity_value();
    $if ${has_parts} {
      if part > 0 {
        earlier_parts = load_totals(safe_row * params.row_step + (part - 1) * params.part_step);
      }
    }
    let output = params.output_start + rows_output(safe_row);
    var earlier_runs = identity_value();
    $for r in ${runs} {
      let base$r = ${join}(earlier_parts, ${join}(earlier_runs, before$r));
      earlier_runs = ${join}(earlier_runs, total$r);
      $for k in ${loads} {
        if position$r_$k < length {
          write_lanes_output(output, position$r_$k, array($for lane in ${lanes} {
            encode_${dtype}(${join}(base$r, sum$r_$k_$lane)),
          }));
        }
      }
    }
  } $else {
    if has_row && place.member == 0 {
      var total = identity_value();
      $for r in ${runs} { total = ${join}(total, total$r); }
      store_totals(row * params.row_step + part * params.part_step, total);
    }
  }
}
