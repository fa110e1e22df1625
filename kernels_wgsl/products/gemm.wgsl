// A batch of products of strided matrices. A workgroup sums one chunk of k for one tile.

var<private> batch: u32;
var<private> split: u32;

fn fetch_a(at: vec2u) -> Quad { return a_quad(a_base(batch), at); }
fn fetch_b(at: vec2u) -> Quad {
  let quad = b_quad(b_base(batch), at);
  $if ${quantized} {
    return (quad - zero_point_quad(zero_point_base(0), at)) * scale_quad(scale_base(0), at);
  } $else {
    return quad;
  }
}

// With a tail, gemm_tile_tail.wgsl takes the sums.
$if ${stores} {
  fn store_sums(at: vec2u, sums: Quad) {
    let base = output_base(batch) + split * params.batch_count * params.m * params.n;
    let bias = $if ${biased} { bias_quad(bias_base(batch), at) } $else { Quad() };
    let old = $if ${accumulate} { output_quad(base, at) } $else { Quad() };
    set_output_quad(base, at, Quad($for i in 4 { finish(sums[$i], bias[$i], old[$i]), }));
  }
}

@compute @workgroup_size(tile_threads)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) workgroup: vec3u) {
  let group = group_index(workgroup);
  if group >= params.groups { return; }
  let size = vec2u(tile_rows, tile_columns);
  let tiles = (vec2u(params.m, params.n) + size - 1) / size;
  let matrix = group / (tiles.x * tiles.y);
  batch = matrix % params.batch_count;
  split = matrix / params.batch_count;
  let first_k = split * params.chunk;
  end_k = first_k + min(params.chunk, params.k - first_k);
  multiply_tile(thread, size * vec2u(group / tiles.y % tiles.x, group % tiles.y), first_k, end_k);
  $if ${stores} {} $else { run_tails(); }
}
