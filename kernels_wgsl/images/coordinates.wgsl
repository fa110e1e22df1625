// The indices of a position in four axes, which threads take in an order of their own.
fn output_coordinates(position: u32) -> vec4u {
  let row = position / params.extent3;
  let plane = row / params.extent2;
  let volume = plane / params.extent1;
  return vec4u(volume, plane - volume * params.extent1, row - plane * params.extent2,
               position - row * params.extent3).${axes};
}
