// pow, for integers and floats, and the cube root.

fn repeated_product_${Int}(base: ${Int}, count: ${Int}) -> ${Int} {
  var result = ${Int}(1);
  var power = base;
  for (var rest = count; rest > 0; rest >>= 1u) {
    if ((rest & 1) == 1) { result *= power; }
    power *= power;
  }
  return result;
}

fn pow_${Unsigned}(x: ${Unsigned}, y: ${Unsigned}) -> ${Unsigned} {
  return repeated_product_${Unsigned}(x, y);
}

fn pow_${Signed}(x: ${Signed}, y: ${Signed}) -> ${Signed} {
  if (y < 0) { report_negative_power(u32(y), u32((y >> 31u) >> 1u)); }
  return repeated_product_${Signed}(x, y);
}

// For n below 16: cheap, and exact wherever the result can be.
fn small_power_${Float}(x: ${Float}, n: u32) -> ${Float} {
  let x2 = x * x;
  let x4 = x2 * x2;
  let used = (vec4(n) & vec4(1u, 2u, 4u, 8u)) != vec4(0u);
  let factors = select(vec4<${Float}>(1), vec4(x, x2, x4, x4 * x4), used);
  return factors.x * factors.y * factors.z * factors.w;
}

// |x|^y, where neither is NaN and y is not 0.
fn magnitude_power_${Float}(x: ${Float}, y: ${Float}) -> ${Float} {
  let logarithm = extended_log_${Float}(x);
  // An exponent this large already sends every base but 1 to 0 or infinity.
  let bounded = clamp(y, ${Float}(-0x1p70), ${Float}(0x1p70));
  let y_high = high_half_${Float}(bounded);
  let head = opaque_${Float}(y_high * logarithm.x);
  let tail = opaque_${Float}(bounded - y_high) * logarithm.x + bounded * logarithm.y;
  let in_range = abs(head) < exp_limit_${Float};
  let power = scaled_exp_${Float}(head, opaque_${Float}(select(${Float}(), tail, in_range)), 0);
  let limit = select(${Float}(), infinity_${Float}(), iszero_${Float}(x) == signbit_${Float}(y));
  return select(power, limit, iszero_${Float}(x) | isinf_${Float}(x));
}

fn pow_${Float}(x: ${Float}, y: ${Float}) -> ${Float} {
  if (bits_${Float}(x) == bits_${Float}(2.0)) { return exp2_${Float}(y); }
  let whole = bits_${Float}(trunc_${Float}(y)) == bits_${Float}(y);
  if (whole & (y >= 0) & (y < 16) & !isnan_${Float}(y)) { return small_power_${Float}(x, u32(y)); }
  let odd = whole & isfinite_${Float}(y) & (floor(0.5 * y) != 0.5 * y);
  let power = negate_if_${Float}(magnitude_power_${Float}(x, y), odd & signbit_${Float}(x));
  let no_real_root = !whole & signbit_${Float}(x) & isfinite_${Float}(x) & !iszero_${Float}(x);
  let result = select(power, nan_${Float}(), no_real_root | !ordered_${Float}(x, y));
  return select(result, ${Float}(1), (bits_${Float}(x) == bits_${Float}(1.0)) | iszero_${Float}(y));
}

// Newton's steps refine the built-in power of what is left without the powers of 8.
fn cbrt_${Float}(x: ${Float}) -> ${Float} {
  let c = center_${Float}(x);
  let third = nearest_whole_${Float}(c.exponent * (1.0 / 3.0));
  let a = opaque_${Float}(c.mantissa * power_of_two_${Float}(i32(c.exponent) - 3 * third.integer));
  var root = ${Float}(pow(f32(a), 1.0 / 3.0));
  root = cbrt_step_${Float}(root, a);
  if (width_${Float} == 64u) { root = cbrt_step_${Float}(root, a); }
  let scaled = copysign_${Float}(root * power_of_two_${Float}(third.integer), x);
  return select(x, scaled, isfinite_${Float}(x) & !iszero_${Float}(x));
}

fn cbrt_step_${Float}(root: ${Float}, a: ${Float}) -> ${Float} {
  let quotient = opaque_${Float}(divide_${Float}(a, opaque_${Float}(root * root)));
  return opaque_${Float}(root + opaque_${Float}(quotient - root) * (1.0 / 3.0));
}
