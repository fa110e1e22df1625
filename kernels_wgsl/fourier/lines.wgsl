// What a pass of a Fourier transform reads and writes. Each row of the arrays is one line, or in a
// transform of several passes `params.parts` lines, whose points interleave.

alias Complex = vec2<${T}>;

fn times(a: Complex, b: Complex) -> Complex { return a * b.x + times_i(a) * b.y; }
fn times_i(a: Complex) -> Complex { return Complex(-a.y, a.x); }
fn conjugate_if(a: Complex, wanted: bool) -> Complex { return Complex(a.x, select(a.y, -a.y, wanted)); }

// The compiler keeps one branch.
fn times_constant(a: Complex, b: Complex) -> Complex {
  if b.y == 0 { return a * b.x; }
  if b.x == 0 { return times_i(a) * b.y; }
  return times(a, b);
}

$if ${double} {
  fn unpack_point(bits: vec4u) -> Complex {
    return Complex(decode_float64(bits.xy), decode_float64(bits.zw));
  }
  fn pack_point(z: Complex) -> vec4u { return vec4u(encode_float64(z.x), encode_float64(z.y)); }
  fn scale_value() -> f64 { return decode_float64(scale()); }
} $else {
  fn unpack_point(bits: vec2u) -> Complex { return bitcast<Complex>(bits); }
  fn pack_point(z: Complex) -> vec2u { return bitcast<vec2u>(z); }
  fn scale_value() -> f32 { return decode_float32(scale().x); }
}

struct Line {
  input: u32,
  output: u32,
  part: u32,
  // Which point of the transforms of length `params.done` it joins.
  phase: u32,
}

fn line_at(number: u32) -> Line {
  $if ${has_parts} {
    $if ${rows_first} {
      let row = number % params.rows_count;
      let part = number / params.rows_count;
    } $else {
      let row = number / params.parts;
      let part = number % params.parts;
    }
    let phase = part % params.done;
  } $else {
    let row = number;
    let part = 0u;
    let phase = 0u;
  }
  return Line(params.input_start + rows_input(row), params.output_start + rows_output(row), part,
              phase);
}

// The transform of a real line is real at these positions.
fn without_imaginary_end(z: Complex, position: u32) -> Complex {
  return Complex(z.x, select(z.y, 0, position == 0 || 2 * position == params.length));
}

fn fetch_point(line: Line, point: u32) -> Complex {
  let wanted = line.part + point $if ${has_parts} { * params.parts };
  let position = $if ${pads} { min(wanted, params.length - 1) } $else { wanted };
  let stored = $if ${mirrors} { min(position, params.length - position) } $else { position };
  let index = line.input + stored * params.input_step;
  var z = $if ${reads_complex} { unpack_point(read_input(index)) } $else { Complex(load_input(index), 0) };
  $if ${mirrors} { z = without_imaginary_end(conjugate_if(z, stored != position), position); }
  z = conjugate_if(z, params.conjugates_input != 0);
  $if ${pads} {
    z = times(z, unpack_point(read_chirp(params.chirp_start + position)));
    z = select(Complex(), z, wanted == position);
  }
  $if ${twiddles} {
    let power = line.phase * params.power_step * point;
    let fine_count = 1u << params.fine_bits;
    let fine = unpack_point(read_roots(power & (fine_count - 1)));
    z = times(z, times(fine, unpack_point(read_roots(fine_count + (power >> params.fine_bits)))));
  }
  return z;
}

fn put_point(line: Line, point: u32, value: Complex) {
  let position = (line.part - line.phase) * ${points} + line.phase +
      point $if ${has_parts} { * params.done };
  $if ${crops} { if position >= params.output_length { return; } }
  var z = value;
  $if ${has_factors} {
    z = times(conjugate_if(z, true), unpack_point(read_factors(params.factors_start + position)));
  }
  // The sum keeps a conjugate from turning 0 into -0.
  z = conjugate_if(z, params.conjugates_output != 0) * scale_value() + ${T}(runtime_zero());
  $if ${halves} { z = without_imaginary_end(z, position); }
  let index = line.output + position * params.output_step;
  $if ${writes_complex} { write_output(index, pack_point(z)); } $else { store_output(index, z.x); }
}
