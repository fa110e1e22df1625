// A buffer bound as words. Like pairs.wgsl and quads.wgsl, it reads and writes 1, 2 or 4 of them,
// from an index that is a multiple of that count, as the first components of a vec4u.

$if ${atomic} {
  // Threads that store parts of one word must not undo each other's work.
  @group(0) @binding(${binding}) var<storage, read_write> ${name}: array<atomic<u32>>;

  fn ${name}_get(word: u32) -> u32 { return atomicLoad(&${name}[word]); }
  fn ${name}_set(word: u32, value: u32) { atomicStore(&${name}[word], value); }

  // Only this thread changes the masked bits, so one flip of those that differ sets them.
  fn ${name}_set_part(word: u32, value: u32, mask: u32) {
    atomicXor(&${name}[word], (${name}_get(word) ^ value) & mask);
  }
} $else {
  @group(0) @binding(${binding}) var<storage, ${access}> ${name}: array<u32>;

  fn ${name}_get(word: u32) -> u32 { return ${name}[word]; }
  fn ${name}_set(word: u32, value: u32) { ${name}[word] = value; }
}

fn ${name}_read1(word: u32) -> vec4u { return vec4u(${name}_get(word)); }
fn ${name}_read2(word: u32) -> vec4u { return vec4u($for k in 2 { ${name}_get(word + $k), } 0, 0); }
fn ${name}_read4(word: u32) -> vec4u { return vec4u($for k in 4 { ${name}_get(word + $k), }); }

fn ${name}_write1(word: u32, words: vec4u) { ${name}_set(word, words.x); }
fn ${name}_write2(word: u32, words: vec4u) { $for k in 2 { ${name}_set(word + $k, words[$k]); } }
fn ${name}_write4(word: u32, words: vec4u) { $for k in 4 { ${name}_set(word + $k, words[$k]); } }
