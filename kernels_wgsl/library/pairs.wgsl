// int64 and uint64 as two words, low first. Adapters without those types cast with these, and sorts,
// searches and checks of indices use them on every adapter.

fn is_negative_pair(x: vec2u) -> bool { return x.y >= 0x80000000; }
fn negate_pair(x: vec2u) -> vec2u { return vec2u(0 - x.x, ~x.y + u32(x.x == 0)); }

fn cast_i64pair_u64pair(x: vec2u) -> vec2u { return x; }
fn cast_u64pair_i64pair(x: vec2u) -> vec2u { return x; }

fn cast_u64pair_bool(x: vec2u) -> bool { return (x.x | x.y) != 0; }
fn cast_i64pair_bool(x: vec2u) -> bool { return cast_u64pair_bool(x); }
fn cast_u64pair_${Int}(x: vec2u) -> ${Int} { return ${Int}(x.x); }
fn cast_i64pair_${Int}(x: vec2u) -> ${Int} { return ${Int}(x.x); }

fn cast_bool_u64pair(x: bool) -> vec2u { return vec2u(u32(x), 0); }
fn cast_bool_i64pair(x: bool) -> vec2u { return cast_bool_u64pair(x); }
fn cast_${Int}_u64pair(x: ${Int}) -> vec2u { return vec2u(u32(x), select(0u, ~0u, x < 0)); }
fn cast_${Int}_i64pair(x: ${Int}) -> vec2u { return cast_${Int}_u64pair(x); }

// SwiftShader's own conversion rounds twice past 2^31.
fn u32_to_nearest_f32(x: u32) -> f32 {
  let is_large = x >= 0x80000000;
  return f32(i32(select(x, (x >> 1) | (x & 1), is_large))) * select(1.0, 2.0, is_large);
}

// The top 32 bits, with the lowest set if any below them is, round as the whole would.
fn cast_u64pair_f32(x: vec2u) -> f32 {
  if x.y == 0 { return u32_to_nearest_f32(x.x); }
  let shift = countLeadingZeros(x.y);
  let top = (x.y << shift) | ((x.x >> 1) >> (31 - shift));
  return u32_to_nearest_f32(top | u32((x.x << shift) != 0)) * power_of_two_f32(32 - i32(shift));
}

fn cast_i64pair_f32(x: vec2u) -> f32 {
  let negative = is_negative_pair(x);
  return negate_if_f32(cast_u64pair_f32(select(x, negate_pair(x), negative)), negative);
}

fn cast_f32_u64pair(x: f32) -> vec2u {
  if isnan_f32(x) | signbit_f32(x) { return vec2u(); }
  if bits_f32(x) >= bits_f32(0x1p64f) { return vec2u(~0u); }
  let high = floor(x * 0x1p-32f);
  return vec2u(u32(x - high * 0x1p32f), u32(high));
}

// The nearest int64.
fn signed_pair(magnitude: vec2u, is_negative: bool) -> vec2u {
  let overflows = is_negative_pair(magnitude);
  if is_negative { return select(negate_pair(magnitude), vec2u(0, 0x80000000), overflows); }
  return select(magnitude, vec2u(~0u, 0x7fffffff), overflows);
}

fn cast_f32_i64pair(x: f32) -> vec2u {
  return signed_pair(cast_f32_u64pair(abs_f32(x)), signbit_f32(x));
}

fn is_less_pair(a: vec2u, b: vec2u) -> bool { return select(a.y < b.y, a.x < b.x, a.y == b.y); }

fn u64pair_to_bf16_bits(x: vec2u) -> u32 {
  let single = fence_f32(cast_u64pair_f32(x));
  let back = cast_f32_u64pair(single);
  return break_bf16_tie(single, is_less_pair(back, x), is_less_pair(x, back));
}

fn i64pair_to_bf16_bits(x: vec2u) -> u32 {
  let negative = is_negative_pair(x);
  return u64pair_to_bf16_bits(select(x, negate_pair(x), negative)) | select(0u, 0x8000u, negative);
}
