// Sets a thread's sums aside as a tile stores them, and runs the tail on them in a loop. A copy of
// the tail for each of them would be slow to compile.

var<private> held_sums: array<Quad, ${quads}>;
var<private> held_places: array<vec2u, ${quads}>;
var<private> held_count: u32;

fn store_sums(at: vec2u, sums: Quad) {
  held_sums[held_count] = sums;
  held_places[held_count] = at;
  held_count++;
}

fn run_tails() {
  for (var first = 0u; first < 4 * ${quads}; first += ${lanes}) {
    let at = held_places[first / 4] + vec2u(0, first % 4);
    if all(at < output_end()) {
      run_tail((batch * params.m + at.x) * params.n + at.y,
               array($for lane in ${lanes} { held_sums[first / 4][first % 4 + $lane], }));
    }
  }
}
