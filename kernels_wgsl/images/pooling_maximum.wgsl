// A fold that finds a window's largest value, or that value's place.

$if ${ranked} {
  // A key that grows with the value, then one that grows with the place's claim among equals.
  alias Value = vec2<Bits_${T}>;

  fn ranked(x: ${T}, place: u32) -> Value {
    if isnan_${T}(x) { return Value(~Bits_${T}(), Bits_${T}(place)); }
    let magnitude = magnitude_bits_${T}(x);
    return Value(sign_bit_${T} + select(magnitude, 0 - magnitude, signbit_${T}(x)),
                 Bits_${T}(~place));
  }

  fn no_terms() -> Value { return Value(); }
  fn combine(a: Value, b: Value) -> Value {
    return select(a, b, (b.x > a.x) | ((b.x == a.x) & (b.y > a.y)));
  }

  fn store_folded(at: vec4u, split: u32, best: Value) {
    write_output(params.output_start + output_offset(at),
                 select(~u32(best.y), u32(best.y), best.x == ~Bits_${T}()));
  }
} $else {
  alias Value = ${T};

  fn no_terms() -> Value { return negative_${T}(infinity_${T}()); }
  fn combine(a: Value, b: Value) -> Value { return maximum_${T}(a, b); }

  fn store_folded(at: vec4u, split: u32, largest: Value) {
    store_output(params.output_start + output_offset(at), largest);
  }
}
