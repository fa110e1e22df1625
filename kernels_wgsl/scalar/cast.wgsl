// Conversions, by the rules of Instruction::Kind::cast.

const lowest_${Unsigned} = ${Unsigned}(0);
const lowest_i32 = i32(-0x80000000);
const lowest_i64 = i64(-0x7fffffffffffffff - 1);
const highest_i32 = 0x7fffffffi;
const highest_u32 = 0xffffffffu;
const highest_i64 = 0x7fffffffffffffffli;
const highest_u64 = 0xfffffffffffffffflu;

fn cast_bool_${T}(x: bool) -> ${T} { return select(${T}(0), ${T}(1), x); }
fn cast_${Int}_bool(x: ${Int}) -> bool { return x != 0; }
fn cast_${Float}_bool(x: ${Float}) -> bool { return !iszero_${Float}(x); }

fn cast_${Int}_${T}(x: ${Int}) -> ${T} { return ${T}(x); }
// In one step, these would extend by the sign of the result's type.
fn cast_i32_u64(x: i32) -> u64 { return u64(i64(x)); }
fn cast_u32_i64(x: u32) -> i64 { return i64(u64(x)); }

fn cast_f32_f64(x: f32) -> f64 { return f64(x); }
fn cast_f64_f32(x: f64) -> f32 { return opaque_f32(f32(x)); }

fn cast_${Float}_${Int}(x: ${Float}) -> ${Int} {
  var result = select(${Int}(x), highest_${Int}, x >= cast_${Int}_${Float}(highest_${Int}));
  result = select(result, lowest_${Int}, x <= cast_${Int}_${Float}(lowest_${Int}));
  return select(result, ${Int}(), isnan_${Float}(x));
}

// Reads the low 16 bits. The built-in unpack2x16float may flush subnormals.
fn f16_bits_to_f32(bits: u32) -> f32 {
  let shifted = (bits & 0x7fffu) << 13u;
  let normal = shifted + select(112u << 23u, 224u << 23u, shifted >= (0x7c00u << 13u));
  let subnormal = bits_f32(from_bits_f32(normal + implicit_bit_f32) - 0x1p-14f);
  let magnitude = select(normal, subnormal, shifted < implicit_bit_f32);
  return from_bits_f32(magnitude | ((bits & 0x8000u) << 16u));
}

fn ${Float}_to_f16_bits(x: ${Float}) -> u32 {
  let dropped = fraction_width_${Float} - 10u;
  let magnitude = magnitude_bits_${Float}(x);
  let rebiased = magnitude - bits_${Float}(0x1p-15);
  let to_even = (implicit_bit_${Float} >> 11u) - 1 + ((magnitude >> dropped) & 1);
  let normal = u32(min((rebiased + to_even) >> dropped, Bits_${Float}(0x7c00)));
  // The last place of this number is float16's smallest, so adding it does the rounding.
  let anchor = power_of_two_${Float}(i32(fraction_width_${Float}) - 24);
  let subnormal = u32(bits_${Float}(abs(x) + anchor) - bits_${Float}(anchor));
  let finite = select(normal, subnormal, magnitude < bits_${Float}(0x1p-14));
  return select(finite, 0x7e00u, isnan_${Float}(x)) | select(0u, 0x8000u, signbit_${Float}(x));
}

fn f32_to_bf16_bits(x: f32) -> u32 {
  let bits = bits_f32(x);
  return select(bits + 0x7fffu + ((bits >> 16u) & 1u), bits | 0x400000u, isnan_f32(x)) >> 16u;
}

// Rounding to float32 misleads only where it makes a tie, which the exact value then breaks.
fn break_bf16_tie(single: f32, is_above: bool, is_below: bool) -> u32 {
  let bits = bits_f32(single);
  let nudged = select(bits + 1u, bits - 1u, is_below != signbit_f32(single));
  let is_false_tie = ((bits & 0xffffu) == 0x8000u) & (is_above | is_below);
  return f32_to_bf16_bits(from_bits_f32(select(bits, nudged, is_false_tie)));
}

fn ${T}_to_bf16_bits(x: ${T}) -> u32 {
  let single = fence_f32(cast_${T}_f32(x));
  let back = cast_f32_${T}(single);
  return break_bf16_tie(single, x > back, x < back);
}
