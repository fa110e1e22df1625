// Logarithms and inverse hyperbolic functions.
// With x = m * 2^e and s = (m - 1) / (m + 1), log(x) = e ln 2 + 2 atanh(s).

const ln2 = 0.6931471805599453;
const sqrt_half = 0.7071067811865476;

// mantissa * 2^exponent, with the mantissa between sqrt(1/2) and sqrt(2).
struct Centered_${Float} {
  mantissa: ${Float},
  exponent: ${Float},
}

// Of |x|. Converting the significand normalizes a subnormal, which arithmetic might flush.
fn center_${Float}(x: ${Float}) -> Centered_${Float} {
  let unpacked = unpack_${Float}(x);
  let bits = bits_${Float}(${Float}(unpacked.significand));
  let shift = (bits - bits_${Float}(sqrt_half)) >> fraction_width_${Float};
  return Centered_${Float}(from_bits_${Float}(bits - (shift << fraction_width_${Float})),
                           ${Float}(unpacked.exponent + i32(shift)));
}

fn log_of_mantissa_${Float}(m: ${Float}) -> ${Float} {
  let s = opaque_${Float}(m - 1) / (m + 1);
  let z = s * s;
  return s * (2 + z * (2.0 / 3.0 + z * log_polynomial_${Float}(z)));
}

// `result` where x is positive and finite, else what every logarithm gives.
fn with_log_limits_${Float}(result: ${Float}, x: ${Float}) -> ${Float} {
  let inside = select(select(x, result, isfinite_${Float}(x)), nan_${Float}(), signbit_${Float}(x));
  return select(inside, negative_${Float}(infinity_${Float}()), iszero_${Float}(x));
}

fn log_${Float}(x: ${Float}) -> ${Float} {
  let c = center_${Float}(x);
  return with_log_limits_${Float}(c.exponent * ln2 + log_of_mantissa_${Float}(c.mantissa), x);
}

fn log2_${Float}(x: ${Float}) -> ${Float} {
  let c = center_${Float}(x);
  return with_log_limits_${Float}(c.exponent + log_of_mantissa_${Float}(c.mantissa) * log2_e, x);
}

fn log1p_${Float}(x: ${Float}) -> ${Float} {
  let sum = opaque_${Float}(1 + x);
  let rough = log_${Float}(sum);
  let lost = x - opaque_${Float}(sum - 1);
  return select(rough, copysign_${Float}(rough + lost / sum, x), isfinite_${Float}(rough));
}

// log1p(excess), or log(2x) where 1 is lost beside x, whose square might overflow.
fn log1p_or_log_of_twice_${Float}(excess: ${Float}, x: ${Float}) -> ${Float} {
  let is_large = x > power_of_two_${Float}(i32(fraction_width_${Float}) + 1);
  let logarithm = opaque_${Float}(log1p_${Float}(opaque_${Float}(select(excess, x, is_large))));
  return keep_nan_${Float}(logarithm + select(${Float}(), ${Float}(ln2), is_large), x);
}

fn asinh_${Float}(x: ${Float}) -> ${Float} {
  let a = abs_${Float}(x);
  let excess = a + a * (a / (1 + sqrt(1 + a * a)));
  return copysign_${Float}(log1p_or_log_of_twice_${Float}(excess, a), x);
}

fn acosh_${Float}(x: ${Float}) -> ${Float} {
  let t = opaque_${Float}(x - 1);
  let angle = log1p_or_log_of_twice_${Float}(t + sqrt(t * opaque_${Float}(t + 2)), x);
  return select(angle, nan_${Float}(), x < 1);
}

fn atanh_${Float}(x: ${Float}) -> ${Float} {
  let a = abs_${Float}(x);
  let inside = 0.5 * log1p_${Float}(opaque_${Float}(2 * a / opaque_${Float}(1 - a)));
  let one = bits_${Float}(1.0);
  let edge = select(nan_${Float}(), infinity_${Float}(), bits_${Float}(a) == one);
  return copysign_${Float}(select(edge, inside, bits_${Float}(a) < one), x);
}

// log|x| as the sum of a high half and a tail, several digits past the working precision.
fn extended_log_${Float}(x: ${Float}) -> vec2<${Float}> {
  let c = center_${Float}(x);
  let above = opaque_${Float}(c.mantissa - 1);
  let below = c.mantissa + 1;
  let below_high = high_half_${Float}(below);
  let below_low = opaque_${Float}(c.mantissa - opaque_${Float}(below_high - 1));

  // s_high has a third of the bits, so that its cube is exact.
  let s_high = leading_bits_${Float}(above / below, (fraction_width_${Float} + 1u) / 3u);
  let s_low = (opaque_${Float}(above - s_high * below_high) - s_high * below_low) / below;
  let s = opaque_${Float}(s_high + s_low);
  let z = s * s;

  let cube = opaque_${Float}(s_high * s_high * s_high);
  let cubic_high = high_half_${Float}(cube * (2.0 / 3.0));
  let cubic_low = opaque_${Float}(2 * cube - 3 * cubic_high) * (1.0 / 3.0) +
                  (2.0 / 3.0) * s_low * (z + s * s_high + s_high * s_high);
  let small = opaque_${Float}(2 * s_low + cubic_low + s * z * z * log_polynomial_${Float}(z) +
                              c.exponent * ln2_low_${Float});

  let whole = c.exponent * ln2_high_${Float};
  let high = high_half_${Float}(whole + 2 * s_high + cubic_high + small);
  let rest = opaque_${Float}(opaque_${Float}(whole - high) + 2 * s_high);
  return vec2(high, opaque_${Float}(rest + cubic_high) + small);
}

const log10_e_high = 0x1.bccp-2;
const log10_e_low = -3.168997174817235e-05;

// The extra digits make powers of ten come out whole.
fn log10_${Float}(x: ${Float}) -> ${Float} {
  let extended = extended_log_${Float}(x);
  let tail = extended.x * log10_e_low + extended.y * (log10_e_high + log10_e_low);
  return with_log_limits_${Float}(extended.x * log10_e_high + opaque_${Float}(tail), x);
}
