// A workgroup transforms a few lines, which it holds between the stages.

var<workgroup> held: array<Complex, ${held}>;

// Spreads points that lie a power of two apart over the banks of workgroup memory.
fn swizzled(index: u32) -> u32 { return index ^ (((index >> 4) ^ (index >> 8)) & 15); }

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = group_index(workgroup);
  if group >= params.groups { return; }
  $for s in ${stages} { stage$s(thread, group * ${lines}); }
}
