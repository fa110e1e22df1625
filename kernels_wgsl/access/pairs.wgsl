// A buffer bound as pairs of words. Storing half of one could undo another thread's store.

@group(0) @binding(${binding}) var<storage, ${access}> ${name}: array<vec2u>;

fn ${name}_read1(word: u32) -> vec4u { return vec4u(${name}[word >> 1][word & 1]); }
fn ${name}_read2(word: u32) -> vec4u { return vec4u(${name}[word >> 1], 0, 0); }
fn ${name}_read4(word: u32) -> vec4u { return vec4u(${name}[word >> 1], ${name}[(word >> 1) + 1]); }

fn ${name}_write2(word: u32, words: vec4u) { ${name}[word >> 1] = words.xy; }
fn ${name}_write4(word: u32, words: vec4u) {
  ${name}[word >> 1] = words.xy;
  ${name}[(word >> 1) + 1] = words.zw;
}
