// Trigonometric functions and their inverses.

const pi = 3.141592653589793;

// An angle of `quadrant` right angles and `rest` radians, with |rest| up to about pi/4.
struct Angle_${Float} {
  quadrant: u32,
  rest: ${Float},
}

// pi/2 in four parts. Up to the limit, whole multiples of the first three are exact.
const half_pi_parts_f32 = vec4<f32>(
    0x1.922p+0, -0x1.2aep-18, -0x1.deap-31, 0x1.184698p-44);
const half_pi_parts_f64 = vec4<f64>(
    0x1.921fb58p+0, -0x1.dde974p-27, 0x1.1a6263p-54, 0x1.8a2e03707344ap-81);
const small_angle_limit_f32 = 6000.0f;
const small_angle_limit_f64 = 1e8lf;

fn reduce_small_angle_${Float}(x: ${Float}) -> Angle_${Float} {
  let k = nearest_whole_${Float}(x * (2 / pi));
  var rest = opaque_${Float}(x - k.value * half_pi_parts_${Float}.x);
  rest = opaque_${Float}(rest - k.value * half_pi_parts_${Float}.y);
  rest = opaque_${Float}(rest - k.value * half_pi_parts_${Float}.z);
  return Angle_${Float}(u32(k.integer), rest - k.value * half_pi_parts_${Float}.w);
}

// The binary digits of 2/pi, after one word of zeros.
const two_over_pi_f32 = array<u32, 8>(
    0x00000000u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u,
    0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu);
const two_over_pi_f64 = array<u64, 20>(
    0x0000000000000000lu, 0xa2f9836e4e441529lu, 0xfc2757d1f534ddc0lu, 0xdb6295993c439041lu,
    0xfe5163abdebbc561lu, 0xb7246e3a424dd2e0lu, 0x06492eea09d1921clu, 0xfe1deb1cb129a73elu,
    0xe88235f52ebb4484lu, 0xe99c7026b45f7e41lu, 0x3991d639835339f4lu, 0x9c845f8bbdf9283blu,
    0x1ff897ffde05980flu, 0xef2f118b5a0a6d1flu, 0x6d367ecf27cb09b7lu, 0x4f463f669e5fea2dlu,
    0x7527bac7ebe5f17blu, 0x3d0739f78a5292ealu, 0x6bfb5fb11f8d5d08lu, 0x56033046fc7b6bablu);

// One word of that table, starting at any bit.
fn two_over_pi_word_${Float}(position: u32) -> Bits_${Float} {
  let word = position / width_${Float};
  let shift = position % width_${Float};
  return (two_over_pi_${Float}[word] << shift) |
         ((two_over_pi_${Float}[word + 1u] >> 1u) >> (width_${Float} - 1u - shift));
}

fn high_word_f32(a: u32, b: u32) -> u32 { return multiply_high_u32(a, b); }
fn high_word_f64(a: u64, b: u64) -> u64 { return multiply_high_u64(a, b); }

// Payne and Hanek's method: the significand times the three words of 2/pi that decide the
// fraction of a turn. Earlier digits add whole turns, and later ones too little to matter.
fn reduce_large_angle_${Float}(x: ${Float}) -> Angle_${Float} {
  const width = width_${Float};
  let unpacked = unpack_${Float}(x);
  let m = unpacked.significand;
  let position = u32(unpacked.exponent + i32(width) - 2);
  let middle = two_over_pi_word_${Float}(position + width);
  let carried = high_word_${Float}(m, two_over_pi_word_${Float}(position + 2u * width));
  let turn_low = m * middle + carried;
  let turn_high = m * two_over_pi_word_${Float}(position) + high_word_${Float}(m, middle) +
                  Bits_${Float}(turn_low < carried);

  let fraction = vec2((turn_high << 2u) | (turn_low >> (width - 2u)), turn_low << 2u);
  let past_half = fraction.x >= sign_bit_${Float};
  let distance = select(fraction, ~fraction, past_half);
  let unit = power_of_two_${Float}(-i32(width));
  let rest = (${Float}(distance.x) + ${Float}(distance.y) * unit) * (unit * (pi / 2));
  return Angle_${Float}(u32(turn_high >> (width - 2u)) + u32(past_half),
                        negate_if_${Float}(rest, past_half));
}

// Of |x|. The rest is NaN if x is not finite.
fn reduce_angle_${Float}(x: ${Float}) -> Angle_${Float} {
  if (magnitude_bits_${Float}(x) < bits_${Float}(small_angle_limit_${Float})) {
    return reduce_small_angle_${Float}(abs(x));
  }
  let angle = reduce_large_angle_${Float}(x);
  return Angle_${Float}(angle.quadrant, select(nan_${Float}(), angle.rest, isfinite_${Float}(x)));
}

fn sine_of_angle_${Float}(quadrant: u32, rest: ${Float}) -> ${Float} {
  let z = rest * rest;
  let sine = rest + rest * z * sin_polynomial_${Float}(z);
  let cosine = 1 + z * cos_polynomial_${Float}(z);
  return negate_if_${Float}(select(sine, cosine, (quadrant & 1u) != 0u), (quadrant & 2u) != 0u);
}

// These three take x and its reduced angle, which a program finds once for all of them.

fn sin_${Float}(x: ${Float}, angle: Angle_${Float}) -> ${Float} {
  let sine = sine_of_angle_${Float}(angle.quadrant, angle.rest);
  return negate_if_${Float}(sine, signbit_${Float}(x));
}

fn cos_${Float}(x: ${Float}, angle: Angle_${Float}) -> ${Float} {
  return sine_of_angle_${Float}(angle.quadrant + 1u, angle.rest);
}

fn tan_${Float}(x: ${Float}, angle: Angle_${Float}) -> ${Float} {
  let sine = sine_of_angle_${Float}(angle.quadrant, angle.rest);
  let cosine = sine_of_angle_${Float}(angle.quadrant + 1u, angle.rest);
  return negate_if_${Float}(sine / cosine, signbit_${Float}(x));
}

fn atan2_${Float}(y: ${Float}, x: ${Float}) -> ${Float} {
  let steep = magnitude_bits_${Float}(y) > magnitude_bits_${Float}(x);
  let shorter = abs(select(y, x, steep));
  let longer = abs(select(x, y, steep));
  var slope = select(divide_${Float}(shorter, longer), ${Float}(1), isinf_${Float}(shorter));
  slope = select(slope, ${Float}(), shorter == 0);
  let z = slope * slope;
  var angle = slope + slope * z * atan_polynomial_${Float}(z);
  angle = select(angle, pi / 2 - angle, steep);
  angle = select(angle, pi - angle, signbit_${Float}(x));
  return select(nan_${Float}(), copysign_${Float}(angle, y), ordered_${Float}(x, y));
}

fn atan_${Float}(x: ${Float}) -> ${Float} { return atan2_${Float}(x, 1.0); }

// sqrt(1 - x^2), without cancellation.
fn other_leg_${Float}(x: ${Float}) -> ${Float} {
  return sqrt_${Float}(opaque_${Float}(1 - x) * opaque_${Float}(1 + x));
}

fn asin_${Float}(x: ${Float}) -> ${Float} { return atan2_${Float}(x, other_leg_${Float}(x)); }
fn acos_${Float}(x: ${Float}) -> ${Float} { return atan2_${Float}(other_leg_${Float}(x), x); }
