// A strided matrix whose first element is at `base` and whose shape is `<name>_end()`.

fn ${name}_base(batch: u32) -> u32 { return params.${name}_start + batch_${name}(batch); }

fn ${name}_index(base: u32, at: vec2u) -> u32 {
  return base + at.x * params.${name}_stride0 + at.y * params.${name}_stride1;
}

fn ${name}_holds(at: vec2u) -> bool {
  return $if ${bounded} { all(at < ${name}_end()) } $else { true };
}
