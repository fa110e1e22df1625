// A few rows times int8 weights, as FewQuantizedRows in csrc/backends/gpu/quantized.h shares it out.
// As in gemm.wgsl, a is (m, k), and b, its scale and its zero point are (n, k).

alias Quad = vec4<${T}>;

var<private> end_k: u32;

fn a_end() -> vec2u { return vec2u(params.m, end_k); }
fn b_end() -> vec2u { return vec2u(params.n, end_k); }
fn scale_end() -> vec2u { return b_end(); }
fn zero_point_end() -> vec2u { return b_end(); }
fn output_end() -> vec2u { return vec2u(params.m, params.n); }
fn bias_end() -> vec2u { return output_end(); }

fn add_Quad(a: Quad, b: Quad) -> Quad { return a + b; }
fn shuffle_Quad(a: Quad, mask: u32) -> Quad {
  return Quad($for i in 4 { shuffle_${T}(a[$i], mask), });
}

@compute @workgroup_size(256)
fn main(invocation: Invocation) {
  let place = team_place(invocation);
  if place.group >= params.groups { return; }
  let row = place.group % params.down * ${rows};
  let column = 4 * (place.group / params.down % params.across * params.teams + place.team);
  let split = place.group / params.down / params.across;
  let first_k = split * params.chunk;
  end_k = first_k + min(params.chunk, params.k - first_k);

  var scales = scale_quad(scale_base(0), vec2u(column, first_k));
  var zeros = zero_point_quad(zero_point_base(0), vec2u(column, first_k));
  $for r in ${rows} { var sums$r = Quad(); }
  for (var k = first_k + 4 * place.member; k < end_k; k += 4 * params.team_size) {
    let at = vec2u(column, k);
    $if ${per_depth} {
      scales = scale_quad(scale_base(0), at);
      zeros = zero_point_quad(zero_point_base(0), at);
    }
    // A weight past the end of the sum meets a factor of 0.
    $for i in 4 {
      let levels$i = b_quad(b_base(0), at + $i * b_next.yx);
      let weights$i = $if ${per_lane} { (levels$i - zeros) * scales }
                      $else { (levels$i - zeros[$i]) * scales[$i] };
    }
    $for r in ${rows} {
      let factors$r = a_quad(a_base(0), vec2u(row + $r, k));
      sums$r += $if ${along_depth} { Quad($for i in 4 { dot(factors$r, weights$i), }) }
                $else { factors$r.x * weights0 + factors$r.y * weights1 +
                        factors$r.z * weights2 + factors$r.w * weights3 };
    }
  }

  $for r in ${rows} { sums$r = team_add_Quad(sums$r, place); }
  if place.member != 0 { return; }
  let base = output_base(0) + split * params.m * params.n;
  $for r in ${rows} {{
    let at = vec2u(row + $r, column);
    let bias = $if ${biased} { bias_quad(bias_base(0), at) } $else { Quad() };
    let old = $if ${accumulate} { output_quad(base, at) } $else { Quad() };
    set_output_quad(base, at, Quad($for i in 4 { finish(sums$r[$i], bias[$i], old[$i]), }));
  }}
}
