// Binary searches of one table. All take the same number of steps, so a thread runs several at once.
// Values are compared as pairs of words, which needs no 64-bit type and flushes no subnormal.

// Unsigned, in the order of the values: NaN is the largest, and -0.0 ties with 0.0.
fn search_key(bits: ${Bits}) -> vec2u {
  let words = $if ${wide} { bits } $else { vec2u(0, bits) };
  let sign = vec2u(0, 0x80000000);
  $if ${is_float} {
    let magnitude = words & ~sign;
    let infinity = vec2u(0, $if ${wide} { 0x7ff00000 } $else { 0x7f800000 });
    let number = select(magnitude, negate_pair(magnitude), is_negative_pair(words)) ^ sign;
    return select(number, vec2u(~0u), precedes(infinity, magnitude));
  } $else {
    return words $if ${is_signed} { ^ sign };
  }
}

fn precedes(a: vec2u, b: vec2u) -> bool { return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x)); }

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let first = group_index(workgroup) * 256 * ${unroll} + thread;
  $for u in ${unroll} {
    let position$u = min(first + 256 * $u, params.all_count - 1);
    let key$u = search_key(read_values(params.values_start + all_values(position$u)));
    var found$u = 0u;
  }
  // Each result is one of the `choices` from `found` on.
  for (var choices = params.entries_count + 1; choices > 1; choices -= choices / 2) {
    $for u in ${unroll} {
      let middle$u = found$u + choices / 2;
      let entry$u = search_key(read_table(params.table_start + entries_table(middle$u - 1)));
      let is_passed$u = $if ${right} { !precedes(key$u, entry$u) } $else { precedes(entry$u, key$u) };
      found$u = select(found$u, middle$u, is_passed$u);
    }
  }
  $for u in ${unroll} {
    if first + 256 * $u < params.all_count {
      write_output(params.output_start + all_output(position$u), vec2u(found$u, 0));
    }
  }
}
