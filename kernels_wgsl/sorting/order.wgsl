// Keys: unsigned numbers in the order of the sort, made from elements of up to 4 bytes.

alias Bits = u32;
const sign_bit = 1u << (8 * ${size} - 1);
const largest_key = sign_bit | (sign_bit - 1);
const infinity_bits = ${infinity}u;

// Both zeros have one key, and so has every NaN.
fn key_of(bits: u32) -> u32 {
  var key = bits;
  $if ${is_float} {
    let size = bits & (sign_bit - 1);
    key = select(sign_bit + size, sign_bit - size, bits >= sign_bit);
    key = select(key, largest_key, size > infinity_bits);
  }
  $if ${is_bool} { key = min(bits, 1); }
  return key ^ flip().x;
}

// Whether elements with different bits can have this key.
fn is_shared(key: u32) -> bool {
  let plain = key ^ flip().x;
  return false
      $if ${is_float} { | (plain == sign_bit) | (plain == largest_key) }
      $if ${is_bool} { | (plain != 0) };
}

// For a key that is not shared.
fn bits_of_key(key: u32) -> u32 {
  let plain = key ^ flip().x;
  $if ${is_float} {
    return select((sign_bit - plain) | sign_bit, plain - sign_bit, plain >= sign_bit);
  } $else {
    return plain;
  }
}

// For keys of 4 bytes. A shared key takes a position in its low half. Positive numbers make room by
// moving up, to where no NaN has a key.
fn untied(key: u32, position: u32) -> u32 {
  $if ${is_float} {
    let plain = key ^ flip().x;
    let moved = select(plain, plain + 0x10000, plain > sign_bit) ^ flip().x;
    return select(moved, (key & 0xffff0000) | position, is_shared(key));
  } $else {
    return key;
  }
}

fn tied(untied_key: u32) -> u32 {
  $if ${is_float} {
    let plain = untied_key ^ flip().x;
    let moved = select(min(plain, sign_bit), plain - 0x10000, plain >= sign_bit + 0x10000);
    return select(moved, largest_key, plain >= 0xffff0000) ^ flip().x;
  } $else {
    return untied_key;
  }
}

fn byte_of_key(key: u32, byte: u32) -> u32 { return (key >> (8 * byte)) & 0xff; }
