// Products with nothing for a tile to reuse: a team sums one chunk of k for one output. Without b,
// it adds up the partial sums of an earlier step.

fn term(a: u32, b: u32, k: u32) -> ${T} {
  return load_a(a + k * params.a_step) $if ${product} { * load_b(b + k * params.b_step) };
}

fn member_sum(position: u32, first_k: u32, end_k: u32) -> ${T} {
  let a = params.a_start + all_a(position);
  let b = $if ${product} { params.b_start + all_b(position) } $else { 0u };
  let members = params.team_size;
  var sums = vec4<${T}>();
  var k = first_k;
  for (; k + 3 * members < end_k; k += 4 * members) {
    sums += vec4($for i in 4 { term(a, b, k + $i * members), });
  }
  for (; k < end_k; k += members) { sums.x += term(a, b, k); }
  return (sums.x + sums.y) + (sums.z + sums.w);
}

@compute @workgroup_size(256)
fn main(invocation: Invocation) {
  let place = team_place(invocation);
  if place.group >= params.groups { return; }
  let groups_per_split = (params.all_count + params.teams - 1) / params.teams;
  let split = place.group / groups_per_split;
  let position = place.group % groups_per_split * params.teams + place.team;
  let first_k = split * params.chunk;
  let end_k = first_k + min(params.chunk, params.k - first_k);

  var sum = ${T}();
  if position < params.all_count { sum = member_sum(position, first_k + place.member, end_k); }
  sum = team_add_${T}(sum, place);
  if position >= params.all_count || place.member != 0 { return; }

  $if ${tail} {
    run_tail(position, array(sum));
  } $else {
    let index = params.output_start + all_output(position) + split * params.all_count;
    let bias = $if ${biased} { load_bias(params.bias_start + all_bias(position)) } $else { ${T}() };
    let old = $if ${accumulate} { load_output(index) } $else { ${T}() };
    store_output(index, finish(sum, bias, old));
  }
}
