// One operand of an indirect map, at a lane of the positions that a thread takes within a row.

fn index_in_${name}(position: u32, lane: u32) -> u32 {
  return params.${name}_start + all_${name}(position) + lane * params.all_${name}_step;
}

fn fetch_${name}(position: u32, lane: u32) -> ${Bits} {
  var index = index_in_${name}(position, lane);
  $if ${table} {
    // A bad index is reported, and picks the first element.
    let given = fetch_${next}(position, lane);
    let place = checked_place($if ${wide} { given } $else { cast_i32_i64pair(decode_int32(given)) },
                              params.${name}_extent, index_out_of_range);
    index += select(place, 0, place == params.${name}_extent) * params.${name}_stride;
  }
  $if ${bounded} {
    $for n in ${rank} {
      let along$n = all_axis$n(position) + lane * params.all_axis$n_step - params.${name}_origin$n;
    }
    if $for n in ${rank} { (along$n >= params.${name}_extent$n) | } false {
      return fetch_${next}(position, lane);
    }
  }
  return read_${name}(index);
}

// An input of the program is named after its first operand.
$if ${first} {
  fn read_lanes_${name}(base: u32, position: u32) -> array<${Bits}, ${lanes}> {
    return array($for lane in ${lanes} { fetch_${name}(position, $lane), });
  }
}
