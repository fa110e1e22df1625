// What the kernels of a scatter share. csrc/backends/gpu/scatter.h explains the words.

fn combined(earlier: ${Bits}, later: ${Bits}) -> ${Bits} {
  $if ${assigns} {
    return later;
  } $else {
    return encode_${dtype}(${function}(decode_${dtype}(earlier), decode_${dtype}(later)));
  }
}

fn entry_of(item: u32) -> u32 { return $if ${has_slices} { items_entry(item) } $else { item }; }
fn member_of(item: u32) -> u32 { return $if ${has_slices} { items_member(item) } $else { 0 }; }

fn value_at(entry: u32, member: u32) -> ${Bits} {
  return read_values(params.values_start + slices_values(member) + entry * params.value_step);
}

fn output_index(place: u32, member: u32) -> u32 {
  return params.output_start + slices_output(member) + indexed_output(place);
}

struct Item {
  entry: u32,
  member: u32,
  position: vec2u,
  value: ${Bits},
}

// One past the end repeats the last, since a branch would keep loads from overlapping.
fn read_item(number: u32) -> Item {
  let item = min(number, params.items_count - 1);
  let entry = entry_of(item);
  let member = member_of(item);
  return Item(entry, member, position_of(entry), value_at(entry, member));
}
