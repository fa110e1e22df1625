// One operand of a fused attention kernel, at the workgroup's head.

var<private> ${name}_origin: u32;

fn find_${name}(head: u32) { ${name}_origin = params.${name}_start + heads_${name}(head); }

fn ${name}_at(row: u32, column: u32) -> u32 {
  return ${name}_origin + row * params.${name}_row + column * params.${name}_column;
}
