var<workgroup> exchange_${combine}: array<${Value}, 256>;

// Combines the members' values pairwise, and gives each member the result. Every thread of the
// workgroup must call it.
fn team_${combine}(own: ${Value}, place: Place) -> ${Value} {
  var value = own;
  var distance = params.member_distance;
  let end = distance * params.team_size;
  $if ${subgroups} {
    for (; distance < min(end, place.subgroup_size); distance *= 2) {
      value = ${combine}(value, shuffle_${Value}(value, distance));
    }
  }
  for (; distance < end; distance *= 2) {
    exchange_${combine}[place.thread] = value;
    workgroupBarrier();
    value = ${combine}(value, exchange_${combine}[place.thread ^ distance]);
    workgroupBarrier();
  }
  return value;
}
