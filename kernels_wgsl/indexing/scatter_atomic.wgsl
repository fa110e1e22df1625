// Integer sums and extremes, through each workgroup's own bins. See Bins in
// csrc/backends/gpu/scatter.h. A 64-bit sum adds its halves apart, and carries. Any extreme is the
// largest of unsigned words, once the bits of `params.flip` are flipped. So an empty bin is 0.

var<workgroup> low_words: array<atomic<u32>, ${bins}>;
var<workgroup> high_words: array<atomic<u32>, ${bins}>;
// The output's elements are numbered by place, then by member.
var<workgroup> owners: array<atomic<u32>, ${bins}>;
const unclaimed = 0xffffffffu;

fn term_of(bits: ${Bits}) -> vec2u {
  return $if ${pairs} { bits } $else { vec2u(bits $if ${sums} {} $else { ^ params.flip }, 0) };
}

// What a term adds to a high word, given what the low word held before it.
fn high_part(term: vec2u, low: u32) -> u32 { return term.y + u32(low + term.x < term.x); }

fn add_to_bin(bin: u32, term: vec2u) {
  let low = $if ${sums} { atomicAdd } $else { atomicMax }(&low_words[bin], term.x);
  $if ${pairs} {
    let high = high_part(term, low);
    if high != 0 { atomicAdd(&high_words[bin], high); }
  }
}

fn with_bin(total: vec2u, bin: u32) -> vec2u {
  let low = atomicLoad(&low_words[bin]);
  $if ${pairs} {
    return vec2u(total.x + low, high_part(total, low) + atomicLoad(&high_words[bin]));
  } $else {
    return vec2u($if ${sums} { total.x + low } $else { max(total.x, low) }, 0);
  }
}

fn add_to_output(place: u32, member: u32, term: vec2u) {
  let word = word_of${size}(output_index(place, member));
  $if ${sums} {
    let low = atomicAdd(&${words}[word], term.x);
    $if ${pairs} {
      let high = high_part(term, low);
      if high != 0 { atomicAdd(&${words}[word + 1], high); }
    }
  } $else {
    var seen = atomicLoad(&${words}[word]);
    while (seen ^ params.flip) < term.x {
      let attempt = atomicCompareExchangeWeak(&${words}[word], seen, term.x ^ params.flip);
      if attempt.exchanged { break; }
      seen = attempt.old_value;
    }
  }
}

fn slice_size() -> u32 { return $if ${has_slices} { params.slices_count } $else { 1 }; }

fn take(item: Item, thread: u32) {
  let place = place_of(item.position);
  if place == params.places { return; }
  let element = place * slice_size() + item.member;
  let term = term_of(item.value);
  $if ${hold_all} {
    add_to_bin(element * params.copies + (thread & (params.copies - 1)), term);
  } $else {
    // Neighbours get neighbouring bins, and yet elements a power of two apart seldom share one.
    let bin = (element ^ (element / ${bins}) ^ (element / ${bins} / ${bins})) % ${bins};
    var owner = atomicLoad(&owners[bin]);
    if owner == unclaimed {
      let claim = atomicCompareExchangeWeak(&owners[bin], unclaimed, element);
      owner = select(claim.old_value, element, claim.exchanged);
    }
    if owner == element {
      add_to_bin(bin, term);
    } else {
      add_to_output(place, item.member, term);
    }
  }
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = group_index(workgroup);
  if group >= params.groups { return; }
  let used = $if ${hold_all} { params.places * slice_size() } $else { ${bins}u };
  for (var bin = thread; bin < used * params.copies; bin += 256) {
    atomicStore(&low_words[bin], 0);
    $if ${pairs} { atomicStore(&high_words[bin], 0); }
    $if ${hold_all} {} $else { atomicStore(&owners[bin], unclaimed); }
  }
  workgroupBarrier();

  for (var turn = 0u; turn < params.rounds; turn++) {
    let first = (group * params.rounds + turn) * 256 * ${batch} + thread;
    $for i in ${batch} { let item$i = read_item(first + 256 * $i); }
    $for i in ${batch} { if first + 256 * $i < params.items_count { take(item$i, thread); } }
  }
  workgroupBarrier();

  for (var k = thread; k < used; k += 256) {
    var total = vec2u();
    // Each thread starts at another copy, and so in another bank.
    for (var copy = 0u; copy < params.copies; copy++) {
      total = with_bin(total, k * params.copies + ((copy + thread) & (params.copies - 1)));
    }
    if (total.x | total.y) == 0 { continue; }
    let element = $if ${hold_all} { k } $else { atomicLoad(&owners[k]) };
    add_to_output(element / slice_size(), element % slice_size(), total);
  }
}
