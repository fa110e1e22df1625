// The keys by which a scatter's entries are sorted.

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let first = (group_index(workgroup) * 256 + thread) * ${lanes};
  if first >= params.entries { return; }
  $for lane in ${lanes} { let position$lane = position_of(min(first + $lane, params.entries - 1)); }
  write_packed_places(params.places_start + first,
                      array($for lane in ${lanes} { place_of(position$lane), }));
}
