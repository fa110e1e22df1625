// One operand's elements, by their index from the start of its buffer. load and store take values
// of the compute type, which a complex dtype lacks; read and write take bits.

fn load_${name}(index: u32) -> ${T} { return decode_${dtype}(read_${name}(index)); }
fn store_${name}(index: u32, value: ${T}) { write_${name}(index, encode_${dtype}(value)); }

fn read_${name}(index: u32) -> ${Bits} {
  let words = ${buffer}_read${element_words}(word_of${size}(index));
  $if ${narrow} {
    return (words.x >> (index * ${size} % 4 * 8)) & element_mask${size};
  } $else {
    return extract${size}(words, 0);
  }
}

fn write_part_${name}(part: WordPart) { ${buffer}_set_part(part.word, part.bits, part.mask); }

fn write_${name}(index: u32, bits: ${Bits}) {
  $if ${narrow} {
    write_part_${name}(part_for${size}(index, bits));
  } $else {
    ${buffer}_write${element_words}(word_of${size}(index), insert${size}(vec4u(), 0, bits));
  }
}

// Neighbouring elements, in accesses of up to 16 bytes.
fn read_packed_${name}(index: u32) -> array<${Bits}, ${lanes}> {
  $for c in ${chunks} {
    let words$c = ${buffer}_read${chunk_words}(word_of${size}(index) + 4 * $c);
  }
  return array($for c in ${chunks} { $for k in ${chunk_lanes} { extract${size}(words$c, $k), } });
}

fn write_packed_${name}(index: u32, bits: array<${Bits}, ${lanes}>) {
  $for c in ${chunks} {
    var words$c = vec4u();
    $for k in ${chunk_lanes} {
      words$c = insert${size}(words$c, $k, bits[$c * ${chunk_lanes} + $k]);
    }
    ${buffer}_write${chunk_words}(word_of${size}(index) + 4 * $c, words$c);
  }
}
