// A team folds one chunk of the terms of one output. The kernel around it gives their `Value`, and:
//   fn no_terms() -> Value
//   fn combine(a: Value, b: Value) -> Value
//   fn term(output: vec4u, step: vec3u) -> Value
//   fn store_folded(output: vec4u, split: u32, value: Value)

fn nth_term(output: vec4u, i: u32) -> Value {
  let row = i / term_plane().y;
  let plane = row / term_plane().x;
  return term(output, vec3u(plane, row - plane * term_plane().x, i - row * term_plane().y));
}

fn member_fold(output: vec4u, first: u32, end: u32, members: u32) -> Value {
  $for way in ${ways} { var value$way = no_terms(); }
  for (var i = first; i < end; i += ${ways} * members) {
    $for way in ${ways} {
      if i + $way * members < end {
        value$way = combine(value$way, nth_term(output, i + $way * members));
      }
    }
  }
  var value = no_terms();
  $for way in ${ways} { value = combine(value, value$way); }
  return value;
}

$if ${unrolled} {
  @compute @workgroup_size(256)
  fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
    let position = group_index(workgroup) * 256 + thread;
    if position >= params.outputs { return; }
    let output = output_coordinates(position);
    var value = no_terms();
    $for i in ${unrolled} { value = combine(value, nth_term(output, $i)); }
    store_folded(output, 0, value);
  }
} $else {
  @compute @workgroup_size(256)
  fn main(invocation: Invocation) {
    let place = team_place(invocation);
    if place.group >= params.groups { return; }
    let groups_per_split = (params.outputs + params.teams - 1) / params.teams;
    let split = place.group / groups_per_split;
    let position = place.group % groups_per_split * params.teams + place.team;
    let output = output_coordinates(position);
    let first = split * params.chunk;
    let end = select(0, first + min(params.chunk, params.terms - first), position < params.outputs);

    var value = member_fold(output, first + place.member, end, params.team_size);
    $if ${teams} { value = team_combine(value, place); }
    if position < params.outputs && place.member == 0 { store_folded(output, split, value); }
  }
}
