// A fold that adds. The kernel around it gives `term`, and `scaled` for each chunk's sum.

alias Value = ${T};

fn no_terms() -> Value { return 0; }
fn combine(a: Value, b: Value) -> Value { return a + b; }

fn store_folded(at: vec4u, split: u32, sum: Value) {
  let index = params.output_start + output_offset(at) + split * params.outputs;
  let bias = $if ${biased} { bias_at(at) } $else { Value() };
  let old = $if ${accumulate} { load_output(index) } $else { Value() };
  store_output(index, finish(scaled(at, sum), bias, old));
}
