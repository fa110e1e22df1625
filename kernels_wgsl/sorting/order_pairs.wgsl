// As order.wgsl, for elements of 8 bytes. They and their keys are two words, low first.

alias Bits = vec2u;
const sign_bit = vec2u(0, 0x80000000);
const largest_key = vec2u(0xffffffff);

fn key_of(bits: vec2u) -> vec2u {
  var key = bits;
  $if ${is_float} {
    let size = bits & ~sign_bit;
    key = select(size, negate_pair(size), is_negative_pair(bits)) ^ sign_bit;
    key = select(key, largest_key, (size.y | min(size.x, 1)) > 0x7ff00000);
  }
  return key ^ flip();
}

fn is_shared(key: vec2u) -> bool {
  let plain = key ^ flip();
  return false $if ${is_float} { | all(plain == sign_bit) | all(plain == largest_key) };
}

fn bits_of_key(key: vec2u) -> vec2u {
  $if ${is_float} {
    let value = key ^ flip() ^ sign_bit;
    return select(value, negate_pair(value) | sign_bit, is_negative_pair(value));
  } $else {
    return key ^ flip();
  }
}

fn byte_of_key(key: vec2u, byte: u32) -> u32 {
  return (select(key.x, key.y, byte >= 4) >> (byte % 4 * 8)) & 0xff;
}
