// Numbers the threads of a workgroup so that each subgroup holds neighbours.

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

fn subgroup_size_of(invocation: Invocation) -> u32 {
  return $if ${subgroups} { invocation.subgroup_size } $else { 1u };
}

fn thread_of(invocation: Invocation) -> u32 {
  $if ${subgroups} {
    // WGSL does not promise that subgroups follow local_invocation_index.
    return invocation.subgroup * invocation.subgroup_size + invocation.subgroup_place;
  } $else {
    return invocation.thread;
  }
}
