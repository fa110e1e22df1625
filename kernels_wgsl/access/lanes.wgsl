// An operand's bits at consecutive positions along some axes. `base` is the index at position 0.

fn lane_index_${name}(base: u32, position: u32, lane: u32) -> u32 {
  $if ${dense} {
    return base + position + lane;
  } $else {
    $if ${stepped} {
      return base + ${axes}_${name}(position) + lane * params.${axes}_${name}_step;
    } $else {
      return base + ${axes}_${name}(min(position + lane, params.${axes}_count - 1));
    }
  }
}

fn read_lanes_${name}(base: u32, position: u32) -> array<${Bits}, ${lanes}> {
  $if ${packed} {
    return read_packed_${name}(lane_index_${name}(base, position, 0));
  } $else {
    $if ${repeated} {
      let bits = read_${name}(lane_index_${name}(base, position, 0));
      return array($for lane in ${lanes} { bits, });
    } $else {
      return array($for lane in ${lanes} {
        read_${name}(lane_index_${name}(base, position, $lane)),
      });
    }
  }
}

fn write_lanes_${name}(base: u32, position: u32, bits: array<${Bits}, ${lanes}>) {
  $if ${packed} {
    write_packed_${name}(lane_index_${name}(base, position, 0), bits);
  } $else {
    $if ${narrow} {
      // Lanes that fall in one word are stored together.
      var part = WordPart(word_of${size}(lane_index_${name}(base, position, 0)), 0, 0);
      $for lane in ${lanes} {
        let next$lane = part_for${size}(lane_index_${name}(base, position, $lane), bits[$lane]);
        if next$lane.word != part.word {
          write_part_${name}(part);
          part = WordPart();
        }
        part = WordPart(next$lane.word, part.bits | next$lane.bits, part.mask | next$lane.mask);
      }
      write_part_${name}(part);
    } $else {
      $for lane in ${lanes} {
        write_${name}(lane_index_${name}(base, position, $lane), bits[$lane]);
      }
    }
  }
}
