// The scalar library: <op>_<type> for each row of scalar_ops.def, and cast_<from>_<to>.
// A declaration whose name holds a placeholder stands for one declaration per type of that class:
// T (any number), Float, Int, Signed or Unsigned. One that is written out takes precedence.
//
// This file views floats as bits. Shader compilers assume that no value is NaN or infinite, that
// zeros have no sign and that arithmetic is associative, but they leave integers alone.

alias Bits_f32 = u32;
alias Bits_f64 = u64;

const width_u32 = 32u;
const width_u64 = 64u;
const width_f32 = 32u;
const width_f64 = 64u;
const fraction_width_f32 = 23u;
const fraction_width_f64 = 52u;
const exponent_bias_f32 = 127i;
const exponent_bias_f64 = 1023i;
const sign_bit_f32 = 0x80000000u;
const sign_bit_f64 = 0x8000000000000000lu;
const implicit_bit_f32 = 0x00800000u;
const implicit_bit_f64 = 0x0010000000000000lu;
const infinity_bits_f32 = 0x7f800000u;
const infinity_bits_f64 = 0x7ff0000000000000lu;

fn bits_${Float}(x: ${Float}) -> Bits_${Float} { return bitcast<Bits_${Float}>(x); }
fn from_bits_${Float}(bits: Bits_${Float}) -> ${Float} { return bitcast<${Float}>(bits); }

fn magnitude_bits_${Float}(x: ${Float}) -> Bits_${Float} {
  return bits_${Float}(x) & ~sign_bit_${Float};
}

// x, as a value that the compiler cannot merge with the arithmetic around it.
fn opaque_${Float}(x: ${Float}) -> ${Float} {
  return from_bits_${Float}(bits_${Float}(x) ^ Bits_${Float}(runtime_zero()));
}

// The same for the result of a whole operation. Two XORs cancel, even with a negation between them,
// but an OR survives whatever the operations on both sides of it do.
fn fence_${Float}(x: ${Float}) -> ${Float} {
  return from_bits_${Float}(bits_${Float}(x) | Bits_${Float}(runtime_zero()));
}

// An integer sum serves as opaque and as fence, and NVIDIA's cards run sums in two units, but bit
// operations in only one. For float64 it would take two instructions.
fn opaque_f32(x: f32) -> f32 { return from_bits_f32(bits_f32(x) + runtime_zero()); }
fn fence_f32(x: f32) -> f32 { return opaque_f32(x); }

fn fence_${Int}(x: ${Int}) -> ${Int} { return x; }

fn infinity_${Float}() -> ${Float} {
  return from_bits_${Float}(infinity_bits_${Float} | Bits_${Float}(runtime_zero()));
}

fn lowest_finite_${Float}() -> ${Float} { return -from_bits_${Float}(infinity_bits_${Float} - 1); }

fn nan_${Float}() -> ${Float} {
  return from_bits_${Float}(bits_${Float}(infinity_${Float}()) | (implicit_bit_${Float} >> 1u));
}

// For the tests below. Metal compiles with fast math, which may know such a test for what it is if
// it can see the mask, and answer that every value is finite.
fn hidden_magnitude_bits_${Float}(x: ${Float}) -> Bits_${Float} {
  return bits_${Float}(x) & (~sign_bit_${Float} ^ Bits_${Float}(runtime_zero()));
}

fn isnan_${Float}(x: ${Float}) -> bool {
  return hidden_magnitude_bits_${Float}(x) > infinity_bits_${Float};
}

fn isinf_${Float}(x: ${Float}) -> bool {
  return hidden_magnitude_bits_${Float}(x) == infinity_bits_${Float};
}

fn isfinite_${Float}(x: ${Float}) -> bool {
  return hidden_magnitude_bits_${Float}(x) < infinity_bits_${Float};
}

fn iszero_${Float}(x: ${Float}) -> bool { return magnitude_bits_${Float}(x) == 0; }
fn signbit_${Float}(x: ${Float}) -> bool { return bits_${Float}(x) >= sign_bit_${Float}; }

