// Each item goes straight to the output, unless another entry has won its place.

fn deliver(index: u32, bits: ${Bits}) {
  $if ${narrow} {
    // Unlike write_output, this may be repeated by other threads that bring the same bits.
    if read_output(index) == bits { return; }
    let shift = index * ${size} % 4 * 8;
    atomicAnd(&${words}[word_of${size}(index)], ~((element_mask${size} ^ bits) << shift));
    atomicOr(&${words}[word_of${size}(index)], bits << shift);
  } $else {
    write_output(index, $if ${assigns} { bits } $else { combined(read_output(index), bits) });
  }
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let first = group_index(workgroup) * 256 * ${batch} + thread;
  $for i in ${batch} { let item$i = read_item(first + 256 * $i); }
  $for i in ${batch} {
    let place$i = place_of(item$i.position);
    let is_due$i = (first + 256 * $i < params.items_count) & (place$i < params.places)
        $if ${has_winners} {
          & (read_winners(params.winners_start + min(place$i, params.places - 1)) == item$i.entry)
        };
  }
  $for i in ${batch} { if is_due$i { deliver(output_index(place$i, item$i.member), item$i.value); } }
}
