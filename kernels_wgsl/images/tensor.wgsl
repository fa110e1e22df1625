// An operand with four axes, of which the last two are its height and width.

fn ${name}_offset(at: vec4u) -> u32 { return dot(at, vec4u($for a in 4 { params.${name}_stride$a, })); }
fn ${name}_at(at: vec4u) -> ${T} { return load_${name}(params.${name}_start + ${name}_offset(at)); }
