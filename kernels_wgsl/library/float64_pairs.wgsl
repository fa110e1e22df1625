// Casts to and from float64 for adapters without it. A value is two words, low first. They work in
// integers, and so give the bits that the type's own instructions would.

fn is_nan_f64pair(x: vec2u) -> bool {
  return ((x.y & ~sign_bit_f32) | u32(x.x != 0)) > 0x7ff00000;
}
fn exponent_of_f64pair(x: vec2u) -> i32 { return i32((x.y >> 20) & 0x7ff) - 1023; }
// A normal number's significand, with its leading 1 in the top bit.
fn significand_of_f64pair(x: vec2u) -> vec2u {
  return vec2u(x.x << 11, 0x80000000 | (x.y << 11) | (x.x >> 21));
}

// The bits of x as a float32, rounded toward zero; and the quarters of the last place that were
// dropped, rounded to an odd number of them.
fn truncate_f64pair(x: vec2u) -> vec2u {
  let sign = x.y & sign_bit_f32;
  let exponent = exponent_of_f64pair(x);
  let significand = significand_of_f64pair(x);
  // A subnormal result keeps fewer bits.
  let dropped = u32(clamp(-120 - exponent, 6, 32));
  let kept = (significand.y >> 1) >> (dropped - 1);
  let quarters = kept | u32((significand.x | (significand.y << (32 - dropped))) != 0);
  let finite = vec2u((u32(max(exponent + 126, 0)) << 23) + (quarters >> 2), quarters & 3);
  let special = infinity_bits_f32 | select(0u, (significand.y >> 8) | 0x400000, is_nan_f64pair(x));
  return select(finite, vec2u(special, 0), exponent > 127) | vec2u(sign, 0);
}

fn cast_f64pair_f32(x: vec2u) -> f32 {
  let cut = truncate_f64pair(x);
  return from_bits_f32(cut.x + u32(cut.y + (cut.x & 1) > 2));
}

// Rounded to odd, so that a narrower float rounds from it as from x.
fn odd_single_of_f64pair(x: vec2u) -> f32 {
  let cut = truncate_f64pair(x);
  return from_bits_f32(cut.x | u32(cut.y != 0));
}
fn f64pair_to_f16_bits(x: vec2u) -> u32 { return f32_to_f16_bits(odd_single_of_f64pair(x)); }
fn f64pair_to_bf16_bits(x: vec2u) -> u32 { return f32_to_bf16_bits(odd_single_of_f64pair(x)); }

fn cast_f32_f64pair(x: f32) -> vec2u {
  let magnitude = magnitude_bits_f32(x);
  let shift = max(countLeadingZeros(magnitude), 8) - 8;
  let normalized = magnitude << shift;
  let rebias = select(select(896 - shift, 0u, magnitude == 0), 1792u, !isfinite_f32(x));
  let high = (normalized >> 3) + (rebias << 20);
  return vec2u(normalized << 29, high | (bits_f32(x) & sign_bit_f32));
}

fn cast_f64pair_bool(x: vec2u) -> bool { return (x.x | (x.y << 1)) != 0; }
fn cast_bool_f64pair(x: bool) -> vec2u { return vec2u(0, select(0u, 0x3ff00000u, x)); }

fn cast_u64pair_f64pair(x: vec2u) -> vec2u {
  let words = select(x, vec2u(0, x.x), x.y == 0);
  let shift = countLeadingZeros(words.y) & 31;
  let high = (words.y << shift) | ((words.x >> 1) >> (31 - shift));
  let low = words.x << shift;
  let kept = (high << 21) | (low >> 11);
  let rounded = kept + u32((low & 0x7ff) + (kept & 1) > 0x400);
  // One short, since the significand's leading 1 is added to it.
  let biased = 1085 - shift - select(0u, 32u, x.y == 0);
  let result = vec2u(rounded, (biased << 20) + (high >> 11) + u32(rounded < kept));
  return select(vec2u(), result, cast_u64pair_bool(x));
}

fn cast_i64pair_f64pair(x: vec2u) -> vec2u {
  let magnitude = select(x, negate_pair(x), is_negative_pair(x));
  return cast_u64pair_f64pair(magnitude) | vec2u(0, x.y & sign_bit_f32);
}

fn cast_f64pair_u64pair(x: vec2u) -> vec2u {
  let exponent = exponent_of_f64pair(x);
  let significand = significand_of_f64pair(x);
  let words = select(significand, vec2u(significand.y, 0), exponent < 32);
  let shift = u32(63 - exponent) & 31;
  let whole = vec2u((words.x >> shift) | ((words.y << 1) << (31 - shift)), words.y >> shift);
  let is_zero = (exponent < 0) | is_negative_pair(x) | is_nan_f64pair(x);
  return select(select(whole, vec2u(~0u), exponent > 63), vec2u(), is_zero);
}

fn cast_f64pair_i64pair(x: vec2u) -> vec2u {
  let magnitude = cast_f64pair_u64pair(vec2u(x.x, x.y & ~sign_bit_f32));
  return signed_pair(magnitude, is_negative_pair(x));
}

fn cast_f64pair_u32(x: vec2u) -> u32 {
  let whole = cast_f64pair_u64pair(x);
  return select(whole.x, highest_u32, whole.y != 0);
}
fn cast_f64pair_i32(x: vec2u) -> i32 {
  let magnitude = cast_f64pair_u32(vec2u(x.x, x.y & ~sign_bit_f32));
  let negated = 0 - min(magnitude, 0x80000000);
  return bitcast<i32>(select(min(magnitude, 0x7fffffff), negated, is_negative_pair(x)));
}
fn cast_f64pair_u64(x: vec2u) -> u64 { return decode_uint64(cast_f64pair_u64pair(x)); }
fn cast_f64pair_i64(x: vec2u) -> i64 { return decode_int64(cast_f64pair_i64pair(x)); }

fn cast_u32_f64pair(x: u32) -> vec2u { return cast_u64pair_f64pair(vec2u(x, 0)); }
fn cast_i32_f64pair(x: i32) -> vec2u { return cast_i64pair_f64pair(cast_i32_i64pair(x)); }
fn cast_u64_f64pair(x: u64) -> vec2u { return cast_u64pair_f64pair(encode_uint64(x)); }
fn cast_i64_f64pair(x: i64) -> vec2u { return cast_i64pair_f64pair(encode_int64(x)); }
