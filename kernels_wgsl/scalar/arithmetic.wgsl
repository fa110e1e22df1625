// Operations that are exact or rounded once.

fn add_${T}(a: ${T}, b: ${T}) -> ${T} { return a + b; }
fn multiply_${T}(a: ${T}, b: ${T}) -> ${T} { return a * b; }
fn square_${T}(x: ${T}) -> ${T} { return x * x; }

fn subtract_${Int}(a: ${Int}, b: ${Int}) -> ${Int} { return a - b; }
// A compiler that saw x - x would make it 0, even for infinity and NaN.
fn subtract_${Float}(a: ${Float}, b: ${Float}) -> ${Float} { return a - opaque_${Float}(b); }

fn multiply_high_${Unsigned}(a: ${Unsigned}, b: ${Unsigned}) -> ${Unsigned} {
  let half = width_${Unsigned} / 2u;
  let mask = (${Unsigned}(1) << half) - 1;
  let first = (a >> half) * (b & mask) + (((a & mask) * (b & mask)) >> half);
  let second = (a & mask) * (b >> half) + (first & mask);
  return (a >> half) * (b >> half) + (first >> half) + (second >> half);
}

fn count_ones_u32(x: u32) -> u32 { return countOneBits(x); }
fn count_ones_u64(x: u64) -> u64 { return u64(countOneBits(u32(x)) + countOneBits(u32(x >> 32u))); }

fn abs_${Int}(x: ${Int}) -> ${Int} { return select(x, 0 - x, x < 0); }
fn abs_${Float}(x: ${Float}) -> ${Float} { return from_bits_${Float}(magnitude_bits_${Float}(x)); }

fn negative_${Int}(x: ${Int}) -> ${Int} { return 0 - x; }
fn negative_${Float}(x: ${Float}) -> ${Float} { return negate_if_${Float}(x, true); }

fn sign_${Int}(x: ${Int}) -> ${Int} { return ${Int}(x > 0) - ${Int}(x < 0); }
fn sign_${Float}(x: ${Float}) -> ${Float} {
  return keep_nan_${Float}(select(copysign_${Float}(1.0, x), ${Float}(), iszero_${Float}(x)), x);
}

fn floor_${Float}(x: ${Float}) -> ${Float} { return copysign_${Float}(floor(x), x); }
fn ceil_${Float}(x: ${Float}) -> ${Float} { return copysign_${Float}(ceil(x), x); }

// Mesa's built-in round and trunc are wrong in float64.
fn trunc_${Float}(x: ${Float}) -> ${Float} { return copysign_${Float}(floor(abs(x)), x); }
fn round_${Float}(x: ${Float}) -> ${Float} {
  let all_whole = power_of_two_${Float}(i32(fraction_width_${Float}));
  let rounded = copysign_${Float}(opaque_${Float}(abs(x) + all_whole) - all_whole, x);
  return select(x, rounded, magnitude_bits_${Float}(x) < bits_${Float}(all_whole));
}

fn ordered_${Int}(a: ${Int}, b: ${Int}) -> bool { return true; }
fn ordered_${Float}(a: ${Float}, b: ${Float}) -> bool {
  let larger = max(hidden_magnitude_bits_${Float}(a), hidden_magnitude_bits_${Float}(b));
  return larger <= infinity_bits_${Float};
}

fn equal_${T}(a: ${T}, b: ${T}) -> bool { return (a == b) & ordered_${T}(a, b); }
fn not_equal_${T}(a: ${T}, b: ${T}) -> bool { return !equal_${T}(a, b); }
fn less_${T}(a: ${T}, b: ${T}) -> bool { return (a < b) & ordered_${T}(a, b); }
fn less_equal_${T}(a: ${T}, b: ${T}) -> bool { return (a <= b) & ordered_${T}(a, b); }
fn greater_${T}(a: ${T}, b: ${T}) -> bool { return less_${T}(b, a); }
fn greater_equal_${T}(a: ${T}, b: ${T}) -> bool { return less_equal_${T}(b, a); }

fn maximum_${Int}(a: ${Int}, b: ${Int}) -> ${Int} { return max(a, b); }
fn minimum_${Int}(a: ${Int}, b: ${Int}) -> ${Int} { return min(a, b); }
fn maximum_${Float}(a: ${Float}, b: ${Float}) -> ${Float} {
  return keep_nan_${Float}(keep_nan_${Float}(max(a, b), b), a);
}
fn minimum_${Float}(a: ${Float}, b: ${Float}) -> ${Float} {
  return keep_nan_${Float}(keep_nan_${Float}(min(a, b), b), a);
}

fn logical_not_bool(x: bool) -> bool { return !x; }
fn logical_and_bool(a: bool, b: bool) -> bool { return a & b; }
fn logical_or_bool(a: bool, b: bool) -> bool { return a | b; }
fn logical_xor_bool(a: bool, b: bool) -> bool { return a != b; }

fn bitwise_invert_${Int}(x: ${Int}) -> ${Int} { return ~x; }
fn bitwise_and_${Int}(a: ${Int}, b: ${Int}) -> ${Int} { return a & b; }
fn bitwise_or_${Int}(a: ${Int}, b: ${Int}) -> ${Int} { return a | b; }
fn bitwise_xor_${Int}(a: ${Int}, b: ${Int}) -> ${Int} { return a ^ b; }

const last_bit_i32 = 31i;
const last_bit_u32 = 31u;
const last_bit_i64 = 63li;
const last_bit_u64 = 63lu;

fn shift_left_${Int}(x: ${Int}, count: ${Int}) -> ${Int} {
  let kept = count & last_bit_${Int};
  return select(${Int}(), x << u32(kept), kept == count);
}
fn shift_right_${Int}(x: ${Int}, count: ${Int}) -> ${Int} {
  let kept = count & last_bit_${Int};
  return select(0 - ${Int}(x < 0), x >> u32(kept), kept == count);
}

fn wrap_index_${Int}(index: ${Int}, last: ${Int}) -> ${Int} {
  let is_negative = index < 0;
  if (select(index, ~index, is_negative) <= last) {
    return select(index, index + last + 1, is_negative);
  }
  report_bad_index(u32(index), u32((index >> 31u) >> 1u), u32(last) + 1);
  return 0;
}
