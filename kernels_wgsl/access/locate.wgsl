// An operand's offset at a row-major position. Each position moves it by the innermost stride, and
// each step along an outer axis by a further jump, so no remainders are needed.
fn ${name}(position: u32) -> u32 {
  return position * params.${name}_step
      $for a in ${outer_axes} { + position / params.${axes}_span$a * params.${name}_jump$a };
}
