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

fn untied(key: vec2u, position: u32) -> vec2u {
  $if ${is_float} {
    let high = key.y ^ flip().y;
    let moved = vec2u(key.x, (high + (high >> 31)) ^ flip().y);
    return select(moved, vec2u(position, key.y), is_shared(key));
  } $else {
    return key;
  }
}

fn tied(untied_key: vec2u) -> vec2u {
  $if ${is_float} {
    let plain = untied_key ^ flip();
    let moved = select(vec2u(plain.x, plain.y - (plain.y >> 31)), sign_bit, plain.y == sign_bit.y);
    return select(moved, largest_key, plain.y == largest_key.y) ^ flip();
  } $else {
    return untied_key;
  }
}

fn byte_of_key(key: vec2u, byte: u32) -> u32 {
  return (select(key.x, key.y, byte >= 4) >> (byte % 4 * 8)) & 0xff;
}
