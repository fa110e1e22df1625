// Elements as NumPy packs them. An element's bits are a u32, with zeros above a narrow one, or a
// vector with the low word first. A digit in a name is the element's size in bytes.

const element_mask1 = 0xffu;
const element_mask2 = 0xffffu;

fn word_of1(index: u32) -> u32 { return index >> 2; }
fn word_of2(index: u32) -> u32 { return index >> 1; }
fn word_of4(index: u32) -> u32 { return index; }
fn word_of8(index: u32) -> u32 { return index << 1; }
fn word_of16(index: u32) -> u32 { return index << 2; }

// Narrow elements in their places within one word, and which of its bits are theirs.
struct WordPart {
  word: u32,
  bits: u32,
  mask: u32,
}

fn part_for1(index: u32, bits: u32) -> WordPart {
  return WordPart(word_of1(index), bits << (index % 4 * 8), element_mask1 << (index % 4 * 8));
}
fn part_for2(index: u32, bits: u32) -> WordPart {
  return WordPart(word_of2(index), bits << (index % 2 * 16), element_mask2 << (index % 2 * 16));
}

// Element k of some words.
fn extract1(words: vec4u, k: u32) -> u32 { return (words[k >> 2] >> ((k & 3) * 8)) & 0xff; }
fn extract2(words: vec4u, k: u32) -> u32 { return (words[k >> 1] >> ((k & 1) * 16)) & 0xffff; }
fn extract4(words: vec4u, k: u32) -> u32 { return words[k]; }
fn extract8(words: vec4u, k: u32) -> vec2u { return select(words.xy, words.zw, k == 1); }
fn extract16(words: vec4u, k: u32) -> vec4u { return words; }

// Some words with element k, which was zero, set.
fn insert1(words: vec4u, k: u32, bits: u32) -> vec4u {
  return insert4(words, k >> 2, bits << ((k & 3) * 8));
}
fn insert2(words: vec4u, k: u32, bits: u32) -> vec4u {
  return insert4(words, k >> 1, bits << ((k & 1) * 16));
}
fn insert4(words: vec4u, k: u32, bits: u32) -> vec4u {
  return words | select(vec4u(), vec4u(bits), vec4u(k) == vec4u(0, 1, 2, 3));
}
fn insert8(words: vec4u, k: u32, bits: vec2u) -> vec4u {
  return select(vec4u(bits, words.zw), vec4u(words.xy, bits), k == 1);
}
fn insert16(words: vec4u, k: u32, bits: vec4u) -> vec4u { return bits; }

fn decode_bool(bits: u32) -> bool { return bits != 0; }
fn decode_uint8(bits: u32) -> i32 { return bitcast<i32>(bits); }
fn decode_uint16(bits: u32) -> i32 { return bitcast<i32>(bits); }
fn decode_uint32(bits: u32) -> u32 { return bits; }
fn decode_uint64(bits: vec2u) -> u64 { return u64(bits.x) | (u64(bits.y) << 32); }
fn decode_int8(bits: u32) -> i32 { return wrap_int8(bitcast<i32>(bits)); }
fn decode_int16(bits: u32) -> i32 { return wrap_int16(bitcast<i32>(bits)); }
fn decode_int32(bits: u32) -> i32 { return bitcast<i32>(bits); }
fn decode_int64(bits: vec2u) -> i64 { return bitcast<i64>(decode_uint64(bits)); }
fn decode_bfloat16(bits: u32) -> f32 { return from_bits_f32(bits << 16); }
fn decode_float16(bits: u32) -> f32 { return f16_bits_to_f32(bits); }
fn decode_float32(bits: u32) -> f32 { return bitcast<f32>(bits); }
fn decode_float64(bits: vec2u) -> f64 { return bitcast<f64>(decode_uint64(bits)); }

fn encode_bool(x: bool) -> u32 { return u32(x); }
fn encode_uint8(x: i32) -> u32 { return bitcast<u32>(x) & element_mask1; }
fn encode_uint16(x: i32) -> u32 { return bitcast<u32>(x) & element_mask2; }
fn encode_uint32(x: u32) -> u32 { return x; }
fn encode_uint64(x: u64) -> vec2u { return vec2u(u32(x), u32(x >> 32)); }
fn encode_int8(x: i32) -> u32 { return encode_uint8(x); }
fn encode_int16(x: i32) -> u32 { return encode_uint16(x); }
fn encode_int32(x: i32) -> u32 { return bitcast<u32>(x); }
fn encode_int64(x: i64) -> vec2u { return encode_uint64(bitcast<u64>(x)); }
fn encode_bfloat16(x: f32) -> u32 { return f32_to_bf16_bits(x); }
fn encode_float16(x: f32) -> u32 { return f32_to_f16_bits(x); }
fn encode_float32(x: f32) -> u32 { return bitcast<u32>(x); }
fn encode_float64(x: f64) -> vec2u { return encode_uint64(bitcast<u64>(x)); }

// Into a narrow integer's range: from another integer by wrapping, from a float by clamping.
fn wrap_uint8(x: i32) -> i32 { return x & 0xff; }
fn wrap_uint16(x: i32) -> i32 { return x & 0xffff; }
fn wrap_int8(x: i32) -> i32 { return (x << 24) >> 24; }
fn wrap_int16(x: i32) -> i32 { return (x << 16) >> 16; }
fn clamp_uint8(x: i32) -> i32 { return clamp(x, 0, 0xff); }
fn clamp_uint16(x: i32) -> i32 { return clamp(x, 0, 0xffff); }
fn clamp_int8(x: i32) -> i32 { return clamp(x, -0x80, 0x7f); }
fn clamp_int16(x: i32) -> i32 { return clamp(x, -0x8000, 0x7fff); }

// The value of the thread whose place in the subgroup differs by the bits of `mask`. Wide values
// travel as words, since shuffling them whole is a further feature.
fn shuffle_i32(x: i32, mask: u32) -> i32 { return subgroupShuffleXor(x, mask); }
fn shuffle_u32(x: u32, mask: u32) -> u32 { return subgroupShuffleXor(x, mask); }
fn shuffle_f32(x: f32, mask: u32) -> f32 { return subgroupShuffleXor(x, mask); }
fn shuffle_i64(x: i64, mask: u32) -> i64 {
  return decode_int64(subgroupShuffleXor(encode_int64(x), mask));
}
fn shuffle_u64(x: u64, mask: u32) -> u64 {
  return decode_uint64(subgroupShuffleXor(encode_uint64(x), mask));
}
fn shuffle_f64(x: f64, mask: u32) -> f64 {
  return decode_float64(subgroupShuffleXor(encode_float64(x), mask));
}
