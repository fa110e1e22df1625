// The largest value, and the sum of exp(x - largest). NaN and +inf make the sum NaN.

struct Partial { largest: ${T}, sum: ${T} }

// The lowest finite value, beside which -inf adds 0 to the sum, and not NaN.
fn empty_partial() -> Partial { return Partial(lowest_finite_${T}(), 0); }
fn fields_of(a: Partial) -> Fields { return Fields(a.largest, a.sum); }

fn merge(a: Partial, b: Partial) -> Partial {
  let scale = exp_${T}(-abs(a.largest - b.largest));
  let sum = select(a.sum + b.sum * scale, b.sum + a.sum * scale, a.largest < b.largest);
  return Partial(max(a.largest, b.largest), sum);
}

fn take(a: Partial, batch: Batch) -> Partial {
  var all = Partial(a.largest, 0);
  $for k in ${batch} { all.largest = max(all.largest, batch.terms[$k][0]); }
  $for k in ${batch} { all.sum += exp_${T}(opaque_${T}(batch.terms[$k][0] - all.largest)); }
  return Partial(all.largest, all.sum + a.sum * exp_${T}(opaque_${T}(a.largest - all.largest)));
}
