// Four neighbours in a strided matrix whose first element is at `base` and whose shape is `end`.

fn ${name}_base(batch: u32) -> u32 { return params.${name}_start + batch_${name}(batch); }

fn ${name}_index(base: u32, at: vec2u) -> u32 {
  return base + at.x * params.${name}_stride0 + at.y * params.${name}_stride1;
}

const ${name}_next = vec2u(1 - ${axis}, ${axis});

// Zeros past the edges.
fn ${name}_quad(base: u32, at: vec2u, end: vec2u) -> Quad {
  var quad = Quad();
  $if ${packed} {
    if all(at < end) {
      let bits = read_packed_${name}(${name}_index(base, at));
      quad = Quad($for i in 4 { decode_${dtype}(bits[$i]), });
    }
  } $else {
    $for i in 4 {
      let at$i = at + $i * ${name}_next;
      if all(at$i < end) { quad[$i] = load_${name}(${name}_index(base, at$i)); }
    }
  }
  return quad;
}

fn set_${name}_quad(base: u32, at: vec2u, end: vec2u, quad: Quad) {
  $if ${packed} {
    if all(at < end) {
      let bits = array($for i in 4 { encode_${dtype}(quad[$i]), });
      write_packed_${name}(${name}_index(base, at), bits);
    }
  } $else {
    $for i in 4 {
      let at$i = at + $i * ${name}_next;
      if all(at$i < end) { store_${name}(${name}_index(base, at$i), quad[$i]); }
    }
  }
}
