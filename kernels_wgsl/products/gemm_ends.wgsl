// Where a product's operands end, for a workgroup that sums up to `end_k`. a is (m, k), and b, its
// scale and its zero point are (n, k).

var<private> end_k: u32;

fn a_end() -> vec2u { return vec2u(params.m, end_k); }
fn b_end() -> vec2u { return vec2u(params.n, end_k); }
fn scale_end() -> vec2u { return b_end(); }
fn zero_point_end() -> vec2u { return b_end(); }
fn output_end() -> vec2u { return vec2u(params.m, params.n); }
fn bias_end() -> vec2u { return output_end(); }
