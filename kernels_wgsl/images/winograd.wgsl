// One of Winograd's transforms, between the tiles of a tensor and 36 planes of tiles by channels.
// A thread takes one channel of one tile, at its own position in the planes.

alias Quad = vec4f;
alias Line = array<f32, ${from}>;

const matrix = array<f32, ${to} * ${from}>(${matrix});

fn transform_line(line: Line) -> array<f32, ${to}> {
  return array($for i in ${to} { 0.0 $for j in ${from} { + matrix[$i * ${from} + $j] * line[$j] }, });
}

fn tensor_index(base: u32, at: vec2u) -> u32 { return base + tensor_offset(vec4u(0, 0, at)); }
fn tensor_holds(at: vec2u) -> bool { return all(at < tensor_size()); }

fn plane_index(position: u32, row: u32, column: u32) -> u32 {
  return params.planes_start + (6 * row + column) * params.plane_size + position;
}

// Where a tile lies in the tensor. Tiles past the edges round the planes up, and hold zeros.
struct Tile {
  base: u32,
  corner: vec2u,
  channel: u32,
  exists: bool,
}

fn tile_at(position: u32) -> Tile {
  let at = vec2u(position / params.plane_width, position % params.plane_width).${axes};
  let tile = params.first_tile + at.x;
  let row = tile / tiles().y;
  let image = row / tiles().x;
  return Tile(params.tensor_start + tensor_offset(vec4u(image, at.y, 0, 0)),
              4 * vec2u(row - image * tiles().x, tile - row * tiles().y) + origin(), at.y,
              image < params.images && at.y < params.channels);
}

$if ${is_input} {
  fn fetch(position: u32, tile: Tile, row: u32, column: u32) -> f32 {
    let at = tile.corner + $if ${flipped} { ${from} - 1 - } vec2u(row, column);
    var value = 0.0;
    if tile.exists & tensor_holds(at) { value = load_tensor(tensor_index(tile.base, at)); }
    return value;
  }

  fn store_row(position: u32, tile: Tile, row: u32, values: array<f32, ${to}>) {
    $for j in ${to} { store_planes(plane_index(position, row, $j), values[$j]); }
  }
} $else {
  fn fetch(position: u32, tile: Tile, row: u32, column: u32) -> f32 {
    return load_planes(plane_index(position, row, column));
  }

  fn store_row(position: u32, tile: Tile, row: u32, values: array<f32, ${to}>) {
    if !tile.exists { return; }
    let at = tile.corner + vec2u(row, 0);
    let bias = $if ${biased} { bias_at(vec4u(0, tile.channel, 0, 0)) } $else { 0.0 };
    var quad = $if ${accumulate} { tensor_quad(tile.base, at) } $else { Quad() };
    $for j in ${to} { quad[$j] = finish(values[$j], bias, quad[$j]); }
    set_tensor_quad(tile.base, at, quad);
  }
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let position = group_index(workgroup) * 256 + thread;
  if position >= params.plane_size { return; }
  let tile = tile_at(position);
  // All the loads come first, so that they travel together.
  $for j in ${from} { let column$j = Line($for i in ${from} { fetch(position, tile, $i, $j), }); }
  $for j in ${from} { let halfway$j = transform_line(column$j); }
  $for i in ${to} {
    store_row(position, tile, $i, transform_line(Line($for j in ${from} { halfway$j[$i], })));
  }
}
