// A map whose program also takes words from Philox4x32-10.

const elements_per_block = 4u / ${words};

// The high word, then the low.
fn wide_product(a: u32, b: u32) -> vec2u {
  $if ${int64} {
    return encode_uint64(u64(a) * u64(b)).yx;
  } $else {
    return vec2u(multiply_high_u32(a, b), a * b);
  }
}

fn philox(block: u32) -> vec4u {
  let low = state2_value() + block;
  var words = vec4u(low, state3_value() + u32(low < block), state4_value(), state5_value());
  var key = vec2u(state0_value(), state1_value());
  $for round in 10 {
    words = vec4u(wide_product(0xcd9e8d57, words.z), wide_product(0xd2511f53, words.x)) ^
            vec4u(words.y ^ key.x, 0, words.w ^ key.y, 0);
    key += vec2u(0x9e3779b9, 0xbb67ae85);
  }
  return words;
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let start = params.first + (group_index(workgroup) * 256 + thread) * ${lanes};
  if start >= params.end / ${packs} { return; }
  let position = start $if ${shares_across_packs} {
    + start / params.pack_spacing * params.pack_spacing * (${packs} - 1)
  };
  $for pack in ${packs} {
    let position$pack = position + $pack * params.pack_spacing;
    $for i in ${inputs} { let x$i_$pack = read_lanes_in$i(params.in$i_start, position$pack); }
  }
  $if ${consecutive} {
    let blocks = array($for b in ${blocks} { philox(position / elements_per_block + $b), });
  }
  $for lane in ${lanes} {
    $if ${consecutive} {
      let block$lane = blocks[$lane / elements_per_block];
      let slot$lane = $lane % elements_per_block;
    } $else {
      let place$lane = all_stream(position + $lane);
      let block$lane = philox(place$lane / elements_per_block);
      let slot$lane = $if ${shares_across_packs} { 0u } $else { place$lane % elements_per_block };
    }
  }
  $for pack in ${packs} {
    write_lanes_output(params.output_start, position$pack, array($for lane in ${lanes} {
      evaluate(position$pack + $lane $for i in ${inputs} { , x$i_$pack[$lane] }
               $for w in ${words} { , block$lane[(slot$lane + $pack) * ${words} + $w] }).y0,
    }));
  }
}
