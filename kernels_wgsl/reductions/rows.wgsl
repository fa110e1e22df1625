// Maps and reductions along rows. A row stays in the registers of a team from stage to stage, so
// that memory is read once. The stages are made of the other rows_*.wgsl files.

@compute @workgroup_size(256)
fn main(invocation: Invocation) {
  let place = team_place(invocation);
  if place.group >= params.groups { return; }
  let own_row = place.group * params.teams + place.team;
  let has_row = own_row < params.rows_count;
  // Idle threads load the last values, since a branch would keep loads from overlapping. What they
  // compute is neither folded nor stored.
  let row = min(own_row, params.rows_count - 1);
  $for k in ${packs} {
    let wanted$k = ($k * params.team_size + place.member) * ${lanes};
    let is_inside$k = has_row & (wanted$k < params.along_count);
    let position$k = min(wanted$k, params.along_count - ${lanes});
  }
  ${stages}
}
