// Four neighbours in a matrix, whose layout these give:
//   fn <name>_index(base: u32, at: vec2u) -> u32
//   fn <name>_holds(at: vec2u) -> bool

const ${name}_next = vec2u(1 - ${axis}, ${axis});

// Zeros past the edges. The levels of int8 weights become floats here.
fn ${name}_quad(base: u32, at: vec2u) -> Quad {
  var quad = Quad();
  $if ${packed} {
    if ${name}_holds(at) {
      let bits = read_packed_${name}(${name}_index(base, at));
      quad = Quad(vec4($for i in 4 { decode_${dtype}(bits[$i]), }));
    }
  } $else {
    var values = vec4<${T}>();
    $for i in 4 {
      let at$i = at + $i * ${name}_next;
      if ${name}_holds(at$i) { values[$i] = load_${name}(${name}_index(base, at$i)); }
    }
    quad = Quad(values);
  }
  return quad;
}

fn set_${name}_quad(base: u32, at: vec2u, quad: Quad) {
  $if ${packed} {
    if ${name}_holds(at) {
      let bits = array($for i in 4 { encode_${dtype}(quad[$i]), });
      write_packed_${name}(${name}_index(base, at), bits);
    }
  } $else {
    $for i in 4 {
      let at$i = at + $i * ${name}_next;
      if ${name}_holds(at$i) { store_${name}(${name}_index(base, at$i), quad[$i]); }
    }
  }
}
