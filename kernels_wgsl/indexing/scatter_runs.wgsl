// A thread folds the runs of equal places in one chunk of sorted entries, for one member of their
// slices. A run ends in one chunk only, so no two threads write one element.

// Past the end, and for a bad position, this is `params.places`.
fn sorted_place(entry: u32) -> u32 {
  let place = read_positions(params.positions_start + min(entry, params.entries - 1));
  return select(params.places, place, entry < params.entries);
}

fn sorted_value(entry: u32, member: u32) -> ${Bits} {
  let inside = min(entry, params.entries - 1);
  return value_at($if ${has_order} { read_order(params.order_start + inside).x } $else { inside },
                  member);
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let item = group_index(workgroup) * 256 + thread;
  if item >= params.items_count { return; }
  let member = member_of(item);
  let first = entry_of(item) * ${chunk};
  let places = array($for i in ${chunk} { sorted_place(first + $i), } sorted_place(first + ${chunk}));
  $for i in ${chunk} { let value$i = sorted_value(first + $i, member); }

  var total = ${Bits}();
  var goes_on = false;
  $for i in ${chunk} {
    total = select(value$i, combined(total, value$i), goes_on);
    goes_on = places[$i] == places[$i + 1];
    if !goes_on & (places[$i] < params.places) {
      let index = output_index(places[$i], member);
      write_output(index, $if ${assigns} { total } $else { combined(read_output(index), total) });
    }
  }

  $if ${carries} {
    if member == 0 {
      write_carried_places(params.carried_places_start + entry_of(item),
                           select(params.places, places[${chunk}], goes_on));
    }
    write_carried_values(params.carried_values_start + item, total);
  }
}
