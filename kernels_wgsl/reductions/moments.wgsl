// A mean and the sum of the squared deviations from it, merged by Chan's formula. The mean is
// centre + offset, or its rounding would swamp a small spread. The centre is always finite.

struct Partial { centre: ${T}, offset: ${T}, squares: ${T}, count: ${T} }

fn empty_partial() -> Partial { return Partial(); }
fn fields_of(a: Partial) -> Fields { return Fields(a.centre, a.offset, a.squares, a.count); }

fn mean_of(a: Partial) -> ${T} { return opaque_${T}(a.centre + a.offset); }
fn results_of(a: Partial) -> array<${T}, 2> {
  return array(mean_of(a), select(nan_${T}(), a.squares, isfinite_${T}(a.offset)));
}

fn merge(a: Partial, b: Partial) -> Partial {
  if b.count == 0 { return a; }
  if a.count == 0 { return b; }
  let count = a.count + b.count;
  let share = b.count / count;
  let gap = opaque_${T}(b.centre - a.centre) + opaque_${T}(b.offset - a.offset);
  let shift = gap * share;
  let squares = a.squares + (b.squares + gap * (shift * a.count));
  let rest = opaque_${T}(a.offset + shift);
  let centre = opaque_${T}(a.centre + rest);
  if isfinite_${T}(centre) {
    return Partial(centre, rest - opaque_${T}(centre - a.centre), squares, count);
  }
  // Infinities give what they would in a plain sum.
  let mean = opaque_${T}(mean_of(a) * (a.count / count)) + opaque_${T}(mean_of(b) * share);
  return Partial(0, mean, squares, count);
}

fn take(a: Partial, batch: Batch) -> Partial {
  let first = batch.terms[0][0];
  var all = Partial(select(${T}(), first, isfinite_${T}(first)), 0, 0, ${T}(batch.size));
  let share = 1 / all.count;
  $for k in ${batch} {
    let shifted$k = select(${T}(), opaque_${T}(batch.terms[$k][0] - all.centre), $k < batch.size);
    all.offset += shifted$k * share;
  }
  $for k in ${batch} {
    let deviation$k = select(${T}(), shifted$k - all.offset, $k < batch.size);
    all.squares += deviation$k * deviation$k;
  }
  return merge(a, all);
}
