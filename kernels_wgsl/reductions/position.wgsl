// The best value, and the first place where it lies.

struct Partial { value: ${T}, position: u32 }

// If nothing beats the identity, all values are equal to it and position 0 is right.
fn empty_partial() -> Partial { return Partial(identity_value(), 0); }
fn fields_of(a: Partial) -> Fields { return Fields(a.value); }

// NaN beats every number, and ties with NaN. What the comparison makes of it never counts.
fn beats(a: ${T}, b: ${T}) -> bool {
  let is_better = $if ${seeks_largest} { a > b } $else { a < b };
  return $if ${is_float} { (is_better | isnan_${T}(a)) & !isnan_${T}(b) } $else { is_better };
}

fn choose(a: Partial, b: Partial, second: bool) -> Partial {
  return Partial(select(a.value, b.value, second), select(a.position, b.position, second));
}

fn merge(a: Partial, b: Partial) -> Partial {
  let first_of_tie = !beats(a.value, b.value) & (b.position < a.position);
  return choose(a, b, beats(b.value, a.value) | first_of_tie);
}

// A thread's positions only grow, so a tie keeps the earlier.
fn take(a: Partial, batch: Batch) -> Partial {
  var best = Partial(batch.terms[0][0], 0);
  $for k in ${batch} {
    let value$k = batch.terms[$k][0];
    if $k > 0 { best = choose(best, Partial(value$k, $k), beats(value$k, best.value)); }
  }
  best.position = position_in(batch, best.position);
  return choose(a, best, beats(best.value, a.value));
}
