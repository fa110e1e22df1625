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
  let position = params.first + (group_index(workgroup) * 256 + thread) * ${lanes};
  if position >= params.end { return; }
  $for i in ${inputs} { let x$i = read_lanes_in$i(params.in$i_start, position); }
  $if ${consecutive} {
    let blocks = array($for b in ${words} { philox(position / elements_per_block + $b), });
  }
  $for lane in ${lanes} {
    $if ${consecutive} {
      let block$lane = blocks[$lane / elements_per_block];
      let first$lane = $lane % elements_per_block * ${words};
    } $else {
      let place$lane = all_stream(position + $lane);
      let block$lane = philox(place$lane / elements_per_block);
      let first$lane = place$lane % elements_per_block * ${words};
    }
    let results$lane = evaluate(position + $lane $for i in ${inputs} { , x$i[$lane] }
                                $for w in ${words} { , block$lane[first$lane + $w] });
  }
  write_lanes_output(params.output_start, position,
                     array($for lane in ${lanes} { results$lane.y0, }));
}
