// From a product's sum to the value that is stored. What does not apply is ignored.
fn finish(sum: ${T}, bias: ${T}, old: ${T}) -> ${T} {
  var value = sum;
  $if ${biased} { value = fence_${T}(fence_${T}(value) + bias); }
  $if ${relu} { value = maximum_${T}(value, 0); }
  $if ${sigmoid} { value = sigmoid_${T}(value); }
  $if ${scaled} { value *= alpha_value(); }
  $if ${accumulate} { value += $if ${scaled} { beta_value() * } old; }
  return value;
}
