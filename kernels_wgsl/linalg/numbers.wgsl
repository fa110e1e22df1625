// Real and complex numbers under one set of names. Both add, subtract and scale as they are.

alias Number = $if ${complex} { vec2<${Real}> } $else { ${Real} };

$if ${complex} {
  fn number(x: ${Real}) -> Number { return Number(x, 0.0); }
  fn real_of(x: Number) -> ${Real} { return x.x; }
  fn conjugate(x: Number) -> Number { return Number(x.x, -x.y); }
  fn length_of(x: Number) -> ${Real} { return hypot_${Real}(x.x, x.y); }
  // What LAPACK compares to choose a pivot, as bits.
  fn size_of(x: Number) -> Bits_${Real} { return magnitude_bits_${Real}(abs(x.x) + abs(x.y)); }
  fn sign_of(x: Number) -> Number { return over_real(x, length_of(x)); }
  fn times(a: Number, b: Number) -> Number {
    return Number(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
  }
  fn over_real(a: Number, b: ${Real}) -> Number {
    return Number(divide_${Real}(a.x, b), divide_${Real}(a.y, b));
  }
  // By Smith's method, which squares nothing.
  fn over(a: Number, b: Number) -> Number {
    let is_steep = abs(b.y) > abs(b.x);
    let top = select(a, Number(a.y, -a.x), is_steep);
    let bottom = select(b, Number(b.y, -b.x), is_steep);
    let slope = divide_${Real}(bottom.y, bottom.x);
    return over_real(Number(top.x + top.y * slope, top.y - top.x * slope),
                     bottom.x + bottom.y * slope);
  }
  fn settled(x: Number) -> Number { return Number(fence_${Real}(x.x), fence_${Real}(x.y)); }
  fn scaled(x: Number, n: i32) -> Number { return Number(scaled_part(x.x, n), scaled_part(x.y, n)); }
  fn largest_part(x: Number) -> Bits_${Real} {
    return max(magnitude_bits_${Real}(x.x), magnitude_bits_${Real}(x.y));
  }
  fn from_bits(bits: ${Bits}) -> Number {
    $if ${wide} {
      return Number(decode_float64(bits.xy), decode_float64(bits.zw));
    } $else {
      return bitcast<Number>(bits);
    }
  }
  fn to_bits(x: Number) -> ${Bits} { return ${Bits}(encode_${real}(x.x), encode_${real}(x.y)); }
} $else {
  fn number(x: ${Real}) -> Number { return x; }
  fn real_of(x: Number) -> ${Real} { return x; }
  fn conjugate(x: Number) -> Number { return x; }
  fn length_of(x: Number) -> ${Real} { return abs_${Real}(x); }
  fn size_of(x: Number) -> Bits_${Real} { return magnitude_bits_${Real}(x); }
  fn sign_of(x: Number) -> Number { return select(number(1.0), number(-1.0), x < 0); }
  fn times(a: Number, b: Number) -> Number { return a * b; }
  fn over_real(a: Number, b: ${Real}) -> Number { return divide_${Real}(a, b); }
  fn over(a: Number, b: Number) -> Number { return divide_${Real}(a, b); }
  fn settled(x: Number) -> Number { return fence_${Real}(x); }
  fn scaled(x: Number, n: i32) -> Number { return scaled_part(x, n); }
  fn largest_part(x: Number) -> Bits_${Real} { return magnitude_bits_${Real}(x); }
  fn from_bits(bits: ${Bits}) -> Number { return decode_${real}(bits); }
  fn to_bits(x: Number) -> ${Bits} { return encode_${real}(x); }
}

fn scaled_part(x: ${Real}, n: i32) -> ${Real} {
  return scale_${Real}(x, clamp(n, 2 - 2 * exponent_bias_${Real}, 2 * exponent_bias_${Real}));
}

fn binade_of(x: Number) -> i32 {
  return i32(u32(largest_part(x) >> fraction_width_${Real})) - exponent_bias_${Real};
}
