// The error function and gelu.

// Past this, the normal distribution's tail has underflowed.
const gaussian_limit = 40.0;

// exp(-rate * x^2), for a rate that is a power of two. In float32 the built-in will do: its error
// grows with the argument, but by then the result is far below erf's last place and gelu's 1e-6.
fn gaussian_f32(x: f32, rate: f32) -> f32 { return exp2(x * x * (-log2_e * rate)); }

fn gaussian_f64(x: f64, rate: f64) -> f64 {
  let high = high_half_f64(x);
  let tail = opaque_f64(rate * opaque_f64(high - x) * (high + x));
  return scaled_exp_f64(-rate * high * high, tail, 0);
}

// erfc(x) * exp(x^2), for x from 0 to gaussian_limit.
fn scaled_erfc_${Float}(x: ${Float}) -> ${Float} {
  let inverse = 1 / (x + 3);
  return inverse * erfc_polynomial_${Float}((x - 3) * inverse);
}

fn erf_${Float}(x: ${Float}) -> ${Float} {
  let a = min(abs(x), gaussian_limit);
  let near_zero = a * erf_polynomial_${Float}(a * a);
  let near_one = 1 - gaussian_${Float}(a, 1.0) * scaled_erfc_${Float}(a);
  return keep_nan_${Float}(copysign_${Float}(select(near_one, near_zero, a < 1), x), x);
}

fn gelu_${Float}(x: ${Float}) -> ${Float} {
  let a = min(abs(x), gaussian_limit);
  let tail = 0.5 * a * scaled_erfc_${Float}(a * sqrt_half) * gaussian_${Float}(a, 0.5);
  return keep_nan_${Float}(copysign_${Float}(select(x - tail, tail, x < 0), x), x);
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel.
fn gelu_tanh_${Float}(x: ${Float}) -> ${Float} {
  const sqrt_8_over_pi = 1.5957691216057308;
  let a = max(x, -gaussian_limit);
  let weight = sigmoid_${Float}(a * (sqrt_8_over_pi + sqrt_8_over_pi * 0.044715 * a * a));
  return keep_nan_${Float}(copysign_${Float}(a * weight, x), x);
}
