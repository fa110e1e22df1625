// Indices are checked as pairs of words, so int64 ones need no 64-bit type.

// The offset that an index picks, or 0 after reporting one that is out of range.
fn picked_offset(index: vec2u) -> u32 {
  let negative = is_negative_pair(index);
  let counted = index.x + select(0, params.extent, negative);
  // A negative index is in range if adding the extent carries out of its low word.
  let in_range = select((index.y == 0) & (index.x < params.extent),
                        $if ${labels} { false } $else { (index.y == ~0u) & (counted < index.x) },
                        negative);
  if !in_range {
    report_fault($if ${labels} { label_out_of_range } $else { index_out_of_range }, index, params.extent);
    return 0;
  }
  return counted * params.stride;
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let position = (group_index(workgroup) * 256 + thread) * ${lanes};
  if position >= params.all_count { return; }
  let indices = read_lanes_indices(params.indices_start, position);
  $for lane in ${lanes} {
    let offset$lane = picked_offset(
        $if ${wide} { indices[$lane] } $else { cast_i32_i64pair(decode_int32(indices[$lane])) });
  }
  write_lanes_output(params.output_start, position, array($for lane in ${lanes} {
    read_source(params.source_start + all_source(position + $lane) + offset$lane),
  }));
}
