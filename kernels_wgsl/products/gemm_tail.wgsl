// Runs a product's tail on the sums of some neighbours in a row, from a row-major position.

// The bits of its other inputs. A struct needs some member.
struct TailInputs { ${members} unused: u32 }

fn load_tail(position: u32) -> TailInputs {
  return TailInputs($for i in ${inputs} { read_lanes_in$i(params.in$i_start, position), } 0);
}

fn finish_tail(position: u32, sums: array<${T}, ${lanes}>, inputs: TailInputs) {
  $for lane in ${lanes} {
    let results$lane = tail(position + $lane, encode_${dtype}(sums[$lane])
                            $for i in ${inputs} { , inputs.x$i[$lane] });
  }
  $for i in ${outputs} {
    write_lanes_out$i(params.out$i_start, position,
                      array($for lane in ${lanes} { results$lane.y$i, }));
  }
}

fn run_tail(position: u32, sums: array<${T}, ${lanes}>) {
  finish_tail(position, sums, load_tail(position));
}
