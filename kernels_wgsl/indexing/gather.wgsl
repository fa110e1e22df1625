// output = the element `index * stride` places on from the source's. A thread takes some neighbours.

// The offset that an index picks, or 0 after reporting one that is out of range.
fn picked_offset(index: vec2u) -> u32 {
  let kind = $if ${labels} { label_out_of_range } $else { index_out_of_range };
  let place = checked_place(index, params.extent, kind);
  return select(place, 0, place == params.extent) * params.stride;
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let position = params.first + (group_index(workgroup) * 256 + thread) * ${lanes};
  if position >= params.end { return; }
  let indices = read_lanes_indices(params.indices_start, position);
  $for lane in ${lanes} {
    let offset$lane = picked_offset(
        $if ${wide} { indices[$lane] } $else { cast_i32_i64pair(decode_int32(indices[$lane])) });
  }
  // Clamped as the indices' positions are, so that on a short last axis the two share divisions.
  $for lane in ${lanes} { let row$lane = all_source(min(position + $lane, params.all_count - 1)); }
  write_lanes_output(params.output_start, position, array($for lane in ${lanes} {
    read_source(params.source_start + row$lane + offset$lane),
  }));
}
