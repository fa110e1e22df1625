// A buffer bound as vectors of four words, which are only ever stored whole.

@group(0) @binding(${binding}) var<storage, ${access}> ${name}: array<vec4u>;

fn ${name}_read1(word: u32) -> vec4u { return vec4u(${name}[word >> 2][word & 3]); }
fn ${name}_read2(word: u32) -> vec4u {
  return vec4u(${name}[word >> 2][word & 2], ${name}[word >> 2][(word & 2) + 1], 0, 0);
}
fn ${name}_read4(word: u32) -> vec4u { return ${name}[word >> 2]; }

fn ${name}_write4(word: u32, words: vec4u) { ${name}[word >> 2] = words; }
