// Counts each value of one byte of the keys, in each part of each row.

@compute @workgroup_size(256)
fn main(invocation: Invocation) {
  let part = own_part(invocation);
  if part.group >= params.groups { return; }
  clear_histogram(part.thread);
  workgroupBarrier();
  for (var at = part.start + part.thread; at < part.end; at += 8 * 256) {
    $for i in 8 { let bits$i = read_in(part, at + $i * 256); }
    $for i in 8 { if at + $i * 256 < part.end { add_to_bin(digit_of(bits$i), part.thread); } }
  }
  workgroupBarrier();
  write_counts(params.counts_start + (part.row * 256 + part.thread) * params.parts + part.number,
               total_of_bin(part.thread));
}
