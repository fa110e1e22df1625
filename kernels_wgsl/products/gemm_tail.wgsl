// Runs a product's tail on the sums of some neighbours in a row, from a row-major position.

fn run_tail(position: u32, sums: array<${T}, ${lanes}>) {
  $for i in ${inputs} { let x$i = read_lanes_in$i(params.in$i_start, position); }
  $for lane in ${lanes} {
    let results$lane =
        tail(position + $lane, encode_${dtype}(sums[$lane]) $for i in ${inputs} { , x$i[$lane] });
  }
  $for i in ${outputs} {
    write_lanes_out$i(params.out$i_start, position,
                      array($for lane in ${lanes} { results$lane.y$i, }));
  }
}
