// One step of finding the entries from one rank to another. Each workgroup narrows its row's bounds
// by the counts of the step before. If few entries lie between them it collects those of its part,
// and later steps do nothing. If not, it counts the next byte of the entries that match a bound.

// For each end: the digit that it falls in, the entries before that digit, and those through it.
var<workgroup> chosen: array<vec3u, 2>;

// Ones from `byte` up.
fn mask_from(byte: u32) -> Entry {
  return Entry($for w in ${words} {
    select(select(0u, 0xffffffffu << (byte % 4 * 8), byte / 4 == $w), 0xffffffffu, byte / 4 < $w),
  });
}

fn at_byte(digit: u32, byte: u32) -> Entry {
  return Entry($for w in ${words} { select(0u, digit << (byte % 4 * 8), byte / 4 == $w), });
}

fn byte_of_entry(entry: Entry, byte: u32) -> u32 {
  let word = $for w in ${words} { select(0u, entry[$w], byte / 4 == $w) | } 0;
  return (word >> (byte % 4 * 8)) & 0xff;
}

@compute @workgroup_size(256)
fn main(invocation: Invocation) {
  let part = own_part(invocation);
  if part.group >= params.groups { return; }
  let thread = part.thread;
  let record = record_of(part.row);
  // Another workgroup may be storing this step's number, which leads to the same choice as 0.
  let last_step = read_records(record + record_last_step);
  if last_step != 0 && last_step != params.step { return; }

  clear_histogram(thread);
  var bound0 = Entry();
  var bound1 = Entry();
  var before0 = 0u;
  var before1 = 0u;
  var collects = false;
  if params.step > 0 {
    $for end in 2 {
      let previous$end = bound_at(record, params.step - 1, $end);
      bound$end = Entry($for w in ${words} { read_records(previous$end + $w), });
    }
    let are_equal = all(bound0 == bound1);
    $for end in 2 {
      let counts$end = counts_at(record, params.step - 1, select(u32($end), 0u, are_equal));
      let count$end = read_records(counts$end + thread);
      let start$end = read_records(previous$end + 3) + sum_before(count$end, part);
      if params.rank$end - start$end < count$end {
        chosen[$end] = vec3u(thread, start$end, start$end + count$end);
      }
      workgroupBarrier();
      bound$end |= at_byte(chosen[$end].x, params.previous_byte);
      before$end = chosen[$end].y;
    }
    collects = chosen[1].z - before0 <= params.capacity;
  }
  workgroupBarrier();

  if part.number == 0 && thread == 0 {
    if collects {
      write_records(record + record_skipped, before0);
      write_records(record + record_last_step, params.step);
    } else {
      $for end in 2 {
        let own$end = bound_at(record, params.step, $end);
        $for w in ${words} { write_records(own$end + $w, bound$end[$w]); }
        write_records(own$end + 3, before$end);
      }
    }
  }

  let mask = mask_from(params.previous_byte);
  for (var at = part.start + thread; at < part.end; at += 8 * 256) {
    $for i in 8 { let entry$i = entry_of(key_of(read_in(part, at + $i * 256)), at + $i * 256); }
    if collects {
      $for i in 8 {
        let is_between$i = !precedes(entry$i & mask, bound0) & !precedes(bound1, entry$i & mask);
        if is_between$i & (entry$i.x < part.end) {
          let place = add_to_records(record + record_collected, 1);
          write_positions(params.positions_start + part.row * params.capacity + place, entry$i.x);
        }
      }
    } else {
      $for i in 8 {
        let is_first$i = all((entry$i & mask) == bound0);
        if (is_first$i | all((entry$i & mask) == bound1)) & (entry$i.x < part.end) {
          add_to_bin(select(256u, 0u, is_first$i) + byte_of_entry(entry$i, params.byte), thread);
        }
      }
    }
  }
  workgroupBarrier();
  $for end in 2 {
    let total$end = total_of_bin($end * 256 + thread);
    if total$end != 0 { add_to_records(counts_at(record, params.step, $end) + thread, total$end); }
  }
}
