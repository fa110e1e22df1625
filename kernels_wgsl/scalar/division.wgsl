// Quotients, remainders and square roots.

// Below this, the terms of a residual may be flushed to zero.
const smallest_refined = 0x1p-90f;

// GPUs multiply by a rough reciprocal, which underflows for a huge divisor and can miss even 6 / 3.
// So only the high half of that quotient is kept, whose products with the divisor's halves are exact.
// Dividing what they leave makes the result exact wherever it can be. The built-in fma may be unfused.
fn divide_f32(a: f32, b: f32) -> f32 {
  let shrink = select(1.0f, 0x1p-32f, abs(b) > 0x1p100f);
  let divisor = opaque_f32(b * shrink);
  let rough = opaque_f32(a / divisor);
  let head = high_half_f32(rough);
  let high = high_half_f32(divisor);
  let residual = opaque_f32(a - head * high) - head * opaque_f32(divisor - high);
  let refined = head + residual / divisor;
  let usable = isfinite_f32(refined) & (min(min(abs(a), abs(b)), abs(rough)) > smallest_refined);
  return select(rough, refined, usable) * shrink;
}

// A compiler that saw x / x would make it 1, even for 0, infinity and NaN.
fn divide_f64(a: f64, b: f64) -> f64 { return a / opaque_f64(b); }

fn reciprocal_${Float}(x: ${Float}) -> ${Float} { return divide_${Float}(1.0, x); }
fn reciprocal_${Int}(x: ${Int}) -> ${Int} { return select(${Int}(), x, abs_${Int}(x) == 1); }

fn positive_sqrt_f32(x: f32) -> f32 {
  let rough = opaque_f32(sqrt(x));
  let head = high_half_f32(rough);
  return select(rough, head + opaque_f32(x - head * head) / (head + rough), x > smallest_refined);
}

fn positive_sqrt_f64(x: f64) -> f64 { return sqrt(x); }

fn sqrt_${Float}(x: ${Float}) -> ${Float} {
  let root = select(positive_sqrt_${Float}(x), x, iszero_${Float}(x) | !isfinite_${Float}(x));
  return select(root, nan_${Float}(), x < 0);
}

fn hypot_${Float}(a: ${Float}, b: ${Float}) -> ${Float} {
  let size = max(magnitude_bits_${Float}(a), magnitude_bits_${Float}(b));
  if ((size > bits_${Float}(0x1p-40)) & (size < bits_${Float}(0x1p60))) {
    return positive_sqrt_${Float}(opaque_${Float}(a * a + b * b));
  }
  // In units of the longer side's last place, where no square overflows or is flushed.
  let swap = magnitude_bits_${Float}(a) < magnitude_bits_${Float}(b);
  let longer = unpack_${Float}(select(a, b, swap));
  let shorter = unpack_${Float}(select(b, a, swap));
  let unit = power_of_two_${Float}(max(shorter.exponent - longer.exponent, -100));
  let x = ${Float}(longer.significand);
  let y = opaque_${Float}(${Float}(shorter.significand) * unit);
  let length = scale_${Float}(opaque_${Float}(sqrt_${Float}(x * x + y * y)), longer.exponent);
  let unless_infinite = select(nan_${Float}(), length, ordered_${Float}(a, b));
  return select(unless_infinite, infinity_${Float}(), isinf_${Float}(a) | isinf_${Float}(b));
}

fn floor_divide_${Unsigned}(a: ${Unsigned}, b: ${Unsigned}) -> ${Unsigned} {
  return select(a / max(b, 1), ${Unsigned}(), b == 0);
}

fn floor_divide_${Signed}(a: ${Signed}, b: ${Signed}) -> ${Signed} {
  // Dividing by 0 or -1 may be undefined; multiplying by them gives what we want.
  let trivial = (b == 0) | (b == -1);
  let quotient = a / select(b, ${Signed}(1), trivial);
  let rounded_up = (quotient * b != a) & ((a ^ b) < 0);
  return select(quotient - ${Signed}(rounded_up), a * b, trivial);
}

fn remainder_${Int}(a: ${Int}, b: ${Int}) -> ${Int} {
  return select(a - floor_divide_${Int}(a, b) * b, ${Int}(), b == 0);
}

