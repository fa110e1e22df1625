// Each thread runs the program at some consecutive positions. It reads all its inputs before it
// writes, so an output may be the same elements as an input.

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  $if ${tiled} {
    let position = position_in_tile(group_index(workgroup), thread);
    if position == no_position { return; }
  } $else {
    let position = params.first + (group_index(workgroup) * 256 + thread) * ${lanes};
    if position >= params.end { return; }
  }
  $for i in ${inputs} { let x$i = read_lanes_in$i(params.in$i_start, position); }
  $for lane in ${lanes} {
    let results$lane = evaluate(position + $lane $for i in ${inputs} { , x$i[$lane] });
  }
  $for i in ${outputs} {
    write_lanes_out$i(params.out$i_start, position,
                      array($for lane in ${lanes} { results$lane.y$i, }));
  }
}
