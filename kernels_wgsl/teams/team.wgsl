// A workgroup of 256 threads is split into teams, each of which works on one row.

struct Place {
  group: u32,
  team: u32,
  member: u32,
  thread: u32,
  subgroup_size: u32,
}

fn team_place(invocation: Invocation) -> Place {
  let thread = thread_of(invocation);
  return Place(group_index(invocation.workgroup),
               (thread >> params.team_shift) & (params.teams - 1),
               (thread >> params.member_shift) & (params.team_size - 1), thread,
               subgroup_size_of(invocation));
}
