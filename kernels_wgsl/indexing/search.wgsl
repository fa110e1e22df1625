// Binary searches of one table. All take the same number of steps, so a thread runs several at once.
// The entries that the first steps can meet lie far apart, so they are gathered in workgroup memory.
// Values are compared as pairs of words, which needs no 64-bit type and flushes no subnormal.

// Unsigned, in the order of the values: NaN is the largest, and -0.0 ties with 0.0.
fn search_key(bits: ${Bits}) -> vec2u {
  let words = $if ${wide} { bits } $else { vec2u(0, bits) };
  let sign = vec2u(0, 0x80000000);
  $if ${is_float} {
    let magnitude = words & ~sign;
    let infinity = vec2u(0, $if ${wide} { 0x7ff00000 } $else { 0x7f800000 });
    let number = select(magnitude, negate_pair(magnitude), is_negative_pair(words)) ^ sign;
    return select(number, vec2u($if ${wide} { ~0u } $else { 0 }, ~0u), precedes(infinity, magnitude));
  } $else {
    return words $if ${is_signed} { ^ sign };
  }
}

fn precedes(a: vec2u, b: vec2u) -> bool { return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x)); }

fn passes(key: vec2u, entry: vec2u) -> bool {
  return $if ${right} { !precedes(key, entry) } $else { precedes(entry, key) };
}

fn table_key(at: u32) -> vec2u {
  return search_key(read_table(params.table_start + entries_table(at)));
}

// The entry that a search meets after the turns that are the bits of `node`, below its highest.
fn entry_at(node: u32) -> u32 {
  var found = 0u;
  var choices = params.entries_count + 1;
  for (var bit = firstLeadingBit(node); bit > 0; bit--) {
    found += ((node >> (bit - 1)) & 1) * (choices / 2);
    choices -= choices / 2;
  }
  return found + choices / 2 - 1;
}

// Keys, without a low word that is always 0.
var<workgroup> tree: array<${Bits}, 1 << ${tree_levels}>;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let first = group_index(workgroup) * 256 * ${unroll} + thread;
  $for u in ${unroll} {
    let position$u = min(first + 256 * $u, params.all_count - 1);
    let key$u = search_key(read_values(params.values_start + all_values(position$u)));
    var found$u = 0u;
    var node$u = 1u;
  }
  for (var node = thread + 1; node < 1u << params.levels; node += 256) {
    tree[node] = table_key(entry_at(node)) $if ${wide} {} $else { .y };
  }
  workgroupBarrier();

  // Each result is one of the `choices` from `found` on.
  var choices = params.entries_count + 1;
  for (var level = 0u; level < params.levels; level++) {
    $for u in ${unroll} {
      let is_passed$u = passes(key$u, $if ${wide} { tree[node$u] } $else { vec2u(0, tree[node$u]) });
      node$u = 2 * node$u + u32(is_passed$u);
      found$u += select(0, choices / 2, is_passed$u);
    }
    choices -= choices / 2;
  }
  for (; choices > 1; choices -= choices / 2) {
    $for u in ${unroll} {
      let middle$u = found$u + choices / 2;
      found$u = select(found$u, middle$u, passes(key$u, table_key(middle$u - 1)));
    }
  }
  $for u in ${unroll} {
    if first + 256 * $u < params.all_count {
      write_output(params.output_start + all_output(position$u), vec2u(found$u, 0));
    }
  }
}
