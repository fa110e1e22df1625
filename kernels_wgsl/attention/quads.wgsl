// Four neighbours in a row of an operand. Zeros past the row's end, and from row `end` on.
fn ${name}_quad(row: u32, end: u32, number: u32) -> vec4f {
  var quad = vec4f();
  if row < end && 4u * number < ${width}u {
    $if ${packed} {
      let bits = read_packed_${name}(${name}_at(row, 0u) + 4u * number);
      quad = vec4f($for i in 4 { decode_${dtype}(bits[$i]), });
    } $else {
      $for i in 4 {
        if 4u * number + $i < ${width}u { quad[$i] = load_${name}(${name}_at(row, 4u * number + $i)); }
      }
    }
  }
  return quad;
}
