// A product of a few rows, as FewRows in csrc/backends/gpu/few_rows.h shares it out.

alias Quad = vec4<${T}>;

// A quad past an edge is zeros. If all are whole, it repeats the last, and counts for nothing.
fn clamped(at: vec2u, end: vec2u, next: vec2u) -> vec2u {
  return $if ${whole} { min(at, end - 1 - 3 * next) } $else { at };
}

fn member_sums(row: u32, column: u32, first_k: u32) -> array<Quad, ${rows}> {
  $if ${quantized} {
    var scales = Quad();
    var zeros = Quad();
    $if ${per_depth} {} $else {
      scales = scale_quad(scale_base(0), vec2u(column, 0));
      zeros = zero_point_quad(zero_point_base(0), vec2u(column, 0));
    }
  }
  var sums: array<Quad, ${rows}>;
  for (var start = first_k; start < end_k; start += 4 * ${unrolled} * params.team_size) {
    $for s in ${unrolled} {
      let k$s = start + 4 * $s * params.team_size;
      var weights$s = array($for i in 4 {
        b_quad(b_base(0), clamped(vec2u(column, k$s) + $i * b_next.yx, b_end(), b_next)),
      });
      let factors$s = array($for r in ${rows} {
        a_quad(a_base(0), clamped(vec2u(row + $r, k$s), a_end(), a_next)),
      });
    }
    $for s in ${unrolled} {
      $if ${per_depth} {
        let at$s = clamped(vec2u(column, k$s), b_end(), scale_next);
        scales = scale_quad(scale_base(0), at$s);
        zeros = zero_point_quad(zero_point_base(0), at$s);
      }
      $if ${quantized} { $for i in 4 {
        weights$s[$i] = $if ${per_lane} { (weights$s[$i] - zeros) * scales }
                        $else { (weights$s[$i] - zeros[$i]) * scales[$i] };
      } }
      $for r in ${rows} {{
        let x = factors$s[$r];
        let terms = $if ${along_depth} { Quad($for i in 4 { dot(x, weights$s[$i]), }) }
                    $else { $for i in 3 { x[$i] * weights$s[$i] + } x.w * weights$s[3] };
        sums[$r] += select(Quad(), terms, k$s < end_k);
      }}
    }
  }
  return sums;
}

var<workgroup> member_totals: array<Quad, 256 * ${rows}>;

@compute @workgroup_size(256)
fn main(invocation: Invocation) {
  let place = team_place(invocation);
  if place.group >= params.groups { return; }
  let row = place.group % params.down * ${rows};
  let column = 4 * (place.group / params.down % params.across * params.teams + place.team);
  let split = place.group / params.down / params.across;
  let first_k = split * params.chunk;
  end_k = first_k + min(params.chunk, params.k - first_k);

  // Members take the team's results in turn, and ask for the inputs of their first tail now.
  $if ${tail} {
    let own = vec2u(row + place.member / 4 % ${rows}, column + place.member % 4);
    let first = min(own, output_end() - 1);
    var inputs = load_tail(first.x * params.n + first.y);
  }

  var sums = member_sums(row, column, first_k + 4 * place.member);
  var distance = params.member_distance;
  let end = distance * params.team_size;
  $if ${subgroups} {
    for (; distance < min(end, place.subgroup_size); distance *= 2) {
      $for r in ${rows} { sums[$r] += Quad($for i in 4 { shuffle_${T}(sums[$r][$i], distance), }); }
    }
  }
  $for r in ${rows} { member_totals[256 * $r + place.thread] = sums[$r]; }
  workgroupBarrier();

  let leader = place.thread - place.member * params.member_distance;
  for (var result = place.member; result < 4 * ${rows}; result += params.team_size) {
    let at = vec2u(row + result / 4, column + result % 4);
    if any(at >= output_end()) { continue; }
    var sum = ${T}();
    for (var other = 0u; other < end; other += distance) {
      sum += member_totals[result / 4 * 256 + leader + other][result % 4];
    }
    $if ${tail} {
      if result != place.member { inputs = load_tail(at.x * params.n + at.y); }
      finish_tail(at.x * params.n + at.y, array(sum), inputs);
    } $else {
      let index = output_index(output_base(0) + split * params.m * params.n, at);
      let bias = $if ${biased} { load_bias(bias_index(bias_base(0), at)) } $else { ${T}() };
      let old = $if ${accumulate} { load_output(index) } $else { ${T}() };
      store_output(index, finish(sum, bias, old));
    }
  }
}
