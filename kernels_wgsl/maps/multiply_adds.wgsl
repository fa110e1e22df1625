// Nothing but multiply-adds, in enough independent chains to hide their latency.

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) thread: u32) {
  let factor = 0.5 + ${T}(runtime_zero());
  let addend = ${T}(thread);
  $for chain in ${chains} { var x$chain = addend + $chain; }
  for (var lap = 0u; lap < params.rounds; lap++) {
    $for k in ${unrolled} { $for chain in ${chains} { x$chain = fma(x$chain, factor, addend); } }
  }
  // Never negative, but the compiler cannot know.
  let sum = 0.0 $for chain in ${chains} { + x$chain };
  if sum < 0 { store_sink(0, f32(sum)); }
}