// `result`, unless x is NaN.
fn keep_nan_${Float}(result: ${Float}, x: ${Float}) -> ${Float} {
  return select(result, x, isnan_${Float}(x));
}

// The shift keeps the ANDs apart. With AVX-512, lavapipe (LLVM 15) merges them wrongly with the bit
// operations around them, and tanh(a / b) then loses its magnitude.
fn copysign_${Float}(x: ${Float}, source: ${Float}) -> ${Float} {
  let sign = (bits_${Float}(source) & sign_bit_${Float}) >> runtime_zero();
  return from_bits_${Float}(magnitude_bits_${Float}(x) + sign);
}

fn negate_if_${Float}(x: ${Float}, condition: bool) -> ${Float} {
  let flip = select(Bits_${Float}(), sign_bit_${Float}, condition);
  return from_bits_${Float}(bits_${Float}(x) ^ flip);
}

// x with only its first `count` significant bits, so that products of such values are exact.
fn leading_bits_${Float}(x: ${Float}, count: u32) -> ${Float} {
  return from_bits_${Float}(bits_${Float}(x) & ~((implicit_bit_${Float} >> (count - 1u)) - 1));
}

fn high_half_${Float}(x: ${Float}) -> ${Float} {
  return leading_bits_${Float}(x, (fraction_width_${Float} + 1u) / 2u);
}

// 2^n, which must be a normal number.
fn power_of_two_${Float}(n: i32) -> ${Float} {
  return from_bits_${Float}(Bits_${Float}(n + exponent_bias_${Float}) << fraction_width_${Float});
}

// x * 2^n in two steps, so that the result may overflow or underflow.
fn scale_${Float}(x: ${Float}, n: i32) -> ${Float} {
  let half = n >> 1u;
  return opaque_${Float}(x * power_of_two_${Float}(half)) * power_of_two_${Float}(n - half);
}

struct Whole_${Float} {
  value: ${Float},
  integer: i32,
}

// The whole number nearest to a small x. Adding a number whose last place is 1 leaves it in the low
// bits, which is cheaper than rounding and converting.
fn nearest_whole_${Float}(x: ${Float}) -> Whole_${Float} {
  let anchor = 1.5 * power_of_two_${Float}(i32(fraction_width_${Float}));
  let sum = opaque_${Float}(x + anchor);
  return Whole_${Float}(sum - anchor, i32(u32(bits_${Float}(sum) - bits_${Float}(anchor))));
}

// |x| = significand * 2^exponent.
struct Unpacked_${Float} {
  significand: Bits_${Float},
  exponent: i32,
}

fn unpack_${Float}(x: ${Float}) -> Unpacked_${Float} {
  let bits = magnitude_bits_${Float}(x);
  let biased = max(u32(bits >> fraction_width_${Float}), 1u);
  return Unpacked_${Float}(bits - (Bits_${Float}(biased - 1u) << fraction_width_${Float}),
                           i32(biased) - exponent_bias_${Float} - i32(fraction_width_${Float}));
}

// Converting the significand normalizes a subnormal, which arithmetic might flush.
fn exponent_of_${Float}(x: ${Float}) -> ${Float} {
  let unpacked = unpack_${Float}(x);
  let biased = u32(bits_${Float}(${Float}(unpacked.significand)) >> fraction_width_${Float});
  let exponent = unpacked.exponent + i32(biased) - exponent_bias_${Float} + 1;
  return select(${Float}(), ${Float}(exponent), isfinite_${Float}(x) & !iszero_${Float}(x));
}

fn ldexp_${Float}(x: ${Float}, n: ${Float}) -> ${Float} {
  const most = 2 * (exponent_bias_${Float} - 1);
  let unpacked = unpack_${Float}(x);
  let exponent = clamp(unpacked.exponent + i32(clamp(n, -4000.0, 4000.0)), -most, most);
  let scaled = scale_${Float}(${Float}(unpacked.significand), exponent);
  return select(x, copysign_${Float}(scaled, x), isfinite_${Float}(x));
}
