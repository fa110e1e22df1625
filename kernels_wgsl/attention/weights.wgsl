// The arithmetic of the online softmax. A maximum need not heed NaN, which reaches the total through
// its own weight.

// Maxima start from here. Beside it, a hidden score has the weight 0 and not NaN.
fn lowest_finite() -> f32 { return lowest_finite_f32(); }

// exp(score - largest). The built-in exp errs in proportion to its argument, so only on weights too
// small to matter.
fn weight_of(score: f32, largest: f32) -> f32 {
  const least = -87.0f;
  let x = fence_f32(score - largest);
  return keep_nan_f32(select(exp(max(x, least)), 0.0f, x < least), x);
}

// `sum` is of the weighted values, and `total` of the weights.
fn weighted_mean(sum: f32, total: f32) -> f32 {
  let if_empty = $if ${is_literal} { nan_f32() } $else { 0.0f };
  return select(divide_f32(sum, total), if_empty, iszero_f32(total));
}

fn log_of_total(total: f32) -> f32 { return select(log_f32(total), 0.0f, iszero_f32(total)); }
