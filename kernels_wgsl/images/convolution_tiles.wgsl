// A convolution as a matrix product, with no copy of its operands. For one group there are three
// matrices, of which any may be the output:
//   image    pixels by taps       a pixel is (n, p, q), and a tap (channel, r, s)
//   weights  channels by taps
//   result   channels by pixels
// The data gradient has dy for its image and dx for its result. With a stride, the places of dx fall
// into phases, each of which only some of the taps reach. Each phase is a product of its own.

var<private> conv_group: u32;
var<private> split: u32;
// The ends of the channels, the pixels and the taps. That of the summed one is the chunk's.
var<private> ends: vec3u;

struct Phase {
  first_place: vec2u,
  first_tap: vec2u,
  taps: vec2u,
  // The place in the image that the first pixel's first tap reads.
  origin: vec2u,
}
var<private> phase: Phase;

fn nth_phase(number: u32) -> Phase {
  $if ${phased} {
    let place = vec2u(number / phases().y, number % phases().y);
    // The first tap for which tap * dilation and `padded` are equal modulo the stride.
    let padded = place + padding();
    let common_factor = stride() / tap_step();
    let tap = padded / common_factor % tap_step() * inverse_dilation() % tap_step();
    let is_reached = (padded % common_factor == vec2u()) & (tap < filter_size());
    let taps = select(vec2u(), (filter_size() - tap + tap_step() - 1) / tap_step(), is_reached);
    return Phase(place, tap, taps, padded / stride() - tap * dilation() / stride());
  } $else {
    return Phase(vec2u(), vec2u(), filter_size(), origin());
  }
}

fn pixel_coordinates(pixel: u32) -> vec3u {
  let row = pixel / pixels().y;
  let n = row / pixels().x;
  return vec3u(n, row - n * pixels().x, pixel - row * pixels().y);
}

fn tap_coordinates(tap: u32) -> vec3u {
  let size = $if ${phased} { max(phase.taps, vec2u(1)) } $else { phase.taps };
  $if ${channels_last} {
    let place = tap / params.tap_channels;
    let r = place / size.y;
    return vec3u(tap - place * params.tap_channels, r, place - r * size.y);
  } $else {
    let row = tap / size.y;
    let channel = row / size.x;
    return vec3u(channel, row - channel * size.x, tap - row * size.y);
  }
}

// Each index is a sum of one part for each axis, so that the compiler can share the parts.

fn pixel_in_image(pixel: u32) -> vec4u {
  let at = pixel_coordinates(pixel);
  return vec4u(at.x, 0, at.yz * pixel_step() + phase.origin);
}
fn tap_in_image(tap: u32) -> vec4u {
  let at = tap_coordinates(tap);
  return vec4u(0, at.x, at.yz * image_tap_step());
}
fn image_index(base: u32, at: vec2u) -> u32 {
  return base + image_offset(pixel_in_image(at.x)) + image_offset(tap_in_image(at.y));
}
fn image_holds(at: vec2u) -> bool {
  return all(at < ends.yz) & all(pixel_in_image(at.x).zw + tap_in_image(at.y).zw < image_size());
}

fn weights_index(base: u32, at: vec2u) -> u32 {
  var tap = tap_coordinates(at.y);
  $if ${phased} { tap = vec3u(tap.x, phase.first_tap + tap.yz * tap_step()); }
  return base + at.x * params.weights_stride0 + weights_offset(vec4u(0, tap));
}
fn weights_holds(at: vec2u) -> bool { return all(at < ends.xz); }

fn pixel_in_result(pixel: u32) -> vec4u {
  let at = pixel_coordinates(pixel);
  return vec4u(at.x, 0, $if ${phased} { phase.first_place + at.yz * stride() } $else { at.yz });
}
fn result_index(base: u32, at: vec2u) -> u32 {
  return base + at.x * params.result_stride1 + result_offset(pixel_in_result(at.y));
}
fn result_holds(at: vec2u) -> bool {
  return all(at < ends.xy) $if ${phased} { & all(pixel_in_result(at.y).zw < result_size()) };
}

fn fetch_a(at: vec2u) -> Quad {
  return ${a}_quad(params.${a}_start + conv_group * params.${a}_group_stride, at.${a_axes});
}
fn fetch_b(at: vec2u) -> Quad {
  return ${b}_quad(params.${b}_start + conv_group * params.${b}_group_stride, at.${b_axes});
}

fn store_sums(row_and_column: vec2u, sums: Quad) {
  let at = row_and_column.${output_axes};
  let base = params.${output}_start + conv_group * params.${output}_group_stride +
             split * params.outputs;
  var bias = Quad();
  $if ${biased} {
    $for i in 4 {
      let channel$i = min(at.x + $i * result_next.x, params.channels - 1);
      bias[$i] = bias_at(vec4u(0, conv_group * params.channels + channel$i, 0, 0));
    }
  }
  let old = $if ${accumulate} { ${output}_quad(base, at) } $else { Quad() };
  set_${output}_quad(base, at, Quad($for i in 4 { finish(sums[$i], bias[$i], old[$i]), }));
}

@compute @workgroup_size(tile_threads)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) workgroup: vec3u) {
  let group = group_index(workgroup);
  if group >= params.groups { return; }
  let tile = group % params.tiles;
  let product = group / params.tiles % params.products;
  split = group / params.tiles / params.products;
  conv_group = product % params.conv_groups;
  // The later phases tend to have more taps, and long work should start first.
  phase = nth_phase((params.products - 1 - product) / params.conv_groups);

  ends = vec3u(params.channels, params.pixels, params.tap_channels * phase.taps.x * phase.taps.y);
  let first_k = split * params.chunk;
  ends.${summed} = min(ends.${summed}, first_k + min(params.chunk, ~first_k));
  let corner = vec2u(tile / params.tiles_across, tile % params.tiles_across);
  multiply_tile(thread, corner * vec2u(tile_rows, tile_columns), first_k, ends.${summed});
}
