// A workgroup of 256 threads is split into teams, each of which works on one row.

// What `main` takes.
struct Invocation {
  @builtin(workgroup_id) workgroup: vec3u,
  $if ${subgroups} {
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_size) subgroup_size: u32,
    @builtin(subgroup_invocation_id) subgroup_place: u32,
  } $else {
    @builtin(local_invocation_index) thread: u32,
  }
}

struct Place {
  group: u32,
  team: u32,
  member: u32,
  thread: u32,
  subgroup_size: u32,
}

fn team_place(invocation: Invocation) -> Place {
  $if ${subgroups} {
    // WGSL does not promise that subgroups follow local_invocation_index.
    let width = invocation.subgroup_size;
    let thread = invocation.subgroup * width + invocation.subgroup_place;
  } $else {
    let width = 1u;
    let thread = invocation.thread;
  }
  return Place(group_index(invocation.workgroup),
               (thread >> params.team_shift) & (params.teams - 1),
               (thread >> params.member_shift) & (params.team_size - 1), thread, width);
}