fn fmod_${Unsigned}(a: ${Unsigned}, b: ${Unsigned}) -> ${Unsigned} { return a % max(b, 1); }

// Vulkan leaves % of negative operands undefined.
fn fmod_${Signed}(a: ${Signed}, b: ${Signed}) -> ${Signed} {
  let divisor = select(b, ${Signed}(1), (b == 0) | (b == -1));
  return a - a / divisor * divisor;
}

fn gcd_${Unsigned}(a: ${Unsigned}, b: ${Unsigned}) -> ${Unsigned} {
  var pair = vec2(a, b);
  while (pair.y != 0) { pair = vec2(pair.y, pair.x % pair.y); }
  return pair.x;
}

struct Remainders_${Float} {
  // Of the quotient rounded toward zero, as from C's fmod, and of the one rounded down.
  truncated: ${Float},
  floored: ${Float},
  differ: bool,
}

// Exact, by long division of the significands.
fn remainders_${Float}(a: ${Float}, b: ${Float}) -> Remainders_${Float} {
  if (!isfinite_${Float}(a) | isnan_${Float}(b) | (b == 0)) {
    return Remainders_${Float}(nan_${Float}(), nan_${Float}(), false);
  }
  let opposite = signbit_${Float}(a) != signbit_${Float}(b);
  let dividend = unpack_${Float}(a);
  let divisor = unpack_${Float}(b);
  if (magnitude_bits_${Float}(a) < magnitude_bits_${Float}(b)) {
    // |b| - |a| in units of b's last place, where a subnormal a is not flushed.
    let unit = power_of_two_${Float}(max(dividend.exponent - divisor.exponent, -100));
    let gap = ${Float}(divisor.significand) - ${Float}(dividend.significand) * unit;
    let finite_sum = scale_${Float}(opaque_${Float}(gap), divisor.exponent);
    let sum = select(finite_sum, b, isinf_${Float}(b));
    let differ = opposite & !iszero_${Float}(a);
    return Remainders_${Float}(a, copysign_${Float}(select(a, sum, differ), b), differ);
  }
  var rest = dividend.significand;
  var places = u32(dividend.exponent - divisor.exponent);
  let modulus = divisor.significand;
  // Only a subnormal divisor leaves this much.
  if (rest >= 2 * modulus) { rest %= modulus; }
  let inverse = 1 / ${Float}(modulus);
  loop {
    // With so few bits, a quotient of floats is off by at most 1. The products wrap, but their
    // difference is small.
    let shift = min(places, fraction_width_${Float} - 4u);
    let quotient = Bits_${Float}(${Float}(rest) * power_of_two_${Float}(i32(shift)) * inverse);
    rest = (rest << shift) - quotient * modulus + modulus;
    rest = min(rest, rest - modulus);
    rest = min(rest, rest - modulus);
    places -= shift;
    if (places == 0u) { break; }
  }
  let differ = opposite & (rest != 0);
  let floored = select(rest, divisor.significand - rest, differ);
  return Remainders_${Float}(
      copysign_${Float}(scale_${Float}(${Float}(rest), divisor.exponent), a),
      copysign_${Float}(scale_${Float}(${Float}(floored), divisor.exponent), b), differ);
}

fn fmod_${Float}(a: ${Float}, b: ${Float}) -> ${Float} {
  return remainders_${Float}(a, b).truncated;
}

fn remainder_${Float}(a: ${Float}, b: ${Float}) -> ${Float} {
  return remainders_${Float}(a, b).floored;
}

fn floor_divide_${Float}(a: ${Float}, b: ${Float}) -> ${Float} {
  let rest = remainders_${Float}(a, b);
  let by_zero = (b == 0) & !isnan_${Float}(b);
  let truncated = divide_${Float}(select(opaque_${Float}(a - rest.truncated), a, by_zero), b);
  let quotient = opaque_${Float}(truncated - cast_bool_${Float}(rest.differ));
  // The division may have missed the whole number. Ties go down, as in NumPy.
  let below = floor(quotient);
  let nearest = below + cast_bool_${Float}(opaque_${Float}(quotient - below) > 0.5);
  let whole = select(truncated, nearest, isfinite_${Float}(truncated));
  return negate_if_${Float}(abs_${Float}(whole), signbit_${Float}(a) != signbit_${Float}(b));
}
