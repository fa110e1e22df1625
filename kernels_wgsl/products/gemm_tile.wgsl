// One workgroup's tile of a matrix product. The kernel around it says where the matrices lie:
//   fn fetch_a(row_and_k: vec2u) -> Quad
//   fn fetch_b(column_and_k: vec2u) -> Quad
//   fn store_sums(row_and_column: vec2u, sums: Quad)
// A fetch gives four neighbours, along k or across it as that operand's `along_k` says, and zeros
// past the end of the sum. Sums are four neighbours in a row. Coordinates may lie past any edge.

alias Quad = vec4<${T}>;

const tile_rows = ${rows}u;
const tile_columns = ${columns}u;
const tile_depth = ${depth}u;
const a_along_k = ${a_along_k} != 0;
const b_along_k = ${b_along_k} != 0;

// A thread's quads of rows and of columns are interleaved with those of the other threads.
const threads_down = tile_rows / (4u * ${row_quads}u);
const threads_across = tile_columns / (4u * ${column_quads}u);
const tile_threads = threads_down * threads_across;

// A slice is `tile_depth` steps of the sum. For each k it holds a's rows, then b's columns. Every
// fourth k is shifted, so that threads that fetched along k write to different banks.
const a_quads = tile_rows / 4u;
const b_quads = tile_columns / 4u;
const depth_quads = tile_depth / 4u;
const bank_shift = 8u / depth_quads;
var<workgroup> slice: array<Quad, tile_depth * (a_quads + b_quads) + 8u>;

fn slice_index(k: u32, quad: u32) -> u32 {
  return k * (a_quads + b_quads) + (k / 4u) * bank_shift + quad;
}

// Threads fetch squares of four by four, which they can transpose in their registers.
alias Square = array<Quad, 4>;
const a_squares = a_quads * depth_quads;
const b_squares = b_quads * depth_quads;

fn transposed(s: Square) -> Square {
  return Square(Quad(s[0].x, s[1].x, s[2].x, s[3].x), Quad(s[0].y, s[1].y, s[2].y, s[3].y),
                Quad(s[0].z, s[1].z, s[2].z, s[3].z), Quad(s[0].w, s[1].w, s[2].w, s[3].w));
}

// A square's first line and first k. Neighbouring threads take neighbours in memory.
fn square_corner(square: u32, quads: u32, along_k: bool) -> vec2u {
  if along_k { return 4u * vec2u(square / depth_quads, square % depth_quads); }
  return 4u * vec2u(square % quads, square / quads);
}

fn next_quad(along_k: bool) -> vec2u { return vec2u(u32(along_k), u32(!along_k)); }

fn fetch_square(square: u32, origin: vec2u, k: u32) -> Square {
  if square < a_squares {
    let at = vec2u(origin.x, k) + square_corner(square, a_quads, a_along_k);
    return Square($for i in 4 { fetch_a(at + $i * next_quad(a_along_k)), });
  }
  if square < a_squares + b_squares {
    let at = vec2u(origin.y, k) + square_corner(square - a_squares, b_quads, b_along_k);
    return Square($for i in 4 { fetch_b(at + $i * next_quad(b_along_k)), });
  }
  return Square();
}

fn write_square(start: u32, corner: vec2u, along_k: bool, fetched: Square) {
  var by_k = fetched;
  if along_k { by_k = transposed(fetched); }
  let first = start + slice_index(corner.y, corner.x / 4u);
  $for i in 4 { slice[first + slice_index($i, 0u)] = by_k[$i]; }
}

fn share_square(square: u32, fetched: Square) {
  if square < a_squares {
    write_square(0u, square_corner(square, a_quads, a_along_k), a_along_k, fetched);
  } else if square < a_squares + b_squares {
    let corner = square_corner(square - a_squares, b_quads, b_along_k);
    write_square(a_quads, corner, b_along_k, fetched);
  }
}

// Rounding error grows with the number of terms that are added in sequence, so the sums move into
// totals after each block of this many.
const block_terms = ${block}u;

// The totals of a large tile must stay out of the registers, which an unknown index ensures.
fn total_index(i: u32, j: u32, r: u32) -> u32 {
  const is_large = ${row_quads} * ${column_quads} > 1;
  return (i * ${column_quads} + j) * 4 + r + select(0, runtime_zero(), is_large);
}

// Sums the terms from `first_k` up to `end_k`. `origin` is the tile's first row and column.
fn multiply_tile(local_index: u32, origin: vec2u, first_k: u32, end_k: u32) {
  // The remainder tells the compiler the range, which settles most branches on a square.
  let thread = local_index % tile_threads;
  // Pairs of threads share their columns, which halves the traffic from workgroup memory.
  let down = thread % 2u + 2u * (thread / (2u * threads_across));
  let across = (thread / 2u) % threads_across;

  var sums: array<array<Square, ${column_quads}>, ${row_quads}>;
  $if ${blocked} { var totals: array<Quad, 4 * ${row_quads} * ${column_quads}>; }
  $for s in ${squares} {
    var fetched$s = fetch_square(thread + $s * tile_threads, origin, first_k);
  }
  for (var start = first_k; start < end_k; start += tile_depth) {
    $for s in ${squares} { share_square(thread + $s * tile_threads, fetched$s); }
    workgroupBarrier();
    // The next slice travels while this one is multiplied. A second one in workgroup memory would
    // save a barrier, but is slower on NVIDIA's cards.
    $for s in ${squares} {
      fetched$s = fetch_square(thread + $s * tile_threads, origin, start + tile_depth);
    }
    for (var k = 0u; k < tile_depth; k += ${unrolled}u) {
      let first = slice_index(k, 0u);
      $for step in ${unrolled} {{
        $for j in ${column_quads} {
          let b$j = slice[first + across + slice_index($step, a_quads + $j * threads_across)];
        }
        $for i in ${row_quads} {
          let a$i = slice[first + down + slice_index($step, $i * threads_down)];
          // Row by row, NVIDIA's compiler makes a loop that is a sixth faster than quad by quad.
          $for r in 4 { $for j in ${column_quads} {
            sums[$i][$j][$r] = $if ${floats} { fma(Quad(a$i[$r]), b$j, sums[$i][$j][$r]) }
                               $else { sums[$i][$j][$r] + a$i[$r] * b$j };
          } }
        }
      }}
    }
    workgroupBarrier();
    $if ${blocked} {
      if (start + tile_depth - first_k) % block_terms == 0 {
        $for i in ${row_quads} { $for j in ${column_quads} { $for r in 4 {
          totals[total_index($i, $j, $r)] += sums[$i][$j][$r];
          sums[$i][$j][$r] = Quad();
        } } }
      }
    }
  }

  $for i in ${row_quads} { $for r in 4 { $for j in ${column_quads} {
    $if ${blocked} { sums[$i][$j][$r] += totals[total_index($i, $j, $r)]; }
    store_sums(origin + 4u * vec2u(down + $i * threads_down, across + $j * threads_across) +
               vec2u($r, 0), sums[$i][$j][$r]);
  } } }
}
