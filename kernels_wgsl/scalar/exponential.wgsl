// exp and the functions built on it.

const log2_e = 1.4426950408889634;

// ln 2 in two parts. The first is short enough for its product with an exponent to be exact.
const ln2_high_f32 = 0x1.62e4p-1f;
const ln2_low_f32 = 1.42860677e-6f;
const ln2_high_f64 = 0x1.62e42feep-1lf;
const ln2_low_f64 = 1.9082149292705877e-10lf;

// Past this, exp has overflowed or underflowed.
const exp_limit_f32 = 120.0f;
const exp_limit_f64 = 800.0lf;

// 2^exponent * (1 + fraction)
struct Exponential_${Float} {
  exponent: i32,
  fraction: ${Float},
}

// exp(x + tail), where the tail is small and the sum is within exp_limit.
fn exponential_${Float}(x: ${Float}, tail: ${Float}) -> Exponential_${Float} {
  let k = nearest_whole_${Float}((x + tail) * log2_e);
  let r = opaque_${Float}(x - k.value * ln2_high_${Float}) + (tail - k.value * ln2_low_${Float});
  return Exponential_${Float}(k.integer, r + r * r * exp_polynomial_${Float}(r));
}

// x * 2^n. Half of n cannot make x overflow or underflow, and so is simply added to its exponent.
fn scale_near_one_${Float}(x: ${Float}, n: i32) -> ${Float} {
  let half = n >> 1u;
  let bits = bits_${Float}(x) + (Bits_${Float}(u32(half)) << fraction_width_${Float});
  return from_bits_${Float}(bits) * power_of_two_${Float}(n - half);
}

// exp(x + tail) * 2^shift, for any x but NaN.
fn scaled_exp_${Float}(x: ${Float}, tail: ${Float}, shift: i32) -> ${Float} {
  let e = exponential_${Float}(clamp(x, -exp_limit_${Float}, exp_limit_${Float}), tail);
  return scale_near_one_${Float}(1 + e.fraction, e.exponent + shift);
}

fn exp_${Float}(x: ${Float}) -> ${Float} {
  return keep_nan_${Float}(scaled_exp_${Float}(x, 0.0, 0), x);
}

fn exp2_${Float}(x: ${Float}) -> ${Float} {
  let bounded = opaque_${Float}(clamp(x, -exp_limit_${Float} * log2_e, exp_limit_${Float} * log2_e));
  let k = nearest_whole_${Float}(bounded);
  let r = opaque_${Float}(bounded - opaque_${Float}(k.value)) * ln2;
  let fraction = opaque_${Float}(r + r * r * exp_polynomial_${Float}(r));
  return keep_nan_${Float}(scale_near_one_${Float}(1 + fraction, k.integer), x);
}

// Past this, 1 is lost beside exp(x), and exp(-x) beside 1.
const expm1_limit = 40.0;

// For |x| up to expm1_limit.
fn bounded_expm1_${Float}(x: ${Float}) -> ${Float} {
  let e = exponential_${Float}(x, 0.0);
  let power = power_of_two_${Float}(e.exponent);
  return power * e.fraction + opaque_${Float}(power - 1);
}

fn expm1_${Float}(x: ${Float}) -> ${Float} {
  if ((x > expm1_limit) | isnan_${Float}(x)) { return exp_${Float}(x); }
  return copysign_${Float}(bounded_expm1_${Float}(max(x, -expm1_limit)), x);
}

fn sinh_${Float}(x: ${Float}) -> ${Float} {
  if ((abs(x) > expm1_limit) | isnan_${Float}(x)) { return copysign_${Float}(cosh_${Float}(x), x); }
  let t = opaque_${Float}(bounded_expm1_${Float}(abs(x)));
  return copysign_${Float}(0.5 * (t + t / (t + 1)), x);
}

fn cosh_${Float}(x: ${Float}) -> ${Float} {
  let half = scaled_exp_${Float}(abs(x), 0.0, -1);
  return keep_nan_${Float}(half + 0.25 / half, x);
}

fn tanh_${Float}(x: ${Float}) -> ${Float} {
  let t = bounded_expm1_${Float}(max(-2 * abs(x), -expm1_limit));
  return keep_nan_${Float}(copysign_${Float}(t / (t + 2), x), x);
}

fn sigmoid_${Float}(x: ${Float}) -> ${Float} {
  let e = scaled_exp_${Float}(-abs(x), 0.0, 0);
  return keep_nan_${Float}(select(${Float}(1), e, x < 0) / (1 + e), x);
}
