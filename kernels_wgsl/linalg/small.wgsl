// Gaussian elimination with partial pivoting, and Cholesky's method, on small matrices.
// csrc/backends/gpu/small_matrices.h says how threads share them.

const order = ${order}u;
// Odd, so that teams meet in different banks.
const pitch = (order * order) | 1;

var<workgroup> factors: array<Number, pitch * ${teams}>;
var<workgroup> sizes: array<Bits_${Real}, order * ${teams}>;
// Which thread's each row of the factors was.
var<workgroup> sources: array<u32, order * ${teams}>;

// Leaves L below the diagonal, and U on and above it. `start` is where this thread's row lies.
fn eliminate(start: u32, team: u32, lane: u32) {
  $for j in ${order} { var row$j = from_bits(read_a(start + $j * params.a_column)); }
  var is_placed = false;
  var leading = row0;
  for (var k = 0u; k < order; k++) {
    // Compared as bits, NaN wins. So it spreads, and is not taken for a column of zeros.
    sizes[team * order + lane] = select(size_of(leading) + 1, Bits_${Real}(), is_placed);
    workgroupBarrier();
    var pivot = 0u;
    var largest = Bits_${Real}();
    $for i in ${order} {
      let size$i = sizes[team * order + $i];
      pivot = select(pivot, u32($i), size$i > largest);
      largest = max(largest, size$i);
    }
    let top = team * pitch + k * order;
    if lane == pivot {
      is_placed = true;
      sources[team * order + k] = lane;
      $for j in ${order} { factors[top + $j] = row$j; }
    }
    workgroupBarrier();
    if !is_placed {
      // Unlike a product with the reciprocal, a quotient cancels a repeated row exactly.
      let multiplier = over(leading, factors[top + k]);
      $for j in ${order} {
        if $j > k { row$j -= settled(times(multiplier, factors[top + $j])); }
        row$j = select(row$j, multiplier, $j == k);
        leading = select(leading, row$j, $j == k + 1);
      }
    }
  }
}

// Leaves Cholesky's factor, below the diagonal and on it. Gives whether this thread's pivot was 0
// or less.
fn find_root(start: u32, team: u32, lane: u32) -> bool {
  $for j in ${order} { var row$j = from_bits(read_a(start + $j * params.a_column)); }
  let base = team * pitch;
  var has_failed = false;
  var leading = row0;
  for (var k = 0u; k < order; k++) {
    if lane == k {
      has_failed = less_equal_${Real}(real_of(leading), 0.0);
      factors[base + k * order + k] = number(sqrt_${Real}(real_of(leading)));
    }
    workgroupBarrier();
    let multiplier = over_real(leading, real_of(factors[base + k * order + k]));
    if lane > k { factors[base + lane * order + k] = multiplier; }
    workgroupBarrier();
    $for j in ${order} {
      if $j > k { row$j -= settled(times(multiplier, conjugate(factors[base + $j * order + k]))); }
      leading = select(leading, row$j, $j == k + 1);
    }
  }
  return has_failed;
}

$if ${solves} {
  fn solve_column(position: u32, team: u32, j: u32) {
    let base = team * pitch;
    $if ${has_sides} {
      let sides = params.other_start + batch_other(position) + j * params.other_column;
    }
    $for i in ${order} {
      let source$i = sources[team * order + $i];
      $if ${has_sides} {
        var x$i = from_bits(read_other(sides + source$i * params.other_row));
      } $else {
        var x$i = select(Number(), number(1.0), source$i == j);
      }
    }
    var known = x0;
    for (var k = 0u; k < order - 1; k++) {
      var next = known;
      $for i in ${order} {
        if $i > k { x$i -= times(factors[base + $i * order + k], known); }
        next = select(next, x$i, $i == k + 1);
      }
      known = next;
    }
    let column = params.result_start + batch_result(position) + j * params.result_column;
    for (var step = 0u; step < order; step++) {
      let k = order - 1 - step;
      let solved = over(known, factors[base + k * order + k]);
      write_result(column + k * params.result_row, to_bits(solved));
      $for i in ${order} {
        if $i < k { x$i -= times(factors[base + $i * order + k], solved); }
        known = select(known, x$i, $i + 1 == k);
      }
    }
  }
}

// The product is held as mantissa * 2^exponent, so that it cannot overflow on the way.
fn multiply_pivots(position: u32, team: u32) {
  var mantissa = number(1.0);
  var exponent = 0;
  var is_singular = false;
  for (var k = 0u; k < order; k++) {
    var is_odd = false;
    for (var i = 0u; i < k; i++) {
      is_odd = is_odd != (sources[team * order + i] > sources[team * order + k]);
    }
    let pivot = factors[team * pitch + k * order + k];
    is_singular |= size_of(pivot) == 0;
    let product = times(select(mantissa, -mantissa, is_odd), settled(scaled(pivot, -binade_of(pivot))));
    mantissa = settled(scaled(settled(product), -binade_of(product)));
    exponent += binade_of(pivot) + binade_of(product);
  }
  $if ${has_logarithm} {
    let value = sign_of(mantissa);
    let logarithm = log_${Real}(length_of(mantissa)) + ${Real}(exponent) * ln2;
    store_other(params.other_start + batch_other(position),
                select(logarithm, negative_${Real}(infinity_${Real}()), is_singular));
  } $else {
    let value = scaled(mantissa, exponent);
  }
  write_result(params.result_start + batch_result(position),
               select(to_bits(value), ${Bits}(), is_singular));
}

@compute @workgroup_size(order * ${teams})
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let team = thread / order;
  let lane = thread % order;
  let task = group_index(workgroup) * ${teams} + team;
  let position = task / params.teams_per_matrix;
  // A spare team repeats the last matrix, since it must reach the barriers.
  let start = params.a_start + batch_a(min(position, params.batch_count - 1)) + lane * params.a_row;
  $if ${is_cholesky} {
    let has_failed = find_root(start, team, lane);
  } $else {
    eliminate(start, team, lane);
    let has_failed = size_of(factors[team * pitch + lane * order + lane]) == 0;
  }
  if position >= params.batch_count { return; }
  $if ${fault} {
    if has_failed { report_fault(${fault}u, vec2u(position, 0), params.batch_count); }
  }

  $if ${solves} {
    let step = params.teams_per_matrix * order;
    for (var j = task % params.teams_per_matrix * order + lane; j < params.columns; j += step) {
      solve_column(position, team, j);
    }
  } $else {
    $if ${is_cholesky} {
      let column = params.result_start + batch_result(position) + lane * params.result_column;
      $for i in ${order} {
        let bits$i = to_bits(factors[team * pitch + $i * order + lane]);
        write_result(column + $i * params.result_row, select(${Bits}(), bits$i, lane <= $i));
      }
    } $else {
      if lane == 0 { multiply_pivots(position, team); }
    }
  }
}
